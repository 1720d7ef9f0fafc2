package engine_test

import (
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	kernel := func(args []*vector.Vector, _ int, out *vector.Vector) error {
		if slices.Contains(args[0].Ints, 0) {
			panic("a bug")
		}
		out.Append(args[0])
		return nil
	}
	function.Register(&function.Function{
		Name: "panics_at_zero", Args: []types.Type{types.Int4}, Result: types.Int4,
		NewKernel: func(*function.Env) function.Kernel { return kernel },
	})
}

func TestPanicFailsOneStatement(t *testing.T) {
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN()+" options=--winnow.workers=4")
	servertest.Exec(t, conn, "CREATE TABLE t WITH (row_group_rows=1000) AS SELECT generate_series(-20000, 20000) AS a")
	for _, sql := range []string{
		"SELECT panics_at_zero(0)",
		"SELECT sum(panics_at_zero(a)) FROM t",
		"UPDATE t SET a = panics_at_zero(a) + 1",
		"ALTER TABLE t ALTER a TYPE int8 USING panics_at_zero(a) + 1",
		"CREATE INDEX ON t (panics_at_zero(a))",
		"DECLARE c CURSOR FOR SELECT panics_at_zero(a) FROM t; MOVE 30000 IN c",
	} {
		if _, err := servertest.Query(conn, sql); servertest.SQLState(err) != "XX000" {
			t.Errorf("%s: got %v", sql, err)
		}
		servertest.Expect(t, conn, "SELECT count(*), sum(a) FROM t", "[[40001 0]]")
	}
	servertest.AwaitNoStrayFiles(t, conn, server.Dir())
}
