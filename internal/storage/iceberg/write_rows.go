package iceberg

import (
	"io"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// WriteDeleted writes the positions that are deleted from the data file at a location.
func WriteDeleted(out io.Writer, target string, deleted *roaring.Bitmap) error {
	columns := []columnstore.Column{{Name: "file_path", Field: DeletedPathID, Type: types.Text}, {Name: "pos", Field: DeletedPositionID, Type: types.Int8}}
	return writeParquet(out, columns, columnstore.Options{MaxBoundLength: len(target)}, func(yield func(*vector.Batch) bool) {
		for each := deleted.Iterator(); each.HasNext(); {
			paths, positions := &vector.Vector{}, vector.New(types.Int8)
			for each.HasNext() && positions.Len() < columnstore.DefaultRowGroupRows {
				positions.AppendInt(int64(each.Next()))
			}
			paths.Fill(types.Text, types.BytesValue(target), positions.Len())
			if !yield(&vector.Batch{Columns: []*vector.Vector{paths, positions}, Rows: positions.Len()}) {
				return
			}
		}
	})
}

// intradayGroupBytes ends a row group of intraday rows, and so bounds the memory that writing them takes.
const intradayGroupBytes = 2 << 20

// WriteIntraday writes some of a table's intraday rows as a data file.
func WriteIntraday(out io.Writer, table *schema.Table, batches []*snapshot.Batch) error {
	columns := make([]columnstore.Column, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = columnstore.Column{Name: column.Name, Field: int32(column.Field), Type: column.Type, Portable: true}
	}
	return writeParquet(out, columns, columnstore.Options{}, func(yield func(*vector.Batch) bool) {
		for len(batches) > 0 {
			group := vector.NewBatch(table.Types())
			for ; len(batches) > 0 && group.Bytes() < intradayGroupBytes; batches = batches[1:] {
				for i := range table.Columns {
					group.Columns[i].Append(batches[0].Values(&table.Columns[i]))
				}
				group.Rows += batches[0].Data.Rows
			}
			if !yield(group) {
				return
			}
		}
	})
}

func writeParquet(out io.Writer, columns []columnstore.Column, options columnstore.Options, groups iter.Seq[*vector.Batch]) error {
	encoder, err := columnstore.NewEncoder(columns, options)
	if err != nil {
		return err
	}
	w := columnstore.NewWriter(out, columns)
	for rows := range groups {
		group, err := encoder.Encode(rows)
		if err == nil {
			err = w.Append(group)
		}
		if err != nil {
			return err
		}
	}
	_, _, err = w.Finish()
	return err
}
