package memory

import (
	"errors"
	"os"
)

// NewSpillFile returns a file in dir for what does not fit the budget.
// It has no name, so it goes away even if the process is killed.
func NewSpillFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SpillFile is such a file whose writes count in the [Usage] of a budget.
type SpillFile struct {
	file   *os.File
	budget *Budget
}

// NewSpillFile returns an empty one in dir.
func (b *Budget) NewSpillFile(dir string) (*SpillFile, error) {
	file, err := NewSpillFile(dir)
	if err != nil {
		return nil, err
	}
	b.noteSpill(1, 0)
	return &SpillFile{file, b}, nil
}

func (b *Budget) noteSpill(files int64, bytes int) {
	for ; b != nil; b = b.parent {
		b.spillFiles.Add(files)
		b.spilledBytes.Add(int64(bytes))
	}
}

// Write implements io.Writer.
func (f *SpillFile) Write(data []byte) (int, error) {
	f.budget.noteSpill(0, len(data))
	return f.file.Write(data)
}

// WriteAt implements io.WriterAt.
func (f *SpillFile) WriteAt(data []byte, offset int64) (int, error) {
	f.budget.noteSpill(0, len(data))
	return f.file.WriteAt(data, offset)
}

// ReadAt implements io.ReaderAt.
func (f *SpillFile) ReadAt(data []byte, offset int64) (int, error) {
	return f.file.ReadAt(data, offset)
}

// Close frees its room on the disk.
func (f *SpillFile) Close() error { return f.file.Close() }
