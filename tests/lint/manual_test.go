package lint_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// markdownPages reads the Markdown files, less their fenced code, and keys them by their paths from the root.
func markdownPages(t *testing.T) map[string]string {
	repository, pages := os.DirFS(root), map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		pages[name] = fencedCode.ReplaceAllString(string(text), "")
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

// anchorsOf names a page's headings as GitHub does, which numbers those that repeat.
func anchorsOf(page string) (anchors []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	pages := markdownPages(t)
	for name, page := range pages {
		for _, match := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(page, ""), -1) {
			link := match[1]
			if strings.Contains(link, ":") {
				continue // it has a scheme
			}
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(os.DirFS(root), target); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			} else if hasAnchor && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
}

func TestArchitectureListsThePackages(t *testing.T) {
	const page = "docs/architecture.md"
	listed := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(internal/\\w+)/` \\|([^|]*)").FindAllStringSubmatch(markdownPages(t)[page], -1) {
		for _, quoted := range inlineCode.FindAllString(row[2], -1) {
			listed[row[1]] = append(listed[row[1]], strings.Trim(quoted, "`"))
		}
	}
	inTree := map[string]bool{}
	for file := range sources(t) {
		parts := strings.Split(path.Dir(file), "/")
		if parts[0] != "internal" || len(parts) < 3 || parts[2] == "internal" {
			continue
		}
		group := path.Join(parts[:2]...)
		if name := path.Join(group, parts[2]); !inTree[name] && !slices.Contains(listed[group], parts[2]) {
			t.Errorf("%s does not list %s", page, name)
		}
		// The table names a package within another by its last part, or by both.
		inTree[path.Join(group, parts[2])], inTree[path.Join(group, parts[len(parts)-1])], inTree[path.Dir(file)] = true, true, true
	}
	for group, names := range listed {
		for _, name := range names {
			if !inTree[path.Join(group, name)] {
				t.Errorf("%s lists %s under %s, which has no such package", page, name, group)
			}
		}
	}
}
