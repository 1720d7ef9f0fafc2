package form

import (
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// isSpelled reports whether values of a type are stored as their text, which is not how they are held.
// A file's footer has the labels that an enum had then, so a label that is renamed later still reads as its rank.
func isSpelled(t types.Type) bool {
	return t.IsEnum() || t.IsComposite() || t.IsNetwork() || t.IsRange()
}

func storeSpelled(dst, src *vector.Vector, t types.Type) {
	for i := range src.Len() {
		dst.AppendBuilt(types.AppendText(dst.Data, nil, t, src.Value(i)))
	}
}

func loadSpelled(stored *vector.Vector, t types.Type) (*vector.Vector, error) {
	v := vector.New(t)
	for i := range stored.Spans {
		if err := (vector.Decoder{}).Append(v, stored.Bytes(i)); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Abroad returns the form of one of our own columns for a reader that does not share the writer's catalog.
func (f Form) Abroad() Form {
	if f.Type = f.Type.Plain(); f.Type.IsDefined() {
		f.Type, f.unordered = types.Text, true
	}
	return f
}
