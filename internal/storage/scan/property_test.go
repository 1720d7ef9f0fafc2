package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/testkit/vectortest"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// drawer makes a random table, and conditions whose constants lie on and around its values.
type drawer struct {
	*fixture
	random *rand.Rand
	all    *vector.Batch
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawTable(t *testing.T, seed uint64) *drawer {
	random := rand.New(rand.NewPCG(seed, 2))
	options := schema.Options{
		PageRows: pick(random, 33, 100, 256), RowGroupRows: pick(random, 300, 512, 5000),
		SortBy:          pick[[]schema.FieldID](random, nil, nil, []schema.FieldID{1}, []schema.FieldID{3, 1}),
		MinMaxMaxLength: pick(random, 3, 9, 200), MinMaxLongValues: pick(random, "truncate", "omit"),
	}
	keyType := pick(random, types.TimestampTZ, types.Timestamp, pick(random, vectortest.ColumnTypes...))
	columnTypes := []types.Type{vectortest.ColumnTypes[seed%uint64(len(vectortest.ColumnTypes))], pick(random, vectortest.ColumnTypes...), keyType}
	columnTypes[1] = pick(random, columnTypes[0], columnTypes[1])
	d := &drawer{fixture: newFixture(t, options, columnTypes...), random: random}
	for field, column := range d.Table.Columns {
		if method := pick(random, "", "", schema.SortedIndex, schema.BloomIndex); method != "" {
			index := schema.Index{OID: types.OID(field), Name: string(method), Method: method, Keys: []schema.StoredExpr{{Text: column.Name}}, Fields: []schema.FieldID{column.Field}}
			d.Table.Indexes = append(d.Table.Indexes, index)
		}
	}
	d.Notify = func(_ pgerr.Severity, warning *pgerr.Error) {
		t.Fatalf("seed %d: %v: %s", seed, warning, warning.Detail)
	}
	stride := int64(1500)
	if random.IntN(3) == 0 {
		d.Table.PartitionBy = []schema.StoredExpr{{Text: "c"}}
		if keyType.Base == types.TimestampOID || keyType.Base == types.TimestampTZOID {
			d.Table.PartitionBy, stride = []schema.StoredExpr{{Text: "month c"}}, 20
		}
	}
	var inserted []string
	for write := range 3 {
		rows := 1 + random.IntN(900)
		keys := series(keyType, rows, func(int64) int64 { return stride * random.Int64N(6000/stride) })
		if edge := vectortest.Edge(random, keyType); edge.Int >= 0 && random.IntN(2) == 0 {
			keys.AppendValue(edge)
		} else {
			keys.AppendNull()
		}
		columns := []*vector.Vector{vectortest.Column(random, columnTypes[0], rows+1), vectortest.Column(random, columnTypes[1], rows+1), keys}
		inserted = append(inserted, rowTexts(columns...)...)
		d.insert(write == 2, columns...)
	}
	d.all, _ = d.read(d.request())
	if got := rowTexts(d.all.Columns[:3]...); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(inserted))) {
		t.Fatalf("seed %d: the rows read are not those written", seed)
	}
	missing := pick(random, types.Null, types.IntValue(7))
	d.addColumn(types.Int4, &missing)
	if random.IntN(2) == 0 {
		d.deleteSome()
	}
	if random.IntN(3) == 0 {
		d.Table.Options.GroupBy = []schema.FieldID{4}
		d.reindex()
	}
	zone, err := types.LoadZone(pick(random, "UTC", "America/St_Johns"))
	check(t, err)
	d.env.Location, d.env.Now = zone, time.Unix(0, 0)
	d.all, _ = d.read(d.request())
	return d
}

func (d *drawer) deleteSome() {
	ids, odds, kept := roaring64.New(), pick(d.random, 2, 50), []int64{}
	for _, id := range d.all.Columns[3].Ints {
		if d.random.IntN(odds) == 0 {
			ids.Add(uint64(id))
		} else {
			kept = append(kept, id)
		}
	}
	var err error
	d.Rows, err = d.Rows.Delete(ids, nil)
	check(d.t, err)
	if left, _ := d.read(d.request()); !slices.Equal(left.Columns[4].Ints, kept) {
		d.t.Fatal("the rows read are not those that the delete left")
	}
}

func (d *drawer) constant(e *expr.Expr) *expr.Expr {
	t := e.Type.Bare()
	switch d.random.IntN(12) {
	case 0:
		return expr.Const(t, vectortest.Edge(d.random, t))
	case 1:
		return expr.Const(t, vectortest.Nth(t, d.random.Int64N(3000)))
	case 2:
		if t.Base == types.NumericOID {
			return expr.Const(t, types.BytesValue(string(types.AppendScaled(nil, d.random.Int64N(1e8)-1e7, 7))))
		}
	}
	program, err := expr.Compile(d.env, []*expr.Expr{e}, d.columns)
	check(d.t, err)
	result, err := program.EvalSelected(d.all, []uint32{uint32(d.random.IntN(d.all.Rows))})
	if err != nil {
		return expr.Null(t)
	}
	return expr.Const(t, result.Columns[0].Value(0))
}

func (d *drawer) cast(e *expr.Expr, targets ...types.Type) *expr.Expr {
	to := pick(d.random, targets...)
	if f, _, ok := cast.Lookup(e.Type, to); ok && !to.Is(e.Type) {
		return expr.Cast(f, to, e)
	}
	return e
}

func (d *drawer) operand() *expr.Expr {
	e := d.columns[pick(d.random, 0, 0, 0, 1, 2, 2, 3, 4)].Ref()
	small := func(t types.Type) *expr.Expr {
		return expr.Const(t, vectortest.Nth(t, pick[int64](d.random, -3, 2, 700)))
	}
	switch t := e.Type.Bare(); {
	case d.random.IntN(3) > 0:
		return e
	case d.random.IntN(5) == 0:
		return pick(d.random, expr.Coalesce(t, e, d.constant(e)), d.cast(e, types.Text))
	case t.IsInteger() || t.Kind() == types.Float || t == types.Numeric:
		operator := pick(d.random, "+", "-", "*", "/")
		return pick(d.random, call(operator, e, small(t)), call(operator, small(t), e), d.cast(e, types.Int8, types.Float4, types.Numeric))
	case t == types.Timestamp || t == types.TimestampTZ:
		unit := expr.Const(types.Text, types.BytesValue(pick(d.random, "month", "day", "hour", "year")))
		period := expr.Const(types.Interval, vectortest.Edge(d.random, types.Interval))
		return pick(d.random, call("date_trunc", unit, e), call("extract", unit, e), call("+", e, period), d.cast(e, types.Date, types.Timestamp, types.TimestampTZ))
	case t == types.Text:
		return call("left", e, expr.Const(types.Int4, types.IntValue(d.random.Int64N(12)-2)))
	}
	return e
}

func (d *drawer) condition(depth int) *expr.Expr {
	e := d.operand()
	switch choice := d.random.IntN(14); {
	case choice == 0 && depth > 0:
		return expr.Not(d.condition(depth - 1))
	case choice <= 2 && depth > 0:
		return pick(d.random, expr.And, expr.Or)(d.condition(depth-1), d.condition(depth-1))
	case choice == 13:
		pair := d.columns[3:5]
		if d.columns[0].Type == d.columns[1].Type {
			pair = d.columns[:2]
		}
		return expr.Predicate(pick(d.random, expr.OpLt, expr.OpLe, expr.OpGt, expr.OpGe), expr.Refs(pair)...)
	case choice == 3:
		return expr.IsNull(pick(d.random, e, expr.Predicate(expr.OpLt, e, d.constant(e))))
	case choice <= 5:
		return expr.Predicate(expr.OpIn, e, d.constant(e), d.constant(e), d.constant(e))
	case choice <= 9 && e.Type == types.Text:
		text := []rune(d.constant(e).Value.Bytes)
		pattern := string(text[:d.random.IntN(len(text)+1)]) + pick(d.random, "%", "%", "_%", "%1", "")
		return call(pick(d.random, "~~", "!~~"), e, expr.Const(types.Text, types.BytesValue(pattern)))
	}
	return expr.Predicate(pick(d.random, expr.OpEq, expr.OpEq, expr.OpNe, expr.OpLt, expr.OpLe, expr.OpGt, expr.OpGe, expr.OpNotDistinct), e, d.constant(e))
}

// expect runs each condition over all the rows. It reports false if one fails for any row.
func (d *drawer) expect(conditions []*expr.Expr) (*vector.Batch, bool) {
	program, err := expr.Compile(d.env, conditions, d.columns)
	check(d.t, err)
	if _, err := program.Eval(d.all); err != nil {
		return nil, false
	}
	filter, err := expr.CompileFilter(d.env, conditions, d.columns)
	check(d.t, err)
	rows, err := filter.Select(d.all)
	check(d.t, err)
	var passed vector.Batch
	passed.Gather(d.all, rows)
	return &passed, true
}

// keyCondition joins tests of one column against constants.
func (d *drawer) keyCondition(e *expr.Expr, depth int) *expr.Expr {
	switch choice := d.random.IntN(8); {
	case depth > 0 && choice == 0:
		return expr.Not(d.keyCondition(e, depth-1))
	case depth > 0 && choice < 7:
		return pick(d.random, expr.And, expr.Or, expr.Or)(d.keyCondition(e, depth-1), d.keyCondition(e, depth-1))
	case choice == 0:
		return expr.IsNull(e)
	case choice == 1:
		return expr.Predicate(expr.OpIn, e, d.constant(e), d.constant(e), d.constant(e))
	}
	return expr.Predicate(pick(d.random, expr.OpEq, expr.OpNe, expr.OpLt, expr.OpLe, expr.OpGt, expr.OpGe, expr.OpNotDistinct), e, d.constant(e))
}

func TestSetsOfKeysChangeNoAnswer(t *testing.T) {
	skipped := 0
	for seed := range uint64(48) {
		random := rand.New(rand.NewPCG(seed, 9))
		keyType := pick(random, types.Int4, types.Int8, types.Date, types.Timestamp, types.NumericOf(12, 3), types.Float8)
		d := &drawer{fixture: newFixture(t, schema.Options{PageRows: 700}, keyType, keyType), random: random}
		drifting, back := vector.New(keyType), random.Int64N(2)
		for n := int64(-500); drifting.Len() < 1500; n += random.Int64N(5) - back {
			if drifting.AppendValue(vectortest.Nth(keyType, n)); seed%2 == 0 && random.IntN(9) == 0 {
				drifting.AppendNull()
			}
		}
		d.insert(false, drifting, vectortest.Column(random, keyType, drifting.Len()))
		d.all, _ = d.read(d.request())
		for range 25 {
			conditions := []*expr.Expr{d.keyCondition(d.columns[1].Ref(), 1), d.keyCondition(d.columns[0].Ref(), 1+random.IntN(3))}[pick(random, 0, 1, 1):]
			want, _ := d.expect(conditions)
			got, funnel := d.read(d.request(conditions...))
			if !slices.Equal(got.Columns[2].Ints, want.Columns[2].Ints) {
				t.Fatalf("seed %d, %s: %s gave %d rows, want %d", seed, keyType, expr.Format(expr.And(conditions...)), got.Rows, want.Rows)
			}
			skipped += int(types.BoolInt(slices.Contains(funnel.SkippedBy, byMiniblock)))
		}
	}
	if skipped < 300 {
		t.Errorf("miniblocks were skipped in only %d scans", skipped)
	}
}

func TestPruningChangesNoAnswer(t *testing.T) {
	skippers := map[string]int{}
	for seed := range uint64(88) {
		d := drawTable(t, seed)
		for range 40 {
			conditions := []*expr.Expr{d.condition(2), d.condition(0)}[:pick(d.random, 1, 1, 2)]
			want, ok := d.expect(conditions)
			for _, switches := range []int{-1, d.random.Int()} {
				if !ok {
					break
				}
				s := d.Settings
				s.PartitionPruning, s.MinMaxPruning, s.MiniblockPruning, s.IndexPruning = switches&1 != 0, switches&2 != 0, switches&4 != 0, switches&8 != 0
				got, funnel := d.read(d.request(conditions...))
				if !slices.Equal(got.Columns[4].Ints, want.Columns[4].Ints) || switches == -1 && !slices.Equal(rowTexts(got.Columns[:2]...), rowTexts(want.Columns[:2]...)) {
					t.Fatalf("seed %d, switches %04b, %v: %s gave %d rows, want %d; %+v",
						seed, switches&15, d.Table.Types(), expr.Format(expr.And(conditions...)), got.Rows, want.Rows, funnel)
				}
				for _, by := range funnel.SkippedBy {
					skippers[by]++
				}
			}
		}
	}
	for _, by := range []string{byPartition, byMinMax, byMiniblock, byDictionary, "index btree", "index bloom"} {
		if skippers[by] < 20 {
			t.Errorf("%s pruning skipped something in only %d scans", by, skippers[by])
		}
	}
}

// TestTopNKeepsItsRows plays a top-N whose threshold follows the rows that it has seen.
func TestTopNKeepsItsRows(t *testing.T) {
	const top = 5
	for seed := range uint64(44) {
		random := rand.New(rand.NewPCG(seed, 4))
		columnType := vectortest.ColumnTypes[int(seed)%len(vectortest.ColumnTypes)]
		f := newFixture(t, schema.Options{PageRows: pick(random, 100, 3000), RowGroupRows: 4000}, columnType)
		f.insert(false, vectortest.Column(random, columnType, pick(random, 7000, 3)))
		for range 6 {
			f.insert(false, vectortest.Column(random, columnType, 1+random.IntN(3)))
		}
		f.insert(true, vectortest.Column(random, columnType, pick(random, 10, 1)))
		order, key := plan.ScanOrder{Column: f.columns[0].ID, Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}, f.columns[0].Ref()
		compare := func(a, b types.Value) int {
			if a.Null || b.Null {
				return int((types.BoolInt(a.Null) - types.BoolInt(b.Null)) * (1 - 2*types.BoolInt(order.NullsFirst)))
			}
			return types.Compare(columnType, a, b) * int(1-2*types.BoolInt(order.Descending))
		}
		var results [2][]types.Value
		for i, request := range []*plan.ScanRequest{f.request(), f.request()} {
			var threshold *expr.Expr
			if i == 1 {
				request.Order, request.Threshold = &order, func() *expr.Expr { return threshold }
			}
			f.each(request, func(_ int, batch *vector.Batch) {
				best := results[i]
				for row := range batch.Rows {
					value := batch.Columns[0].Value(row)
					at, _ := slices.BinarySearchFunc(best, value, compare)
					best = slices.Insert(best, at, value)[:min(len(best)+1, top)]
				}
				if results[i] = best; len(best) == top && !best[top-1].Null {
					op := map[bool]expr.Op{false: expr.OpLe, true: expr.OpGe}[order.Descending]
					if threshold = expr.Predicate(op, key, expr.Const(columnType, best[top-1])); order.NullsFirst {
						threshold = expr.Or(threshold, expr.IsNull(key))
					}
				}
			})
		}
		if slices.CompareFunc(results[0], results[1], compare) != 0 {
			t.Fatalf("seed %d, %s, %+v: got %v, want %v", seed, columnType, order, results[1], results[0])
		}
	}
}

func TestSummariesAreExact(t *testing.T) {
	bounded := 0
	for seed := range uint64(33) {
		d := drawTable(t, seed)
		for position, column := range d.all.Columns[:4] {
			var values []types.Value
			for _, row := range column.SelectNotNull(nil, vector.All(d.all.Rows)) {
				values = append(values, column.Value(int(row)))
			}
			slices.SortFunc(values, func(a, b types.Value) int { return types.Compare(column.Type, a, b) })
			want := []types.Value{types.Null, types.Null}
			if len(values) > 0 {
				want = []types.Value{values[0], values[len(values)-1]}
			}
			got := NewSource(d.Options).(plan.Summarizer).Summarize(position)
			least, greatest, _ := got.Range()
			counted, exact := got.Has(columnstore.NullCount), got.Has(columnstore.Extremes|columnstore.NaNCount)
			sameEnds := slices.Equal(rowTexts(vector.FromValues(column.Type, least, greatest)), rowTexts(vector.FromValues(column.Type, want...)))
			if got.Rows != int64(d.all.Rows) || counted && got.Rows-got.Nulls != int64(len(values)) || exact && !sameEnds {
				t.Fatalf("seed %d, %s: got %+v, want %d values within %+v", seed, column.Type, got, len(values), want)
			}
			bounded += int(types.BoolInt(exact))
		}
	}
	if bounded < 30 {
		t.Errorf("only %d columns had exact bounds", bounded)
	}
}
