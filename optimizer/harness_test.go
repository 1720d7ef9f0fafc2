package optimizer

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

// world is a catalog of tables that have statistics and no rows.
type world struct {
	testing.TB
	schema.BuiltIns
	tables     []*schema.Table
	statistics map[types.OID]*stats.Table
}

func newWorld(tb testing.TB) *world { return &world{TB: tb, statistics: map[types.OID]*stats.Table{}} }

func (w *world) Lookup(name schema.Name) (*schema.Table, error) {
	for _, table := range w.tables {
		if table.Name == name.Name {
			return table, nil
		}
	}
	return nil, pgerr.New(pgerr.UndefinedTable, "relation %q does not exist", name.Name)
}

func (w *world) ByOID(oid types.OID) *schema.Table { return w.tables[oid-1] }

func (w *world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	w.must(err)
	return n
}

func (w *world) add(name string, kind schema.Kind) *schema.Table {
	w.tables = append(w.tables, &schema.Table{OID: types.OID(len(w.tables) + 1), Name: name, Kind: kind})
	return w.tables[len(w.tables)-1]
}

// addTable takes columns such as "status text: open*90 late*10", "id int4 not null: 1..100" or "note text".
// A value, or each of a range, is in as many rows as follow its star. The other rows are NULL.
func (w *world) addTable(name string, rows int64, columns ...string) {
	table := w.add(name, schema.Managed)
	w.statistics[table.OID] = stats.Given(table, rows)
	for position, column := range columns {
		definition, described, isDescribed := strings.Cut(column, ":")
		words := strings.Fields(definition)
		of := function.TypeNamed(words[1])
		table.Columns = append(table.Columns, schema.Column{Field: schema.FieldID(position + 1), Name: words[0], Type: of, NotNull: len(words) > 2})
		if isDescribed {
			values, counts := w.values(of, described)
			w.statistics[table.OID].Describe(position, values, counts, 1024)
		}
	}
}

func (w *world) values(of types.Type, described string) (values *vector.Vector, counts []uint32) {
	values = vector.New(of)
	for item := range strings.FieldsSeq(described) {
		item, count, _ := strings.Cut(item+"*1", "*")
		if first, last, isRange := strings.Cut(item, ".."); isRange {
			for n := w.number(first); n <= w.number(last); n++ {
				values.AppendValue(types.IntValue(n))
			}
		} else {
			value, err := types.ParseText(nil, of, item)
			w.must(err)
			values.AppendValue(value)
		}
		for each := uint32(w.number(strings.TrimSuffix(count, "*1"))); len(counts) < values.Len(); {
			counts = append(counts, each)
		}
	}
	return values, counts
}

func (w *world) parse(sql string) sqlfront.Statement {
	statements, err := sqlfront.Parse(sql)
	w.must(err)
	return statements[0]
}

func (w *world) addBarrierView(name, sql string) {
	statement := w.parse(sql)
	results, query, err := (&sqlfront.Binder{Catalog: w}).BindView(statement, statement.Node)
	w.must(err)
	view := w.add(name, schema.View)
	view.View = &schema.ViewDefinition{Query: *query, SecurityBarrier: true}
	for i, result := range results {
		view.Columns = append(view.Columns, schema.Column{Field: schema.FieldID(i + 1), Name: result.Name, Type: result.Type})
	}
}

func (w *world) bind(sql string) *plan.Query {
	query, err := (&sqlfront.Binder{Catalog: w}).Bind(w.parse(sql).Node)
	w.must(err)
	return query
}

func (w *world) options(ctx context.Context) Options {
	return Options{
		Env: &expr.Env{Env: &function.Env{Context: ctx}}, RuntimeFilters: true,
		Stats: func(table *schema.Table) *stats.Table { return w.statistics[table.OID] },
	}
}

var costs = regexp.MustCompile(`cost=\S+ | width=\d+`)

// explain returns the plan, and with rows its estimates too.
func (w *world) explain(sql string, rows bool, disabled []string) string {
	options := w.options(w.Context())
	options.Explain, options.Disabled = true, disabled
	w.must(CheckRules(disabled))
	query, err := Optimize(w.bind(sql), options)
	if err != nil {
		return "ERROR " + string(pgerr.From(err).Code)
	}
	return costs.ReplaceAllString(strings.Join(plan.Explain(query, plan.ExplainOptions{Costs: rows}), "\n"), "")
}
