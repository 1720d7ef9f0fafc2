// Package progress lets long work say how far it has come, for other sessions to see.
package progress

import (
	"io"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Command is a kind of long work.
type Command string

// The commands that report their progress.
const (
	CopyFrom    Command = "COPY FROM"
	CopyTo      Command = "COPY TO"
	Vacuum      Command = "VACUUM"
	Analyze     Command = "ANALYZE"
	CreateIndex Command = "CREATE INDEX"
	Reindex     Command = "REINDEX"
	Backup      Command = "BASE_BACKUP"
)

// Task is one command's work on one table. It is safe for concurrent use, and each count stands alone.
type Task struct {
	Command Command
	// Table is zero for work on a query or on the whole store.
	Table types.OID
	// File says that a COPY reads or writes a file on the server, and Filtered that it has a WHERE clause.
	File, Filtered bool

	// A total is zero while it is unknown.
	Bytes, TotalBytes           atomic.Int64
	Partitions, TotalPartitions atomic.Int64
	RowsRead, RowsWritten       atomic.Int64
	TotalRows, DeletedRows      atomic.Int64

	phase atomic.Pointer[string]
}

// Enter begins a phase, named as in PostgreSQL's view for the command.
func (t *Task) Enter(phase string) { t.phase.Store(&phase) }

// Phase returns the phase last entered.
func (t *Task) Phase() string {
	if phase := t.phase.Load(); phase != nil {
		return *phase
	}
	return "initializing"
}

// CountReads returns a reader that adds to Bytes.
func (t *Task) CountReads(in io.Reader) io.Reader { return io.TeeReader(in, counter{&t.Bytes}) }

// CountWrites returns a writer that adds to Bytes, and leaves each write whole.
func (t *Task) CountWrites(out io.Writer) io.Writer { return io.MultiWriter(out, counter{&t.Bytes}) }

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return len(p), nil
}
