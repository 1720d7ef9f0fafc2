package write

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/shred"
)

// shred gives a row group the leaves of its documents and arrays.
func (w *Writer) shred(j *job, group *columnstore.RowGroup) error {
	observer := j.file.observer
	for position, column := range w.options.Table.Columns {
		if !shred.Splits(column.Type) {
			continue
		}
		shape, err := j.rows.encoder.Shred(group, position, func(part *shred.Part) error {
			if err := w.options.Env.Context.Err(); err != nil || observer == nil {
				return err
			}
			return observer.Leaf(j.ordinal, position, j.rows.Rows, part)
		})
		if err != nil {
			return err
		}
		if observer != nil {
			observer.Shape(j.ordinal, position, shape)
		}
	}
	return nil
}
