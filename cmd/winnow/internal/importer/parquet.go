package importer

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// parquetFile is a Parquet file, whose columns have their types already.
type parquetFile struct {
	*input
	job       *Job
	parquet   *columnstore.File
	positions []int
}

// parquetCacheBytes keeps each column's dictionary and current page from being decoded again for every batch.
const parquetCacheBytes = 512 << 20

func openParquet(in *input, job *Job) (_ *parquetFile, err error) {
	name := in.name
	if info, err := os.Stat(in.name); err != nil || !info.Mode().IsRegular() || in.gzipped {
		if name, err = unpack(in, job); err != nil {
			return nil, err
		}
	}
	file, err := objstore.LocalFile(job.ctx, name)
	if err != nil {
		return nil, err
	}
	f := &parquetFile{input: in, job: job}
	f.parquet, err = columnstore.Open(job.ctx, columnstore.NewCache(memory.NewBudget(parquetCacheBytes)), columnstore.Location{Object: file.Object})
	return f, err
}

// unpack copies the contents to a file with a name, which the reader needs.
func unpack(in *input, job *Job) (name string, err error) {
	file, err := os.CreateTemp("", "winnow-import-*.parquet")
	if err != nil {
		return name, err
	}
	name = file.Name()
	job.cleanups = append(job.cleanups, func() error { return os.Remove(name) })
	contents, err := in.open(io.Discard)
	if err == nil {
		_, err = io.Copy(file, contents)
	}
	return name, errors.Join(err, file.Close())
}

func (f *parquetFile) inspect(given func(name string) (types.Type, bool)) (columns []column, _ error) {
	var headings []string
	for _, c := range f.parquet.Columns() {
		headings = append(headings, c.Name)
	}
	for i, name := range columnNames(headings) {
		if f.job.skips(name) || f.parquet.Columns()[i].Field == columnstore.RowIDField {
			continue
		}
		if err := f.parquet.Readable(i); err != nil {
			return nil, fmt.Errorf("%w; pass --skip-column %q to load the others", err, name)
		}
		own := f.parquet.Columns()[i].Type
		t, known := given(name)
		if _, scale, limited := own.PrecisionScale(); known && limited {
			if err := checkScale(t, scale); err != nil {
				return nil, fmt.Errorf("column %q: %w", name, err)
			}
		} else if !known {
			t = own
		}
		f.positions, columns = append(f.positions, i), append(columns, column{name: name, of: t, known: true})
	}
	return columns, nil
}

func (f *parquetFile) read(_ []types.Type, emit func(*vector.Batch) error) error {
	const stepRows = 8 * vector.BatchRows
	progress := f.job.progress("loading "+f.name, f.size)
	defer progress.Close()
	reader := columnstore.NewReader(f.job.ctx)
	defer reader.Close()
	batch := &vector.Batch{}
	for _, position := range f.positions {
		batch.Columns = append(batch.Columns, vector.New(f.parquet.Columns()[position].Type))
	}
	for from, rows := int64(0), f.parquet.Rows(); from < rows; from += stepRows {
		batch.Reset()
		batch.Rows = int(min(stepRows, rows-from))
		for i, position := range f.positions {
			err := reader.EachIn(f.parquet, position, from, from+int64(batch.Rows), func(_ int64, values *vector.Vector) error {
				batch.Columns[i].Append(values)
				return nil
			})
			if err != nil {
				return err
			}
		}
		if err := errors.Join(emit(batch), progress.Set64(int64(float64(f.size)*float64(from)/float64(rows)))); err != nil {
			return err
		}
	}
	return nil
}
