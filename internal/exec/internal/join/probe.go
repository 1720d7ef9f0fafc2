package join

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ErrManyRows is the failure of a scalar subquery.
var ErrManyRows = pgerr.New(pgerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// prober is one worker's stage of the join. It lists the pairs that have equal keys, a batch's worth at a time,
// and then tests the other conditions on them.
type prober struct {
	*Spec
	table  *table
	finder *hashtable.Finder
	// builtMatched is nil unless the join needs to know which built rows have a match.
	builtMatched marks
	// rounds is nil if the table has all the built rows.
	rounds *rounds
	// filter is nil when there are no conditions.
	filter         *expr.Filter
	tested, output *assembler

	batch *vector.Batch
	keys  []*vector.Vector
	ids   []uint32
	// matched is 1 for each row of the batch that has a match.
	matched vector.Vector
	// The next pair is of this row and the one at offset within its key.
	row    int
	offset uint32

	probeRows, buildRows     []uint32
	paddedProbe, paddedBuild []uint32
}

func (s *Spec) newProber(t *table, builtMatched marks, of *rounds) (_ flow.Stage, err error) {
	p := &prober{Spec: s, table: t, builtMatched: builtMatched, rounds: of, output: s.newAssembler(s.Join.Output())}
	if t.keys != nil {
		p.finder = t.keys.NewFinder()
	}
	if len(s.Conditions) > 0 {
		columns := expr.Used(s.Conditions...).Keep(slices.Concat(s.Probe.Columns, s.Build.Columns))
		p.tested = s.newAssembler(columns)
		p.filter, err = expr.CompileFilter(s.Env, s.Conditions, columns)
	}
	if err == nil && t.searched {
		return s.newSearcher(p)
	}
	return p, err
}

func (p *prober) Push(_ int, batch *vector.Batch) error {
	p.batch, p.row, p.offset = batch, 0, 0
	if p.finder == nil {
		p.ids = vector.Resized(p.ids, batch.Rows)
		clear(p.ids)
	} else {
		p.keys = flow.Columns(p.keys, batch, p.Probe.Keys)
		p.ids = p.finder.Find(p.keys, batch.Rows)
	}
	for k, key := range p.keys {
		if !p.Join.Keys[k].NullsMatch {
			dropNulls(p.ids, key)
		}
	}
	if p.Join.Kind != plan.InnerJoin {
		p.matched.Reset(types.Bool)
		p.matched.Resize(batch.Rows)
		clear(p.matched.Ints)
		p.rounds.recall(batch, p.matched.Ints)
	}
	return nil
}

// dropNulls makes the rows whose key is NULL match nothing.
func dropNulls(ids []uint32, key *vector.Vector) {
	for row, null := range key.Nulls {
		ids[row] |= -uint32(types.BoolInt(null)) & hashtable.Missing
	}
}

func (p *prober) Pull() (*vector.Batch, error) {
	if p.row == p.batch.Rows {
		return nil, nil
	}
	first := p.row
	if p.table.starts == nil {
		p.listUniquePairs()
	} else {
		p.listPairs()
	}
	if err := p.testPairs(); err != nil {
		return nil, err
	}
	if err := p.noteMatches(); err != nil {
		return nil, err
	}
	switch {
	case p.existenceOnly() && (p.Join.BuildLeft || p.row < p.batch.Rows || p.rounds.moreFollow()):
		return &noRows, nil
	case p.existenceOnly():
		return p.leftRows(), nil
	case p.keepsUnmatched(!p.Join.BuildLeft) && !p.rounds.moreFollow():
		return p.output.assemble(p.batch, p.table.rows, p.withUnmatched(first), nil), nil
	}
	return p.output.assemble(p.batch, p.table.rows, p.listed(), nil), nil
}

var noRows vector.Batch

func (p *prober) listed() pairs {
	return pairs{probe: p.probeRows, build: p.buildRows, wholeProbe: p.table.starts == nil && len(p.probeRows) == p.batch.Rows}
}

func (p *prober) listUniquePairs() {
	probe, build, n := vector.Resized(p.probeRows, len(p.ids)), vector.Resized(p.buildRows, len(p.ids)), 0
	for row, id := range p.ids {
		probe[n], build[n] = uint32(row), id
		n += int(types.BoolInt(id != hashtable.Missing))
	}
	p.probeRows, p.buildRows, p.row = probe[:n], build[:n], len(p.ids)
}

func (p *prober) listPairs() {
	probe, build, n := vector.Resized(p.probeRows, vector.BatchRows), vector.Resized(p.buildRows, vector.BatchRows), 0
	starts, byKey := p.table.starts, p.table.byKey
	oneWillDo, marksBuilt := p.existenceOnly() && !p.Join.BuildLeft, p.existenceOnly() && p.Join.BuildLeft
	for ; p.row < len(p.ids); p.row, p.offset = p.row+1, 0 {
		id := p.ids[p.row]
		if id == hashtable.Missing || oneWillDo && p.matched.Ints[p.row] != 0 {
			continue
		}
		rows := byKey[starts[id]+p.offset : starts[id+1]]
		switch {
		case p.filter != nil || len(rows) == 0:
		case oneWillDo:
			rows = rows[:1]
		case marksBuilt && p.builtMatched.has(uint64(rows[len(rows)-1])):
			// Whoever marked the last row of the key has marked the others.
			continue
		}
		taken := min(len(rows), len(probe)-n)
		for _, row := range rows[:taken] {
			probe[n], build[n] = uint32(p.row), row
			n++
		}
		if taken < len(rows) {
			p.offset += uint32(taken)
			break
		}
	}
	p.probeRows, p.buildRows = probe[:n], build[:n]
}

func (p *prober) testPairs() error {
	if p.filter == nil || len(p.probeRows) == 0 {
		return nil
	}
	passed, err := p.filter.Select(p.tested.assemble(p.batch, p.table.rows, p.listed(), nil))
	for i, pair := range passed {
		p.probeRows[i], p.buildRows[i] = p.probeRows[pair], p.buildRows[pair]
	}
	p.probeRows, p.buildRows = p.probeRows[:len(passed)], p.buildRows[:len(passed)]
	return err
}

func (p *prober) noteMatches() error {
	if p.builtMatched != nil {
		for _, row := range p.buildRows {
			p.builtMatched.set(uint64(row))
		}
	}
	if p.Join.Kind == plan.InnerJoin {
		return nil
	}
	single := p.Join.Kind == plan.SingleJoin
	for _, row := range p.probeRows {
		if single && p.matched.Ints[row] != 0 {
			return ErrManyRows
		}
		p.matched.Ints[row] = 1
	}
	p.rounds.remember(p.batch, p.probeRows)
	return nil
}

// leftRows gives the result of a semi, anti or mark join for the whole batch.
func (p *prober) leftRows() *vector.Batch {
	rows := vector.All(p.batch.Rows)
	if p.Join.Kind != plan.MarkJoin {
		p.probeRows = vector.Resized(p.probeRows, len(rows))
		flip, n := types.BoolInt(p.Join.Kind == plan.AntiJoin), 0
		for row, matched := range p.matched.Ints {
			p.probeRows[n] = uint32(row)
			n += int(matched ^ flip)
		}
		rows = p.probeRows[:n]
	}
	return p.output.assemble(p.batch, nil, pairs{probe: rows, wholeProbe: len(rows) == p.batch.Rows}, &p.matched)
}

// withUnmatched adds to the pairs, in their order, the finished rows from first that have no match.
func (p *prober) withUnmatched(first int) pairs {
	probe, build, next := p.paddedProbe[:0], p.paddedBuild[:0], 0
	for row := first; row < p.row; row++ {
		if p.matched.Ints[row] == 0 {
			probe, build = append(probe, uint32(row)), append(build, vector.NoRow)
		}
		for ; next < len(p.probeRows) && int(p.probeRows[next]) == row; next++ {
			probe, build = append(probe, uint32(row)), append(build, p.buildRows[next])
		}
	}
	p.paddedProbe, p.paddedBuild = append(probe, p.probeRows[next:]...), append(build, p.buildRows[next:]...)
	return pairs{probe: p.paddedProbe, build: p.paddedBuild, wholeProbe: p.table.starts == nil && len(p.paddedProbe) == p.batch.Rows, padded: true}
}
