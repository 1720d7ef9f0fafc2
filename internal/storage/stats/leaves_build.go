package stats

import (
	"errors"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// shreddedGroup describes the leaves of one column of a row group.
type shreddedGroup struct {
	shape *shred.Shape
	parts map[string]*columnPart
}

// isSketched reports whether a form has sketches of its own. A shape has the counts of a Kind, and no condition asks for those of the others.
func isSketched(form shred.Form) bool {
	return form != shred.Kind && form != shred.Scale && form != shred.Other
}

func (b *Builder) shreddedGroup(ordinal, position int) *shreddedGroup {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.shredded == nil {
		b.shredded = map[[2]int]*shreddedGroup{}
	}
	key := [2]int{ordinal, position}
	if b.shredded[key] == nil {
		b.shredded[key] = &shreddedGroup{parts: map[string]*columnPart{}}
	}
	return b.shredded[key]
}

// Leaf adds one of the column at a position, in a row group of so many rows.
func (b *Builder) Leaf(ordinal, position, rows int, part *shred.Part) error {
	if !isSketched(part.Form) {
		return nil
	}
	kept, err := b.waiting.keep(summarizePart(part, int64(rows), b.mapSizes[position]), vector.New(part.Values.Type))
	b.shreddedGroup(ordinal, position).parts[part.Name()] = &kept
	return err
}

// Shape ends the leaves of a column in a row group.
func (b *Builder) Shape(ordinal, position int, shape *shred.Shape) {
	b.waiting.hold(shape.Size())
	b.shreddedGroup(ordinal, position).shape = shape
}

func summarizePart(part *shred.Part, rows int64, mapSize int) *Summary {
	if part.Lists == nil {
		return summarize(part.Values.Type, part.Values, part.Counts, rows, mapSize)
	}
	var elements int64
	for _, count := range part.Counts {
		elements += int64(count)
	}
	s, holders := summarize(part.Values.Type, part.Values, part.Counts, elements, mapSize), int64(part.Lists.Holders)
	s.Rows, s.Nulls, s.Repeats = rows, rows-holders, elements-holders
	return s
}

var errTooManyElements = errors.New("the arrays have too many elements")

// summarizeElements describes those of some documents or arrays, each of which so many rows have.
func summarizeElements(column *schema.Column, wholes *vector.Vector, times int64, mapSize int) (*Summary, error) {
	part := column.Leaf.Path.ElementsIn(wholes)
	if part == nil {
		return nil, errTooManyElements
	}
	for i := range part.Counts {
		part.Counts[i] *= uint32(times)
	}
	part.Lists.Holders *= int(times)
	return summarizePart(part, times*int64(wholes.Len()), mapSize), nil
}

// shred adds the leaves of the live rows of a group that was read from its file.
func (b *Builder) shred(ordinal int, group *vector.Batch, live []uint32) error {
	var wholes vector.Vector
	for position, column := range b.table.Columns {
		if !shred.Splits(column.Type) {
			continue
		}
		wholes.Gather(group.Columns[position], live)
		shredded := shred.Shred(&wholes)
		err := shredded.Each(func(part *shred.Part) error {
			if err := b.ctx.Err(); err != nil {
				return err
			}
			return b.Leaf(ordinal, position, len(live), part)
		})
		if err != nil {
			return err
		}
		b.Shape(ordinal, position, shredded.Shape)
	}
	return nil
}

// shapeField is that under which a file's summary has the shape of a column.
func shapeField(column *schema.Column) schema.FieldID {
	return column.LeafColumn(shred.Leaf{Form: shred.Kind}).Field
}

// finishLeaves writes the shape of the column at a position, and the summary of each leaf that every row group knows.
func (b *Builder) finishLeaves(out *sidecarWriter, position int) error {
	column, mapSize := &b.table.Columns[position], b.mapSizes[position]
	if !shred.Splits(column.Type) {
		return nil
	}
	shape := &shred.Shape{}
	for _, group := range b.groups {
		shape = shred.Merge(shape, b.shreddedGroup(group.ordinal, position).shape)
	}
	if shape == nil {
		return nil
	}
	for _, leaf := range sketchedLeaves(column, shape) {
		parts, name := make([]*Summary, len(b.groups)), leaf.Leaf.Name()
		for g, group := range b.groups {
			kept := b.shreddedGroup(group.ordinal, position).parts[name]
			if kept == nil {
				parts[g] = constant(leaf.Type, types.Null, int64(group.live), mapSize)
				continue
			}
			part, err := b.waiting.take(kept, leaf.Type)
			if err != nil {
				return err
			}
			parts[g] = part.summary
		}
		if err := out.add(leaf.Field, mapSize, merge(leaf.Type, mapSize, parts).bytes(), nil); err != nil {
			return err
		}
	}
	return out.add(shapeField(column), mapSize, shape.Bytes(), nil)
}

func sketchedLeaves(column *schema.Column, shape *shred.Shape) (columns []schema.Column) {
	for _, leaf := range shape.Leaves() {
		if isSketched(leaf.Form) {
			columns = append(columns, column.LeafColumn(leaf))
		}
	}
	return columns
}
