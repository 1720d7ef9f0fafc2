package prune

import (
	"context"
	"math"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These tests pin how much is proved. That nothing false is proved is a property test of package scan.

var env = &expr.Env{Env: &function.Env{Context: context.Background()}}

var (
	n, x    = expr.NewColumn("n", types.Int8), expr.NewColumn("x", types.Float8)
	s, ts   = expr.NewColumn("s", types.Text), expr.NewColumn("ts", types.Timestamp)
	columns = []expr.Column{n, x, s, ts}
)

func literal(t types.Type, text string) *expr.Expr {
	value, err := types.ParseText(nil, t, text)
	if err != nil {
		panic(err)
	}
	return expr.Const(t, value)
}

func compare(e *expr.Expr, op expr.Op, texts ...string) *expr.Expr {
	args := []*expr.Expr{e}
	for _, text := range texts {
		args = append(args, literal(e.Type, text))
	}
	return expr.Predicate(op, args...)
}

func call(name string, a, b *expr.Expr) *expr.Expr {
	f := function.Exact(name, a.Type, b.Type)
	return expr.Call(f, f.Result, a, b)
}

func TestVerdicts(t *testing.T) {
	between := func(c expr.Column, low, high string, nulls, nans int64) *columnstore.Bounds {
		b := columnstore.Counted(9, nulls, nans)
		b.Known, b.Min, b.Max = b.Known|columnstore.Enclosure, literal(c.Type, low).Value, literal(c.Type, high).Value
		return &b
	}
	zone := Zone{
		between(n, "10", "20", 0, 0), between(x, "1", "2", 0, -1),
		between(s, "apple", "apricot", 0, 0), between(ts, "2024-03-05", "2024-03-09", 1, 0),
	}
	text := func(s string) *expr.Expr { return literal(types.Text, s) }
	for condition, want := range map[*expr.Expr]Verdict{
		compare(n.Ref(), expr.OpLt, "10"):                                             None,
		compare(n.Ref(), expr.OpLe, "10"):                                             Maybe,
		compare(n.Ref(), expr.OpNe, "21"):                                             All,
		compare(n.Ref(), expr.OpIn, "9", "21"):                                        None,
		expr.Or(expr.IsNull(n.Ref()), compare(n.Ref(), expr.OpGt, "20")):              None,
		compare(call("*", n.Ref(), literal(types.Int8, "-3")), expr.OpGt, "-30"):      None,
		compare(call("%", n.Ref(), literal(types.Int8, "7")), expr.OpEq, "0"):         Maybe,
		compare(x.Ref(), expr.OpGt, "9"):                                              Maybe,
		compare(x.Ref(), expr.OpLt, "1"):                                              None,
		call("~~", s.Ref(), text("ap%")):                                              All,
		call("~~", s.Ref(), text("ap%t")):                                             Maybe,
		call("~~", s.Ref(), text("b_")):                                               None,
		call("!~~", s.Ref(), text("ap%")):                                             None,
		compare(ts.Ref(), expr.OpGt, "2000-01-01"):                                    Maybe,
		compare(call("date_trunc", text("month"), ts.Ref()), expr.OpNe, "2024-03-01"): None,
		compare(call("extract", text("year"), ts.Ref()), expr.OpEq, "2023"):           None,
	} {
		if got := Compile(env, condition, columns).Check(zone); got != want {
			t.Errorf("%s: got %s, want %s", expr.Format(condition), got, want)
		}
	}
	onlyNaN := columnstore.Point(types.Float8, types.FloatValue(math.NaN()), 1)
	if got := Compile(env, compare(x.Ref(), expr.OpGt, "Infinity"), columns).Check(Zone{{}, &onlyNaN}); got != All {
		t.Errorf("NaN above infinity: got %s", got)
	}
}

func TestConditionsReachPartitionsThroughTheirExpressions(t *testing.T) {
	month, bucket := call("date_trunc", literal(types.Text, "month"), ts.Ref()), call("%", n.Ref(), literal(types.Int8, "16"))
	values := []types.Value{literal(types.Timestamp, "2024-03-01").Value, types.IntValue(5)}
	for condition, want := range map[*expr.Expr]bool{
		compare(ts.Ref(), expr.OpLt, "2024-03-01"):                       true,
		compare(ts.Ref(), expr.OpLe, "2024-03-01"):                       false,
		compare(ts.Ref(), expr.OpGt, "2024-03-31 23:00"):                 false,
		compare(ts.Ref(), expr.OpGe, "2024-04-01"):                       true,
		compare(month, expr.OpNe, "2024-03-01"):                          true,
		compare(n.Ref(), expr.OpIn, "20", "22"):                          true,
		compare(n.Ref(), expr.OpEq, "21"):                                false,
		compare(n.Ref(), expr.OpGt, "15"):                                false,
		expr.Or(compare(n.Ref(), expr.OpEq, "20"), expr.IsNull(x.Ref())): false,
		expr.Or(compare(n.Ref(), expr.OpEq, "20"), expr.IsNull(bucket)):  true,
	} {
		if got := CompilePartitions(env, condition, []*expr.Expr{month, bucket}, columns).Excludes(values); got != want {
			t.Errorf("%s: got %v, want %v", expr.Format(condition), got, want)
		}
	}
}
