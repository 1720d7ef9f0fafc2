package stats

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Room is where the summaries and samples of row groups wait for the end of their file. Those of a table of many
// columns take more than its rows do.
type Room struct {
	Memory  *memory.Budget
	TempDir string
}

// waitingShare is the inverse of the share of the budget that they may take in one statement. The rest go to disk.
const waitingShare = 8

// waitingRoom is one file's part of a Room. It is safe for concurrent use.
type waitingRoom struct {
	Room

	mutex    sync.Mutex
	reserved memory.Reservation
	held     int64
	file     *memory.SpillFile
	size     int64
}

func newWaitingRoom(room Room) *waitingRoom {
	return &waitingRoom{Room: room, reserved: room.Memory.NewReservation()}
}

// columnPart describes one column of a row group. If summary is nil, it and the sample are on disk.
type columnPart struct {
	summary                     *Summary
	sample                      *vector.Vector
	storedSummary, storedSample section
	// mergingBytes is about what merging it with the others takes.
	mergingBytes int64
}

func (w *waitingRoom) keep(summary *Summary, sample *vector.Vector) (part columnPart, err error) {
	const sampleCopies = 2 // joined, and encoded
	part.mergingBytes = summary.size() + sampleCopies*sample.Size()
	if w.admit(summary.size() + sample.Size()) {
		part.summary, part.sample = summary, sample
		return part, nil
	}
	if part.storedSummary, err = w.spill(summary.bytes()); err == nil {
		part.storedSample, err = w.spill(sampleBytes(sample))
	}
	return part, err
}

// take returns a part, in memory, and forgets it.
func (w *waitingRoom) take(from *columnPart, t types.Type) (part columnPart, _ error) {
	if part, *from = *from, (columnPart{}); part.summary != nil {
		return part, nil
	}
	data, err := w.read(part.storedSummary)
	if err == nil {
		part.summary, err = parseSummary(data, t)
	}
	if err == nil {
		data, err = w.read(part.storedSample)
	}
	if err != nil {
		return part, err
	}
	sample, err := vector.ReadBatch(data, []types.Type{t})
	if err == nil {
		part.sample = sample.Columns[0]
	}
	return part, err
}

// hold counts bytes that cannot spill, until the end. It waits its turn for them, but does not fail a write that is nearly done.
func (w *waitingRoom) hold(bytes int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.held += min(bytes, w.Memory.Limit()/2); w.reserved.Resize(w.held) != nil {
		w.reserved.Force(w.held)
	}
}

func (w *waitingRoom) admit(bytes int64) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Memory.Used()+bytes > w.Memory.Limit()/waitingShare || !w.reserved.TryResize(w.held+bytes) {
		return false
	}
	w.held += bytes
	return true
}

func (w *waitingRoom) spill(data []byte) (_ section, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.file == nil {
		if w.file, err = w.Memory.NewSpillFile(w.TempDir); err != nil {
			return section{}, err
		}
	}
	stored := section{w.size, int64(len(data))}
	w.size += stored.length
	_, err = w.file.Write(data)
	return stored, err
}

func (w *waitingRoom) read(stored section) ([]byte, error) {
	data := make([]byte, stored.length)
	_, err := w.file.ReadAt(data, stored.offset)
	return data, err
}

func (w *waitingRoom) close() {
	w.reserved.Release()
	if w.file != nil {
		_ = w.file.Close() // nothing more will be read from it
		w.file = nil
	}
}
