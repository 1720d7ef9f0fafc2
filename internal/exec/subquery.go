package exec

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/exec/internal/join"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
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

func (c *subqueryCache) get(s *scope, e *expr.Expr) *subquery {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.states == nil {
		c.states = map[*expr.Subquery]*subquery{}
	}
	if c.states[e.Subquery] == nil {
		c.states[e.Subquery] = s.newSubquery(e)
	}
	return c.states[e.Subquery]
}

func (c *subqueryCache) close() {
	for _, q := range c.states {
		q.close()
	}
	c.states = nil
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

	// once guards the outcome of a plan that is not correlated: its value or, for ANY, its rows.
	once    sharedWork
	value   types.Value
	rows    *spill.Buffer
	members memberSet
	// store holds the rows, and those of members.
	store *spill.Store

	mutex sync.Mutex
	// memo holds the results for the arguments seen so far.
	memo         map[string]types.Value
	memoBytes    int64
	memoReserved memory.Reservation
}

// sharedWork is done by the first worker that needs it, and fails for them all. So does a panic, which would otherwise
// leave the others an empty outcome to go on with.
type sharedWork struct {
	once    sync.Once
	failure error
}

func (w *sharedWork) do(work func() error) error {
	w.once.Do(func() { w.failure = task.Do(work) })
	return w.failure
}

// maxMemoBytes bounds the results that one subquery remembers, and so does the inverse of memoShare of the budget.
const (
	maxMemoBytes = 8 << 20
	memoShare    = 32
)

func (q *subquery) close() {
	q.store.Close()
	q.memoReserved.Release()
	if q.members.keys != nil {
		q.members.keys.Close()
	}
}

func (s *scope) newSubquery(e *expr.Expr) *subquery {
	q := &subquery{Subquery: e.Subquery, root: plan.Subplan(e.Subquery), result: e.Type, store: s.newStore(), memoReserved: s.Function.Memory.NewReservation()}
	q.correlated = plan.ContainsExpr(q.root, func(e *expr.Expr) bool { return e.Op == expr.OpOuter })
	q.readsCTE = plan.ReadsOuterCTE(q.root)
	return q
}

func (s *scope) subqueryKernel(e *expr.Expr, env *function.Env) function.Kernel {
	q := s.subqueries.get(s, e)
	if q.readsCTE {
		q = s.local.get(s, e)
	}
	if operands, members := q.hashable(); operands != nil {
		return q.hashedKernel(s, operands, members)
	}
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		if len(args) == 0 || !q.correlated && q.Kind != expr.SubqueryAny {
			err := q.once.do(func() (err error) {
				q.value, err = q.run(s, func(use consume) error { return s.each(q.root, use) })
				return err
			})
			if err == nil {
				out.Fill(out.Type, q.value, rows)
			}
			return err
		}
		for row := range rows {
			value, err := q.valueFor(s, args, row)
			if err != nil {
				return err
			}
			if out.AppendValue(value); env.IsFull(out, rows) {
				return function.ErrBatchFull
			}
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

func (q *subquery) valueFor(s *scope, args []*vector.Vector, row int) (types.Value, error) {
	key := memoKey(args, row)
	if value, ok := q.recall(key); ok {
		return value, nil
	}
	called := s.called(q.Params, args, row)
	defer called.close()
	value, err := q.run(called, func(use consume) error {
		if q.correlated {
			return called.each(q.root, use)
		}
		return q.eachKept(s, use)
	})
	if err == nil && !q.Volatile {
		q.remember(key, value, s.Function.Memory)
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

func (q *subquery) remember(key string, value types.Value, budget *memory.Budget) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	const entryBytes, stepBytes = 80, 16 << 10
	q.memoBytes += int64(entryBytes + len(key) + len(value.Bytes))
	if q.memoBytes > min(maxMemoBytes, budget.Limit()/memoShare) || !q.memoReserved.TryResize(q.memoBytes/stepBytes*stepBytes) {
		q.memo, q.memoBytes = nil, 0
		return
	}
	if q.memo == nil {
		q.memo = map[string]types.Value{}
	}
	q.memo[key] = value
}

func (q *subquery) eachKept(s *scope, use consume) error {
	if err := q.once.do(func() error { return q.keepRows(s) }); err != nil {
		return err
	}
	return s.eachOf(q.rows, use)
}

func (q *subquery) keepRows(s *scope) error {
	q.rows = q.store.NewBuffer(expr.Types(q.root.Output()))
	all, err := s.iterate(q.root, allRows)
	if err == nil {
		err = cmp.Or(all.Each(q.rows.Add), q.rows.Flush())
	}
	if member := q.orderedMember(); member != nil && err == nil {
		return q.keepExtremes(s, member)
	}
	return err
}

func (s *scope) eachOf(rows *spill.Buffer, use consume) error {
	return rows.All().Each(func(batch *vector.Batch) error { return cmp.Or(s.workers.Context.Err(), use(batch)) })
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

// array collects scalars as elements, and arrays as the items of one with a dimension more.
func (q *subquery) array(s *scope, each func(consume) error) (types.Value, error) {
	reserved := s.Function.Memory.NewReservation()
	defer reserved.Release()
	var packed []byte
	err := each(func(batch *vector.Batch) (err error) {
		values := batch.Columns[0]
		stacks := values.Type.Is(q.result)
		if packed == nil && !stacks {
			packed = types.AppendArrayHeader(nil, 1)
		}
		for row := range batch.Rows {
			if !stacks {
				packed = values.PackEntry(packed, row)
			} else if packed, err = types.StackArray(packed, values.Value(row)); err != nil {
				return err
			}
		}
		if len(packed) > vector.MaxValueBytes {
			return function.ErrTooLong
		}
		return reserved.Resize(int64(cap(packed)))
	})
	if packed == nil {
		return types.PackArray(q.result), err
	}
	return types.BytesValue(string(packed)), err
}
