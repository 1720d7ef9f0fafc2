package cell

import (
	"bytes"
	"math/big"
	"testing"

	"github.com/winnowdb/winnow/internal/value/types"
)

// FuzzNumber compares what is said of a number with exact arithmetic on what it is respelled as.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"-12.50", "1.234,50", "12,34,567", "(1 200)", "１２", "+1e-3", ".5", "007", "-inf", "1200.0E+2", "0.000"} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, text []byte, comma bool) {
		spelled, n, ok := AppendNumber(nil, text, ".,"[types.BoolInt(comma)])
		if _, whole, scale, plain := Plain(text); plain && !comma && (!ok || n.Code || n.Whole != whole || n.Scale != scale || !bytes.Equal(spelled, text)) {
			t.Fatalf("it is plain, and was read as %q, %+v", spelled, n)
		}
		if !ok || n.Special {
			return
		}
		exact, ok := new(big.Rat).SetString(string(spelled))
		if !ok {
			t.Fatalf("%q is no number", spelled)
		}
		if decimals, _ := exact.FloatPrec(); decimals != max(0, -n.Last) || n.Last >= 0 && string(n.AppendInteger(nil, spelled)) != exact.Num().String() {
			t.Fatalf("%q is not %+v", spelled, n)
		}
	})
}

// FuzzMoment demands that the server takes whatever is respelled, and reads it as it does the original if that is ISO's.
func FuzzMoment(f *testing.F) {
	for _, seed := range []string{"2024-02-29", "2024-02-13T14:05:09.50+02:00", "Tue, 13 Feb 2024 14:05:09 GMT", "2/13/24 2:05 PM", "March 3rd, 1999", "9:05:00,5", "1.2.10"} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, order uint8) {
		var m Moment
		scanned := m.Scan(text)
		date, ok := m.Date(types.DateOrder(order % 3))
		hasTime, hasZone, iso := ISO(text)
		if iso && (!scanned || !ok || hasTime != m.HasTime || hasZone != (m.Zone != nil)) {
			t.Fatalf("it is ISO's, and was read as %+v", m)
		}
		if !scanned || !ok || m.NamedZone || len(m.Fraction) > types.MaxTimePrecision {
			return
		}
		as := types.TimestampTZ
		if !m.HasDate {
			as = types.Time
		}
		got, err := types.ParseText(nil, as, string(m.Append(nil, date)))
		if want, _ := types.ParseText(nil, as, string(text)); err != nil || iso && got != want {
			t.Fatalf("%q gave %v and %v", m.Append(nil, date), got, err)
		}
	})
}
