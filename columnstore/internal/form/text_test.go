package form

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func TestTextIsCheckedTogetherAsItWouldBeAlone(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "bc", "é", "語", "", "d", "\x00", "\xc3", "\xa9"}
	for range 20000 {
		v, valid, prefixed := vector.New(types.Text), true, random.IntN(2) == 0
		for range random.IntN(4) {
			value := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
			if prefixed {
				v.Data = binary.LittleEndian.AppendUint32(v.Data, uint32(len(value)))
			}
			v.Spans, v.Data = append(v.Spans, vector.NewSpan(len(v.Data), len(value))), append(v.Data, value...)
			valid = valid && types.CheckUTF8([]byte(value)) == nil
		}
		if isAllText(v) != valid {
			t.Fatalf("%q at %v: valid is %v", v.Data, v.Spans, valid)
		}
	}
}
