package exec

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/group"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// callInput computes the operands of aggregate calls in two steps, since an argument that can fail
// must be evaluated only for the rows that pass its call's filter.
type callInput struct {
	// columns are those of the node's input and then the filters, which exprs computes.
	columns []expr.Column
	exprs   []*expr.Expr
	operands
}

func newCallInput(columns []expr.Column) *callInput {
	return &callInput{columns: slices.Clone(columns), exprs: expr.Refs(columns)}
}

func (in *callInput) addCall(call plan.AggregateCall) group.Call {
	added := group.Call{Func: call.Func, Result: call.Result.Type, Distinct: call.Distinct, Filter: group.NoFilter}
	guard := func(e *expr.Expr) *expr.Expr { return e }
	if call.Filter != nil {
		passes := expr.NewColumn("filter", types.Bool)
		if known := expr.Index(in.exprs, call.Filter); known >= 0 && !call.Filter.IsVolatile() {
			passes = in.columns[known]
		} else {
			in.columns, in.exprs = append(in.columns, passes), append(in.exprs, call.Filter)
		}
		added.Filter = in.add(passes.Ref())
		guard = func(e *expr.Expr) *expr.Expr {
			if !e.MayFail() && !e.IsVolatile() {
				return e
			}
			return expr.Case(e.Type, passes.Ref(), e, expr.Null(e.Type))
		}
	}
	if direct := call.Args[:call.Func.DirectArgs]; !slices.ContainsFunc(direct, func(e *expr.Expr) bool { return e.Op != expr.OpConst || e.Value.Null }) {
		for _, arg := range direct {
			added.Fixed = append(added.Fixed, types.Field{Type: arg.Type, Value: arg.Value})
		}
		call.Args = call.Args[len(direct):]
	}
	added.Args = in.addAll(expr.Map(call.Args, guard))
	order := slices.Clone(call.OrderBy)
	for i := range order {
		order[i].Expr = guard(order[i].Expr)
	}
	added.Order = in.addKeys(order)
	for i, key := range call.OrderBy {
		// A volatile argument is sorted by its own value, and not by that of a second call.
		if arg := expr.Index(call.Args, key.Expr); arg >= 0 {
			added.Order[i].Column = added.Args[arg]
		}
	}
	return added
}

func (s *scope) openCallInput(n plan.Node, in *callInput, d demand) (plan.Morsels, error) {
	input, err := s.openProjected(n, in.exprs, d)
	if err != nil {
		return nil, err
	}
	return s.project(input, in.columns, in.operands), nil
}

func (s *scope) aggregate(n *plan.Aggregate, d demand) (plan.Morsels, error) {
	if summary, ok, err := s.summarize(n); ok || err != nil {
		return summary, err
	}
	in := newCallInput(n.Input.Output())
	keys := in.addAll(n.KeyExprs)
	spec := &group.Spec{Env: s.Function, Workers: s.workers, TempDir: s.TempDir, Wanted: s.wantedGroups(n, d.top)}
	spec.Expected, spec.InputRows = int(min(n.Rows, 1<<30))/max(len(n.Sets), 1), int(min(n.Input.Estimated().Rows, 1<<30))
	for _, call := range n.Calls {
		spec.Calls = append(spec.Calls, in.addCall(call))
	}
	spec.Types = in.types()
	below := allRows
	if n.Sets == nil {
		spec.Sets, below.filters = [][]int{keys}, d.through(n.Keys, n.KeyExprs).filters
	}
	for _, set := range n.Sets {
		positions := make([]int, len(set))
		for i, key := range set {
			positions[i] = keys[key]
		}
		spec.Sets = append(spec.Sets, positions)
	}

	input, err := s.openCallInput(n.Input, in, below)
	if err != nil {
		return nil, err
	}
	results, err := group.Run(spec, input)
	switch {
	case err != nil:
		return nil, err
	case n.Sets == nil:
		return results[0], nil
	}
	return s.workers.Concat(len(results), func(set int) plan.Morsels { return s.padKeys(n, set, results[set]) }), nil
}

// wantedGroups drops those that cannot enter a top-N by the result of a call. Groups have no order, so of a tie any will do.
func (s *scope) wantedGroups(n *plan.Aggregate, top *topDemand) *group.Wanted {
	call := slices.IndexFunc(n.Calls, func(call plan.AggregateCall) bool { return top != nil && call.Result.ID == top.key.Expr.ID })
	if call < 0 {
		return nil
	}
	return &group.Wanted{Call: call, NewTest: func() group.Test {
		var filter *expr.Filter
		var known *types.Value
		return func(results *vector.Vector) (_ []uint32, err error) {
			if cutoff := top.cutoff.Load(); cutoff != known {
				conditions := []*expr.Expr{cmp.Or(top.threshold(), expr.True)}
				if top.sole {
					conditions = append(conditions, expr.Not(expr.Predicate(expr.OpNotDistinct, top.key.Expr, expr.Const(top.key.Expr.Type, *cutoff))))
				}
				if filter, err = expr.CompileFilter(s.exprEnv, conditions, []expr.Column{n.Calls[call].Result}); err != nil {
					return nil, err
				}
				known = cutoff
			}
			if filter == nil {
				return vector.All(results.Len()), nil
			}
			return filter.Select(&vector.Batch{Columns: []*vector.Vector{results}, Rows: results.Len()})
		}
	}}
}

// padKeys brings the rows of one grouping set to the node's columns.
func (s *scope) padKeys(n *plan.Aggregate, set int, rows plan.Morsels) plan.Morsels {
	var columns []expr.Column
	exprs := make([]*expr.Expr, len(n.Keys))
	for i, key := range n.Keys {
		exprs[i] = expr.Null(key.Type)
	}
	for _, key := range n.Sets[set] {
		columns, exprs[key] = append(columns, n.Keys[key]), n.Keys[key].Ref()
	}
	exprs = append(exprs, expr.Const(types.Int4, types.IntValue(int64(set))))
	for _, call := range n.Calls {
		columns, exprs = append(columns, call.Result), append(exprs, call.Result.Ref())
	}
	return s.project(rows, columns, exprs)
}
