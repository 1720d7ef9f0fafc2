package aggregate

import (
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// exactTotal is a sum of numerics of any size and scale: small, plus large unless that is empty.
type exactTotal struct {
	small types.Wide
	large string
}

func (t *exactTotal) add(w types.Wide) error {
	if sum, fits := t.small.Add(w); fits {
		t.small = sum
		return nil
	}
	full := t.small
	t.small = w
	return t.addLarge(full.String())
}

func (t *exactTotal) addLarge(numeric string) (err error) {
	switch {
	case t.large == "":
		t.large = numeric
	case numeric != "":
		t.large, err = types.AddNumeric(t.large, numeric)
	}
	return err
}

func (t *exactTotal) addEntry(v *vector.Vector, row int) error {
	if w, ok := v.Wide(row); ok {
		return t.add(w)
	}
	return t.addLarge(string(v.Bytes(row)))
}

func (t *exactTotal) addInt128(unscaled types.Int128, scale int) error {
	if w, ok := unscaled.Wide(scale); ok {
		return t.add(w)
	}
	return t.addLarge(string(unscaled.AppendScaled(nil, scale)))
}

func (t *exactTotal) addTotal(other *exactTotal) error {
	if err := t.addLarge(other.large); err != nil {
		return err
	}
	return t.add(other.small)
}

func (t exactTotal) numeric() (string, error) {
	err := t.addLarge(t.small.String())
	return t.large, err
}
