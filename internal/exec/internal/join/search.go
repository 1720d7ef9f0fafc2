package join

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// searcher is a prober that need not list every pair with equal keys. Each row of a batch gets a span of an index to try, once
// for each arm. If a few matches are enough, the rows take turns and try a growing number each time, until they have them.
// What depends on all the pairs of a row comes after those of the whole batch.
type searcher struct {
	*prober
	limits []*limitProbe
	arms   []*armProbe
	// enough is how many matches a probing row needs, and found how many each has.
	enough uint32
	found  []uint32
	// skips leads past the rows of a list that are marked, if a built row needs only one match.
	skips map[*index][]uint32

	// pending are the arms that have yet to be searched for the batch, and passed those that have been.
	pending, passed []*armProbe
	current         *armProbe
	list            *index
	spans           []span
	// active has the rows with something left to try. Those before turn have had their share in this round.
	active []uint32
	turn   int
	share  uint32
	ended  bool
}

// span is a part of an index's byKey.
type span struct {
	from, to uint32
}

// allMatches is the enough of a join that needs every pair.
const allMatches = math.MaxUint32

func (s *Spec) newSearcher(p *prober) (*searcher, error) {
	r, t := &searcher{prober: p, enough: allMatches}, p.table
	switch {
	case s.existenceOnly() && s.Join.BuildLeft:
		r.skips = map[*index][]uint32{}
	case s.existenceOnly():
		r.enough = 1
	case t.band != nil && t.band.ordered:
		r.enough = uint32(min(s.First.Count, allMatches))
	}
	for _, a := range t.arms {
		probe, err := s.newArmProbe(a)
		if err != nil {
			return nil, err
		}
		r.arms = append(r.arms, probe)
	}
	if t.band != nil {
		for _, l := range t.band.limits {
			program, err := expr.Compile(s.Env, []*expr.Expr{l.probe}, s.Probe.Columns)
			if err != nil {
				return nil, err
			}
			r.limits = append(r.limits, &limitProbe{limit: l, program: program})
		}
	}
	return r, nil
}

func (r *searcher) Push(morsel int, batch *vector.Batch) error {
	err := r.prober.Push(morsel, batch)
	r.found, r.ended, r.passed, r.current = vector.Resized(r.found, batch.Rows), false, r.passed[:0], nil
	clear(r.found)
	if r.existenceOnly() && !r.Join.BuildLeft {
		for row, matched := range r.matched.Ints {
			r.found[row] = uint32(matched)
		}
	}
	if r.pending = r.arms; len(r.arms) == 0 || slices.ContainsFunc(r.arms, func(a *armProbe) bool { return !a.push(batch) }) {
		r.pending = nil
		r.start(&r.table.index, r.ids)
	}
	return err
}

// start begins to search an index, given the key of each row in it.
func (r *searcher) start(list *index, ids []uint32) {
	r.list, r.spans, r.active, r.turn, r.share = list, vector.Resized(r.spans, len(ids)), r.active[:0], 0, r.enough
	for row, id := range ids {
		if r.spans[row] = (span{}); id != hashtable.Missing && r.found[row] < r.enough {
			r.spans[row] = span{list.starts[id], list.starts[id+1]}
		}
	}
	for _, l := range r.limits {
		l.narrow(r.batch, r.spans)
	}
	for row, s := range r.spans {
		if s.from < s.to {
			r.active = append(r.active, uint32(row))
		}
	}
}

// growth is how many times more rows are tried in each round.
const growth = 4

// advance reports whether some row has pairs left, and makes it that row's turn.
func (r *searcher) advance() bool {
	if r.turn == len(r.active) {
		r.active = slices.DeleteFunc(r.active, func(row uint32) bool { return r.spans[row].from == r.spans[row].to || r.found[row] >= r.enough })
		r.turn, r.share = 0, uint32(min(growth*uint64(r.share), allMatches))
	}
	for len(r.active) == 0 && len(r.pending) > 0 {
		if r.current != nil {
			r.passed = append(r.passed, r.current)
		}
		r.current, r.pending = r.pending[0], r.pending[1:]
		r.start(&r.current.index, r.current.ids)
	}
	return len(r.active) > 0
}

func (r *searcher) listTurns() {
	probe, build := vector.Resized(r.probeRows, vector.BatchRows), vector.Resized(r.buildRows, vector.BatchRows)
	byKey, n := r.list.byKey, 0
	for r.turn < len(r.active) && n < len(probe) {
		row := r.active[r.turn]
		s, first := &r.spans[row], n
		if r.skips != nil {
			n += r.takeUnmarked(s, build[n:])
		} else {
			n += copy(build[n:], byKey[s.from:s.from+min(s.to-s.from, r.share)])
			s.from += uint32(n - first)
		}
		for i := first; i < n; i++ {
			probe[i] = row
		}
		if s.from == s.to || r.enough != allMatches {
			r.turn++
		}
	}
	r.probeRows, r.buildRows = probe[:n], build[:n]
}

// takeUnmarked moves to dst as many as fit of the rows of a span that have no match yet, and returns how many.
func (r *searcher) takeUnmarked(s *span, dst []uint32) (n int) {
	byKey := r.list.byKey
	if r.skips[r.list] == nil {
		r.skips[r.list] = make([]uint32, len(byKey))
	}
	// The rows from byKey[i] up to byKey[skips[i]] are all marked.
	for skips := r.skips[r.list]; s.from < s.to && n < len(dst); {
		end := s.from
		for end < s.to && r.builtMatched.has(uint64(byKey[end])) {
			end = max(end+1, skips[end])
		}
		for at := s.from; at < end; {
			at, skips[at] = max(at+1, skips[at]), end
		}
		if s.from = min(end, s.to); s.from < s.to {
			dst[n], s.from = byKey[s.from], s.from+1
			n++
		}
	}
	return n
}

// keepPairs narrows the pairs to those that pass a test.
func (r *searcher) keepPairs(keep func(probe, build uint32) bool) {
	n := 0
	for i, row := range r.probeRows {
		if keep(row, r.buildRows[i]) {
			r.probeRows[n], r.buildRows[n] = row, r.buildRows[i]
			n++
		}
	}
	r.probeRows, r.buildRows = r.probeRows[:n], r.buildRows[:n]
}

func (r *searcher) Pull() (*vector.Batch, error) {
	if r.ended {
		return nil, nil
	}
	if r.ended = !r.advance(); r.ended {
		return r.rest(), nil
	}
	r.listTurns()
	for _, earlier := range r.passed {
		r.keepPairs(func(probe, build uint32) bool { return earlier.ids[probe] != earlier.keyOf[build] })
	}
	if err := r.testPairs(); err != nil {
		return nil, err
	}
	if r.enough != allMatches {
		r.keepPairs(func(probe, _ uint32) bool {
			r.found[probe]++
			return r.found[probe] <= r.enough
		})
	}
	if err := r.noteMatches(); err != nil || r.existenceOnly() {
		return &noRows, err
	}
	return r.output.assemble(r.batch, r.table.rows, r.listed(), nil), nil
}

// rest gives what becomes of the batch's rows for having a match, or none.
func (r *searcher) rest() *vector.Batch {
	switch {
	case r.rounds.moreFollow() || r.Join.Kind == plan.InnerJoin:
	case r.existenceOnly() && !r.Join.BuildLeft:
		return r.leftRows()
	case r.keepsUnmatched(!r.Join.BuildLeft):
		r.row, r.probeRows, r.buildRows = r.batch.Rows, r.probeRows[:0], r.buildRows[:0]
		return r.output.assemble(r.batch, r.table.rows, r.withUnmatched(0), nil)
	}
	return nil
}
