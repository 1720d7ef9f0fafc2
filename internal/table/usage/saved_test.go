package usage

import (
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func activityAfter(lastOID types.OID) *Activity {
	return NewActivity(Config{WorkloadBytes: 1 << 20, LastOldOID: lastOID, Exists: func(oid types.OID) bool { return oid == 1 }})
}

func TestCountsOutlastARestart(t *testing.T) {
	const day = 24 * time.Hour
	began, table := time.Date(2020, 2, 3, 0, 0, 0, 0, time.UTC), textTable(1, 1)
	table.Indexes = []schema.Index{{OID: 2}}
	first := activityAfter(2)
	search(first.NewTally(1), table, 0, began, "a")
	search(first.NewTally(1), textTable(9, 1), 0, began, "dropped")
	data, err := first.Save(began.Add(day))
	if err != nil {
		t.Fatal(err)
	}

	// Index 3 was made in the first run, after its last scan, and the server was down for 30 days.
	second := activityAfter(9)
	if err := second.Restore(data, began.Add(31*day)); err != nil {
		t.Fatal(err)
	}
	if second.Table(1) != first.Table(1) || second.Database(1) != first.Database(1) || second.Table(9) != (Table{}) {
		t.Errorf("the counts are %+v and %+v, and %+v of a dropped table", second.Table(1), second.Database(1), second.Table(9))
	}
	table.Indexes = append(table.Indexes, schema.Index{OID: 3})
	search(second.NewTally(1), table, 0, began.Add(31*day), "a")
	if idle := second.Workload(1).Disuse; idle[0] != (Disuse{Index: 2, Scans: 1, Since: began.Add(30 * day)}) || !idle[1].Always {
		t.Errorf("the indexes are idle thus: %+v", idle)
	}

	data[len(data)/2] ^= 1
	if third := activityAfter(9); third.Restore(data, began) == nil || third.Table(1) != (Table{}) {
		t.Error("damaged counts were taken up")
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(`{"Tables": {"1": {"Indexes": {"2": null}, "Disuse": [{"Index": 2}, null]}, "3": null}, "Databases": {"1": null}}`)
	f.Fuzz(func(t *testing.T, contents string) {
		activity := activityAfter(0)
		if activity.Restore(frame.Seal(append(savedFormat.Start(), contents...)), time.Now()) == nil {
			search(activity.NewTally(1), textTable(1, 1), 0, time.Now(), "a")
			if len(activity.Workload(1).Patterns) != 1 {
				t.Error("the scan was not recorded")
			}
		}
	})
}
