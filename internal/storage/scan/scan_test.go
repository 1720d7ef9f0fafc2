package scan

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func identity(row int64) int64 { return row }

// months has four partitions of 4096 rows: a counts up, b lies in one month for each, and c takes five values.
func months(t testing.TB) *fixture {
	f := newFixture(t, schema.Options{PageRows: 256, RowGroupRows: 1024}, types.Int8, types.Timestamp, types.Text)
	f.Table.PartitionBy = []schema.StoredExpr{{Text: "month b"}}
	f.insert(false, series(types.Int8, 16384, identity),
		series(types.Timestamp, 16384, func(row int64) int64 { return row / 4096 * 31 * 144 }),
		series(types.Text, 16384, func(row int64) int64 { return row % 5 * 2 }))
	return f
}

func TestFunnel(t *testing.T) {
	f := months(t)
	funnel := func(partitions, groups, pages int64, miniblocks plan.FunnelLevel, by ...string) plan.Funnel {
		return plan.Funnel{
			Partitions: plan.FunnelLevel{Read: partitions, Total: 4}, Files: plan.FunnelLevel{Read: partitions, Total: 4},
			RowGroups: plan.FunnelLevel{Read: groups, Total: 16}, Pages: plan.FunnelLevel{Read: pages, Total: 64}, Miniblocks: miniblocks, SkippedBy: by,
		}
	}
	for _, c := range []struct {
		filter *expr.Expr
		rows   int
		want   plan.Funnel
	}{
		{expr.True, 16384, funnel(4, 16, 64, plan.FunnelLevel{})},
		{f.compare(0, expr.OpEq, 5000), 1, funnel(1, 1, 1, plan.FunnelLevel{Read: 1, Total: 8}, byMinMax, byMiniblock)},
		{expr.Or(f.compare(0, expr.OpLt, 10), f.compare(0, expr.OpGt, 16343)), 50, funnel(2, 2, 2, plan.FunnelLevel{Read: 3, Total: 16}, byMinMax, byMiniblock)},
		{expr.Or(f.compare(0, expr.OpEq, 10), f.compare(0, expr.OpEq, 250)), 2, funnel(1, 1, 1, plan.FunnelLevel{Read: 2, Total: 8}, byMinMax, byMiniblock)},
		{f.compare(1, expr.OpLt, 31*144), 4096, funnel(1, 4, 16, plan.FunnelLevel{}, byPartition)},
		{f.compare(2, expr.OpEq, 3), 0, funnel(4, 16, 16, plan.FunnelLevel{}, byDictionary)},
	} {
		rows, got := f.read(f.request(c.filter))
		if work := got.Work; work.RowsPassed != int64(c.rows) || work.Stopped || work.PagesMatched > got.Pages.Read || work.Traffic.Hits+work.Traffic.Misses < got.Pages.Read {
			t.Errorf("%s: the work was %+v", expr.Format(c.filter), work)
		}
		rehearsal := f.request(c.filter)
		rehearsal.Rehearsal = plan.ByBounds
		// It knows nothing of dictionaries.
		if rows, dry := f.read(rehearsal); rows.Rows != 0 || dry.Work.Traffic.Hits+dry.Work.Traffic.Misses != 0 ||
			dry.Pages != got.Pages && !slices.Contains(got.SkippedBy, byDictionary) {
			t.Errorf("%s: the rehearsal gave %d rows and %+v", expr.Format(c.filter), rows.Rows, dry)
		}
		if got.Work = (plan.ScanWork{}); rows.Rows != c.rows || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %d rows and %+v, want %d and %+v", expr.Format(c.filter), rows.Rows, got, c.rows, c.want)
		}
	}
}

func TestRuntimeFiltersPruneUnlessSwitchedOff(t *testing.T) {
	f := months(t)
	request := f.request()
	request.RuntimeFilters = []*expr.Expr{f.compare(0, expr.OpGe, 16000)}
	if rows, funnel := f.read(request); rows.Rows != 384 || funnel.Pages.Read != 2 || !slices.Contains(funnel.SkippedBy, byRuntimeFilter) {
		t.Errorf("%d rows, %+v", rows.Rows, funnel)
	}
	f.Settings.RuntimeFilters = false
	if rows, _ := f.read(request); rows.Rows != 16384 {
		t.Errorf("%d rows with runtime filters off", rows.Rows)
	}
}

func TestTopNReadsTheBestPageFirst(t *testing.T) {
	f := months(t)
	var threshold *expr.Expr
	request := f.request(f.compare(2, expr.OpEq, 2))
	request.Order, request.Threshold = &plan.ScanOrder{Column: f.columns[0].ID, Descending: true, NullsFirst: true}, func() *expr.Expr { return threshold }
	var seen []int64
	funnel := f.each(request, func(_ int, batch *vector.Batch) {
		seen = append(seen, batch.Columns[0].Ints...)
		if slices.Sort(seen); len(seen) >= 60 {
			threshold = f.compare(0, expr.OpGe, seen[len(seen)-60])
		}
	})
	if seen[len(seen)-60] != 16381-59*5 || funnel.Pages.Read != 2 || funnel.Files.Read != 1 {
		t.Errorf("saw %v, %+v", seen, funnel)
	}
}

func TestOnlyRowsThatReachAFilterRaiseItsError(t *testing.T) {
	f := newFixture(t, schema.Options{}, types.Int8, types.Int8)
	f.insert(false, series(types.Int8, 5000, identity), series(types.Int8, 5000, func(row int64) int64 { return min(row, row%3+1) << 40 }))
	inverse := expr.Predicate(expr.OpEq, call("/", expr.Const(types.Int8, types.IntValue(1<<40)), f.columns[1].Ref()), expr.Const(types.Int8, types.IntValue(1)))
	filtered, _ := f.read(f.request(f.compare(0, expr.OpNe, 0), inverse))
	var err error
	f.Rows, err = f.Rows.Delete(roaring64.BitmapOf(1), nil)
	check(t, err)
	if live, _ := f.read(f.request(inverse)); filtered.Rows != 1667 || live.Rows != 1667 {
		t.Errorf("%d and %d rows", filtered.Rows, live.Rows)
	}
}

func TestRewrittenFileKeepsRowIDs(t *testing.T) {
	f := newFixture(t, schema.Options{SortBy: []schema.FieldID{1}}, types.Int8)
	f.insert(false, series(types.Int8, 3, func(row int64) int64 { return -row }), series(types.Int8, 3, func(row int64) int64 { return 10 * (row + 1) }))
	if rows, _ := f.read(f.request(f.compare(1, expr.OpGt, 10))); !slices.Equal(rowTexts(rows.Columns...), []string{"-2|30|", "-1|20|"}) {
		t.Errorf("got %v", rowTexts(rows.Columns...))
	}
}

func TestSwappedFileIsAnError(t *testing.T) {
	f := newFixture(t, schema.Options{}, types.Int8)
	f.insert(false, series(types.Int8, 100, identity))
	f.insert(false, series(types.Int8, 101, identity))
	files := slices.Collect(f.Rows.Files())
	check(t, os.Rename(files[1].Data().Name(), files[0].Data().Name()))
	if _, err := NewSource(f.Options).Open(f.request()); !pgerr.Is(err, pgerr.DataCorrupted) {
		t.Errorf("got %v", err)
	}
}

func TestRunningScanDoesNotAllocate(t *testing.T) {
	f := months(t)
	request := f.request(f.compare(2, expr.OpNe, 4), f.compare(0, expr.OpGt, 10))
	f.read(request)
	morsels, err := NewSource(f.Options).Open(request)
	check(t, err)
	defer morsels.Close()
	reader, err := morsels.NewReader()
	check(t, err)
	rows, start := 0, &vector.Batch{}
	allocations := testing.AllocsPerRun(15, func() {
		_, _, err := reader.NextMorsel()
		for batch := start; batch != nil && err == nil; batch, err = reader.NextBatch() {
			rows += batch.Rows
		}
	})
	if allocations > 0 || rows != 13098 {
		t.Errorf("%v allocations for each morsel, %d rows", allocations, rows)
	}
}
