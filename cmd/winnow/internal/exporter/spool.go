package exporter

import (
	"fmt"
	"os"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxFolders stops a key with a value for each row from filling a disk with files.
	maxFolders = 10_000
	// maxPendingBytes is about how much of the rows stays in memory.
	maxPendingBytes = 32 << 20
)

// appendFolder appends the path of a row's partition.
func (e *export) appendFolder(dst []byte, values [][]byte) ([]byte, error) {
	for _, key := range e.keys {
		dst = append(lake.AppendFolderText(dst, []byte(key.Name)), '=')
		switch value := values[key.position]; {
		case value == nil:
			dst = append(dst, lake.NullFolder...)
		case string(value) == lake.NullFolder:
			return nil, fmt.Errorf("column %q holds %s, which as a folder's value means NULL", key.Name, value)
		case key.Type == types.Bool:
			dst = append(dst, boolText(value)...)
		default:
			dst = lake.AppendFolderText(dst, value)
		}
		dst = append(dst, os.PathSeparator)
	}
	return dst, nil
}

// spool keeps the rows of each partition in order, in one temporary file, so that files are then written one at a time.
type spool struct {
	format   format
	parts    []*part
	byFolder map[string]*part
	pending  int
	file     *os.File
	size     int64
}

type part struct {
	folder  string
	saved   []extent
	pending *vector.Batch
}

type extent struct{ offset, length int64 }

func newSpool(f format) *spool { return &spool{format: f, byFolder: map[string]*part{}} }

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

func (s *spool) part(folder []byte) *part {
	p := s.byFolder[string(folder)]
	if p == nil {
		p = &part{folder: string(folder), pending: vector.NewBatch(s.format.held())}
		s.parts, s.byFolder[p.folder] = append(s.parts, p), p
	}
	return p
}

// added counts a row that a part has been given, and saves those of all parts once they are many.
func (s *spool) added(values [][]byte) (err error) {
	const entryBytes = 8
	for _, value := range values {
		s.pending += entryBytes + len(value)
	}
	if s.pending < maxPendingBytes {
		return nil
	}
	if s.file == nil {
		if s.file, err = memory.NewSpillFile(""); err != nil {
			return err
		}
	}
	s.seePending()
	var data []byte
	for _, p := range s.parts {
		if p.pending.Rows == 0 {
			continue
		}
		data = vector.AppendBatch(data[:0], p.pending)
		if _, err := s.file.Write(data); err != nil {
			return err
		}
		p.saved, p.pending = append(p.saved, extent{s.size, int64(len(data))}), vector.NewBatch(s.format.held())
		s.size += int64(len(data))
	}
	s.pending = 0
	return nil
}

func (s *spool) seePending() {
	for _, p := range s.parts {
		s.format.see(p.pending)
	}
}

func (s *spool) each(p *part, visit func(*vector.Batch) error) error {
	for _, saved := range p.saved {
		data := make([]byte, saved.length)
		if _, err := s.file.ReadAt(data, saved.offset); err != nil {
			return err
		}
		batch, err := vector.ReadBatch(data, s.format.held())
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return visit(p.pending)
}
