package exec

import (
	"cmp"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// rowSet holds the members of "(a, b) IN (members)".
type rowSet struct {
	once    sync.Once
	failure error
	keys    *hashtable.Table
	// partial holds the subquery's rows with a NULL among their members. They match nothing, but may make the result NULL.
	partial []*vector.Batch
}

func hasNull(columns []*vector.Vector, row int) bool {
	return slices.ContainsFunc(columns, func(column *vector.Vector) bool { return column.IsNull(row) })
}

// hashedRowsKernel looks each row up by its hash. Only NULLs, on either side, cost a search.
func (q *subquery) hashedRowsKernel(s *scope, operands, members []*expr.Expr) function.Kernel {
	program, compileErr := expr.Compile(s.exprEnv, expr.Map(operands, expr.Substitute(q.Params, expr.Refs(q.Params)).Apply), q.Params)
	set := &q.rowSet
	var finder *hashtable.Finder
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		set.once.Do(func() { set.failure = q.fillRowSet(s, members) })
		if err := cmp.Or(compileErr, set.failure); err != nil {
			return err
		}
		if finder == nil {
			finder = set.keys.NewFinder()
		}
		values, err := program.Eval(&vector.Batch{Columns: args, Rows: rows})
		if err != nil {
			return err
		}
		for row, id := range finder.Find(values.Columns, rows) {
			value := types.BoolValue(id != hashtable.Missing)
			switch {
			case hasNull(values.Columns, row):
				value, err = q.valueFor(s, args, row)
			case id == hashtable.Missing && set.partial != nil:
				value, err = q.anyPasses(s.called(q.Params, args, row), flow.Over(set.partial...).Each)
			}
			if err = cmp.Or(err, s.workers.Context.Err()); err != nil {
				return err
			}
			out.AppendValue(value)
		}
		return nil
	}
}

func (q *subquery) fillRowSet(s *scope, members []*expr.Expr) error {
	program, err := expr.Compile(s.exprEnv, members, q.root.Output())
	if err != nil {
		return err
	}
	keyTypes := make([]types.Type, len(members))
	for i, member := range members {
		keyTypes[i] = member.Type.Bare()
	}
	set, reserved := &q.rowSet, s.Function.Memory.NewReservation()
	set.keys = hashtable.New(keyTypes, 0)
	var partialSize int64
	return q.eachKept(s, func(batch *vector.Batch) error {
		values, err := program.Eval(batch)
		if err != nil {
			return err
		}
		set.keys.Insert(values.Columns, batch.Rows)
		if rows := slices.DeleteFunc(slices.Clone(vector.All(batch.Rows)), func(row uint32) bool { return !hasNull(values.Columns, int(row)) }); len(rows) > 0 {
			if set.partial == nil || set.partial[len(set.partial)-1].Rows+len(rows) > vector.BatchRows {
				set.partial = append(set.partial, vector.NewBatch(expr.Types(q.root.Output())))
			}
			last := set.partial[len(set.partial)-1]
			partialSize -= last.Size()
			last.AppendSelected(batch, rows)
			partialSize += last.Size()
		}
		return reserved.Resize(set.keys.Size() + partialSize)
	})
}
