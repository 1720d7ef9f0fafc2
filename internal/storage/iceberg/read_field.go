package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// ReadAs returns the type in which a field is read, or the error for one whose type is not known.
func (f *Field) ReadAs() (types.Type, error) {
	t, known := f.Type.SQL()
	if !known {
		return t, pgerr.Unsupported("the Iceberg type of column %q", f.Name)
	}
	return t, nil
}

// IsComparable reports whether values that are read as equal are so. Those in nanoseconds lose digits.
func (t Type) IsComparable() bool {
	return !t.IsNested() && !slices.Contains([]Kind{Unknown, Variant, TimestampNanos, TimestampTZNanos}, t.Kind)
}

// Declared returns how to find a field in a data file. Its type must be known.
func (f *Field) Declared(mapping NameMapping) (*columnstore.Declared, error) {
	d := &columnstore.Declared{ID: f.ID, Name: f.Name, Aliases: mapping[f.ID]}
	switch f.Type.Kind {
	case Unknown:
	case Struct:
		d.Kind = columnstore.StructField
	case List:
		d.Kind = columnstore.ListField
	case Map:
		d.Kind = columnstore.MapField
	case Variant:
		d.Kind = columnstore.VariantField
	default:
		d.Type, _ = f.Type.SQL()
	}
	for i := range f.Type.Fields {
		within := &f.Type.Fields[i]
		part, err := within.Declared(mapping)
		if err != nil {
			return nil, err
		}
		value, err := within.Default()
		if err != nil {
			return nil, err
		}
		if t, _ := within.Type.SQL(); !value.Null {
			part.Default = columnstore.Document(t, value)
		}
		d.Fields = append(d.Fields, part)
	}
	return d, nil
}

// Default returns the value of a field in files that lack it, in the type [Type.SQL].
func (f *Field) Default() (types.Value, error) {
	value, err := f.Type.fromJSON(f.InitialDefault)
	if err != nil {
		return value, pgerr.New(pgerr.DataCorrupted, "the default of Iceberg field %q cannot be read: %s", f.Name, err)
	}
	return value, nil
}

func (t Type) fromJSON(data json.RawMessage) (types.Value, error) {
	sql, _ := t.SQL()
	text := string(data)
	switch {
	case len(data) == 0 || text == "null":
		return types.Null, nil
	case sql.IsArray():
		elements, err := t.Fields[0].Type.listFromJSON(data)
		return types.PackArray(sql, elements...), err
	case t.IsNested():
		var b jsonb.Builder
		if err := t.addFromJSON(&b, data); err != nil {
			return types.Null, err
		}
		document, err := b.Finish()
		return types.BytesValue(string(document)), err
	case data[0] == '"':
		if err := json.Unmarshal(data, &text); err != nil {
			return types.Null, err
		}
	}
	switch t.Kind {
	case Fixed, Binary:
		decoded, err := hex.DecodeString(text)
		return types.BytesValue(string(decoded)), err
	case String:
		return types.BytesValue(text), types.CheckUTF8([]byte(text))
	case Unknown, Variant, Geometry, Geography:
		return types.Null, errors.New("its type allows only null")
	case TimestampNanos, TimestampTZNanos:
		text = withoutNanos(text)
	}
	return types.ParseText(nil, sql, text)
}

// withoutNanos cuts a timestamp's fraction to six digits, which parsing would round.
func withoutNanos(text string) string {
	whole, fraction, found := strings.Cut(text, ".")
	if zone := strings.TrimLeft(fraction, "0123456789"); found && len(fraction)-len(zone) > 6 {
		return whole + "." + fraction[:6] + zone
	}
	return text
}

// listFromJSON reads a list of values of the type.
func (t Type) listFromJSON(data json.RawMessage) (values []types.Value, _ error) {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return nil, err
	}
	for _, item := range items {
		value, err := t.fromJSON(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (t Type) document(v types.Value) jsonb.Value {
	sql, _ := t.SQL()
	return columnstore.Document(sql, v)
}

func (t Type) addFromJSON(b *jsonb.Builder, data json.RawMessage) error {
	if t.Kind == List {
		items, err := t.Fields[0].Type.listFromJSON(data)
		b.Begin(jsonb.Array)
		for _, item := range items {
			b.Value(t.Fields[0].Type.document(item))
		}
		b.End()
		return err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	b.Begin(jsonb.Object)
	defer b.End()
	if t.Kind == Map {
		return t.addPairs(b, members["keys"], members["values"])
	}
	for _, f := range t.Fields {
		given, found := members[strconv.Itoa(int(f.ID))]
		if !found {
			given = f.InitialDefault
		}
		value, err := f.Type.fromJSON(given)
		if err != nil {
			return err
		}
		b.Key([]byte(f.Name))
		b.Value(f.Type.document(value))
	}
	return nil
}

func (t Type) addPairs(b *jsonb.Builder, keyList, valueList json.RawMessage) error {
	key, value := t.Fields[0].Type, t.Fields[1].Type
	keys, keysErr := key.listFromJSON(keyList)
	values, valuesErr := value.listFromJSON(valueList)
	if err := errors.Join(keysErr, valuesErr); err != nil {
		return err
	}
	if len(keys) != len(values) {
		return fmt.Errorf("a map has %d keys and %d values", len(keys), len(values))
	}
	for i := range keys {
		b.Key(key.document(keys[i]).AppendUnquoted(nil))
		b.Value(value.document(values[i]))
	}
	return nil
}
