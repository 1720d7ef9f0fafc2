package write

import (
	"fmt"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// queue brings the rows of an unsorted table to the cutter in the order of their morsels. Rows that come early
// wait in memory, or past a limit on disk, so no worker ever waits for another. Whoever completes a row group encodes it.
type queue struct {
	writer *Writer

	mutex sync.Mutex
	// head is the first morsel that the cutter does not have whole.
	head     int
	early    map[int]*earlyMorsel
	reserved memory.Reservation
	held     int64
	spill    *memory.SpillFile
	spilled  int64
}

type earlyMorsel struct {
	pieces []piece
	ended  bool
}

// piece is a batch in memory or, if rows is nil, in the spill file.
type piece struct {
	rows           *vector.Batch
	bytes          int64
	offset, length int64
}

func newQueue(w *Writer) *queue {
	return &queue{writer: w, early: map[int]*earlyMorsel{}, reserved: w.options.Env.Memory.NewReservation()}
}

func (q *queue) add(morsel int, batch *vector.Batch, size int64) error {
	taken, err := q.offer(morsel, batch, size)
	if err == nil && !taken {
		err = q.keep(morsel, piece{rows: batch.Clone(), bytes: size})
	}
	if err != nil {
		return err
	}
	return q.pump()
}

// offer gives the batch to the cutter if its turn has come.
func (q *queue) offer(morsel int, batch *vector.Batch, size int64) (bool, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if early := q.early[morsel]; morsel != q.head || early != nil && len(early.pieces) > 0 {
		return false, nil
	}
	return true, q.writer.cutter.add(batch, size)
}

func (q *queue) morsel(number int) *earlyMorsel {
	if q.early[number] == nil {
		q.early[number] = &earlyMorsel{}
	}
	return q.early[number]
}

func (q *queue) keep(morsel int, p piece) (err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	limit := q.writer.cutter.groupBytes * int64(q.writer.workers.Count)
	if size := p.rows.Footprint(); q.held+size <= limit && q.reserved.TryResize(q.held+size) {
		q.held += size
	} else if p, err = q.spillPiece(p); err != nil {
		return err
	}
	early := q.morsel(morsel)
	early.pieces = append(early.pieces, p)
	return nil
}

func (q *queue) spillPiece(p piece) (_ piece, err error) {
	if q.spill == nil {
		if q.spill, err = q.writer.options.Env.Memory.NewSpillFile(q.writer.options.TempDir); err != nil {
			return p, err
		}
	}
	n, err := q.spill.Write(vector.AppendBatch(nil, p.rows))
	p.rows, p.offset, p.length = nil, q.spilled, int64(n)
	q.spilled += p.length
	return p, err
}

func (q *queue) end(morsel int) error {
	q.mutex.Lock()
	q.morsel(morsel).ended = true
	q.mutex.Unlock()
	return q.pump()
}

// pump encodes row groups until none can be completed.
func (q *queue) pump() error {
	for {
		j, err := q.nextJob()
		if j == nil || err != nil {
			return err
		}
		if err := q.writer.run(j); err != nil {
			return err
		}
	}
}

func (q *queue) nextJob() (*job, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for {
		j, early := q.writer.cutter.take(), q.early[q.head]
		switch {
		case j != nil || early == nil || len(early.pieces) == 0 && !early.ended:
			return j, nil
		case len(early.pieces) == 0:
			delete(q.early, q.head)
			q.head++
		default:
			p := early.pieces[0]
			early.pieces[0], early.pieces = piece{}, early.pieces[1:]
			if err := q.deliver(p); err != nil {
				return nil, err
			}
		}
	}
}

func (q *queue) deliver(p piece) (err error) {
	if p.rows != nil {
		q.held -= p.rows.Footprint()
		err = q.reserved.Resize(q.held)
	} else {
		encoded := make([]byte, p.length)
		if _, err = q.spill.ReadAt(encoded, p.offset); err == nil {
			p.rows, err = vector.ReadBatch(encoded, q.writer.columnTypes())
		}
	}
	if err != nil {
		return err
	}
	return q.writer.cutter.add(p.rows, p.bytes)
}

func (q *queue) finish() error {
	for number, early := range q.early {
		if len(early.pieces) > 0 {
			return fmt.Errorf("morsel %d has rows, but morsel %d was never ended", number, q.head)
		}
	}
	if err := q.writer.cutter.endPartition(); err != nil {
		return err
	}
	return q.pump()
}

func (q *queue) close() {
	q.reserved.Release()
	if q.spill != nil {
		_ = q.spill.Close() // nothing more will be read from it
		q.spill = nil
	}
}
