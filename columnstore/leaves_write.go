package columnstore

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A column of documents or arrays has up to two annexes in each row group.
const (
	// leavesAnnex has a column for each leaf, whose pages are cut as those of the row group, and their shape in the footer.
	leavesAnnex = "leaves"
	shapeKey    = "winnow.shape"
	// listsAnnex has listColumns, and a row for each element of each path, in order of hash.
	listsAnnex   = "lists"
	listPageRows = 1024
)

// The hash is that of the name, which is a path, NUL and the key of an element. The rows that hold it are uvarints, each
// the distance from the one before.
var listColumns = []Column{{Name: "hash", Type: types.Int8}, {Name: "name", Type: types.Bytea}, {Name: "rows", Type: types.Bytea}}

func entryName(dst []byte, path, key string) []byte {
	return append(append(append(dst, path...), 0), key...)
}

func entryHash(name []byte) int64 { return int64(xxh3.Hash(name) >> 32) }

// Shred adds the leaves of a column to the row group that was encoded last. It shows observe each, with its dictionary
// if it has one, and returns their shape.
func (e *Encoder) Shred(group *RowGroup, column int, observe func(*shred.Part) error) (*shred.Shape, error) {
	var columns []Column
	field, shredded := e.columns[column].Field, shred.Shred(group.Chunks[column].Values)
	leaves, lists := &RowGroup{rows: group.rows}, vector.NewBatch([]types.Type{types.Int8, types.Bytea, types.Bytea})
	err := shredded.Each(func(part *shred.Part) error {
		if part.Lists != nil {
			appendLists(lists, part)
			return observe(part)
		}
		chunk := Chunk{Values: part.Values}
		columns, leaves.encoded = append(columns, Column{Name: part.Name(), Type: part.Values.Type}), append(leaves.encoded, encodedChunk{})
		if err := e.encodeChunk(columns[len(columns)-1], &chunk, &leaves.encoded[len(columns)-1]); err != nil {
			return err
		}
		if chunk.Bounds.Has(Enclosure) {
			part.Enclose(chunk.Bounds.Min, chunk.Bounds.Max)
		}
		if chunk.Entries != nil {
			part.Values, part.Counts = chunk.Entries, chunk.Counts
		}
		return observe(part)
	})
	if err == nil {
		err = group.attach(field, leavesAnnex, columns, leaves, meta.KeyValue{Key: shapeKey, Value: base64.StdEncoding.EncodeToString(shredded.Shape.Bytes())})
	}
	if err == nil && lists.Rows > 0 {
		err = e.attachLists(group, field, lists)
	}
	group.encoded[column].shape = shredded.Shape
	return shredded.Shape, err
}

func appendLists(to *vector.Batch, part *shred.Part) {
	hashes, names, rows, path := to.Columns[0], to.Columns[1], to.Columns[2], part.Path.String()
	for i, key := range part.Lists.Keys {
		names.AppendBuilt(entryName(names.Data, path, key))
		hashes.AppendInt(entryHash(names.Bytes(to.Rows)))
		list, last := rows.Data, uint32(0)
		for _, row := range part.Lists.Rows[part.Lists.Starts[i]:part.Lists.Starts[i+1]] {
			list, last = binary.AppendUvarint(list, uint64(row-last)), row
		}
		rows.AppendBuilt(list)
		to.Rows++
	}
}

func (e *Encoder) attachLists(group *RowGroup, field int32, lists *vector.Batch) error {
	order, hashes := slices.Clone(vector.All(lists.Rows)), lists.Columns[0].Ints
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(hashes[a], hashes[b]) })
	var sorted vector.Batch
	sorted.Gather(lists, order)
	encoder, err := NewEncoder(listColumns, Options{PageRows: listPageRows, MaxBoundLength: 1, OmitLongBounds: true, Compression: e.options.Compression})
	if err != nil {
		return err
	}
	contents, err := encoder.Encode(&sorted)
	if err != nil {
		return err
	}
	return group.attach(field, listsAnnex, listColumns, contents)
}

// Shape returns that of a column in all the row groups, or nil unless each was shredded.
func (w *Writer) Shape(column int) (all *shred.Shape) {
	for g, chunks := range w.chunks {
		if g == 0 {
			all = chunks[column].shape
		} else {
			all = shred.Merge(all, chunks[column].shape)
		}
	}
	return all
}
