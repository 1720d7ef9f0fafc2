package scan

import (
	"os"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// scattered has each even number below 40,000 once, in two files of ten row groups, in no useful order.
func scattered(t *testing.T, method schema.IndexMethod) *fixture {
	f := newFixture(t, schema.Options{PageRows: 100, RowGroupRows: 1000}, types.Int8)
	f.Table.Indexes = []schema.Index{{OID: 9, Name: "by_a", Method: method, Keys: []schema.StoredExpr{{Text: "a"}}, Fields: []schema.FieldID{1}, FalsePositives: 0.01}}
	for file := range int64(2) {
		f.insert(false, series(types.Int8, 10_000, func(row int64) int64 { return (file*10_000 + row) * 7919 % 20_000 * 2 }))
	}
	return f
}

func TestSortedIndexIsUsedWhereItPays(t *testing.T) {
	f := scattered(t, schema.SortedIndex)
	rows, funnel := f.read(f.request(f.compare(0, expr.OpGe, 20_000), f.compare(0, expr.OpLe, 20_005)))
	if rows.Rows != 3 || funnel.Pages.Read != 3 || !slices.Contains(funnel.SkippedBy, "index by_a") {
		t.Errorf("a short range: %d rows, %+v", rows.Rows, funnel)
	}
	if rows, funnel = f.read(f.request(f.compare(0, expr.OpGe, 20_000))); rows.Rows != 10_000 || len(funnel.SkippedBy) > 0 {
		t.Errorf("half the table: %d rows, %+v", rows.Rows, funnel)
	}
}

func TestBloomErrsAtItsStatedRate(t *testing.T) {
	f := scattered(t, schema.BloomIndex)
	var groups int64
	for absent := int64(10_001); absent < 11_000; absent += 2 {
		_, funnel := f.read(f.request(f.compare(0, expr.OpEq, absent)))
		groups += funnel.RowGroups.Read
	}
	if groups < 40 || groups > 130 {
		t.Errorf("%d of 10,000 probes passed, where 100 should", groups)
	}
}

func TestBadIndexMeansAScanAndAWarning(t *testing.T) {
	for _, method := range []schema.IndexMethod{schema.SortedIndex, schema.BloomIndex} {
		for name, spoil := range map[string]func(path, other string) error{
			"missing":   func(path, _ string) error { return os.Remove(path) },
			"cut short": func(path, _ string) error { return os.Truncate(path, 300) },
			"swapped":   func(path, other string) error { return os.Rename(other, path) },
			"zeroed": func(path, _ string) error {
				data, _ := os.ReadFile(path)
				clear(data[4 : len(data)/2])
				return os.WriteFile(path, data, 0o600)
			},
		} {
			f := scattered(t, method)
			files := slices.Collect(f.Rows.Files())
			check(t, spoil(files[0].Index("9-0").Name(), files[1].Index("9-0").Name()))
			var warnings []pgerr.Code
			f.Notify = func(_ pgerr.Severity, warning *pgerr.Error) { warnings = append(warnings, warning.Code) }
			spoiled, _ := f.read(f.request(f.compare(0, expr.OpEq, 2*7919)))
			f.reindex()
			mended, funnel := f.read(f.request(f.compare(0, expr.OpEq, 2*7919)))
			if spoiled.Rows != 1 || mended.Rows != 1 || funnel.RowGroups.Read > 2 || !slices.Equal(warnings, []pgerr.Code{pgerr.IndexCorrupted}) {
				t.Errorf("%s, %s: %d and then %d rows, warnings %v, %+v", method, name, spoiled.Rows, mended.Rows, warnings, funnel)
			}
		}
	}
}
