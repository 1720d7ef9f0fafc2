package objstore

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Write makes a file of what fill writes.
func (r Ref) Write(ctx context.Context, durability Durability, fill func(io.Writer) error) error {
	out, err := r.Create(ctx, durability)
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := fill(out); err != nil {
		return err
	}
	return out.Finish()
}

// WriteBytes makes a file of data.
func (r Ref) WriteBytes(ctx context.Context, durability Durability, data []byte) error {
	return r.Write(ctx, durability, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// ReadAll returns the whole of a file.
func (r Ref) ReadAll(ctx context.Context) ([]byte, error) {
	file, err := r.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Size)
	_, err = io.ReadFull(file, data)
	return data, err
}

// ReadRange returns one stretch of a file.
func (o Object) ReadRange(ctx context.Context, offset, length int64) ([]byte, error) {
	file, err := o.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, length)
	return data, file.ReadAt(ctx, data, offset)
}

// Stream reads a file from start to end. It must be closed.
type Stream struct {
	Entry
	ctx    context.Context
	file   Reader
	offset int64
}

// Stream opens a file as it is now.
func (r Ref) Stream(ctx context.Context) (*Stream, error) {
	// A file may be replaced between the two steps, but one that never rests cannot be read.
	const attempts = 4
	for attempt := 1; ; attempt++ {
		entry, err := r.Stat(ctx)
		if err != nil {
			return nil, err
		}
		if entry.Folder {
			return nil, notRegular(r.Name())
		}
		file, err := entry.StreamVersion(ctx)
		if err == nil {
			file.Entry = entry
			return file, nil
		}
		if !errors.Is(err, ErrChanged) || attempt == attempts {
			return nil, err
		}
	}
}

// StreamVersion opens one version of a file.
func (o Object) StreamVersion(ctx context.Context) (*Stream, error) {
	file, err := o.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &Stream{Entry: Entry{Object: o}, ctx: ctx, file: file}, nil
}

func (s *Stream) Read(data []byte) (int, error) {
	if s.offset == s.Size {
		return 0, io.EOF
	}
	data = data[:min(int64(len(data)), s.Size-s.offset)]
	switch err := s.file.ReadAt(s.ctx, data, s.offset); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return 0, Changed(s.Name()) // a caller could take the other error for the end
	case err != nil:
		return 0, err
	}
	s.offset += int64(len(data))
	return len(data), nil
}

// Close closes the file.
func (s *Stream) Close() { s.file.Close() }

// Walk returns the files under a folder, at any depth. A folder that is missing has none.
func (r Ref) Walk(ctx context.Context) (files []Entry, _ error) {
	if remote, ok := r.Store.(Remote); ok {
		return remote.Walk(ctx, r.Key)
	}
	entries, err := r.List(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		within := []Entry{entry}
		if entry.Folder {
			if within, err = entry.Walk(ctx); err != nil {
				return nil, err
			}
		}
		files = append(files, within...)
	}
	return files, nil
}

// Changed returns the error for a file that is no longer the version being read.
func Changed(name string) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "file %q %w while it was being read", name, ErrChanged)
}
