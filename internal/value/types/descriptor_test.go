package types

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func mustIntern(t *testing.T, def Definition) Type {
	t.Helper()
	made, err := Intern(def)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestUnknownOIDIsAnError(t *testing.T) {
	for _, oid := range []OID{0, 600, builtInLimit, 1 << 31} {
		if _, err := Lookup(oid); !pgerr.Is(err, pgerr.UndefinedObject) {
			t.Errorf("Lookup(%d): %v", oid, err)
		}
		var stored Type
		if err := json.Unmarshal(fmt.Appendf(nil, `{"OID":%d,"Mod":-1}`, oid), &stored); err == nil {
			t.Errorf("a stored type with OID %d was read as %s", oid, stored)
		}
	}
}

func TestTypesSurviveStorageAndLookup(t *testing.T) {
	for want := range BuiltIns() {
		var got Type
		data, _ := json.Marshal(want.WithMod(9))
		if err := json.Unmarshal(data, &got); err != nil || got != want.WithMod(9) {
			t.Errorf("%s came back from %s as %s: %v", want, data, got, err)
		}
		if named, _ := ByName(want.Info().Name); named != want {
			t.Errorf("the name of %s finds %s", want, named)
		}
		if array, ok := ArrayOf(want); ok && array.Element() != want {
			t.Errorf("%s holds %s", array, array.Element())
		}
	}
}

func TestEqualDefinitionsAreOneType(t *testing.T) {
	point := Definition{OID: 20000, Name: "point", Base: RecordOID, Fields: []Attribute{{"x", Int4}, {"y", Int4}}}
	first := mustIntern(t, point)
	if mustIntern(t, point) != first || first == Record {
		t.Error("== does not tell types by their definitions")
	}
	point.Fields[1].Type = Int8
	if mustIntern(t, point) == first || first.Fields()[1].Type != Int4 {
		t.Error("a changed definition is the type that it was")
	}
	if _, err := Intern(Definition{OID: 20001, Name: "odd", Base: 600}); err == nil {
		t.Error("an unknown base was accepted")
	}
}

func TestATypeBehavesAsItsBase(t *testing.T) {
	price := mustIntern(t, Definition{OID: 20002, Name: "price", Base: NumericOID})
	nine, _ := ParseText(nil, price, " 9.0")
	ten, _ := ParseText(nil, price, "1e1")
	if Compare(price, nine, ten) >= 0 || Format(nil, price, ten) != "10" || price.OID() != 20002 {
		t.Errorf("%s of OID %d does not order or print %v and %v as a numeric", price, price.OID(), nine, ten)
	}
}

func TestEnumWithinArraysAndRecords(t *testing.T) {
	mood := mustIntern(t, Definition{OID: 20003, Array: 20004, Name: "Mood", Base: AnyEnumOID, Labels: []string{"sad", "fine", "glad"}})
	moods, _ := ArrayOf(mood)
	low, _ := ParseText(nil, moods, "{sad,glad}")
	high, _ := ParseText(nil, moods, "{fine}")
	if Compare(moods, low, high) >= 0 || FromKey(moods, string(AppendKey(nil, moods, low))) != low {
		t.Error("arrays do not order by the places of their labels")
	}
	if sent, err := ParseBinary(moods, AppendBinary(nil, moods, low)); err != nil || sent != low {
		t.Errorf("the binary form came back as %v: %v", sent, err)
	}
	if got := Format(nil, Record, PackRecord([]Field{{moods, low}, {mood, IntValue(1)}})); got != `("{sad,glad}",fine)` {
		t.Errorf("the record prints as %s", got)
	}
	if _, err := ParseText(nil, mood, "bored"); !pgerr.Is(err, pgerr.InvalidTextRepresentation) || moods.String() != `"Mood"[]` {
		t.Errorf("%s: %v", moods, err)
	}
}
