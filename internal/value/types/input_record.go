package types

import (
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// parseRecord reads a value of a composite type, such as (1,"a b",).
func parseRecord(env *Env, t Type, input string) (Value, error) {
	malformed := func(detail string) (Value, error) {
		return Null, pgerr.New(pgerr.InvalidTextRepresentation, `malformed record literal: "%s"`, input).WithDetail("%s", detail)
	}
	text, opens := strings.CutPrefix(strings.TrimLeft(input, spaces), "(")
	if !opens {
		return malformed("Missing left parenthesis.")
	}
	fields := make([]Field, len(t.Fields()))
	for i, declared := range t.Fields() {
		var ok bool
		if i > 0 {
			if text, ok = strings.CutPrefix(text, ","); !ok {
				return malformed("Too few columns.")
			}
		}
		var member Value
		if member, text, ok = cutQuotable(text, ",)"); !ok {
			return malformed("Unexpected end of input.")
		}
		if !member.Null {
			var err error
			if member, err = ParseText(env, declared.Type, member.Bytes); err != nil {
				return Null, err
			}
		}
		fields[i] = Field{declared.Type, member}
	}
	switch rest, closes := strings.CutPrefix(text, ")"); {
	case !closes:
		return malformed("Too many columns.")
	case TrimSpace(rest) != "":
		return malformed("Junk after right parenthesis.")
	}
	return PackRecord(fields), nil
}

// cutQuotable reads a field of a record or a bound of a range, up to one of some characters. Nothing at all is NULL.
func cutQuotable(text, enders string) (member Value, rest string, ok bool) {
	var content []byte
	for i, inQuotes := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case !inQuotes && strings.IndexByte(enders, c) >= 0:
			return Value{Null: i == 0, Bytes: string(content)}, text[i:], true
		case i+1 < len(text) && (c == '\\' || inQuotes && text[i:i+2] == `""`):
			i++
			content = append(content, text[i])
		case c == '"':
			inQuotes = !inQuotes
		default:
			content = append(content, c)
		}
	}
	return Null, "", false
}

// cutBinaryMember reads a length, which is -1 for NULL, and a value of that length.
func cutBinaryMember(t Type, data []byte) (member Value, rest []byte, err error) {
	if len(data) < 4 {
		return Null, nil, errShortBinary
	}
	length, data := uint32At(data, 0), data[4:]
	switch {
	case length == nullLength:
		return Null, data, nil
	case int(length) > len(data):
		return Null, nil, errBadBinary
	}
	member, err = ParseBinary(t, data[:length])
	return member, data[length:], err
}

func parseRecordBinary(t Type, data []byte) (_ Value, err error) {
	fields := make([]Field, len(t.Fields()))
	if len(data) < 4 {
		return Null, errShortBinary
	}
	if count := int32(uint32At(data, 0)); int(count) != len(fields) {
		return Null, pgerr.New(pgerr.DatatypeMismatch, "wrong number of columns: %d, expected %d", count, len(fields))
	}
	data = data[4:]
	for i, declared := range t.Fields() {
		if len(data) < 4 {
			return Null, errShortBinary
		}
		// The OID of a type that is not built in differs from server to server.
		if sent := OID(uint32At(data, 0)); sent != declared.Type.OID() && sent < builtInLimit && !declared.Type.IsDefined() {
			return Null, pgerr.New(pgerr.DatatypeMismatch, "binary data has type %d instead of expected %d in record column %d", sent, declared.Type.OID(), i+1)
		}
		fields[i].Type = declared.Type
		if fields[i].Value, data, err = cutBinaryMember(declared.Type, data[4:]); err != nil {
			return Null, err
		}
	}
	return PackRecord(fields), checkLength(data, 0)
}

// FieldsOf is UnpackRecord for a value of type t. The fields of a composite have the types that it declares.
func FieldsOf[S Text8](t Type, packed S) []Field {
	fields := UnpackRecord(packed)
	for i, declared := range t.Fields()[:min(len(fields), len(t.Fields()))] {
		fields[i].Type = declared.Type
	}
	return fields
}
