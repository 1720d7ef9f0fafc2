package bucket

import (
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// node is a file or a folder of an [Owned] store. No folder but the top is empty.
type node struct {
	object   *object
	children map[string]*node
}

// find returns nil if there is nothing at a key.
func (n *node) find(key string) *node {
	for key != "" && n != nil {
		var name string
		name, key, _ = strings.Cut(key, "/")
		n = n.children[name]
	}
	return n
}

func (n *node) make(key string) *node {
	for name := range strings.SplitSeq(key, "/") {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[name] == nil {
			n.children[name] = &node{}
		}
		n = n.children[name]
	}
	return n
}

// cut takes out what is at a key, and returns it.
func (n *node) cut(key string) (taken *node) {
	if key == "" {
		taken, *n = new(*n), node{}
		return taken
	}
	name, rest, _ := strings.Cut(key, "/")
	child := n.children[name]
	if child == nil {
		return nil
	}
	if taken = child.cut(rest); child.object == nil && len(child.children) == 0 {
		delete(n.children, name)
	}
	return taken
}

// within yields the children of the node at a key, with their keys and in order.
func (n *node) within(key string) iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			if !yield(path.Join(key, name), n.children[name]) {
				return
			}
		}
	}
}

// walk visits the files that the node at a key is or holds.
func (n *node) walk(key string, visit func(key string, file *node)) {
	if n.object != nil {
		visit(key, n)
	}
	for key, child := range n.within(key) {
		child.walk(key, visit)
	}
}

func withGeneration(key string, generation int64) string {
	extension := path.Ext(key)
	return strings.TrimSuffix(key, extension) + "~" + strconv.FormatInt(generation, 10) + extension
}

// generationInName needs ten digits, as every generation has, so that other programs' names do not pass for ours.
var generationInName = regexp.MustCompile(`^(.*[^/])~([1-9]\d{9,17})(\.[^./]*)?$`)

// splitGeneration undoes withGeneration. A name without one has generation zero.
func splitGeneration(name string) (key string, generation int64) {
	parts := generationInName.FindStringSubmatch(name)
	if parts == nil {
		return name, 0
	}
	generation, _ = strconv.ParseInt(parts[2], 10, 64) // the pattern has seen to it
	if key = parts[1] + parts[3]; withGeneration(key, generation) != name {
		return name, 0
	}
	return key, generation
}
