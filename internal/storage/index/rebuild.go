package index

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Rebuild indexes the files that a table already has, several at a time. With onlyMissing it leaves alone those indexes that exist.
func (b *Builders) Rebuild(rows *snapshot.Table, workers int, onlyMissing bool) error {
	group, failed := task.NewGroup(b.Env.Context, workers)
	for p := range rows.Partitions() {
		for _, f := range p.Files {
			needed := b.In(p)
			needed.keys = slices.DeleteFunc(needed.keys, func(k *key) bool {
				_, err := f.Index(k.Tag).Stat(b.Env.Context)
				return onlyMissing && !errors.Is(err, fs.ErrNotExist)
			})
			if len(needed.keys) > 0 && failed.Err() == nil {
				group.Go(func() error { return needed.rebuildFile(f) })
			}
		}
	}
	return cmp.Or(group.Wait(), b.Env.Context.Err())
}

// CheckIntraday returns the error, if any, that a key raises for rows that are not yet in a file.
// Found only when they are merged, it would stop every merge.
func (b *Builders) CheckIntraday(batches []*snapshot.Batch) error {
	var exprs []*expr.Expr
	for _, k := range b.keys {
		if k.built.MayFail() {
			exprs = append(exprs, k.built)
		}
	}
	if len(exprs) == 0 {
		return nil
	}
	program, err := expr.Compile(b.Env, exprs, b.columns)
	for i := 0; i < len(batches) && err == nil; i++ {
		rows := &vector.Batch{Rows: batches[i].Data.Rows}
		for _, column := range b.Table.Columns {
			values := batches[i].Column(column.Field)
			if values == nil {
				values = &vector.Vector{}
				values.Fill(column.Type, column.MissingValue(), rows.Rows)
			}
			rows.Columns = append(rows.Columns, values)
		}
		_, err = program.Eval(rows)
	}
	return err
}

// bloomBuildBytes is what a row takes while its group's filter is built: its hash, and its share of the filter.
const bloomBuildBytes = 12

func (b *Builders) rebuildFile(f *snapshot.File) error {
	data, err := columnstore.Open(b.Env.Context, b.Cache, f.Location())
	if err != nil {
		return err
	}
	builder := b.Start(f)
	defer builder.Close()
	files := columnstore.NewReader(b.Env.Context)
	defer files.Close()
	hashes := b.Env.Memory.NewReservation()
	defer hashes.Release()
	for g := range data.RowGroups() {
		for i := range builder.parts {
			feed, err := builder.newFeed(&builder.parts[i], g)
			if _, rows := data.RowGroup(g); err == nil && feed.run == nil {
				// Another writer's row group may be of any size.
				if err = hashes.Resize(int64(rows) * bloomBuildBytes); err == nil {
					feed.hashes = make([]uint64, 0, rows)
				}
			}
			if err == nil {
				err = builder.feedGroup(feed, &files, data)
			}
			if err != nil {
				return err
			}
			feed.finish()
		}
	}
	if err := checkUnchanged(b.Env.Context, f); err != nil {
		return err
	}
	return builder.Finish()
}

// feedGroup reads the columns of a key.
func (b *Builder) feedGroup(feed *feed, files *columnstore.Reader, data *columnstore.File) error {
	batch := vector.NewBatch(b.Table.Types())
	first, rows := data.RowGroup(feed.ordinal)
	for end := first + int64(rows); first < end; first += int64(batch.Rows) {
		batch.Reset()
		batch.Rows = int(min(int64(vector.BatchRows), end-first))
		for _, position := range b.Table.Positions(feed.fields) {
			column, values := &b.Table.Columns[position], batch.Columns[position]
			stored := data.Find(int32(column.Field))
			if value, isConstant := b.file.Constant(column.Field); isConstant {
				values.Fill(column.Type, value, batch.Rows)
				continue
			} else if stored < 0 {
				values.Fill(column.Type, column.MissingValue(), batch.Rows)
				continue
			}
			err := files.EachIn(data, stored, first, first+int64(batch.Rows), func(_ int64, read *vector.Vector) error {
				values.Append(read)
				return nil
			})
			if err != nil {
				return err
			}
		}
		if err := feed.add(batch, b.indexable(feed, batch, uint32(first)), first); err != nil {
			return err
		}
	}
	return nil
}

// indexable returns the rows of a batch, less the deleted ones whose key fails. Other deleted rows are indexed,
// since older snapshots still see them, and a rollback may bring them back.
func (b *Builder) indexable(feed *feed, batch *vector.Batch, first uint32) []uint32 {
	rows := vector.All(batch.Rows)
	fails := func(rows ...uint32) bool {
		_, err := feed.program.EvalSelected(batch, rows)
		return err != nil
	}
	if b.file.Deleted == nil || !feed.built.MayFail() || !fails(rows...) {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row uint32) bool { return b.file.Deleted.Contains(first+row) && fails(row) })
}
