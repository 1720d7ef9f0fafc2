package extsort

import (
	"os"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// spillBlockBytes is about the most that a spilled run keeps in memory while it is merged.
const spillBlockBytes = 256 << 10

// spillFile holds sorted runs, each as a list of blocks.
type spillFile struct {
	file *os.File
	size int64
	runs [][]block
}

type block struct {
	offset int64
	length int
}

func (f *spillFile) writeRun(s *Sorter, rows *vector.Batch, order []uint32) error {
	if f.file == nil {
		file, err := memory.NewSpillFile(s.options.TempDir)
		if err != nil {
			return err
		}
		f.file = file
	}
	var (
		blocks  []block
		piece   vector.Batch
		encoded []byte
	)
	blockRows := int(max(1, spillBlockBytes*int64(rows.Rows)/max(rows.Size(), 1)))
	for len(order) > 0 {
		n := min(len(order), blockRows)
		piece.Gather(rows, order[:n])
		order, encoded = order[n:], vector.AppendBatch(encoded[:0], &piece)
		if _, err := f.file.Write(encoded); err != nil {
			return err
		}
		blocks = append(blocks, block{offset: f.size, length: len(encoded)})
		f.size += int64(len(encoded))
		if err := s.ctx.Err(); err != nil {
			return err
		}
	}
	f.runs = append(f.runs, blocks)
	return nil
}

func (f *spillFile) close() {
	if f.file != nil {
		_ = f.file.Close() // nothing more will be read from it
	}
}
