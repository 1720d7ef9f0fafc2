package scan

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/testkit/vectortest"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a table on disk. Its columns are a, b, c and so on.
type fixture struct {
	Options
	t   testing.TB
	dir string
	env *expr.Env
	// columns are the table's, and then the row id.
	columns          []expr.Column
	lastFile, lastID atomic.Int64
}

func newFixture(t testing.TB, options schema.Options, columnTypes ...types.Type) *fixture {
	values := *settings.Default()
	values.Workers = 2
	f := &fixture{t: t, dir: t.TempDir(), env: &expr.Env{Env: &function.Env{Context: context.Background()}}}
	f.Options = Options{
		Table: &schema.Table{Name: "t", Storage: schema.Storage{Options: options}}, Rows: snapshot.Empty,
		Cache: columnstore.NewCache(memory.NewBudget(1 << 30)), Compiler: f, Settings: &values,
	}
	for _, columnType := range columnTypes {
		f.addColumn(columnType, nil)
	}
	return f
}

func (f *fixture) addColumn(t types.Type, missing *types.Value) {
	n := len(f.Table.Columns)
	f.Table.Columns = append(f.Table.Columns, schema.Column{Field: schema.FieldID(n + 1), Name: string(rune('a' + n)), Type: t, Missing: missing})
	f.columns = append(f.Table.NewColumns(), expr.NewColumn("id", types.Int8))
}

func (f *fixture) NewFile() *snapshot.File {
	files, err := objstore.NewLocal(f.dir)
	check(f.t, err)
	return snapshot.NewFile(files.At(""), f.lastFile.Add(1))
}

func (f *fixture) ReserveRows(n int64) int64 { return f.lastID.Add(n) - n + 1 }

// CompileExpr knows a column, as in "a", and the month of one, as in "month a".
func (f *fixture) CompileExpr(stored schema.StoredExpr, _ *schema.Table, columns []expr.Column, _ types.Type) (*expr.Expr, error) {
	text := stored.Text
	name, isMonth := strings.CutPrefix(text, "month ")
	column := columns[name[0]-'a'].Ref()
	if isMonth {
		return call("date_trunc", expr.Const(types.Text, types.BytesValue("month")), column), nil
	}
	return column, nil
}

func call(name string, args ...*expr.Expr) *expr.Expr {
	var argTypes []types.Type
	for _, arg := range args {
		argTypes = append(argTypes, arg.Type)
	}
	f := function.Exact(name, argTypes...)
	return expr.Call(f, f.Result, args...)
}

func (f *fixture) insert(intraday bool, columns ...*vector.Vector) {
	w, err := write.New(write.Options{
		Table: f.Table, Compiler: f, Env: f.env, Settings: f.Settings, Target: f, TempDir: f.dir,
		Intraday: intraday, KeepRowIDs: len(columns) > len(f.Table.Columns),
	})
	check(f.t, err)
	defer w.Close()
	worker, err := w.NewWorker()
	check(f.t, err)
	check(f.t, worker.Add(0, &vector.Batch{Columns: columns, Rows: columns[0].Len()}))
	check(f.t, worker.EndMorsel(0))
	added, err := w.Finish()
	check(f.t, err)
	for _, p := range added {
		f.Rows = f.Rows.Append(p)
	}
}

func (f *fixture) reindex() {
	builders, err := index.Access{Table: f.Table, Compiler: f, Env: f.env, Cache: f.Cache}.NewBuilders(index.Definitions(f.Table), f.dir)
	check(f.t, err)
	check(f.t, builders.Rebuild(f.Rows, 2, false))
}

func (f *fixture) request(filters ...*expr.Expr) *plan.ScanRequest {
	positions := append(plan.NewScan(f.Table).Positions, schema.RowID)
	return &plan.ScanRequest{Env: f.env, Scan: &plan.Scan{Table: f.Table, Columns: f.columns, Positions: positions, Filters: filters}}
}

// each runs a scan on two readers that take turns.
func (f *fixture) each(request *plan.ScanRequest, visit func(morsel int, batch *vector.Batch)) plan.Funnel {
	morsels, err := NewSource(f.Options).Open(request)
	check(f.t, err)
	var readers [2]plan.Reader
	for i := range readers {
		readers[i], err = morsels.NewReader()
		check(f.t, err)
	}
	for turn := 0; ; turn++ {
		reader := readers[turn%2]
		morsel, ok, err := reader.NextMorsel()
		if check(f.t, err); !ok {
			return morsels.Close()
		}
		for {
			batch, err := reader.NextBatch()
			if check(f.t, err); batch == nil {
				break
			}
			visit(morsel, batch)
		}
	}
}

// read returns the rows in the order of their morsels.
func (f *fixture) read(request *plan.ScanRequest) (*vector.Batch, plan.Funnel) {
	outputTypes, byMorsel := expr.Types(request.Scan.Output()), map[int]*vector.Batch{}
	funnel := f.each(request, func(morsel int, batch *vector.Batch) {
		if byMorsel[morsel] == nil {
			byMorsel[morsel] = vector.NewBatch(outputTypes)
		}
		byMorsel[morsel].Append(batch)
	})
	all := vector.NewBatch(outputTypes)
	for _, morsel := range slices.Sorted(maps.Keys(byMorsel)) {
		all.Append(byMorsel[morsel])
	}
	return all, funnel
}

func rowTexts(columns ...*vector.Vector) []string {
	rows := make([]string, columns[0].Len())
	for _, column := range columns {
		for i, text := range vectortest.Texts(column) {
			rows[i] += text + "|"
		}
	}
	return rows
}

func series(t types.Type, rows int, nth func(row int64) int64) *vector.Vector {
	v := vector.New(t)
	for row := range int64(rows) {
		v.AppendValue(vectortest.Nth(t, nth(row)))
	}
	return v
}

func (f *fixture) compare(column int, op expr.Op, n int64) *expr.Expr {
	t := f.columns[column].Type
	return expr.Predicate(op, f.columns[column].Ref(), expr.Const(t, vectortest.Nth(t, n)))
}
