package columnstore

import (
	"context"
	"errors"
)

// Verify reads every page, page index and annex of a file, and returns the first damage that it finds.
// The file must have been opened without a cache.
func (f *File) Verify(ctx context.Context) error {
	r := NewReader(ctx)
	defer r.Close()
	start, err := r.read(f, extent{0, int64(len(magic))})
	if err == nil && string(start) != magic {
		err = errors.New("it does not begin as Parquet does")
	}
	if err != nil {
		return f.describe(err)
	}
	for g, group := range f.groups {
		for column := range f.leaves {
			if err := f.Readable(column); err != nil {
				return err
			}
			c := r.Column(f, g, column)
			for row := uint32(0); row < group.rows; {
				if _, row, err = c.Seek(row); err == nil {
					_, err = c.Bounds()
				}
				if err == nil {
					err = c.Load()
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return f.verifyAnnexes(ctx)
}
