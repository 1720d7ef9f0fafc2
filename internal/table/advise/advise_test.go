package advise

import (
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/usage"
)

func TestAnIndexOfUnknownPastMustLieIdleForLong(t *testing.T) {
	table := &schema.Table{Schema: "public", Indexes: []schema.Index{{OID: 7, Name: "old"}}}
	long := time.Date(2020, 2, 3, 12, 0, 0, 0, time.UTC)
	for _, disuse := range []usage.Disuse{{Index: 7, Scans: 5000, Since: time.Now().Add(-7 * 24 * time.Hour)}, {Index: 7, Scans: 99, Since: long}} {
		if unused := unusedIndexes(table, []usage.Disuse{disuse}); unused != nil {
			t.Errorf("%+v is to be dropped", unused)
		}
	}
	advice := (&study{table: table}).describe(nil, unusedIndexes(table, []usage.Disuse{{Index: 7, Scans: 100, Since: long}}))
	const reason = "None of the last 100 scans of the table has used this index, and nor has any since 2020-02-03. It takes room, and slows every write."
	if len(advice) != 1 || advice[0] != (Advice{Kind: DropIndex, Statement: "DROP INDEX public.old", Reason: reason}) {
		t.Errorf("the advice is %+v", advice)
	}
}

func TestEffectsAgreeInNumber(t *testing.T) {
	for want, e := range map[string]effect{
		"1 scan would read 59 pages, in place of 1.":       {1, 1, 59},
		"3 scans would read 1 page each, in place of 100.": {3, 300, 3},
	} {
		if got := e.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
