package exec

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/keyset"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// memberSet holds the members of "(operands) IN (members)".
type memberSet struct {
	once sharedWork
	keys *keyset.Set
	// some is set if there is any member, and hasNull if one has a NULL.
	some, hasNull bool
	// With several operands, partial holds the subquery's rows with a NULL among their members.
	// They match nothing, but may make the result NULL.
	partial *spill.Buffer
}

func hasNull(columns []*vector.Vector, row int) bool {
	return slices.ContainsFunc(columns, func(column *vector.Vector) bool { return column.IsNull(row) })
}

// hashedKernel looks each row up by its hash. Only NULLs among several operands or members cost a search.
func (q *subquery) hashedKernel(s *scope, operands, members []*expr.Expr) function.Kernel {
	program, compileErr := expr.Compile(s.exprEnv, expr.Map(operands, expr.Substitute(q.Params, expr.Refs(q.Params)).Apply), q.Params)
	set := &q.members
	var finder *keyset.Finder
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		if err := cmp.Or(compileErr, set.once.do(func() error { return q.fillMembers(s, members) })); err != nil {
			return err
		}
		if finder == nil {
			finder = set.keys.NewFinder()
		}
		values, err := program.Eval(&vector.Batch{Columns: args, Rows: rows})
		if err != nil {
			return err
		}
		out.Resize(rows)
		if err := finder.Find(values.Columns, out.Ints); err != nil {
			return err
		}
		if !set.some || !set.hasNull && !slices.ContainsFunc(values.Columns, (*vector.Vector).HasNulls) {
			return nil
		}
		for row, found := range out.Ints {
			verdict := types.Null
			switch unknown := hasNull(values.Columns, row); {
			case !unknown && (found != 0 || !set.hasNull):
				continue
			case len(operands) == 1:
			case unknown:
				verdict, err = q.valueFor(s, args, row)
			default:
				verdict, err = q.testPartial(s, args, row)
			}
			if err != nil {
				return err
			}
			if out.Ints[row] = verdict.Int; verdict.Null {
				out.SetNull(row)
			}
		}
		return nil
	}
}

func (q *subquery) testPartial(s *scope, args []*vector.Vector, row int) (types.Value, error) {
	called := s.called(q.Params, args, row)
	defer called.close()
	return q.anyPasses(called, func(use consume) error { return s.eachOf(q.members.partial, use) })
}

func (q *subquery) fillMembers(s *scope, members []*expr.Expr) error {
	set, keyTypes := &q.members, make([]types.Type, len(members))
	for i, member := range members {
		keyTypes[i] = member.Type.Bare()
	}
	set.keys = s.newKeySet(keyTypes)
	add := func(values *vector.Batch) error {
		set.some = true
		set.hasNull = set.hasNull || slices.ContainsFunc(values.Columns, func(column *vector.Vector) bool { return slices.Contains(column.Nulls, true) })
		return set.keys.Add(values.Columns, values.Rows)
	}
	if len(members) == 1 {
		values, err := s.openProjected(q.root, members, allRows)
		if err != nil {
			return err
		}
		return s.workers.InOrder(values).Each(add)
	}

	program, err := expr.Compile(s.exprEnv, members, q.root.Output())
	if err != nil {
		return err
	}
	set.partial = q.store.NewBuffer(expr.Types(q.root.Output()))
	var picked vector.Batch
	err = q.eachKept(s, func(batch *vector.Batch) error {
		values, err := program.Eval(batch)
		if err != nil {
			return err
		}
		rows := slices.DeleteFunc(slices.Clone(vector.All(batch.Rows)), func(row uint32) bool { return !hasNull(values.Columns, int(row)) })
		return cmp.Or(add(values), set.partial.Add(flow.Pick(batch, rows, &picked)))
	})
	return cmp.Or(err, set.partial.Flush())
}
