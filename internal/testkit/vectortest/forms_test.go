package vectortest

import (
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func drawn(random *rand.Rand, t types.Type) types.Value {
	if random.IntN(2) == 0 {
		return Edge(random, t)
	}
	return Nth(t, random.Int64N(600))
}

func TestEveryFormGivesBackItsValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, of := range ColumnTypes {
		for range 60 {
			value := drawn(random, of)
			text, wire := types.Format(nil, of, value), types.AppendBinary(nil, of, value)
			read, textErr := types.ParseText(nil, of, text)
			sent, wireErr := types.ParseBinary(of, wire)
			if textErr != nil || wireErr != nil || types.Compare(of, read, value) != 0 || types.Compare(of, sent, value) != 0 {
				t.Fatalf("%s %q came back as %v (%v) and as %v (%v)", of, text, read, textErr, sent, wireErr)
			}
			if keyed := types.FromKey(of, string(types.AppendKey(nil, of, value))); types.Compare(of, keyed, value) != 0 {
				t.Fatalf("the key of %s %q gives %q", of, text, types.Format(nil, of, keyed))
			}
			for end := range min(len(wire), 40) {
				_, _ = types.ParseBinary(of, wire[:end]) // it must only not panic
			}
		}
	}
}

func TestEnclosureIsTheComparisonsThatItBecomes(t *testing.T) {
	random, env := rand.New(rand.NewPCG(3, 4)), &expr.Env{Env: &function.Env{}}
	inet := types.Of(types.InetOID)
	for _, test := range []*function.Function{
		function.Exact(">>", inet, inet), function.Exact(">>=", inet, inet),
		function.Exact("@>", types.Of(types.NumRangeOID), types.Numeric), function.Exact("@>", types.Of(types.TSTZRangeOID), types.TimestampTZ),
	} {
		member := expr.NewColumn("x", test.Args[1])
		rows := vector.NewBatch([]types.Type{member.Type})
		for rows.AppendRow(types.Null); rows.Rows < 60; {
			rows.AppendRow(drawn(random, member.Type))
		}
		for range 60 {
			call := expr.Call(test, types.Bool, expr.Const(test.Args[0], drawn(random, test.Args[0])), member.Ref())
			simplified, _ := expr.Simplify(env, call)
			differs, err := expr.CompileFilter(env, []*expr.Expr{expr.Not(expr.Predicate(expr.OpNotDistinct, call, simplified))}, []expr.Column{member})
			if err != nil {
				t.Fatal(err)
			}
			if found, err := differs.Select(rows); err != nil || len(found) > 0 {
				t.Fatalf("%s and %s differ in %d rows: %v", expr.Format(call), expr.Format(simplified), len(found), err)
			}
		}
	}
}
