package stats

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/metastore"
	"github.com/winnowdb/winnow/sketches"
)

// WithLeaves returns the statistics of a table that has some leaves after its columns.
func (t *Table) WithLeaves(leaves []schema.Column) *Table {
	if t == nil || len(leaves) == 0 {
		return t
	}
	return t.withColumns(slices.Concat(t.Definition.Columns, leaves))
}

func (t *Table) withColumns(columns []schema.Column) *Table {
	other, definition := *t, *t.Definition
	definition.Columns = columns
	other.Definition, other.columns, other.sample = &definition, map[int]*Column{}, nil
	return &other
}

func isElements(column *schema.Column) bool {
	return column.Leaf != nil && column.Leaf.Form == shred.Elements
}

func isHolds(column *schema.Column) bool {
	return column.Leaf != nil && column.Leaf.Form == shred.Holds
}

// elementsOf returns a table whose one column is the elements among which a Holds looks.
func (t *Table) elementsOf(holds *schema.Column) *Table {
	elements := t.withColumns([]schema.Column{holds.Leaf.Whole.LeafColumn(shred.Leaf{Path: holds.Leaf.Path, Form: shred.Elements})})
	elements.partitions = t.Partitions()
	return elements
}

// holding turns the statistics of elements into those of whether a row holds one. The error of its count stands as rows
// that are both gone and not summarised, which widens the bounds on either side.
func (c *Column) holding(key string) *Column {
	holds := &Column{Type: types.Bool, Rows: c.Rows, mapSize: c.mapSize, missing: c.Rows + 1}
	if !c.Known() || !shred.IsListed(key) {
		return holds
	}
	count := c.Equal(types.FromKey(c.Type, key), sketches.NoFalsePositives)
	rows := min(int64(math.Round(count.Rows)), c.Rows)
	doubt := int64(math.Ceil(max(float64(rows)-count.Low, min(count.High, float64(c.Rows))-float64(rows))))
	// Counts have 32 bits.
	for rest, held := c.Rows, rows; rest > 0; {
		some := min(rest, math.MaxUint32)
		truths := min(held, some)
		outcomes := vector.FromValues(types.Bool, types.BoolValue(false), types.BoolValue(true))
		holds.parts = append(holds.parts, summarize(types.Bool, outcomes, []uint32{uint32(some - truths), uint32(truths)}, some, c.mapSize))
		rest, held = rest-some, held-truths
	}
	holds.excess, holds.missing = doubt, doubt
	return holds
}

type sizedShape struct{ *shred.Shape }

func (s sizedShape) size() int64 { return s.Size() }

// fileShape returns that of the rows that a file's summary describes, or nil.
func (t *Table) fileShape(file *snapshot.File, header *sidecar, column *schema.Column) *shred.Shape {
	if predates(file, header, column) {
		return nil
	}
	shape, err := loadPart(t, t.fileKey(shapeEntry, column.Field, file), t.state.rebuilds, func() (sizedShape, error) {
		stored, found := header.columns[shapeField(column)]
		if !found {
			return sizedShape{}, nil
		}
		data, err := header.read(t.ctx, stored.summary)
		if err != nil {
			return sizedShape{}, err
		}
		shape, err := shred.ParseShape(data)
		return sizedShape{shape}, err
	})
	if err != nil {
		t.noteDamage(file, err)
	}
	return shape.Shape
}

// impliedSummary returns that of a leaf that has none of its own in a file, if it follows from what the file does have.
func (t *Table) impliedSummary(file *snapshot.File, header *sidecar, column *schema.Column, mapSize int) *Summary {
	leaf := column.Leaf
	if predates(file, header, leaf.Whole) {
		if !isElements(column) || header.rows == 0 {
			return constant(column.Type, column.MissingValue(), header.rows, mapSize)
		}
		summary, _ := summarizeElements(column, vector.FromValues(leaf.Whole.Type, leaf.Whole.MissingValue()), header.rows, mapSize)
		return summary
	}
	switch at := t.fileShape(file, header, leaf.Whole).Find(leaf.Path); {
	case at.Lacks(leaf.Form):
		return constant(column.Type, types.Null, header.rows, mapSize)
	case at != nil && leaf.Form == shred.Kind:
		classes, counts := vector.New(column.Type), []uint32{}
		for _, class := range at.Classes().List() {
			classes.AppendInt(int64(class))
			counts = append(counts, at.Counts[class])
		}
		return summarize(column.Type, classes, counts, header.rows, mapSize)
	}
	return nil
}

// Leaves lists those of the column at a position that have sketches: of the commonest paths, in order.
func (t *Table) Leaves(position int) []schema.Column {
	column := &t.Definition.Columns[position]
	if t.store == nil || !shred.Splits(column.Type) {
		return nil
	}
	all := &shred.Shape{}
	add := func(values *vector.Vector) {
		shredded := shred.Shred(values)
		_ = shredded.Each(func(*shred.Part) error { return nil }) // it fails only if that does
		all = shred.Union(all, shredded.Shape)
	}
	intraday := vector.New(column.Type)
	for _, partition := range t.Partitions() {
		for _, file := range partition.Files {
			if header := t.sidecar(file); header != nil && predates(file, header, column) {
				add(vector.FromValues(column.Type, column.MissingValue()))
			} else if header != nil {
				all = shred.Union(all, t.fileShape(file, header, column))
			}
		}
		for _, batch := range partition.Batches {
			intraday.Append(batch.Values(column))
		}
	}
	add(intraday)
	return sketchedLeaves(column, all)
}

// mergeLeaf is mergeColumn for a leaf, which has a stored summary only for the whole table.
func (t *Table) mergeLeaf(column *schema.Column, rebuilt map[int64]bool) []metastore.ColumnStats {
	files, stored := slices.Collect(t.Contents.Files()), t.stored(column, []string{wholeTable})[0]
	base := stored
	if !t.extensible(stored, files, column, rebuilt) {
		base = &covering{}
	}
	merged := t.mergeFiles(column, t.store.mapSize(t.Definition, column, t.settings), base, files)
	if len(merged.files) == len(base.files) && (base == stored || stored.summary == nil) {
		return nil
	}
	return []metastore.ColumnStats{t.record(column, wholeTable, merged)}
}
