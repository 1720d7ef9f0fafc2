package encoding

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"github.com/winnowdb/winnow/internal/base/simd"
)

func encodeDeltas(values []int64, width int) []byte {
	return slices.Grow(new(DeltaEncoder).Encode(nil, values, width), Padding)
}

// walk returns values that mostly move by small steps, and sometimes leap or wrap around.
func walk(random *rand.Rand, width int) []int64 {
	starts := []int64{0, math.MaxInt32 - 900, math.MinInt32 + 900, math.MaxInt64 - 900, math.MinInt64 + 900}
	values, value := make([]int64, 1+random.IntN(700)), starts[random.IntN(len(starts))]
	least, spread := random.Int64N(9)-4, int64(1)<<random.IntN(1+random.IntN(62))
	for i := range values {
		if value += least + random.Int64N(spread); random.IntN(300) == 0 {
			value = int64(random.Uint64())
		}
		if values[i] = value; width == 4 {
			values[i] = int64(int32(value))
		}
	}
	return values
}

func TestScanFilteredFindsWhatDecodingFinds(t *testing.T) {
	var skipped int64
	var d Delta
	for seed := range uint64(6000) {
		random := rand.New(rand.NewPCG(seed, 3))
		width, shift := 4+4*random.IntN(2), -10957*random.Int64N(2)
		values := walk(random, width)
		data := encodeDeltas(values, width)
		if width == 8 {
			if theirs, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, data); err != nil || !slices.Equal(theirs, values) {
				t.Fatalf("seed %d: parquet-go reads other values: %v", seed, err)
			}
		}
		for i := range values {
			values[i] += shift
		}
		if err := d.Open(data, len(values), width, shift); err != nil {
			t.Fatal(err)
		}
		distances, origin, ok := d.DecodeAround(new([]int32))
		if ok && !slices.EqualFunc(distances, values, func(distance int32, value int64) bool { return origin+int64(distance) == value }) {
			t.Fatalf("seed %d: the distances from %d are wrong", seed, origin)
		}
		var scratch []int64
		from := random.IntN(len(values))
		to := from + random.IntN(len(values)-from+1)
		if !slices.Equal(d.Decode(from, to, &scratch), values[from:to]) {
			t.Fatalf("seed %d: the values changed", seed)
		}
		a, b := values[random.IntN(len(values))], values[random.IntN(len(values))]
		for _, wanted := range []Range{{a, a}, {min(a, b), max(a, b)}} {
			got, scanned := d.ScanFiltered(nil, from, to, wanted, 0, &scratch)
			if want := simd.SelectRange(nil, values[from:to], wanted.Low, wanted.High, uint32(from)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: got rows %v, want %v", seed, got, want)
			}
			skipped += scanned.Consumed - scanned.Emitted
		}
	}
	if skipped < 10_000 {
		t.Errorf("only %d miniblocks were skipped", skipped)
	}
}

func FuzzDelta(f *testing.F) {
	values := walk(rand.New(rand.NewPCG(1, 1)), 4)
	f.Add(encodeDeltas(values, 4), uint16(len(values)), true)
	f.Fuzz(func(t *testing.T, data []byte, count uint16, narrow bool) {
		width := 8
		if narrow {
			width = 4
		}
		var d Delta
		if d.Open(slices.Grow(data, Padding), int(count), width, 0) != nil || !d.Skips() {
			return
		}
		var all, scratch []int64
		for row, value := range d.Decode(0, int(count), &all) {
			if rows, _ := d.ScanFiltered(nil, row, row+1, Range{value, value}, 0, &scratch); len(rows) != 1 {
				t.Fatalf("row %d was skipped", row)
			}
		}
	})
}

// BenchmarkScanFiltered selects 1% of a million rising values, in pages of the usual size, with no help from
// page bounds. A cold run also opens each page. In the case that skips nothing, every miniblock has to be decoded.
func BenchmarkScanFiltered(b *testing.B) {
	const rows, pageRows = 1 << 20, 8192
	random := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{0, 8, 13, 16, 21, -1} {
		name, values := fmt.Sprint("width=", width), make([]int64, rows)
		for i := 1; i < rows; i++ {
			values[i] = values[i-1] + 1 + random.Int64N(1<<max(width, 0))
		}
		wanted := Range{values[rows/2], values[rows/2+rows/100]}
		if width < 0 {
			name, wanted = "skipping nothing", Range{100, 101}
			for i := range values {
				values[i] = random.Int64N(200)
			}
		}
		var encoded [][]byte
		for page := range slices.Chunk(values, pageRows) {
			encoded = append(encoded, encodeDeltas(page, 8))
		}
		pages, opened := make([]*Delta, len(encoded)), &Delta{}
		open := func(page int) *Delta {
			if err := opened.Open(encoded[page], pageRows, 8, 0); err != nil {
				b.Fatal(err)
			}
			return opened
		}
		for i := range pages {
			pages[i] = open(i).Detach(nil)
		}
		var found []uint32
		var scratch []int64
		methods := []struct {
			name string
			scan func(*Delta)
		}{
			{"decode", func(d *Delta) {
				for from := 0; from < pageRows; from += 2048 {
					found = simd.SelectRange(found, d.Decode(from, from+2048, &scratch), wanted.Low, wanted.High, uint32(from))
				}
			}},
			{"skip", func(d *Delta) { found, _ = d.ScanFiltered(found, 0, pageRows, wanted, 0, &scratch) }},
		}
		for _, state := range []string{"cached", "cold"} {
			for _, method := range methods {
				b.Run(name+"/"+state+"/"+method.name, func(b *testing.B) {
					for b.Loop() {
						found = found[:0]
						for i, page := range pages {
							if state == "cold" {
								page = open(i)
							}
							method.scan(page)
						}
					}
				})
			}
		}
	}
}
