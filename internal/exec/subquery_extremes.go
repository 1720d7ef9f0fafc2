package exec

import (
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// orderedMember returns nil unless the test of an ANY is an inequality between the outer row and a member.
func (q *subquery) orderedMember() *expr.Expr {
	if !q.Test.Op.IsComparison() || q.Test.Op == expr.OpEq || q.Test.IsVolatile() {
		return nil
	}
	operand, member, ok := sidesOf(q.Test)
	if !ok || operand.Type.IsArray() {
		return nil
	}
	return member
}

// extremeRows returns the kept rows that settle every inequality: those with the least member, the greatest, and a NULL.
// If some member cannot be computed it returns them all, since a row before that one may settle the test.
func (q *subquery) extremeRows(s *scope, member *expr.Expr) []*vector.Batch {
	program, err := expr.Compile(s.exprEnv, []*expr.Expr{member}, q.root.Output())
	if err != nil {
		return q.rows
	}
	type found struct {
		value types.Value
		batch *vector.Batch
		row   uint32
	}
	var least, greatest, null found
	for _, batch := range q.rows {
		members, err := program.Eval(batch)
		if err != nil || s.workers.Context.Err() != nil {
			return q.rows
		}
		for row := range batch.Rows {
			switch this := (found{members.Columns[0].Value(row), batch, uint32(row)}); {
			case this.value.Null:
				null = this
			case least.batch == nil:
				least, greatest = this, this
			case types.Compare(member.Type, this.value, least.value) < 0:
				least = this
			case types.Compare(member.Type, this.value, greatest.value) > 0:
				greatest = this
			}
		}
	}
	extremes := vector.NewBatch(expr.Types(q.root.Output()))
	for _, f := range []found{least, greatest, null} {
		if f.batch != nil {
			extremes.AppendSelected(f.batch, []uint32{f.row})
		}
	}
	if extremes.Rows == 0 {
		return nil
	}
	return []*vector.Batch{extremes}
}
