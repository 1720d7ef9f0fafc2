package importer

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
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
	location := columnstore.Location{Path: in.name, Size: in.size}
	if info, err := os.Stat(in.name); err != nil || !info.Mode().IsRegular() || in.gzipped {
		if location, err = unpack(in, job); err != nil {
			return nil, err
		}
	}
	f := &parquetFile{input: in, job: job}
	f.parquet, err = columnstore.Open(columnstore.NewCache(memory.NewBudget(parquetCacheBytes)), location)
	return f, err
}

// unpack copies the contents to a file with a name, which the reader needs.
func unpack(in *input, job *Job) (location columnstore.Location, err error) {
	file, err := os.CreateTemp("", "winnow-import-*.parquet")
	if err != nil {
		return location, err
	}
	location.Path = file.Name()
	job.cleanups = append(job.cleanups, func() error { return os.Remove(location.Path) })
	contents, err := in.open(io.Discard)
	if err == nil {
		location.Size, err = io.Copy(file, contents)
	}
	return location, errors.Join(err, file.Close())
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
	var reader columnstore.Reader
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
