package exec

import (
	"math"
	"math/rand/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (s *scope) scan(n *plan.Scan, d demand) (morsels plan.Morsels, err error) {
	source := n.Source
	if source == nil {
		if source, err = s.Source(n.Table); err != nil {
			return nil, err
		}
	}
	bound := *n
	bound.Filters, bound.Written = expr.Map(n.Filters, s.prunable), expr.Map(n.Written, s.prunable)
	request := &plan.ScanRequest{Scan: &bound, Env: s.exprEnv}
	if n.Sample != nil {
		return s.sample(source, request)
	}
	if s.part != nil && s.part.scan == n {
		return s.part.open(source, request)
	}
	request.RuntimeFilters = d.filters
	if top := d.top; top != nil {
		request.Threshold = top.threshold
		request.Order = &plan.ScanOrder{Column: top.key.Expr.ID, Descending: top.key.Descending, NullsFirst: top.key.NullsFirst}
	}
	return source.Open(request)
}

// prunable makes constants of the parameters and the uncorrelated subqueries in a filter, so that it can skip zones.
// Whatever fails is left in place, to fail if a row reaches it.
func (s *scope) prunable(filter *expr.Expr) *expr.Expr {
	bound := s.outer.Apply(filter).Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpSubquery && len(e.Args) == 0 && !e.Subquery.Volatile {
			if value, err := s.evaluate(e); err == nil {
				return expr.Const(e.Type, value)
			}
		}
		return e
	})
	if bound != filter {
		bound, _ = expr.Simplify(s.exprEnv, bound)
	}
	return bound
}

func (s *scope) sample(source plan.Source, request *plan.ScanRequest) (plan.Morsels, error) {
	share, seed, err := s.sampleArguments(request.Scan.Sample)
	if err != nil {
		return nil, err
	}
	all, err := source.Open(request)
	if err != nil {
		return nil, err
	}
	return flow.Map(s.workers.Context, all, func() (flow.Step, error) {
		var (
			random  *rand.Rand
			current = -1
			rows    []uint32
			kept    vector.Batch
		)
		return func(morsel int, batch *vector.Batch) (*vector.Batch, error) {
			if morsel != current {
				// A generator for each morsel makes the sample the same for any number of workers.
				random, current = rand.New(rand.NewPCG(seed, uint64(morsel))), morsel
			}
			rows = rows[:0]
			for row := range uint32(batch.Rows) {
				if random.Float64() < share {
					rows = append(rows, row)
				}
			}
			return flow.Pick(batch, rows, &kept), nil
		}, nil
	}), nil
}

func (s *scope) sampleArguments(sample *plan.Sample) (share float64, seed uint64, err error) {
	percent, err := s.evaluate(sample.Percent)
	switch {
	case err != nil:
		return 0, 0, err
	case percent.Null:
		return 0, 0, pgerr.New(pgerr.InvalidTablesampleArgument, "TABLESAMPLE parameter cannot be null")
	case !(percent.Float >= 0 && percent.Float <= 100):
		return 0, 0, pgerr.New(pgerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	case sample.Seed == nil:
		return percent.Float / 100, rand.Uint64(), nil
	}
	repeatable, err := s.evaluate(sample.Seed)
	if err == nil && repeatable.Null {
		err = pgerr.New(pgerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	return percent.Float / 100, math.Float64bits(repeatable.Float), err
}
