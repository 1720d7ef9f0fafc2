package codec

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

// Hadoop cuts a large block into pieces, which share one plain size.
func TestHadoopFraming(t *testing.T) {
	var framed, want []byte
	for _, block := range [][]string{{"one, ", "two, "}, {"three"}} {
		var pieces, plain []byte
		for _, piece := range block {
			text := bytes.Repeat([]byte(piece), 100)
			compressed, err := Compress(format.Lz4Raw, nil, text)
			if err != nil {
				t.Fatal(err)
			}
			pieces, plain = append(binary.BigEndian.AppendUint32(pieces, uint32(len(compressed))), compressed...), append(plain, text...)
		}
		framed, want = append(binary.BigEndian.AppendUint32(framed, uint32(len(plain))), pieces...), append(want, plain...)
	}
	got := make([]byte, len(want))
	if err := Decompress(format.Lz4, got, framed); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for cut := range framed {
		if Decompress(format.Lz4, got, framed[:cut]) == nil {
			t.Errorf("read the first %d bytes as if they were all", cut)
		}
	}
}

func TestTheMostCompressiblePageMayExpand(t *testing.T) {
	zeros := make([]byte, 8<<20)
	for codec := range maxRatios {
		if codec == format.Lz4 {
			continue // it is only read
		}
		compressed, err := Compress(codec, nil, zeros)
		if err != nil || !MayExpand(codec, len(compressed), len(zeros)) || MayExpand(codec, 100, len(zeros)) {
			t.Errorf("%s: %d bytes, %v", codec, len(compressed), err)
		}
	}
}
