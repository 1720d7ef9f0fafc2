package extsort

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// blockBytes is the usual size of a block of a spilled run, which lets a merge within its share read dozens of runs.
func (s *Sorter) blockBytes() int {
	const blocksInBudget, least, most = 2048, 4 << 10, 256 << 10
	return int(max(least, min(s.options.Memory.Limit()/blocksInBudget, most)))
}

// spillFile holds sorted runs, each as a list of blocks.
type spillFile struct {
	file *memory.SpillFile
	size int64
}

type block struct {
	offset int64
	length int
}

func (f *spillFile) writeRun(s *Sorter, next func() (*vector.Batch, error)) (run source, err error) {
	if f.file == nil {
		if f.file, err = s.options.Memory.NewSpillFile(s.options.TempDir); err != nil {
			return run, err
		}
	}
	run.file = f.file
	var encoded []byte
	write := func(rows *vector.Batch) error {
		encoded = vector.AppendBatch(encoded[:0], rows)
		run.blocks, run.largest = append(run.blocks, block{offset: f.size, length: len(encoded)}), max(run.largest, rows.Bytes())
		f.size += int64(len(encoded))
		_, err := f.file.Write(encoded)
		return cmp.Or(err, s.ctx.Err())
	}
	for {
		rows, err := next()
		if rows == nil || err != nil {
			return run, err
		}
		if err := rows.EachPiece(s.blockBytes()*5/4, write); err != nil {
			return run, err
		}
	}
}

func (f *spillFile) close() {
	if f.file != nil {
		_ = f.file.Close() // nothing more will be read from it
	}
	*f = spillFile{}
}

// mergeBytes returns what a merge holds of some spilled runs: a block of each as it was read, as rows, and as keys.
// Reading ahead takes as much again. Runs in memory have the room that sorting them took.
func mergeBytes(sources []source) (bytes int64) {
	for _, run := range sources {
		bytes += 3 * int64(run.largest)
	}
	return bytes
}

func (s *Sorter) reserveMerge(bytes int64) bool {
	return bytes <= s.options.Memory.Limit()/runShare && s.merging.TryResize(bytes)
}

// mergeDown merges neighbouring runs until one merge can read them all, and reserves the memory for that.
func (s *Sorter) mergeDown(sources []source) ([]source, error) {
	var earlier spillFile
	defer func() { earlier.close() }()
	var merged []source
	for {
		count := len(sources)
		for count > 2 && !s.reserveMerge(mergeBytes(sources[:count])) {
			count = max(2, count*3/4)
		}
		if err := s.merging.Resize(mergeBytes(sources[:count])); err != nil {
			return nil, err
		}
		if merged == nil && count == len(sources) {
			return sources, nil
		} else if merged == nil {
			earlier, s.merged = s.merged, spillFile{}
		}
		merge, err := newMerge(s, sources[:count], s.stored, false)
		if err != nil {
			return nil, err
		}
		run, err := s.merged.writeRun(s, merge.Next)
		if err != nil {
			return nil, err
		}
		if merged, sources = append(merged, run), sources[count:]; len(sources) == 0 {
			earlier.close()
			sources, merged = merged, nil
		}
	}
}
