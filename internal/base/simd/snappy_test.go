package simd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// randomElements returns elements of every kind, and how many bytes they stand for.
func randomElements(random *rand.Rand, count int) (src []byte, size int) {
	for range count {
		kind, length, offset := random.IntN(4), 1+random.IntN(64), 1+random.IntN(max(1, min(size, 1<<random.IntN(12))))
		switch {
		case kind == snappyLiteral || size == 0:
			if extra := random.IntN(5); extra > 0 || length > shortLiteral {
				extra, length = max(extra, 1), 1+random.IntN(200)
				src = append(append(src, byte(shortLiteral-1+extra)<<2), binary.LittleEndian.AppendUint32(nil, uint32(length-1))[:extra]...)
			} else {
				src = append(src, byte(length-1)<<2)
			}
			for range length {
				src = append(src, byte(random.Uint32()))
			}
		case kind == snappyCopy1:
			length, offset = 4+length%8, min(offset, 2047)
			src = append(src, byte(offset>>8<<5|(length-4)<<2|kind), byte(offset))
		default:
			src = append(append(src, byte((length-1)<<2|kind)), binary.LittleEndian.AppendUint32(nil, uint32(offset))[:2*(kind-1)]...)
		}
		size += length
	}
	return src, size
}

func TestDecodeSnappyAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		src, size := randomElements(random, 1+random.IntN(60))
		switch round % 4 {
		case 1:
			src[random.IntN(len(src))] = byte(random.Uint32() >> random.IntN(40))
		case 2:
			src, size = src[:len(src)-random.IntN(2)], size-random.IntN(min(size, 100))
		}
		want, err := snappy.DecodeStrict(nil, append(binary.AppendUvarint(nil, uint64(size)), src...))
		guarded := bytes.Repeat([]byte{0xa5}, size+128)
		got := guarded[:size]
		if ok := DecodeSnappy(got, src); ok != (err == nil) || ok && !bytes.Equal(got, want) || bytes.Count(guarded[size:], []byte{0xa5}) != 128 {
			t.Fatalf("round %d: decoded %v, and the library says %v", round, ok, err)
		}
	}
}

func BenchmarkSnappy(b *testing.B) {
	random, key := rand.New(rand.NewPCG(1, 2)), uint64(0)
	for name, add := range map[string]func([]byte) []byte{
		"prices": func(data []byte) []byte { return binary.LittleEndian.AppendUint64(data, random.Uint64N(1e7)) },
		"keys": func(data []byte) []byte {
			key += random.Uint64N(4) / 3
			return binary.LittleEndian.AppendUint64(data, key)
		},
		"text": func(data []byte) []byte {
			return fmt.Appendf(data, "%x ", random.Uint64N(300)*0x9e3779b97f4a7c15>>(24+random.IntN(2)*16))
		},
	} {
		var plain []byte
		for len(plain) < 1<<20 {
			plain = add(plain)
		}
		block, dst := s2.EncodeSnappy(nil, plain), slices.Clone(plain)
		_, start := binary.Uvarint(block)
		for method, decode := range map[string]func(){
			"kernel":  func() { DecodeSnappy(dst, block[start:]) },
			"library": func() { _, _ = s2.Decode(dst, block) },
		} {
			b.Run(name+"/"+method, func(b *testing.B) {
				for b.SetBytes(int64(len(plain))); b.Loop(); {
					decode()
				}
			})
		}
	}
}
