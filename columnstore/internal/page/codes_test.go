package page

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func TestOnlyPagesWithoutAWantedCodeArePassedOver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		codes := []int32{random.Int32N(36), random.Int32N(36), random.Int32N(36)}
		p := &Page{End: 3, codes: codeSummary{lowest: slices.Min(codes), highest: slices.Max(codes)}}
		holdCodes[uint8](p, codes, &vector.Vector{})
		low := random.Int64N(40) - 2
		wanted := encoding.Range{Low: low, High: low + random.Int64N(1+random.Int64N(40))}
		meets := slices.ContainsFunc(codes, func(code int32) bool { return wanted.Low <= int64(code) && int64(code) <= wanted.High })
		if may := p.codes.mayMeet(wanted); meets && !may || may && !meets && p.codes.highest < presentCodes {
			t.Fatalf("%v and %v: got %v", codes, wanted, may)
		}
	}
}
