package stats

import (
	"math"
	"weak"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// PathFacts is what the shapes of a table's files, and its intraday rows, prove of one path. Unlike all else here, it is no estimate.
type PathFacts struct {
	// Possible has the class of every row's value. Seen has those that some file or row is known to have.
	Possible, Seen shred.Classes
	// Integers and Scales enclose the values of those leaves.
	Integers, Scales columnstore.Range
	// Vague says that some file is another writer's, whose footer is no ground to rule anything out of a plan.
	Vague bool
}

// HasLeaves reports whether the table is of files that a scan can give the leaves of.
func (t *Table) HasLeaves() bool { return t != nil && t.store != nil }

// IsSettled reports whether a scan will read just the rows of Contents. Otherwise PathFacts rule nothing out.
func (t *Table) IsSettled() bool {
	return t.Definition.Kind == schema.Managed || t.Definition.ManualRefresh
}

// PathFacts returns those of a path in the column at a position.
func (t *Table) PathFacts(position int, path shred.Path) PathFacts {
	none := columnstore.Range{Low: math.MaxInt64, High: math.MinInt64}
	column, facts := &t.Definition.Columns[position], PathFacts{Integers: none, Scales: none}
	var missing *shred.Shape
	for _, partition := range t.Partitions() {
		for _, file := range partition.Files {
			if stored, found := file.ColumnBounds(column.Field); found {
				facts.add(stored.Shape.Find(path))
			} else if missing == nil {
				missing = path.ShapeIn(vector.FromValues(column.Type, column.MissingValue()))
				facts.add(missing)
			}
		}
		for _, batch := range partition.Batches {
			facts.add(t.batchShape(batch, column, path))
		}
	}
	if !t.IsSettled() {
		facts.add(nil)
	}
	return facts
}

func (f *PathFacts) add(shape *shred.Shape) {
	if f.Possible |= shape.Classes(); shape != nil {
		f.Seen |= shape.Classes()
	}
	if shape != nil && shape.Vague {
		f.Vague = true
		f.add(nil)
	}
	widen(&f.Integers, shape, shred.Integer)
	widen(&f.Scales, shape, shred.Scale)
}

func widen(known *columnstore.Range, shape *shred.Shape, form shred.Form) {
	if r, ok := shape.Range(form); ok {
		known.Low, known.High = min(known.Low, r.Min.Int), max(known.High, r.Max.Int)
	} else if !shape.Lacks(form) {
		known.Low, known.High = math.MinInt64, math.MaxInt64
	}
}

// batchShape is that of one path. A proof cannot go by a fingerprint, so it names the very batch.
type batchShape struct {
	sizedShape
	of weak.Pointer[snapshot.Batch]
}

func (t *Table) batchShape(batch *snapshot.Batch, column *schema.Column, path shred.Path) *shred.Shape {
	const fewRows = 32
	if batch.Data.Rows < fewRows || batch.Column(column.Field) == nil {
		return path.ShapeIn(batch.Values(column))
	}
	key := cacheKey{kind: batchShapeEntry, table: t.Definition.OID, field: column.Field, file: batch.RowIDs[0], partition: path.String()}
	known, ok := lookup[batchShape](t.store, key, 0)
	if !ok || known.of.Value() != batch {
		known = batchShape{sizedShape{path.ShapeIn(batch.Values(column))}, weak.Make(batch)}
		t.store.keep(key, 0, known)
	}
	return known.Shape
}
