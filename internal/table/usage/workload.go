package usage

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	// A table keeps so many patterns, and each of those so many examples within so many bytes.
	maxPatterns     = 64
	maxExamples     = 64
	maxPatternBytes = 512 << 10
	// At least one scan in renewalOdds replaces an example, so that their constants stay recent.
	renewalOdds = 64
	// halfLife is how long a scan takes to lose half its weight.
	halfLife = 7 * 24 * time.Hour
)

// Pattern stands for the scans of a table whose conditions differ only in their constants.
type Pattern struct {
	// Scans counts them, and Pages adds up what they read. Both fade with time.
	Scans, Pages float64
	// Examples is a random sample of them. It is empty for scans without a condition.
	Examples []*Example

	counted time.Time
	bytes   int64
}

func (p *Pattern) fade(now time.Time) {
	// The steps are whole days, so that counts stay whole while somebody watches them.
	if age := now.Sub(p.counted); age >= 24*time.Hour {
		left := math.Exp2(-float64(age) / float64(halfLife))
		p.Scans, p.Pages, p.counted = p.Scans*left, p.Pages*left, now
	}
}

type workload struct {
	patterns map[uint64]*Pattern
	last     time.Time
}

// Workload is what has been recorded of the scans of a table.
type Workload struct {
	// Patterns starts with the most frequent.
	Patterns []Pattern
	Disuse   []Disuse
}

// Workload returns that of a table.
func (a *Activity) Workload(table types.OID) (w Workload) {
	record, now := a.findTable(table), time.Now()
	if record == nil {
		return w
	}
	record.mu.Lock()
	defer record.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(record.workload.patterns)) {
		p := *record.workload.patterns[key]
		p.fade(now)
		p.Examples = slices.Clone(p.Examples)
		w.Patterns = append(w.Patterns, p)
	}
	slices.SortStableFunc(w.Patterns, func(a, b Pattern) int { return cmp.Compare(b.Scans, a.Scans) })
	w.Disuse = slices.Clone(record.disuse)
	return w
}

func (a *Activity) observe(request *plan.ScanRequest, funnel *plan.Funnel, role types.OID, at time.Time) {
	table := request.Scan.Table
	if funnel.Pages.Total == 0 || request.LaterPart {
		return
	}
	record, seen := a.table(table.Database, table.OID), sight(request)
	key := seen.pattern()
	record.mu.Lock()
	record.disuse.observe(table, funnel.Work.Indexes, at, a.config.LastOldOID)
	p, grown := record.workload.find(key, at)
	p.Scans, p.Pages = p.Scans+1, p.Pages+float64(funnel.Pages.Read)
	if seen.hasConditions() && p.wantsExample() {
		grown += p.keep(seen.example(funnel, role))
	}
	record.mu.Unlock()
	if grown != 0 && a.recorded.Add(grown) > a.config.WorkloadBytes {
		a.makeRoom()
	}
}

// patternBytes is about the size of one without examples.
const patternBytes = 128

// find adds the pattern if it is new, in place of the rarest if need be. It returns by how many bytes the workload has grown.
func (w *workload) find(key uint64, at time.Time) (p *Pattern, grown int64) {
	if w.last, p = at, w.patterns[key]; p != nil {
		p.fade(at)
		return p, 0
	}
	if w.patterns == nil {
		w.patterns = map[uint64]*Pattern{}
	}
	if len(w.patterns) == maxPatterns {
		rarest, least := key, math.Inf(1)
		for other, p := range w.patterns {
			if p.fade(at); p.Scans < least {
				rarest, least = other, p.Scans
			}
		}
		grown -= w.patterns[rarest].bytes
		delete(w.patterns, rarest)
	}
	w.patterns[key] = &Pattern{counted: at, bytes: patternBytes}
	return w.patterns[key], grown + patternBytes
}

func (p *Pattern) isFull() bool { return len(p.Examples) == maxExamples || p.bytes >= maxPatternBytes }

func (p *Pattern) wantsExample() bool {
	return !p.isFull() || rand.Float64() < max(float64(len(p.Examples))/p.Scans, 1.0/renewalOdds)
}

// keep returns by how many bytes the pattern has grown.
func (p *Pattern) keep(e *Example) (grown int64) {
	for p.isFull() {
		i, last := rand.IntN(len(p.Examples)), len(p.Examples)-1
		p.bytes, grown = p.bytes-p.Examples[i].bytes, grown-p.Examples[i].bytes
		p.Examples[i], p.Examples[last] = p.Examples[last], nil
		p.Examples = p.Examples[:last]
	}
	p.Examples, p.bytes = append(p.Examples, e), p.bytes+e.bytes
	return grown + e.bytes
}

func (a *Activity) forgetWorkload(record *tableRecord) {
	record.mu.Lock()
	defer record.mu.Unlock()
	for _, p := range record.workload.patterns {
		a.recorded.Add(-p.bytes)
	}
	record.workload = workload{}
}

// makeRoom forgets the workloads of the tables that were scanned longest ago, until a quarter of the room is free.
func (a *Activity) makeRoom() {
	a.mu.Lock()
	defer a.mu.Unlock()
	scanned := map[*tableRecord]time.Time{}
	for _, record := range a.tables {
		record.mu.Lock()
		if record.workload.patterns != nil {
			scanned[record] = record.workload.last
		}
		record.mu.Unlock()
	}
	for _, record := range slices.SortedFunc(maps.Keys(scanned), func(x, y *tableRecord) int { return scanned[x].Compare(scanned[y]) }) {
		if a.recorded.Load() <= a.config.WorkloadBytes/4*3 {
			return
		}
		a.forgetWorkload(record)
	}
}
