package sqlfront

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Invoker runs the statements of a function, and gives the values of the last one to emit. It is safe for concurrent use.
type Invoker func(call *Invocation, emit func(*vector.Vector) error) error

// Invocation is one run of a function that was not inlined.
type Invocation struct {
	called    *routineCall
	arguments []types.Value
}

// Routine returns the function.
func (in *Invocation) Routine() *schema.Routine { return in.called.Routine }

// Statements returns its body.
func (in *Invocation) Statements() ([]Statement, error) {
	statements, err := parseStoredAll((&binding{}).bodyOf(in.Routine()).Text)
	if last := len(statements) - 1; err == nil && in.hasResult() && (last < 0 || !IsQuery(statements[last].Node)) {
		err = errWrongResult(in.called.result.t)
	}
	return statements, err
}

func (in *Invocation) hasResult() bool { return in.called.result.t.OID() != types.VoidOID }

// BindInvoked returns the plan of a statement of the body, which must be one that IsQuery. Only the last gives a result.
func (b *Binder) BindInvoked(in *Invocation, statement int) (*plan.Query, error) {
	s, r := b.newScope(), noRelation()
	parameters := make([]value, len(in.arguments))
	for i, arg := range in.called.args {
		arg.Expr = expr.Const(arg.Type, in.arguments[i])
		parameters[i] = arg
	}
	s.withinRoutine(in.Routine(), parameters, 0, func(inner *scope, statements []Statement) {
		bound := inner.bodyStatement(statements[statement].Node)
		if r.node = bound.node; statement < len(statements)-1 || !in.hasResult() {
			return
		}
		if !in.Routine().Set && onlyReads(statements[statement].Node.GetSelectStmt()) {
			r.node = &plan.Limit{Input: r.node, Count: int8Const(1)}
		}
		r.columns = []*column{{value: s.asResult(bound.columns, in.called.result)}}
		r.node = project(r.node, nil, r.columns)
	})
	return s.finish(r)
}

// invoking returns the function that runs a call's statements. It is volatile whatever was declared, since a session
// runs one statement at a time, and so that planning never runs it.
func (b *binding) invoking(called *routineCall) *function.Function {
	for f, twin := range b.invoked {
		if twin.OID == called.OID && slices.Equal(typesOf(twin.args), typesOf(called.args)) && !called.Set && called.result.t != types.Record {
			return f
		}
	}
	f, invoke := called.Signature(), b.Invoke
	if f.Columns = nil; !b.isOpaque() {
		f.Volatility = function.Volatile
	}
	if invoke == nil {
		invoke = func(*Invocation, func(*vector.Vector) error) error {
			return pgerr.Unsupported("running function %s outside a session", called.Name)
		}
	}
	if called.Set {
		f.Expand = func(env *function.Env, _ []types.Type, args []types.Value) (function.RowSet, error) {
			return gatherSet(env, &Invocation{called, args}, invoke)
		}
	} else {
		f.NewKernel = func(*function.Env) function.Kernel { return scalarKernel(called, invoke) }
	}
	if called.Volatility == function.Volatile {
		f.Uses = function.AnyState
	}
	if b.invoked == nil {
		b.invoked = map[*function.Function]*routineCall{}
	}
	b.invoked[f] = called
	return f
}

func scalarKernel(called *routineCall, invoke Invoker) function.Kernel {
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			in := &Invocation{called, (&vector.Batch{Columns: args}).Row(row)}
			err := invoke(in, func(values *vector.Vector) error {
				if out.Len() == row {
					out.Append(new(values.Slice(0, 1)))
				}
				return nil
			})
			if err != nil {
				return err
			}
			if out.Len() == row {
				out.AppendValue(types.Null)
			}
		}
		return nil
	}
}

// gatherSet runs a function to its end, and holds its values until they have been read.
func gatherSet(env *function.Env, in *Invocation, invoke Invoker) (function.RowSet, error) {
	all, held, given := vector.New(in.called.result.t), env.Memory.NewReservation(), 0
	err := invoke(in, func(values *vector.Vector) error {
		all.Append(values)
		return held.Resize(all.Size())
	})
	return func(out []*vector.Vector, limit int) (int, error) {
		count := min(limit, all.Len()-given)
		out[0].Append(new(all.Slice(given, given+count)))
		if given += count; count < limit {
			held.Release()
		}
		return count, nil
	}, err
}
