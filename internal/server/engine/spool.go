package engine

import (
	"context"
	"sort"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// spoolMemoryBytes is how much of a spool stays in memory.
	spoolMemoryBytes = 1 << 20
	// spoolPieceBytes is about the size of its batches, one of which a paused reader holds twice.
	spoolPieceBytes = 32 << 10
)

// spool keeps rows for later, in a temporary file once they are many.
type spool struct {
	dir         string
	columnTypes []types.Type
	// ends has the rows and the bytes up to the end of each encoded batch. The first inFile bytes are in file, and the others in tail.
	ends     []spoolEnd
	file     *memory.SpillFile
	inFile   int64
	tail     []byte
	reserved memory.Reservation
	// budget counts the file, for tally.
	budget *memory.Budget
	tally  *usage.Tally
}

type spoolEnd struct{ rows, bytes int64 }

func (s *session) newSpool(columnTypes []types.Type) *spool {
	budget := s.engine.memory.Child()
	return &spool{dir: s.engine.db.TempDir(), columnTypes: columnTypes, ends: []spoolEnd{{}}, reserved: budget.NewReservation(), budget: budget, tally: s.tally}
}

func (p *spool) rows() int64 { return p.ends[len(p.ends)-1].rows }

func (p *spool) bytes() int64 { return p.ends[len(p.ends)-1].bytes }

// footprint returns the memory that it takes, with a reader. p may be nil.
func (p *spool) footprint() int64 {
	if p == nil {
		return 0
	}
	return int64(cap(p.tail)+16*cap(p.ends)) + 2*min(p.bytes(), spoolPieceBytes)
}

func (p *spool) replay(emit emitter) error {
	return p.each(context.Background(), 0, p.rows(), false, emit)
}

// spooled runs produce to its end, and returns a stream that repeats what it emitted.
func (s *session) spooled(columnTypes []types.Type, produce func(emitter) error) (_ *stream, err error) {
	kept := s.newSpool(columnTypes)
	if err := produce(kept.add); err != nil {
		kept.close()
		return nil, err
	}
	return &stream{produce: kept.replay, release: kept.close, spool: kept}, nil
}

// detach reads the rest of a result's rows now, so that they no longer depend on what produces them.
func (s *session) detach(ctx context.Context, r *result) error {
	return s.detachSeeing(ctx, r, func(*vector.Batch) {})
}

// detachSeeing is detach that shows the rows to see as they pass.
func (s *session) detachSeeing(ctx context.Context, r *result, see func(*vector.Batch)) error {
	rest, err := s.spooled(columnTypes(r.columns), func(emit emitter) error {
		_, err := r.rows.read(ctx, allRows, func(batch *vector.Batch) error {
			see(batch)
			return emit(batch)
		})
		return err
	})
	if err == nil {
		r.rows.close()
		r.rows = rest
	}
	return err
}

func (p *spool) add(batch *vector.Batch) error {
	visible := vector.Batch{Columns: batch.Columns[:len(p.columnTypes)], Rows: batch.Rows}
	err := visible.EachPiece(spoolPieceBytes, p.addPiece)
	p.reserved.Force(p.footprint())
	return err
}

func (p *spool) addPiece(piece *vector.Batch) error {
	p.tail = vector.AppendBatch(p.tail, piece)
	p.ends = append(p.ends, spoolEnd{p.rows() + int64(piece.Rows), p.inFile + int64(len(p.tail))})
	if len(p.tail) < spoolMemoryBytes {
		return nil
	}
	return p.flush()
}

// shrink moves all the rows to the file. p may be nil.
func (p *spool) shrink() error {
	if p == nil {
		return nil
	}
	err := p.flush()
	p.tail = nil
	p.reserved.Force(p.footprint())
	return err
}

func (p *spool) flush() error {
	if len(p.tail) == 0 {
		return nil
	}
	if p.file == nil {
		file, err := p.budget.NewSpillFile(p.dir)
		if err != nil {
			return err
		}
		p.file = file
	}
	_, err := p.file.Write(p.tail)
	p.tail, p.inFile = p.tail[:0], p.inFile+int64(len(p.tail))
	return err
}

// each emits the rows from one number up to another. If backward is set the last batch comes first, with its rows in order.
func (p *spool) each(ctx context.Context, from, to int64, backward bool, emit emitter) error {
	var encoded []byte
	for from < to {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		row := from
		if backward {
			row = to - 1
		}
		i := sort.Search(len(p.ends), func(i int) bool { return p.ends[i].rows > row })
		start, end := p.ends[i-1], p.ends[i]
		encoded = vector.Resized(encoded, int(end.bytes-start.bytes))
		if start.bytes >= p.inFile {
			copy(encoded, p.tail[start.bytes-p.inFile:])
		} else if _, err := p.file.ReadAt(encoded, start.bytes); err != nil {
			return err
		}
		batch, err := vector.ReadBatch(encoded, p.columnTypes)
		if err != nil {
			return err
		}
		if err := emit(batch.Slice(int(max(from, start.rows)-start.rows), int(min(to, end.rows)-start.rows))); err != nil {
			return err
		}
		if backward {
			to = start.rows
		} else {
			from = end.rows
		}
	}
	return nil
}

func (p *spool) close() {
	if p == nil {
		return
	}
	p.reserved.Release()
	if p.file != nil {
		p.tally.Spilled(p.budget.Usage())
		_ = p.file.Close() // nothing more will be read from it
	}
}
