package join

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// band narrows the built rows of a key to those that the join's inequalities may admit. Every condition is still
// tested on what it leaves.
//
// The rows of each key are sorted: in the order of the matches that are needed first, or else by the value of a limit.
// Each limit then rules out the rows before the first that meets it, and those after the last. That is exact where the rows
// are in its order, and close for intervals that seldom enclose each other.
type band struct {
	limits []*limit
	// ordered says that the rows are in the order of Spec.First.
	ordered bool
}

// limit is a condition that compares a value of the built row with one of the probing row.
type limit struct {
	built, probe *expr.Expr
	// A ceiling is built <= probe, and otherwise it is a floor, whose ranks are reversed to make it one.
	ceiling, strict bool
	ranks           ranks
	// upTo[i] is the least rank among the rows of a key as far as byKey[i], and onward[i] among those from there.
	upTo, onward []int64
}

// limits returns a ceiling and a floor, if the conditions have them. It prefers two on one value.
func (s *Spec) limits() []*limit {
	var ceilings, floors []*limit
	for _, condition := range implied(expr.And(s.Conditions...)) {
		if !condition.Op.IsComparison() || condition.Op == expr.OpEq || condition.Op == expr.OpNe {
			continue
		}
		built, op, probe, ok := s.sidesOf(condition)
		if !ok || !canRank(built.Type) {
			continue
		}
		if l := (&limit{built: built, probe: probe, ceiling: op.Holds(-1), strict: !op.Holds(0)}); l.ceiling {
			ceilings = append(ceilings, l)
		} else {
			floors = append(floors, l)
		}
	}
	for _, c := range ceilings {
		if at := slices.IndexFunc(floors, func(f *limit) bool { return expr.Equal(f.built, c.built) }); at >= 0 {
			return []*limit{c, floors[at]}
		}
	}
	return slices.Concat(ceilings[:min(1, len(ceilings))], floors[:min(1, len(floors))])
}

// addBand gives the table a band if it can have one, and then leaves out of byKey the rows for which a limit is NULL.
func (s *Spec) addBand(t *table) error {
	b := &band{limits: slices.DeleteFunc(s.limits(), func(l *limit) bool {
		values := s.builtValues(l.built, t.rows)
		if values != nil {
			l.ranks = newRanks(KeyType(l.built.Type, l.probe.Type), values, !l.ceiling)
		}
		return values == nil
	})}
	var order []sortRanks
	if first := s.First; first != nil {
		order, b.ordered = s.rankBy(first.Order, t.rows)
	}
	if len(b.limits) == 0 && !b.ordered {
		return nil
	} else if len(b.limits) > 0 {
		order = append(order, sortRanks{ranks: b.limits[0].ranks})
	}
	t.dropRows(func(row int) bool {
		return slices.ContainsFunc(b.limits, func(l *limit) bool { return l.ranks.values.IsNull(row) })
	})
	for _, l := range b.limits {
		l.upTo, l.onward = make([]int64, len(t.byKey)), make([]int64, len(t.byKey))
	}
	t.band = b
	return s.Workers.Do(t.keyJobs(func(from, to uint32) {
		sortRows(t.byKey[from:to], order)
		for _, l := range b.limits {
			l.addLeast(t.byKey, from, to)
		}
	})...)
}

// rankBy reports false if some key cannot be computed.
func (s *Spec) rankBy(keys []plan.SortKey, rows *vector.Batch) (order []sortRanks, ok bool) {
	for _, key := range keys {
		values := s.builtValues(key.Expr, rows)
		if values == nil || !canRank(key.Expr.Type) {
			return nil, false
		}
		order = append(order, sortRanks{newRanks(key.Expr.Type, values, key.Descending), key.NullsFirst})
	}
	return order, true
}

// dropRows gives the index lists of its own, without some rows.
func (x *index) dropRows(dropped func(row int) bool) {
	starts, byKey := make([]uint32, 1, len(x.starts)), make([]uint32, 0, len(x.byKey))
	for key := 1; key < len(x.starts); key++ {
		for _, row := range x.byKey[x.starts[key-1]:x.starts[key]] {
			if !dropped(int(row)) {
				byKey = append(byKey, row)
			}
		}
		starts = append(starts, uint32(len(byKey)))
	}
	x.starts, x.byKey = starts, byKey
}

// keyJobs shares out some work on the part of byKey that each key has.
func (x *index) keyJobs(work func(from, to uint32)) (jobs []flow.Job) {
	for first, end := 0, 1; end < len(x.starts); end++ {
		if end < len(x.starts)-1 && int(x.starts[end]-x.starts[first]) < minParallelRows {
			continue
		}
		starts := x.starts[first : end+1]
		first, jobs = end, append(jobs, func() error {
			for key := range starts[1:] {
				work(starts[key], starts[key+1])
			}
			return nil
		})
	}
	return jobs
}

func (l *limit) addLeast(byKey []uint32, from, to uint32) {
	for i := from; i < to; i++ {
		l.onward[i] = l.ranks.of(byKey[i])
		if l.upTo[i] = l.onward[i]; i > from {
			l.upTo[i] = min(l.upTo[i], l.upTo[i-1])
		}
	}
	for i := to; i > from+1; i-- {
		l.onward[i-2] = min(l.onward[i-2], l.onward[i-1])
	}
}

func (b *band) size() (size int64) {
	if b != nil {
		for _, l := range b.limits {
			size += 16*int64(len(l.upTo)) + l.ranks.size()
		}
	}
	return size
}

// limitProbe is one worker's view of a limit.
type limitProbe struct {
	*limit
	program *expr.Program
	scratch vector.Vector
}

// narrow shrinks the span of byKey that each row of a batch may match.
func (p *limitProbe) narrow(batch *vector.Batch, spans []span) {
	values, err := p.program.Eval(batch)
	if err != nil {
		return
	}
	keys := vector.Canonical(p.ranks.keyType, values.Columns[0], &p.scratch)
	for row := range spans {
		s := &spans[row]
		if s.from == s.to || keys.IsNull(row) {
			s.to = s.from
			continue
		}
		most := p.ranks.place(keys, row)
		if p.strict && most == minRank {
			s.to = s.from
			continue
		}
		most -= types.BoolInt(p.strict)
		if p.upTo[s.from] > most {
			s.from += countWhile(p.upTo[s.from:s.to], most, true)
		}
		if s.from < s.to && p.onward[s.to-1] > most {
			s.to = s.from + countWhile(p.onward[s.from:s.to], most, false)
		}
	}
}

// countWhile returns how many of some sorted ranks, of which there is at least one, are above a bound, or else are not. Those come first.
func countWhile(ranks []int64, bound int64, above bool) uint32 {
	at, flip := 0, types.BoolInt(!above)
	for n := len(ranks); n > 1; n -= n / 2 {
		at += n / 2 * int(types.BoolInt(ranks[at+n/2-1] > bound)^flip)
	}
	return uint32(at) + uint32(types.BoolInt(ranks[at] > bound)^flip)
}

// sortRanks is a key of an order.
type sortRanks struct {
	ranks
	nullsFirst bool
}

func (k *sortRanks) compare(x, y uint32) int {
	if xNull, yNull := k.values.IsNull(int(x)), k.values.IsNull(int(y)); xNull || yNull {
		return int(types.BoolInt(xNull != k.nullsFirst) - types.BoolInt(yNull != k.nullsFirst))
	}
	return cmp.Compare(k.of(x), k.of(y))
}

// sortRows is stable.
func sortRows(rows []uint32, order []sortRanks) {
	if len(order) == 0 || len(rows) < 2 {
		return
	}
	key := &order[0]
	if len(rows) < minRadixRows {
		slices.SortStableFunc(rows, key.compare)
	} else {
		radixSort(key.splitNulls(rows), key.ranks)
	}
	for from, to := 0, 1; to <= len(rows) && len(order) > 1; to++ {
		if to == len(rows) || key.compare(rows[from], rows[to]) != 0 {
			sortRows(rows[from:to], order[1:])
			from = to
		}
	}
}

// splitNulls moves the rows with NULL to their end, and returns the others.
func (k *sortRanks) splitNulls(rows []uint32) []uint32 {
	if !k.values.HasNulls() {
		return rows
	}
	nulls := slices.DeleteFunc(slices.Clone(rows), func(row uint32) bool { return !k.values.Nulls[row] })
	others := k.values.SelectNotNull(rows[:0], rows)
	if !k.nullsFirst {
		copy(rows[len(others):], nulls)
		return others
	}
	copy(rows[len(nulls):], others)
	return rows[copy(rows, nulls):]
}
