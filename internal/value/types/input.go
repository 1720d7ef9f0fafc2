package types

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/textsearch"
)

// ParseText reads the text form of a value, and applies t's modifier as an assignment does.
func ParseText(env *Env, t Type, text string) (Value, error) {
	v, err := parseText(env.orDefault(), t, text)
	if err != nil {
		return Null, err
	}
	return ApplyModifier(t, v, false)
}

func parseText(env *Env, t Type, text string) (Value, error) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return Null, CheckUTF8([]byte(text))
	}
	switch t.Kind() {
	case Int:
		i, err := parseIntKind(env, t, text)
		return IntValue(i), err
	case Float:
		f, err := parseFloat(t, text)
		return FloatValue(f), err
	}
	var err error
	switch t.Base {
	case TextOID, VarcharOID, CharOID, UnknownOID, NodeTreeOID, ACLItemOID:
	case VoidOID:
		text = ""
	case NameOID:
		text = ClipName(text)
	case JSONOID:
		err = jsonb.Check([]byte(text))
	case JSONPathOID:
		text, err = jsonpath.Normalize(text)
	case JSONBOID:
		document, err := jsonb.Parse([]byte(text))
		return BytesValue(string(document)), err
	case NumericOID:
		text, err = parseNumeric(text)
	case ByteaOID:
		text, err = parseBytea(text)
	case InetOID, CIDROID:
		return parseNetwork(t, text)
	case BitOID, VarbitOID:
		text, err = parseBits(text)
	case UUIDOID:
		text, err = parseUUID(text)
	case TSVectorOID:
		document, err := textsearch.ParseDocument(text)
		return BytesValue(document.String()), err
	case TSQueryOID:
		query, err := textsearch.ParseQuery(text)
		return BytesValue(query.String()), err
	case IntervalOID:
		period, err := parseInterval(env, t, text)
		return period.Value(), err
	default:
		if t.IsRange() {
			return parseRange(env, t, text)
		}
		if t.IsComposite() {
			return parseRecord(env, t, text)
		}
		if t.IsArray() {
			return parseArray(env, t, text)
		}
		err = errNoInput(t)
	}
	return BytesValue(text), err
}

func errNoInput(t Type) error {
	if t.Base == RecordOID {
		return pgerr.New(pgerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
	}
	return pgerr.New(pgerr.FeatureNotSupported, "cannot accept a value of type %s", t)
}

func invalidText(t Type, text string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t.Plain(), text)
}

// CheckUTF8 refuses bytes that cannot be text: those that are not UTF-8, and NUL.
func CheckUTF8(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	length := 1
	if lead := text[0]; lead >= 0xc0 && lead < 0xf8 {
		length = 2 + int(BoolInt(lead >= 0xe0)+BoolInt(lead >= 0xf0))
	}
	return pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`, text[:min(length, len(text))])
}

// MaxNameBytes is the longest identifier.
const MaxNameBytes = 63

// ClipName cuts text to the length of a name, between characters.
func ClipName(text string) string {
	if len(text) <= MaxNameBytes {
		return text
	}
	end := MaxNameBytes
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func parseIntKind(env *Env, t Type, text string) (int64, error) {
	switch t.Base {
	case BoolOID:
		if b, ok := ParseBool(TrimSpace(text)); ok {
			return BoolInt(b), nil
		}
		return 0, invalidText(t, text)
	case Int2OID, Int4OID, Int8OID:
		return parseInteger(t, text, 8*t.wireWidth())
	case DateOID, TimeOID, TimestampOID, TimestampTZOID:
		return parseDateTime(env, t.Bare(), text)
	case SingleCharOID:
		if octal, ok := cutOctal(text); ok && len(text) == 4 {
			return int64(octal), nil
		}
		return int64((text + "\x00")[0]), nil
	case AnyEnumOID:
		return parseLabel(t, text)
	case TidOID:
		return parseTid(text)
	case ObjectIDOID, XidOID:
		i, err := parseInteger(t, text, 64)
		if i < math.MinInt32 || i > math.MaxUint32 {
			err = outOfRange(t, text)
		}
		return int64(uint32(i)), err
	}
	return parseObject(env, t, text)
}

// ParseBool reads the spellings of a boolean: any start of true, false, yes or no; on, off, 1 or 0.
func ParseBool(text string) (value, ok bool) {
	text = strings.ToLower(text)
	value = strings.HasPrefix("true", text) || strings.HasPrefix("yes", text) || text == "on" || text == "1"
	isFalse := strings.HasPrefix("false", text) || strings.HasPrefix("no", text) || text == "of" || text == "off" || text == "0"
	return value, value != isFalse
}

func outOfRange(t Type, text string) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t)
}

func parseInteger(t Type, input string, bits int) (int64, error) {
	text, base := TrimSpace(input), 0
	if negative, body := cutSign(text); !hasBasePrefix(body) {
		digits, ok := plainDigits(body)
		if !ok {
			return 0, invalidText(t, input)
		}
		text, base = "-"[:BoolInt(negative)]+digits, 10
	}
	i, err := strconv.ParseInt(text, base, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, outOfRange(t, input)
	case err != nil:
		return 0, invalidText(t, input)
	}
	return i, nil
}

func parseFloat(t Type, input string) (float64, error) {
	text := strings.ToLower(TrimSpace(input))
	_, body := cutSign(text)
	exponentMark := "e"
	if body == "nan" {
		return math.NaN(), nil
	}
	if strings.HasPrefix(body, "0x") {
		if exponentMark = "p"; !strings.Contains(body, "p") {
			text += "p0"
		}
	}
	f, err := strconv.ParseFloat(text, 8*t.wireWidth())
	mantissa, _, _ := strings.Cut(body, exponentMark)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || strings.Contains(text, "_"):
		return 0, invalidText(t, input)
	case err != nil || f == 0 && strings.Trim(mantissa, "0.x") != "":
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, TrimSpace(input), t)
	}
	return f, nil
}

// A tid is held as its block number above 16 bits of offset.
func parseTid(text string) (int64, error) {
	inner, opens := strings.CutPrefix(TrimSpace(text), "(")
	inner, closes := strings.CutSuffix(inner, ")")
	blockText, offsetText, _ := strings.Cut(inner, ",")
	block, blockErr := strconv.ParseUint(TrimSpace(blockText), 10, 47)
	offset, offsetErr := strconv.ParseUint(TrimSpace(offsetText), 10, 16)
	if !opens || !closes || blockErr != nil || offsetErr != nil {
		return 0, invalidText(Of(TidOID), text)
	}
	return int64(block<<16 | offset), nil
}

func parseObject(env *Env, t Type, text string) (int64, error) {
	if text == "-" {
		return 0, nil
	}
	if text != "" && strings.Trim(text, "0123456789") == "" {
		return parseIntKind(env, ObjectID, text)
	}
	if env.Names == nil {
		if named, ok := BySQLName(text); ok && t.Base == RegTypeOID {
			return int64(named.OID()), nil
		}
		return 0, pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, strings.TrimPrefix(t.String(), "reg"), text)
	}
	object, err := env.Names.ObjectByName(t.Base, text)
	return int64(object), err
}

var typeAliases = map[string]OID{"int": Int4OID, "float": Float8OID, "decimal": NumericOID, "dec": NumericOID,
	"char": CharOID, "char varying": VarcharOID}

// BySQLName returns the type, without its modifier, that text such as "character varying(5)[]" names.
func BySQLName(text string) (Type, bool) {
	name, isArray := strings.CutSuffix(strings.ToLower(TrimSpace(text)), "[]")
	if before, rest, ok := strings.Cut(name, "("); ok {
		_, after, _ := strings.Cut(rest, ")")
		name = before + " " + after
	}
	name = strings.TrimPrefix(strings.Join(strings.Fields(name), " "), "pg_catalog.")
	oid := typeAliases[name]
	for i := 0; oid == 0 && i < len(builtIns); i++ {
		if d := builtIns[i]; d.SQLName == name || d.Name == strings.Trim(name, `"`) {
			oid = d.OID
		}
	}
	t, err := Lookup(oid)
	if isArray {
		return ArrayOf(t)
	}
	return t, err == nil
}

func parseUUID(input string) (string, error) {
	text := input
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	digits := make([]byte, 0, 32)
	for len(text) >= 4 && len(digits) < 32 {
		if digits, text = append(digits, text[:4]...), text[4:]; len(digits) < 32 {
			text = strings.TrimPrefix(text, "-")
		}
	}
	var id [16]byte
	if n, err := hex.Decode(id[:], digits); err != nil || n != len(id) || text != "" {
		return "", invalidText(UUID, input)
	}
	return string(id[:]), nil
}

func parseBytea(text string) (string, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return DecodeHex(digits)
	}
	return UnescapeBytea(text)
}

// DecodeHex reads pairs of hexadecimal digits, with white space allowed between pairs.
func DecodeHex(text string) (string, error) {
	var decoded []byte
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n\r", r) }) {
		var err error
		decoded, err = hex.AppendDecode(decoded, []byte(run))
		if bad, ok := errors.AsType[hex.InvalidByteError](err); ok {
			r, _ := utf8.DecodeRuneInString(run[strings.IndexByte(run, byte(bad)):])
			return "", invalidParameter(`invalid hexadecimal digit: "%c"`, r)
		} else if err != nil {
			return "", invalidParameter("invalid hexadecimal data: odd number of digits")
		}
	}
	return string(decoded), nil
}

// cutOctal reads a backslash and three octal digits from the start of text.
func cutOctal(text string) (byte, bool) {
	if len(text) < 4 || text[0] != '\\' {
		return 0, false
	}
	octal, err := strconv.ParseUint(text[1:4], 8, 8)
	return byte(octal), err == nil
}

// UnescapeBytea reads the escape format of bytes.
func UnescapeBytea(text string) (string, error) {
	decoded := make([]byte, 0, len(text))
	for text != "" {
		c, length := text[0], 1
		if strings.HasPrefix(text, `\\`) {
			length = 2
		} else if octal, ok := cutOctal(text); ok {
			c, length = octal, 4
		} else if c == '\\' {
			return "", pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		decoded, text = append(decoded, c), text[length:]
	}
	return string(decoded), nil
}
