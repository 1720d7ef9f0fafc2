package exec

import (
	"cmp"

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

// keepExtremes leaves of the kept rows those that settle every inequality: with the least member, the greatest, and a NULL.
// If some member cannot be computed it leaves them all, since a row before that one may settle the test.
func (q *subquery) keepExtremes(s *scope, member *expr.Expr) error {
	program, err := expr.Compile(s.exprEnv, []*expr.Expr{member}, q.root.Output())
	if err != nil {
		return err
	}
	type found struct {
		value types.Value
		batch *vector.Batch
		row   int
	}
	var least, greatest, null found
	uncomputable := s.eachOf(q.rows, func(batch *vector.Batch) error {
		members, err := program.Eval(batch)
		for row := 0; row < batch.Rows && err == nil; row++ {
			switch this := (found{members.Columns[0].Value(row), batch, row}); {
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
		return err
	}) != nil
	if uncomputable {
		return nil //nolint:nilerr // all the rows stay, and the error comes again if one that is needed has it
	}
	q.rows.Forget(q.rows.Blocks())
	q.rows = q.store.NewBuffer(expr.Types(q.root.Output()))
	for _, f := range []found{least, greatest, null} {
		if f.batch != nil {
			err = cmp.Or(err, q.rows.Add(f.batch.Slice(f.row, f.row+1)))
		}
	}
	return cmp.Or(err, q.rows.Flush())
}
