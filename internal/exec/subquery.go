package exec

import (
	"errors"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/exec/internal/join"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// subqueryCache holds what is known of subqueries, for all workers.
type subqueryCache struct {
	mutex  sync.Mutex
	states map[*expr.Subquery]*subquery
}

func (c *subqueryCache) get(e *expr.Expr) *subquery {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.states == nil {
		c.states = map[*expr.Subquery]*subquery{}
	}
	if c.states[e.Subquery] == nil {
		c.states[e.Subquery] = newSubquery(e)
	}
	return c.states[e.Subquery]
}

// subquery runs a subquery that the optimizer has not made a join.
type subquery struct {
	*expr.Subquery
	root   plan.Node
	result types.Type
	// correlated is whether the plan itself, as opposed to the test, reads a parameter.
	correlated bool
	// readsCTE is whether it reads a CTE defined outside it, whose rows belong to a scope.
	readsCTE bool

	// once guards the outcome of a plan that is not correlated: its value or, for ANY, its set or its rows.
	once    sync.Once
	value   types.Value
	set     *expr.Set
	rows    []*vector.Batch
	failure error
	rowSet  rowSet

	mutex sync.Mutex
	// memo holds the results for the arguments seen so far.
	memo      map[string]types.Value
	memoBytes int
}

// maxMemoBytes bounds the results that one subquery remembers.
const maxMemoBytes = 8 << 20

func newSubquery(e *expr.Expr) *subquery {
	q := &subquery{Subquery: e.Subquery, root: plan.Subplan(e.Subquery), result: e.Type}
	q.correlated = plan.ContainsExpr(q.root, func(e *expr.Expr) bool { return e.Op == expr.OpOuter })
	q.readsCTE = plan.ReadsOuterCTE(q.root)
	return q
}

func (s *scope) subqueryKernel(e *expr.Expr) function.Kernel {
	q := s.subqueries.get(e)
	if q.readsCTE {
		q = s.local.get(e)
	}
	if operands, members := q.hashable(); len(operands) == 1 {
		return q.hashedKernel(s, operands[0], members[0])
	} else if len(operands) > 1 {
		return q.hashedRowsKernel(s, operands, members)
	}
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		if len(args) == 0 || !q.correlated && q.Kind != expr.SubqueryAny {
			q.once.Do(func() { q.value, q.failure = q.run(s, func(use consume) error { return s.each(q.root, use) }) })
			out.Fill(out.Type, q.value, rows)
			return q.failure
		}
		for row := range rows {
			value, err := q.valueFor(s, args, row)
			if err != nil {
				return err
			}
			out.AppendValue(value)
		}
		return nil
	}
}

// hashable returns nothing unless the subquery is "(operands) IN (members)", with the same members for every row.
func (q *subquery) hashable() (operands, members []*expr.Expr) {
	if q.Kind != expr.SubqueryAny || q.correlated || len(q.Params) == 0 || q.Test.IsVolatile() {
		return nil, nil
	}
	for _, test := range q.Test.Conjuncts() {
		if test.Op != expr.OpEq {
			return nil, nil
		}
		operand, member, ok := sidesOf(test)
		if !ok {
			return nil, nil
		}
		operands, members = append(operands, operand), append(members, member)
	}
	return operands, members
}

// sidesOf splits a comparison into what it reads of the outer row, and what of the subquery's.
func sidesOf(test *expr.Expr) (operand, member *expr.Expr, ok bool) {
	operand, member = test.Args[0], test.Args[1]
	if operand.Has(expr.OpColumn) {
		operand, member = member, operand
	}
	return operand, member, !operand.Has(expr.OpColumn) && !member.Has(expr.OpOuter) && operand.Type.Base != types.RecordOID
}

func (q *subquery) hashedKernel(s *scope, operand, member *expr.Expr) function.Kernel {
	operand = expr.Substitute(q.Params, expr.Refs(q.Params)).Apply(operand)
	program, compileErr := expr.Compile(s.exprEnv, []*expr.Expr{operand}, q.Params)
	var scratch vector.Vector
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		q.once.Do(func() { q.failure = q.fillSet(s, member) })
		if err := errors.Join(compileErr, q.failure); err != nil {
			return err
		}
		values, err := program.Eval(&vector.Batch{Columns: args, Rows: rows})
		if err == nil {
			q.set.Test(values.Columns[0], &scratch, out)
		}
		return err
	}
}

func (q *subquery) fillSet(s *scope, member *expr.Expr) error {
	members, err := s.openProjected(q.root, []*expr.Expr{member}, allRows)
	if err != nil {
		return err
	}
	q.set = expr.NewSet(member.Type)
	reserved := s.Function.Memory.NewReservation()
	return s.workers.InOrder(members).Each(func(batch *vector.Batch) error {
		q.set.Add(batch.Columns[0])
		return reserved.Resize(q.set.Size())
	})
}

func (q *subquery) valueFor(s *scope, args []*vector.Vector, row int) (types.Value, error) {
	key := memoKey(args, row)
	if value, ok := q.recall(key); ok {
		return value, nil
	}
	called := s.called(q.Params, args, row)
	value, err := q.run(called, func(use consume) error {
		if q.correlated {
			return called.each(q.root, use)
		}
		return q.eachKept(s, use)
	})
	if err == nil && !q.Volatile {
		q.remember(key, value)
	}
	return value, err
}

// memoKey tells apart values that are equal but print differently, since the subquery could.
func memoKey(args []*vector.Vector, row int) string {
	var key []byte
	for _, arg := range args {
		key = types.AppendMember(key, arg.Type.Kind(), arg.Value(row))
	}
	return string(key)
}

func (q *subquery) recall(key string) (types.Value, bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	value, ok := q.memo[key]
	return value, ok
}

func (q *subquery) remember(key string, value types.Value) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.memo == nil || q.memoBytes > maxMemoBytes {
		q.memo, q.memoBytes = map[string]types.Value{}, 0
	}
	const entryBytes = 80
	q.memo[key] = value
	q.memoBytes += entryBytes + len(key) + len(value.Bytes)
}

func (q *subquery) eachKept(s *scope, use consume) error {
	q.once.Do(func() {
		var all plan.Morsels
		if all, q.failure = s.open(q.root, allRows); q.failure == nil {
			q.rows, q.failure = s.workers.Collect(all, s.Function.Memory)
		}
		if member := q.orderedMember(); member != nil && q.failure == nil {
			q.rows = q.extremeRows(s, member)
		}
	})
	err := q.failure
	for i := 0; i < len(q.rows) && err == nil; i++ {
		if err = s.workers.Context.Err(); err == nil {
			err = use(q.rows[i])
		}
	}
	return err
}

type consume = func(*vector.Batch) error

// errDecided stops a subquery whose value is known.
var errDecided = errors.New("the subquery is decided")

// run folds the rows that each gives into the subquery's value.
func (q *subquery) run(s *scope, each func(consume) error) (value types.Value, err error) {
	switch q.Kind {
	case expr.SubqueryScalar:
		value, err = onlyValue(each)
	case expr.SubqueryExists:
		err = each(func(*vector.Batch) error { return errDecided })
	case expr.SubqueryAny:
		value, err = q.anyPasses(s, each)
	case expr.SubqueryArray:
		value, err = q.array(s, each)
	}
	if errors.Is(err, errDecided) {
		return types.BoolValue(true), nil
	}
	return value, err
}

func onlyValue(each func(consume) error) (types.Value, error) {
	value, rows := types.Null, 0
	err := each(func(batch *vector.Batch) error {
		if rows += batch.Rows; rows > 1 {
			return join.ErrManyRows
		}
		value = batch.Columns[0].Value(0)
		return nil
	})
	return value, err
}

func (q *subquery) anyPasses(s *scope, each func(consume) error) (value types.Value, err error) {
	test, err := expr.Compile(s.exprEnv, s.bind([]*expr.Expr{q.Test}), q.root.Output())
	if err != nil {
		return value, err
	}
	err = each(func(batch *vector.Batch) error {
		result, err := test.Eval(batch)
		if err != nil {
			return err
		}
		verdicts := result.Columns[0]
		for row, verdict := range verdicts.Ints {
			if verdict != 0 && !verdicts.IsNull(row) {
				return errDecided
			}
		}
		value.Null = value.Null || slices.Contains(verdicts.Nulls, true)
		return nil
	})
	return value, err
}

func (q *subquery) array(s *scope, each func(consume) error) (types.Value, error) {
	reserved := s.Function.Memory.NewReservation()
	defer reserved.Release()
	packed, kind := types.AppendArrayHeader(nil, 1), q.result.Element().Kind()
	err := each(func(batch *vector.Batch) error {
		for row := range batch.Rows {
			packed = types.AppendMember(packed, kind, batch.Columns[0].Value(row))
		}
		return reserved.Resize(int64(cap(packed)))
	})
	return types.BytesValue(string(packed)), err
}
