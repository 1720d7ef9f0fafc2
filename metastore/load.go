package metastore

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// loadedBatchBytes cuts the intraday rows into batches that are cheap to delete from.
const loadedBatchBytes = 256 << 10

// Load reads the stored state, whose data files lie in files. Nothing may be saved meanwhile.
func (d *database) Load(ctx context.Context, files objstore.Store) (*snapshot.Snapshot, error) {
	l := loader{database: d, tableFiles: files, partitions: map[partitionID]*snapshot.Partition{}}
	for _, step := range []func(context.Context) error{l.counters, l.objects, l.sequences, l.partitionValues, l.files, l.intraday} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("could not read the metastore: %w", err)
		}
	}
	for id, p := range l.partitions {
		l.state.Tables = l.state.Tables.Set(id.table, l.state.Rows(id.table).With(p))
	}
	return &l.state, nil
}

type partitionID struct {
	table types.OID
	key   string
}

type loader struct {
	*database
	tableFiles objstore.Store
	state      snapshot.Snapshot
	partitions map[partitionID]*snapshot.Partition
}

func (l *loader) counters(ctx context.Context) error {
	return l.readers.QueryRowContext(ctx, `SELECT last_oid, last_file_id FROM store`).Scan(&l.state.LastOID, &l.state.LastFileID)
}

func (l *loader) objects(ctx context.Context) error {
	var kind, name, definition string
	return l.each(ctx, `SELECT kind, name, definition FROM objects`, nil, []any{&kind, &name, &definition}, func() error {
		object, err := decodeObject(kind, []byte(definition))
		if err != nil {
			return fmt.Errorf("%s %q: %w", kind, name, err)
		}
		l.state.Catalog = l.state.Catalog.Put(object)
		return nil
	})
}

func (l *loader) sequences(ctx context.Context) error {
	var oid types.OID
	p := snapshot.SequencePosition{Set: true}
	return l.each(ctx, `SELECT oid, generation, last_value, is_called FROM sequences`, nil, []any{&oid, &p.Generation, &p.Last, &p.Used}, func() error {
		l.state.Sequences = l.state.Sequences.Set(oid, p)
		return nil
	})
}

func (l *loader) partitionValues(ctx context.Context) error {
	var id partitionID
	var name string
	var data []byte
	return l.each(ctx, `SELECT table_oid, partition_key, name, typed_values FROM partitions`, nil, []any{&id.table, &id.key, &name, &data}, func() error {
		values, err := decodeValues(data)
		if err != nil {
			return fmt.Errorf("partition %q of table %d: %w", name, id.table, err)
		}
		l.partitions[id] = &snapshot.Partition{Key: id.key, Name: name, Values: values}
		return nil
	})
}

func (l *loader) partition(id partitionID) (*schema.Table, *snapshot.Partition, error) {
	table, p := l.state.Catalog.Relation(id.table), l.partitions[id]
	if table == nil || p == nil {
		return nil, nil, fmt.Errorf("table %d has rows in a partition that is not listed", id.table)
	}
	return table, p, nil
}

func (l *loader) files(ctx context.Context) error {
	var id partitionID
	var row snapshot.File
	var rowIDs, bounds, deleted []byte
	const query = `SELECT table_oid, partition_key, file_id, path, row_count, bytes, first_row_id, row_ids, bounds, deleted
		FROM files ORDER BY table_oid, ordinal`
	dest := []any{&id.table, &id.key, &row.ID, &row.Path, &row.Rows, &row.Bytes, &row.FirstRowID, &rowIDs, &bounds, &deleted}
	return l.each(ctx, query, nil, dest, func() error {
		_, p, err := l.partition(id)
		if err != nil {
			return err
		}
		f := row
		f.Folder = snapshot.TableFolder(l.tableFiles, id.table)
		var failures [3]error
		f.RowIDs, failures[0] = decodeBitmap[roaring64.Bitmap](rowIDs)
		f.Bounds, failures[1] = decodeBounds(bounds, f.Rows)
		f.Deleted, failures[2] = decodeBitmap[roaring.Bitmap](deleted)
		if err := errors.Join(failures[:]...); err != nil {
			return fmt.Errorf("the entry of file %s: %w", row.Path, err)
		}
		p.Files = append(p.Files, &f)
		return nil
	})
}

func (l *loader) intraday(ctx context.Context) error {
	var id partitionID
	var rowID int64
	var data []byte
	const query = `SELECT table_oid, partition_key, row_id, typed_values FROM intraday_rows ORDER BY table_oid, row_id`
	return l.each(ctx, query, nil, []any{&id.table, &id.key, &rowID, &data}, func() error {
		table, p, err := l.partition(id)
		if err != nil {
			return err
		}
		values, err := decodeRow(table, data)
		if err != nil {
			return fmt.Errorf("intraday row %d of table %q: %w", rowID, table.Name, err)
		}
		if n := len(p.Batches); n == 0 || p.Batches[n-1].Data.Rows == vector.BatchRows || p.Batches[n-1].Data.Size() > loadedBatchBytes {
			p.Batches = append(p.Batches, &snapshot.Batch{Fields: table.Fields(), Data: vector.NewBatch(table.Types())})
		}
		last := p.Batches[len(p.Batches)-1]
		last.Data.AppendRow(values...)
		last.RowIDs = append(last.RowIDs, rowID)
		return nil
	})
}
