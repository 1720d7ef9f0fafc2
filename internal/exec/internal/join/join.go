// Package join joins two streams of rows by hashing one of them.
//
// A join without keys is the same loop with one key that every row has. Where many rows share a key, an OR of equalities
// gets an index for each arm, and inequalities narrow the rows by binary search. When the built side outgrows its share of memory, both sides are split by hash and
// joined a part at a time. Where that cannot help, for want of keys or because one key has too many rows, the built side
// is taken in rounds, each of which reads all of the other.
package join

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Spec describes a join.
type Spec struct {
	Env     *expr.Env
	Workers flow.Workers
	TempDir string
	// Join gives the kind, the built side, the output and the flags of the keys.
	Join         *plan.Join
	Build, Probe Side
	KeyTypes     []types.Type
	// Thinned says that runtime filters from above reach the built side, whose keys are then worth passing on whatever was planned.
	Thinned bool
	// Conditions and First are the join's, with values for their parameters.
	Conditions []*expr.Expr
	First      *plan.FirstMatches
}

// KeyType returns a type that holds the values of both sides of a comparison.
func KeyType(a, b types.Type) types.Type {
	if a == b {
		return a
	}
	return a.Bare()
}

// Side describes the batches of one input. Keys are positions in Columns.
type Side struct {
	Columns []expr.Column
	Keys    []int
}

// OpenProbe opens the streamed side. It need not give the rows that fail filters, which are over its key columns.
type OpenProbe func(filters []*expr.Expr) (plan.Morsels, error)

// Run reads all of build, and returns the joined rows.
func Run(spec *Spec, build plan.Morsels, probe OpenProbe) (plan.Morsels, error) {
	return spec.run(build, probe, 0)
}

// existenceOnly reports whether the join asks only if a left row has a match.
func (s *Spec) existenceOnly() bool { return !s.Join.Kind.HasRightColumns() }

// keepsUnmatched reports whether rows of the left, or else the right, side come out without a match.
func (s *Spec) keepsUnmatched(left bool) bool {
	kind := s.Join.Kind
	return kind == plan.FullJoin || left && kind != plan.InnerJoin && kind != plan.SemiJoin
}

func (s *Spec) run(build plan.Morsels, openProbe OpenProbe, depth int) (_ plan.Morsels, err error) {
	b := s.newBuilder(depth)
	defer func() {
		if err != nil {
			b.close()
		}
	}()
	if err := s.Workers.Drain(build, b.newConsumer); err != nil {
		return nil, err
	}
	var joined plan.Morsels
	switch {
	case b.split != nil:
		joined, err = b.joinByParts(openProbe)
	case b.store != nil:
		joined, err = b.joinInRounds(openProbe)
	default:
		joined, err = b.joinInMemory(openProbe, nil)
	}
	return flow.OnClose(joined, b.close), err
}

// joinInMemory joins the rows that are kept. of is nil unless they are only one round's.
func (b *builder) joinInMemory(openProbe OpenProbe, of *rounds) (plan.Morsels, error) {
	s := b.spec
	if len(b.kept) == 0 && !s.keepsUnmatched(!s.Join.BuildLeft) {
		return flow.Empty(), nil
	}
	t, err := s.newTable(b.take())
	if err != nil {
		return nil, err
	}
	b.table = t
	if err := b.reserved.Resize(t.size()); err != nil {
		return nil, err
	}
	probe, err := openProbe(t.filters)
	if err != nil {
		return nil, err
	}

	var matched marks
	marksBuilt := s.Join.BuildLeft && s.existenceOnly()
	if marksBuilt || s.keepsUnmatched(s.Join.BuildLeft) {
		matched = newMarks(int64(t.rows.Rows))
	}
	joined := flow.Through(s.Env.Context, probe, func() (flow.Stage, error) { return s.newProber(t, matched, of) })
	switch {
	case marksBuilt:
		err := s.Workers.Drain(joined, func() (flow.Consumer, error) { return flow.Consumer{}, nil })
		return flow.Tasks((t.rows.Rows+morselRows-1)/morselRows, func(morsel int) (flow.Next, error) {
			return s.builtRows(t, matched, morsel*morselRows, min((morsel+1)*morselRows, t.rows.Rows)), nil
		}), err
	case matched != nil:
		return flow.Then(joined, s.builtRows(t, matched, 0, t.rows.Rows)), nil
	}
	return joined, nil
}

var morselRows = 16 * vector.BatchRows
