package stats

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Given returns statistics that come from no stored rows: a size, no sample, and nothing of a column until it is described.
func Given(table *schema.Table, rows int64) *Table {
	return &Table{Definition: table, Contents: &snapshot.Table{}, rows: rows, columns: map[int]*Column{}, sample: &Sample{sampleRows: &sampleRows{}}}
}

// Describe gives a column of a Given table its values, and how many rows have each. mapSize is that of its sketch.
func (t *Table) Describe(position int, values *vector.Vector, counts []uint32, mapSize int) {
	of := t.Definition.Columns[position].Type
	t.columns[position] = &Column{Type: of, Rows: t.rows, mapSize: mapSize, parts: []*Summary{summarize(of, values, counts, t.rows, mapSize)}}
}
