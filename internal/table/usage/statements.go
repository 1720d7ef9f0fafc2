// Package usage counts what statements have cost, and keeps examples of their scans.
//
// [Statements] counts by kind of statement, and [Activity] by database, table and index. A session counts in its own [Tally],
// which takes one lock for each scan and a few for each transaction. All of it is bounded in size. Only the counts of an Activity can outlast the server.
package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

// MaxStatements is how many are kept. It is PostgreSQL's default.
const MaxStatements = 5000

// Key identifies statements that differ only in their constants and their spelling.
type Key struct {
	Role, Database types.OID
	QueryID        int64
}

// Cost is what some statements read, and wrote to temporary files.
type Cost struct {
	PagesRead, PagesSkipped int64
	Blocks                  Blocks
	TempBlocks              int64
}

// Run is one run of a statement, or the part of it that one fetch did.
type Run struct {
	Took time.Duration
	Rows int64
	Cost
	// Resumed marks a part after the first.
	Resumed bool
}

// Statement sums up the runs under one Key. Times are in milliseconds, and only Total has those of resumed parts.
type Statement struct {
	Key
	Text        string
	Calls, Rows int64
	Cost
	Total, Least, Most, Mean float64

	squares float64
	// heat grows with each call, and fades whenever room is made.
	heat float64
}

// Deviation returns the standard deviation of the times.
func (s Statement) Deviation() float64 { return math.Sqrt(s.squares / float64(s.Calls)) }

func (s *Statement) add(run Run) {
	took := float64(run.Took) / float64(time.Millisecond)
	s.Total, s.Rows, s.PagesRead, s.PagesSkipped = s.Total+took, s.Rows+run.Rows, s.PagesRead+run.PagesRead, s.PagesSkipped+run.PagesSkipped
	s.Blocks.add(run.Blocks)
	s.TempBlocks += run.TempBlocks
	if run.Resumed {
		return
	}
	s.Calls++
	s.heat++
	offMean := took - s.Mean
	s.Mean += offMean / float64(s.Calls)
	s.squares += offMean * (took - s.Mean)
	s.Least, s.Most = min(s.Least, took), max(s.Most, took)
}

// Statements is safe for concurrent use.
type Statements struct {
	mu    sync.Mutex
	byKey map[Key]*Statement
	// evictions counts the times that room was made, since the last reset of all.
	evictions int64
	since     time.Time
}

// NewStatements returns an empty record.
func NewStatements() *Statements { return &Statements{byKey: map[Key]*Statement{}, since: time.Now()} }

// Add counts a run. It calls text if the key is new.
func (all *Statements) Add(key Key, run Run, text func() string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey[key] == nil && !run.Resumed {
		all.mu.Unlock() // that may take long
		fresh := &Statement{Key: key, Text: text(), Least: math.Inf(1)}
		all.mu.Lock()
		all.makeRoom()
		all.byKey[key] = cmp.Or(all.byKey[key], fresh)
	}
	if s := all.byKey[key]; s != nil {
		s.add(run)
	}
}

// makeRoom drops the tenth that has been called least of late.
func (all *Statements) makeRoom() {
	if len(all.byKey) < MaxStatements {
		return
	}
	all.evictions++
	for i, s := range slices.SortedFunc(maps.Values(all.byKey), func(a, b *Statement) int { return cmp.Compare(a.heat, b.heat) }) {
		if s.heat *= 0.95; i < MaxStatements/10 {
			delete(all.byKey, s.Key)
		}
	}
}

// List returns them in no order.
func (all *Statements) List() (listed []Statement) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byKey {
		listed = append(listed, *s)
	}
	return listed
}

// Evictions returns how often room has been made, and since when.
func (all *Statements) Evictions() (int64, time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.evictions, all.since
}

// Reset forgets the statements that agree with each part of a key that is not zero.
func (all *Statements) Reset(of Key) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.byKey, func(key Key, _ *Statement) bool {
		return key == Key{cmp.Or(of.Role, key.Role), cmp.Or(of.Database, key.Database), cmp.Or(of.QueryID, key.QueryID)}
	})
	if of == (Key{}) {
		all.evictions, all.since = 0, time.Now()
	}
}
