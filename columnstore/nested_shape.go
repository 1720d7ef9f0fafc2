package columnstore

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/nested"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A shape is kept for every file of a table, so it has at most so many paths, steps in a path and bytes in a bound.
const maxShapePaths, maxShapeDepth, maxShapeBoundBytes = 256, 8, 128

// Shape returns what the footer proves of the documents or arrays in a nested column, or nil for any other.
func (f *File) Shape(column int) *shred.Shape {
	l := &f.leaves[column]
	if l.tree == nil || l.refusal != nil || !shred.Splits(l.form.Type) {
		return nil
	}
	if !l.form.Type.IsArray() {
		if f.own {
			return nil // its lists may stand for arrays of several dimensions
		}
		return documentShape(l.tree, func(part int) Bounds { return f.partBounds(column, part) })
	}
	return arrayShape(l.form.Type, f.partBounds(column, 0))
}

// DeclaredShapes returns what gives the shape of a nested field that is read in its own type, from the bounds in some file of the
// scalars that lie within its structs.
func DeclaredShapes(d *Declared, t types.Type) func(boundsOf func(id int32) Bounds) *shred.Shape {
	if t.IsArray() {
		shape := arrayShape(t, Bounds{})
		return func(func(int32) Bounds) *shred.Shape { return shape }
	}
	tree, ids := nested.Outline(d)
	return func(boundsOf func(id int32) Bounds) *shred.Shape {
		return documentShape(tree, func(part int) Bounds {
			if ids[part] < 0 {
				return Bounds{}
			}
			return boundsOf(ids[part])
		})
	}
}

func documentShape(tree *nested.Column, boundsOf func(part int) Bounds) *shred.Shape {
	room := maxShapePaths
	return shapeAt(tree, boundsOf, nil, &room)
}

func arrayShape(t types.Type, elements Bounds) *shred.Shape {
	s := &shred.Shape{Vague: true}
	s.Counts[shred.List] = 1
	if low, high, known := elementKeys(t, &elements); known {
		addRange(s, shred.Elements, types.BytesValue(low), types.BytesValue(high))
	}
	return s
}

// partBounds summarises a part of a nested column in the whole file.
func (f *File) partBounds(column, part int) Bounds {
	all := NoRows()
	for _, group := range f.groups {
		all.Merge(f.leaves[column].tree.Leaves[part].Form.Type, &group.chunks[column].nested.parts[part].bounds)
	}
	return all
}

func addRange(s *shred.Shape, form shred.Form, low, high types.Value) {
	if !low.Null && !high.Null && max(len(low.Bytes), len(high.Bytes)) <= maxShapeBoundBytes {
		s.Ranges = append(s.Ranges, shred.Range{Form: form, Min: low, Max: high})
	}
}

// shapeAt takes a path that leads through structs.
func shapeAt(tree *nested.Column, boundsOf func(part int) Bounds, path shred.Path, room *int) *shred.Shape {
	fieldOf := func(form shred.Form) *nested.Field {
		return tree.Field(shred.Leaf{Path: path, Form: form})
	}
	s, kind := &shred.Shape{Vague: true}, fieldOf(shred.Kind)
	stored := boundsOf(kind.First)
	classes, _, _ := encloseField(kind, &stored)
	for _, class := range classes.List() {
		s.Counts[class] = 1
	}
	for _, form := range []shred.Form{shred.String, shred.Integer, shred.Float, shred.Bool, shred.Instant, shred.Local} {
		if !s.Lacks(form) {
			_, low, high := encloseField(fieldOf(form), &stored)
			addRange(s, form, low, high)
		}
	}
	if s.Lacks(shred.Members) {
		return s
	}
	var keys []string
	keys, s.Open = fieldOf(shred.Members).Keys()
	if len(keys) > *room || len(path) == maxShapeDepth {
		s.Open = true
		keys = keys[:min(len(keys), *room*(maxShapeDepth-len(path))/maxShapeDepth)]
	}
	*room -= len(keys)
	slices.SortFunc(keys, func(a, b string) int { return jsonb.CompareKeys([]byte(a), []byte(b)) })
	for _, key := range keys {
		member := shapeAt(tree, boundsOf, path.To(key), room)
		member.Key, s.Members = key, append(s.Members, member)
	}
	return s
}
