package stats

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// Verify holds every part of the statistics of one data file against its checksum.
func Verify(ctx context.Context, file objstore.Ref) error {
	s, err := readSidecar(ctx, file)
	if err != nil {
		return err
	}
	sections := []section{s.sampled}
	for _, column := range s.columns {
		sections = append(sections, column.summary, column.sample)
	}
	for _, part := range sections {
		if part.length == 0 {
			continue
		}
		if _, err := s.read(ctx, part); err != nil {
			return err
		}
	}
	return nil
}
