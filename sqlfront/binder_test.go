package sqlfront

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// What statements compute is tested in tests/sql. These tests cover what only the binder's callers see.

type testCatalog []*schema.Table

func (c testCatalog) Lookup(name schema.Name) (*schema.Table, error) {
	if table := find(c, func(t *schema.Table) bool { return t.Name == name.Name }); table != nil {
		return table, nil
	}
	return nil, pgerr.New(pgerr.UndefinedTable, "relation %q does not exist", name.Name)
}

func (c testCatalog) ByOID(oid types.OID) *schema.Table {
	return find(c, func(t *schema.Table) bool { return t.OID == oid })
}

func (testCatalog) Type(name schema.Name) (types.Type, bool) { return schema.BuiltIns{}.Type(name) }

func (testCatalog) TypeByOID(oid types.OID) (types.Type, error) { return types.Lookup(oid) }

func (testCatalog) Member(types.OID) schema.Member { return nil }

func (testCatalog) Routines(schema.Name) []*schema.Routine { return nil }

func (testCatalog) FindMember(schema.Name, string) schema.Member { return nil }

func (testCatalog) Functions(name schema.Name) []*function.Function {
	return schema.BuiltIns{}.Functions(name)
}

func newCatalog() testCatalog {
	return testCatalog{{OID: 1, Name: "t", Kind: schema.Managed, Columns: []schema.Column{
		{Field: 1, Name: "a", Type: types.Int4}, {Field: 2, Name: "v", Type: types.Varchar.WithMod(9)}, {Field: 3, Name: "d", Type: types.Date},
	}}}
}

func parseOne(t testing.TB, sql string) Statement {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	return statements[len(statements)-1]
}

func bind(t testing.TB, catalog testCatalog, sql string) (*plan.Query, error) {
	t.Helper()
	return (&Binder{Catalog: catalog}).Bind(parseOne(t, sql).Node)
}

func (c *testCatalog) addView(t *testing.T, sql string) {
	t.Helper()
	stmt := parseOne(t, sql)
	create := stmt.Node.GetViewStmt()
	results, query, err := (&Binder{Catalog: *c}).BindView(stmt, create.Query)
	if err != nil {
		t.Fatal(err)
	}
	view := &schema.Table{OID: types.OID(len(*c) + 1), Name: create.View.Relname, Kind: schema.View, View: &schema.ViewDefinition{Query: *query}}
	for i, result := range results {
		view.Columns = append(view.Columns, schema.Column{Field: schema.FieldID(i + 1), Name: result.Name, Type: result.Type})
	}
	*c = append(*c, view)
}

func TestParameterTypesAreInferred(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT $1": "[text]",
		"SELECT a FROM t WHERE a = $2 AND v = $1 LIMIT $3":            "[text integer bigint]",
		"SELECT $1 + 1.5, $1":                                         "[numeric]",
		"SELECT a = ANY ($1), d IN ($2, $3) FROM t":                   "[integer[] date date]",
		"SELECT $1 BETWEEN a AND 2.5 FROM t":                          "[integer]",
		"SELECT $1 IN (SELECT d FROM t)":                              "[date]",
		"SELECT $1 UNION SELECT 1":                                    "[integer]",
		"SELECT $2::int2, concat($3)":                                 "[??? smallint ???]",
		"INSERT INTO t VALUES ($1, $2), ($1, $3)":                     "[integer character varying character varying]",
		"INSERT INTO t (d) SELECT $1":                                 "[date]",
		"UPDATE t SET a = coalesce($1, a) WHERE $2":                   "[integer boolean]",
		"SELECT a FROM t WHERE $1 IS NULL OR a = $1":                  "42P08",
		"INSERT INTO t (a, d) VALUES ($1, $1)":                        "42P08",
		"SELECT count(*) OVER (ORDER BY d RANGE $1 PRECEDING) FROM t": "[interval]",
	} {
		b := &Binder{Catalog: newCatalog(), Describing: true}
		_, err := b.Bind(parseOne(t, sql).Node)
		got := fmt.Sprint(b.ParameterTypes)
		if err != nil {
			got = string(pgerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s (%v)", sql, got, want, err)
		}
	}
}

func TestResultsNameTheirColumns(t *testing.T) {
	query, err := bind(t, newCatalog(), "SELECT x, v, x + 0 FROM (SELECT DISTINCT a AS x, v FROM t) s GROUP BY 1, 2")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(query.Results); got != "[{x integer  1 1} {v character varying(5)  1 2} {?column? integer  0 0}]" {
		t.Errorf("got %s", got)
	}
}

func TestViewFollowsItsTable(t *testing.T) {
	catalog := newCatalog()
	catalog.addView(t, "SELECT 1; CREATE VIEW w AS SELECT d FROM t WHERE a > 0")
	table := catalog[0]
	table.Name, table.Columns[0].Name, table.Columns[2].Name = "renamed", "d", "a"
	table.Columns = slices.Delete(table.Columns, 1, 2)
	if query, err := bind(t, catalog, "TABLE w"); err != nil || query.Results[0].Type != types.Date {
		t.Errorf("after renames, and dropping a column that it does not read: %v, %v", query, err)
	}
	table.Columns = table.Columns[1:]
	if _, err := bind(t, catalog, "TABLE w"); !pgerr.Is(err, pgerr.UndefinedColumn) || pgerr.From(err).Position != 0 {
		t.Errorf("after dropping a column that it reads: %+v", err)
	}
}

func TestAccessesCoverEveryRelation(t *testing.T) {
	catalog := newCatalog()
	catalog.addView(t, "CREATE VIEW w AS TABLE t")
	for sql, want := range map[string][]string{
		"WITH unread AS (TABLE w) SELECT 1":    {"read w", "read t through w"},
		"UPDATE t SET a = 1":                   {"update t"},
		"DELETE FROM t WHERE a = 1":            {"delete t", "read t"},
		"INSERT INTO t VALUES (1) RETURNING a": {"insert t", "read t"},
		"SELECT (SELECT 1 FROM t FOR UPDATE)":  {"read t", "update t"},
	} {
		query, err := bind(t, catalog, sql)
		if err != nil {
			t.Fatal(err)
		}
		got := mapped(query.Accesses, func(a plan.Access) string {
			text := []string{"read", "insert", "update", "delete"}[a.Right] + " " + a.Table.Name
			if a.View != nil {
				text += " through " + a.View.Name
			}
			return text
		})
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestDoublingViewsAreRefused(t *testing.T) {
	catalog := newCatalog()
	catalog.addView(t, "CREATE VIEW w0 AS SELECT 1")
	for i := range 20 {
		view := catalog[1].Clone()
		view.OID, view.Name = types.OID(i+3), fmt.Sprint("w", i+1)
		view.View = &schema.ViewDefinition{Query: schema.StoredExpr{Text: fmt.Sprintf("TABLE w%d UNION TABLE w%[1]d", i)}}
		catalog = append(catalog, view)
	}
	if _, err := bind(t, catalog, "TABLE w20"); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}

// wideStatements each repeat a part n times.
func wideStatements(n int) map[string]string {
	numbered := func(format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	return map[string]string{
		"in":      "SELECT 1 FROM t WHERE a IN (0" + numbered(", %d") + ")",
		"or":      "SELECT 1 FROM t WHERE a = 0" + numbered(" OR a = %d"),
		"values":  "VALUES (0, 'x')" + numbered(", (%d, 'x')"),
		"insert":  "INSERT INTO t VALUES (0, 'x')" + numbered(", (%d, 'x')"),
		"between": "SELECT " + strings.Repeat("(", n/50) + "true" + strings.Repeat(" BETWEEN false AND true)", n/50),
	}
}

func TestWorkGrowsLinearly(t *testing.T) {
	allocations := func(sql string) float64 {
		node := parseOne(t, sql).Node
		return testing.AllocsPerRun(1, func() {
			if _, err := (&Binder{Catalog: newCatalog()}).Bind(node); err != nil {
				t.Fatal(err)
			}
		})
	}
	small := wideStatements(1000)
	for name, large := range wideStatements(4000) {
		if ratio := allocations(large) / allocations(small[name]); ratio > 5 {
			t.Errorf("%s: 4 times the text takes %.1f times the allocations", name, ratio)
		}
	}
}

func BenchmarkBind(b *testing.B) {
	statements := wideStatements(100_000)
	delete(statements, "between")
	statements["point"] = "SELECT a, v FROM t WHERE a = 1 AND d > '2020-01-01'"
	statements["join64"] = "SELECT 1 FROM t"
	for i := range 63 {
		statements["join64"] += fmt.Sprintf(" JOIN t t%d USING (a)", i)
	}
	for name, sql := range statements {
		node, binder := parseOne(b, sql).Node, &Binder{Catalog: newCatalog()}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := binder.Bind(node); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
