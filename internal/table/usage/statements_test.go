package usage

import (
	"slices"
	"testing"
	"time"
)

func TestFrequentStatementOutlastsAFloodOfOthers(t *testing.T) {
	all, frequent := NewStatements(), Key{QueryID: -1}
	for i := range int64(3 * MaxStatements) {
		all.Add(Key{QueryID: i}, Run{}, func() string { return "" })
		if i%100 == 0 {
			all.Add(frequent, Run{Took: time.Duration(1+i/100%2*2) * time.Millisecond}, func() string { return "frequent" })
		}
	}
	listed := all.List()
	if evictions, _ := all.Evictions(); len(listed) > MaxStatements || evictions == 0 {
		t.Fatalf("%d statements are kept after %d evictions", len(listed), evictions)
	}
	s := listed[slices.IndexFunc(listed, func(s Statement) bool { return s.Key == frequent })]
	if s.Calls != 150 || s.Total != 300 || s.Least != 1 || s.Most != 3 || s.Deviation() < 0.999 || s.Deviation() > 1.001 {
		t.Errorf("got %+v, with a deviation of %g", s, s.Deviation())
	}
}
