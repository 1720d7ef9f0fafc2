package main

import (
	"fmt"
	"strings"
)

// fragment is a piece of SQL, kept as a tree so that it can be shrunk.
type fragment struct {
	// format has a %s for each of parts.
	format string
	parts  []*fragment
	// kind is set for an expression, which another of its kind can replace.
	kind kind
	// optional marks a clause that can be left out.
	optional bool
}

func sql(format string, parts ...*fragment) *fragment { return &fragment{format: format, parts: parts} }

func text(s string) *fragment { return sql(strings.ReplaceAll(s, "%", "%%")) }

func optional(format string, parts ...*fragment) *fragment {
	return &fragment{format: format, parts: parts, optional: true}
}

func list(separator string, parts ...*fragment) *fragment {
	return sql(strings.TrimSuffix(strings.Repeat("%s"+separator, len(parts)), separator), parts...)
}

func (f *fragment) as(k kind) *fragment {
	f.kind = k
	return f
}

func (f *fragment) String() string {
	parts := make([]any, len(f.parts))
	for i, part := range f.parts {
		parts[i] = part
	}
	return fmt.Sprintf(f.format, parts...)
}

// shrink makes the fragment smaller, for as long as stillDiffers accepts the query that holds it.
func (f *fragment) shrink(stillDiffers func() bool) {
	for f.shrinkOnce(stillDiffers) {
	}
}

func (f *fragment) shrinkOnce(stillDiffers func() bool) (shrunk bool) {
	original := *f
	for _, smaller := range f.replacements() {
		if *f = smaller; len(smaller.String()) < len(original.String()) && stillDiffers() {
			return true
		}
	}
	*f = original
	for _, part := range f.parts {
		shrunk = part.shrinkOnce(stillDiffers) || shrunk
	}
	return shrunk
}

func (f *fragment) replacements() (smaller []fragment) {
	if f.optional {
		return []fragment{{}}
	}
	if f.kind == "" {
		return nil
	}
	smaller = append(smaller, *text(kinds[f.kind].literals[0]).as(f.kind))
	for _, part := range f.parts {
		if part.kind == f.kind {
			smaller = append(smaller, *part)
		}
	}
	return smaller
}
