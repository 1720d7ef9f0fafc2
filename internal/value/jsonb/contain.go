package jsonb

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// Has reports whether a string is a key of an object, an element of an array, or the value itself, as ? does.
func (v Value) Has(text []byte) bool {
	switch v.Kind() {
	case Object:
		return v.Get(text) != nil
	case Array:
		for element := range v.Elements() {
			if element.Kind() == String && bytes.Equal(element.Bytes(), text) {
				return true
			}
		}
	}
	return v.Kind() == String && bytes.Equal(v.Bytes(), text)
}

// identity returns bytes that two scalars of one kind share just if they are equal.
func (v Value) identity() []byte {
	if v.Kind() != Number {
		return v
	}
	text := v.Bytes()
	if text[len(text)-1] == '0' && bytes.IndexByte(text, '.') >= 0 {
		return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	return text
}

// EqualScalars reports whether two values are the same scalar, as 1 and 1.0 are.
func EqualScalars(a, b Value) bool {
	return a.Kind() == b.Kind() && !a.Kind().IsContainer() && bytes.Equal(a.identity(), b.identity())
}

// Contains is the operator @>. It asks canceled now and then, unless that is nil, and gives up with its error.
func Contains(whole, part Value, canceled func() error) (bool, error) {
	c := containment{canceled: canceled}
	if whole.Kind() == Array && !part.Kind().IsContainer() {
		return c.someContains(whole, part), c.err
	}
	found := c.contains(whole, part)
	return found, c.err
}

type containment struct {
	canceled func() error
	steps    int
	err      error
}

// manyElements is the length of two arrays from which the first is worth an index.
const manyElements = 32

func (c *containment) contains(whole, part Value) bool {
	if c.steps++; c.steps%4096 == 0 && c.err == nil && c.canceled != nil {
		c.err = c.canceled()
	}
	switch kind := part.Kind(); {
	case kind != whole.Kind() || c.err != nil:
		return false
	case kind == Object:
		for key, value := range part.Members() {
			if !c.contains(whole.Get(key), value) {
				return false
			}
		}
	case kind != Array:
		return EqualScalars(whole, part)
	case min(whole.Len(), part.Len()) >= manyElements:
		return c.containsIndexed(whole, part)
	default:
		for element := range part.Elements() {
			if !c.someContains(whole, element) {
				return false
			}
		}
	}
	return true
}

func (c *containment) someContains(array, part Value) bool {
	for element := range array.Elements() {
		if c.contains(element, part) {
			return true
		}
	}
	return false
}

// containsIndexed tries for each element of part only those of whole that have the rarest of its leaves.
func (c *containment) containsIndexed(whole, part Value) bool {
	holders := map[uint64][]int32{}
	for i := range int32(whole.Len()) {
		eachLeaf(whole.Index(int(i)), 0, indexedDepth, func(leaf uint64) {
			if known := holders[leaf]; len(known) == 0 || known[len(known)-1] != i {
				holders[leaf] = append(known, i)
			}
		})
	}
	for element := range part.Elements() {
		var fewest []int32
		found, first := false, true
		eachLeaf(element, 0, indexedDepth, func(leaf uint64) {
			if known := holders[leaf]; first || len(known) < len(fewest) {
				fewest, first = known, false
			}
		})
		for i := 0; i < len(fewest) && !found; i++ {
			found = c.contains(whole.Index(int(fewest[i])), element)
		}
		if !found {
			return false
		}
	}
	return true
}

// indexedDepth keeps arrays within arrays from each indexing all that lies below them.
const indexedDepth = 8

// eachLeaf visits a hash of each value down to some depth, with the keys that lead to it. What contains v has them all.
func eachLeaf(v Value, path uint64, depth int, visit func(uint64)) {
	path = hashed(path, []byte{byte(v.Kind())})
	if !v.Kind().IsContainer() {
		visit(hashed(path, v.identity()))
		return
	}
	if visit(path); depth == 0 {
		return
	}
	for i := range v.Len() {
		if v.Kind() == Array {
			eachLeaf(v.Index(i), path, depth-1, visit)
		} else {
			key, value := v.Member(i)
			eachLeaf(value, hashed(path, key), depth-1, visit)
		}
	}
}

func hashed(seed uint64, data []byte) uint64 {
	return bits.RotateLeft64(seed, 17)*0x9e3779b97f4a7c15 + maphash.Bytes(leafSeed, data)
}

var leafSeed = maphash.MakeSeed()
