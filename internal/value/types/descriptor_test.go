package types

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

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
	point := Definition{OID: 20000, Name: "point", Base: RecordOID, Fields: []Attribute{{Name: "x", Type: Int4}, {Name: "y", Type: Int4}}}
	first := Intern(point)
	if Intern(point) != first || first == Record {
		t.Error("== does not tell types by their definitions")
	}
	point.Fields[1].Type = Int8
	if Intern(point) == first || first.Fields()[1].Type != Int4 {
		t.Error("a changed definition is the type that it was")
	}
}

func TestATypeBehavesAsItsBase(t *testing.T) {
	price := Intern(Definition{OID: 20002, Name: "price", Over: Numeric})
	nine, _ := ParseText(nil, price, " 9.0")
	ten, _ := ParseText(nil, price, "1e1")
	if Compare(price, nine, ten) >= 0 || Format(nil, price, ten) != "10" || price.OID() != 20002 {
		t.Errorf("%s of OID %d does not order or print %v and %v as a numeric", price, price.OID(), nine, ten)
	}
}

func TestEnumWithinArraysAndRecords(t *testing.T) {
	mood := Intern(Definition{OID: 20003, Name: "Mood", Base: AnyEnumOID, Labels: []Label{{Name: "sad", Rank: -5}, {Name: "fine", Rank: 1}, {Name: "glad", Rank: 7}}})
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

func TestDefinedTypesSurviveStorage(t *testing.T) {
	mood := Intern(Definition{OID: 20005, Name: "mood", Base: AnyEnumOID, Labels: []Label{{Name: "sad", Rank: 3, OID: 20006}}})
	code := Intern(Definition{OID: 20007, Name: "code", Over: Varchar.WithMod(9), Collation: CCollation})
	codes, _ := ArrayOf(code)
	pair := Intern(Definition{OID: 20008, Name: "pair", Base: RecordOID, Fields: []Attribute{{Name: "m", Type: mood}, {Name: "c", Type: codes}}})
	for _, want := range []Type{mood, code, codes, pair} {
		var got Type
		data, _ := json.Marshal(want)
		if err := json.Unmarshal(data, &got); err != nil || got != want {
			t.Errorf("%s came back from %s as %s: %v", want, data, got, err)
		}
	}
}

func TestNewLabelsFindRoom(t *testing.T) {
	for name, pattern := range map[string]struct {
		next  func(last, added int) int
		least int
	}{
		"after the newest":  {func(last, _ int) int { return last + 1 }, 200},
		"before the newest": {func(last, _ int) int { return last }, 200},
		"in the least gap":  {func(last, added int) int { return last + added%2 }, 14},
	} {
		labels, position := []Label{{Rank: rankStep, OID: 1}, {Rank: 2 * rankStep, OID: 2}}, 1
		for added := range pattern.least {
			rank, ok := RankAt(labels, position)
			if !ok || rank <= labels[position-1].Rank || rank >= labels[position].Rank {
				t.Fatalf("%s: no rank for label %d", name, added+1)
			}
			labels = slices.Insert(labels, position, Label{Rank: rank, OID: OID(3 + added)})
			position = pattern.next(position, added+1)
		}
	}
}
