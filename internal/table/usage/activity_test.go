package usage

import (
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func textTable(oid types.OID, columns int) *schema.Table {
	table := &schema.Table{OID: oid, Kind: schema.Managed}
	for i := range columns {
		table.Columns = append(table.Columns, schema.Column{Field: schema.FieldID(i + 1), Type: types.Text})
	}
	return table
}

// search has a session look for some values in a column.
func search(tally *Tally, table *schema.Table, position int, at time.Time, values ...string) {
	scan := plan.NewScan(table)
	args := []*expr.Expr{scan.Columns[position].Ref()}
	for _, value := range values {
		args = append(args, expr.Const(types.Text, types.BytesValue(value)))
	}
	scan.Filters = []*expr.Expr{expr.Predicate(expr.OpIn, args...)}
	tally.Scanned(&plan.ScanRequest{Scan: scan}, &plan.Funnel{Pages: plan.FunnelLevel{Read: 10, Total: 10}}, 0, at)
	tally.Flush(&Database{Commits: 1})
}

func TestFrequentPatternOutlastsOthersAndFades(t *testing.T) {
	activity, table := NewActivity(Config{WorkloadBytes: 1 << 30}), textTable(1, 2*maxPatterns)
	tally, then := activity.NewTally(1), time.Now().Add(-halfLife)
	for i := range 200 {
		search(tally, table, 0, then, []string{"a", "b", "c"}[:1+i%3]...)
		search(tally, table, 1+i%(len(table.Columns)-1), then, "a")
	}
	patterns := activity.Workload(1).Patterns
	if first := patterns[0]; len(patterns) != maxPatterns || len(first.Examples) != maxExamples || first.Scans < 99.9 || first.Scans > 100 {
		t.Errorf("there are %d patterns, and the first has %g scans and %d examples", len(patterns), first.Scans, len(first.Examples))
	}
}

func TestRecordsStayWithinTheirBounds(t *testing.T) {
	const room, lasting = 1 << 20, 1
	activity := NewActivity(Config{WorkloadBytes: room, Exists: func(oid types.OID) bool { return oid == lasting }})
	tally, long := activity.NewTally(lasting), strings.Repeat("x", 2000)
	for oid := range types.OID(5 * sweepInterval) {
		search(tally, textTable(lasting+oid, 1), 0, time.Now(), long)
	}
	var kept int64
	for oid := range activity.tables {
		for _, p := range activity.Workload(oid).Patterns {
			kept += p.bytes
		}
	}
	if kept != activity.recorded.Load() || kept > room || len(activity.tables) > 2*sweepInterval+1 || activity.Table(lasting).Sequential.Count != 1 {
		t.Errorf("%d bytes are kept and %d counted, for %d tables", kept, activity.recorded.Load(), len(activity.tables))
	}
	if activity.Reset(0); activity.recorded.Load() != 0 {
		t.Errorf("%d bytes are left after a reset", activity.recorded.Load())
	}
}
