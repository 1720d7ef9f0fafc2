package template

import (
	"math"
	"testing"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func requireSQLState(t *testing.T, err error) {
	t.Helper()
	if pgerr.Is(err, pgerr.InternalError) {
		t.Fatal(err)
	}
}

func requireText(t *testing.T, text string) {
	t.Helper()
	if !utf8.ValidString(text) {
		t.Fatalf("%q is not UTF-8", text)
	}
}

// FuzzNumber checks that any template prints text and reads a number, or is refused with a SQLSTATE.
func FuzzNumber(f *testing.F) {
	f.Add(`FM"é"S9,990.09TH`, "é-1,234.5", 1234.5)
	f.Add("9.9EEEE", "1", 1e-7)
	f.Add("RN99V9PR", "<12>", 40.0)
	f.Fuzz(func(t *testing.T, source, text string, number float64) {
		if !utf8.ValidString(source) || !utf8.ValidString(text) {
			return
		}
		n, err := CompileNumber(source)
		if requireSQLState(t, err); err != nil {
			return
		}
		requireText(t, n.Format(types.FloatToNumeric(number, 15)))
		if !math.IsInf(number, 0) && !math.IsNaN(number) {
			requireText(t, n.FormatFloat(number, 15))
		}
		numeric, err := n.Read(text)
		if requireSQLState(t, err); err == nil && !types.IsFiniteNumeric(numeric) {
			t.Fatalf("it read %q", numeric)
		}
	})
}

// FuzzTime checks the same of templates for times.
func FuzzTime(f *testing.F) {
	f.Add(`FXYYYY-MM-DD"T"HH24:MI:SS.US TZHTZM`, "2024-03-05T09:30:00.25 +0530", int32(9000))
	f.Add("FMDay DDth RM Y,YYY B.C. J", "Monday 1st XII 2,024", int32(-800000))
	f.Fuzz(func(t *testing.T, source, text string, day int32) {
		if !utf8.ValidString(source) || !utf8.ValidString(text) {
			return
		}
		template := CompileTime(source)
		printed, err := template.Append(nil, Moment{Date: max(int64(day), types.MinDate), Clock: types.MicrosPerHour})
		requireSQLState(t, err)
		requireText(t, string(printed))
		m, err := template.Read(text)
		if requireSQLState(t, err); err != nil {
			requireText(t, err.Error())
		} else if m.Clock < 0 || m.Clock >= types.MicrosPerDay {
			t.Fatalf("it read %+v", m)
		}
	})
}
