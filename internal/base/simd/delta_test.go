package simd

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/parquet-go/bitpack"
)

func randomMiniblocks(random *rand.Rand, n int, width func() int) ([]Miniblock, []byte) {
	var data []byte
	miniblocks := make([]Miniblock, n)
	for k := range miniblocks {
		m := Miniblock{MinDelta: int64(random.Uint64()) >> random.IntN(64), Offset: uint32(len(data)), Width: uint32(width())}
		saturated := random.IntN(4) == 0
		for range m.Width * MiniblockValues / 8 {
			if data = append(data, byte(random.Uint32())); saturated {
				data[len(data)-1] = 0xff
			}
		}
		miniblocks[k] = m
	}
	miniblocks[0].Start = int64(random.Uint64())
	return miniblocks, slices.Grow(data, bitpack.PaddingInt64)
}

func TestMiniblocksAgreeWithTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 300 {
		miniblocks, data := randomMiniblocks(random, 1+random.IntN(12), func() int {
			if round%2 == 0 && random.IntN(10) > 0 {
				return round / 2 % 28
			}
			return random.IntN(65) >> random.IntN(2)
		})
		var want []int64
		value := miniblocks[0].Start
		for _, m := range miniblocks {
			for i := range uint32(MiniblockValues) {
				want = append(want, value)
				value += m.MinDelta
				for bit := range m.Width {
					at := 8*m.Offset + i*m.Width + bit
					value += int64(data[at/8]>>(at%8)&1) << bit
				}
			}
		}
		ChainMiniblocks(miniblocks, data)
		got := make([]int64, len(want))
		if DecodeMiniblocks(got, miniblocks, data); !slices.Equal(got, want) {
			t.Fatalf("DecodeMiniblocks(%v) = %v, want %v", miniblocks, got, want)
		}
		origin, halves := int64(random.Uint64()), make([]int32, len(want))
		DecodeLowHalves(halves, miniblocks, data, origin)
		if !slices.EqualFunc(halves, want, func(half int32, value int64) bool { return half == int32(value-origin) }) {
			t.Fatalf("DecodeLowHalves(%v) = %v", miniblocks, halves)
		}
		for k, m := range miniblocks {
			var twin [MiniblockValues]int64
			if decodePlain(&twin, m, data); !slices.Equal(twin[:], want[k*MiniblockValues:][:MiniblockValues]) {
				t.Fatalf("decodePlain(%v) = %v", m, twin)
			}
			if k+1 < len(miniblocks) && nextStartPlain(m, data) != miniblocks[k+1].Start {
				t.Fatalf("nextStartPlain(%v) = %d, want %d", m, nextStartPlain(m, data), miniblocks[k+1].Start)
			}
		}
	}
}

func TestReadBlocksAgreesWithItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		var data []byte
		count := random.IntN(30)
		for range (count + 3) / 4 {
			widths := []byte{byte(random.IntN(66)), byte(random.IntN(3)), byte(random.IntN(20)), byte(random.IntN(9))}
			data = append(binary.AppendVarint(data, int64(random.Uint64())>>random.IntN(70)), widths...)
			data = append(data, make([]byte, 4*int(widths[0]+widths[1]+widths[2]+widths[3]))...)
		}
		if random.IntN(4) == 0 {
			data = data[:random.IntN(len(data)+1)]
		}
		got, want, twin := make([]Miniblock, count), make([]Miniblock, count), Blocks{}
		seen, ok := ReadBlocks(got, data, 0, 4, 1)
		if ok != readBlocksPlain(want, data, 4, 1, &twin) || ok && (seen != twin || !slices.Equal(got, want)) {
			t.Fatalf("got %v, %v and %v, want %v and %v", ok, seen, got, twin, want)
		}
	}
}

func BenchmarkDecodeMiniblocks(b *testing.B) {
	for _, width := range []int{0, 3, 8, 19, 25} {
		miniblocks, data := randomMiniblocks(rand.New(rand.NewPCG(5, 6)), 64, func() int { return width })
		values := make([]int64, len(miniblocks)*MiniblockValues)
		b.Run("chosen/width="+strconv.Itoa(width), func(b *testing.B) {
			for b.Loop() {
				DecodeMiniblocks(values, miniblocks, data)
			}
		})
		b.Run("plain/width="+strconv.Itoa(width), func(b *testing.B) {
			for b.Loop() {
				for k, m := range miniblocks {
					decodePlain((*[MiniblockValues]int64)(values[k*MiniblockValues:]), m, data)
				}
			}
		})
	}
}
