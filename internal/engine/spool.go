package engine

import (
	"context"
	"os"

	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

// spoolMemoryBytes is how much of a spool stays in memory.
const spoolMemoryBytes = 1 << 20

// spool keeps rows for later, in a temporary file once they are many.
type spool struct {
	dir         string
	columnTypes []types.Type
	// lengths has the size of each encoded batch. The first are in file, and the others in tail.
	lengths []int
	file    *os.File
	inFile  int
	tail    []byte
}

// spooled runs produce to its end, and returns a stream that repeats what it emitted.
func (s *session) spooled(columnTypes []types.Type, produce func(emitter) error) (_ *stream, err error) {
	kept := &spool{dir: s.engine.db.TempDir(), columnTypes: columnTypes}
	if err := produce(kept.add); err != nil {
		kept.close()
		return nil, err
	}
	return &stream{produce: kept.replay, release: kept.close}, nil
}

// detach reads the rest of a result's rows now, so that they no longer depend on what produces them.
func (s *session) detach(ctx context.Context, r *result) error {
	rest, err := s.spooled(columnTypes(r.columns), func(emit emitter) error {
		_, err := r.rows.read(ctx, allRows, emit)
		return err
	})
	if err == nil {
		r.rows.close()
		r.rows = rest
	}
	return err
}

func (p *spool) add(batch *vector.Batch) error {
	start := len(p.tail)
	p.tail = vector.AppendBatch(p.tail, &vector.Batch{Columns: batch.Columns[:len(p.columnTypes)], Rows: batch.Rows})
	if p.lengths = append(p.lengths, len(p.tail)-start); len(p.tail) < spoolMemoryBytes {
		return nil
	}
	if p.file == nil {
		file, err := os.CreateTemp(p.dir, "rows-")
		if err != nil {
			return err
		}
		p.file = file
		// A file without a name goes away even if the process is killed.
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	_, err := p.file.Write(p.tail)
	p.tail, p.inFile = p.tail[:0], len(p.lengths)
	return err
}

func (p *spool) replay(emit emitter) error {
	var encoded []byte
	var offset int64
	for i, length := range p.lengths {
		if i < p.inFile {
			encoded = vector.Resized(encoded, length)
			if _, err := p.file.ReadAt(encoded, offset); err != nil {
				return err
			}
			offset += int64(length)
		} else {
			encoded, p.tail = p.tail[:length], p.tail[length:]
		}
		batch, err := vector.ReadBatch(encoded, p.columnTypes)
		if err == nil {
			err = emit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *spool) close() {
	if p.file != nil {
		_ = p.file.Close() // nothing more will be read from it
	}
}
