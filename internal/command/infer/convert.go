package infer

import (
	"bytes"
	"errors"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// converter spells the values of a field as PostgreSQL reads them. It refuses those that the column's type would change.
type converter struct {
	*column
	file  *file
	field *field
	// asWritten is set if the first reading showed that no value needs a look.
	asWritten bool
	isText    bool
	hasEmpty  bool
	// elements is nil unless the column is an array, and the file JSON.
	elements *converter
}

func newConverter(f *file, own *field) converter {
	c := converter{column: own.column, file: f, field: own, isText: own.column.Type.IsString(), hasEmpty: hasEmptyValue(own.column.Type)}
	if c.Type.IsArray() && f.isJSON() {
		c.elements = c.ofElements()
	}
	c.asWritten = own.key == nil && c.needsNoLook()
	return c
}

func (c *converter) needsNoLook() bool {
	seen, t, r := c.field.traits, c.Type, c.numberRange()
	_, scale, limited := t.PrecisionScale()
	switch {
	case c.field.declared != nil:
		return *c.field.declared == t && !c.isText
	case t.IsJSON(), c.elements != nil:
		return false
	case c.isText:
		return t.Mod < 0 && t.Base != types.NameOID && !(seen.has(padded) && !c.file.options.KeepSpaces) &&
			!(seen.has(quotedEmpty) && c.file.allQuoted) && !(seen.has(bareMarker) && c.field.bareIsNull)
	case seen.has(padded, quotedEmpty, declaredEmpty, marker, respelled), isNumber(t) && c.mark != '.':
		return false
	case t.IsInteger():
		return r.scale == 0 && !r.float
	case t.Base == types.NumericOID:
		return !limited || r.scale <= scale && !r.float
	case t.Base == types.Float8OID:
		return !r.beyondDouble
	case t == types.Date:
		return !seen.has(dateAndTime, zoned)
	case t == types.Timestamp:
		return !seen.has(zoned)
	}
	return t.Mod < 0 && t != types.Float4 && t != types.Time
}

func spanOf(f sheet.Field) vector.Span { return vector.NewSpan(int(f.Start), int(f.End-f.Start)) }

// convertAll sets every stride-th of spans to the field's value in a row of the block.
func (c *converter) convertAll(b *sheet.Block, spans []vector.Span, stride int) error {
	if c.field.key != nil {
		span, err := c.convert(b, c.field.key.field(b), 0)
		for i := range b.Records {
			spans[i*stride] = span
		}
		return err
	}
	for i := range b.Records {
		r := &b.Records[i]
		value := b.Field(r, c.field.position)
		if c.asWritten && value.End > value.Start {
			spans[i*stride] = spanOf(value)
			continue
		}
		var err error
		if spans[i*stride], err = c.convert(b, value, r.Line); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) convert(b *sheet.Block, value sheet.Field, line int64) (vector.Span, error) {
	text := b.Text(value)
	if c.Type.IsJSON() && value.Kind == sheet.String && c.file.isJSON() {
		return spanOf(b.Built(jsonb.AppendQuoted(b.Data, text), value.Kind)), nil
	}
	if c.elements != nil && value.Kind == sheet.Nested && text[0] == '[' {
		return c.convertList(b, text, line)
	}
	if !c.isText || value.Kind != sheet.String && !c.file.options.KeepSpaces {
		trimmed := cell.Trim(text)
		if len(trimmed) > 0 {
			value.Start += uint32(cap(text) - cap(trimmed))
		}
		value.End, text = value.Start+uint32(len(trimmed)), trimmed
	}
	if c.isNull(text, value.Kind) {
		return vector.NullSpan, nil
	}
	var spelled []byte
	var err error
	switch {
	case c.isText:
		err = c.checkLength(text)
	case isNumber(c.Type):
		spelled, err = c.appendNumber(b.Data, text, value.Kind)
	case isMoment(c.Type):
		spelled, err = c.appendMoment(b.Data, text)
	case c.Type.Mod >= 0:
		err = c.checkModifier(text)
	}
	if err != nil {
		return 0, c.blame(text, line, err)
	}
	if spelled != nil {
		value = b.Built(spelled, value.Kind)
	}
	return spanOf(value), nil
}

func (c *converter) blame(text []byte, line int64, problem error) error {
	return pgerr.New(pgerr.From(problem).Code, "column %q: %s %w", c.Name, example{c.file, line, string(text)}, problem)
}

func (c *converter) isNull(text []byte, kind sheet.Kind) bool {
	switch {
	case kind == sheet.Absent:
		return true
	case c.Type.IsJSON():
		return len(text) == 0
	case !c.isText:
		return len(text) == 0 && (!c.hasEmpty || kind != sheet.Quoted && kind != sheet.String) || cell.IsMarker(text)
	case len(text) == 0:
		return kind != sheet.String && (kind != sheet.Quoted || c.file.allQuoted)
	}
	return kind == sheet.Bare && c.field.bareIsNull && cell.IsMarker(text)
}

// lossy refuses a value that would change, unless the options allow that.
func (c *converter) lossy(change string) error {
	if c.file.options.Round {
		return nil
	}
	return pgerr.New(pgerr.InvalidParameterValue, "would %s to fit %s; pass --round to allow that", change, c.Type)
}

func (c *converter) misfit() error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "is no value of type %s", c.Type)
}

// checkLength refuses what PostgreSQL would cut in silence: a long name, or a varchar's last spaces.
func (c *converter) checkLength(text []byte) error {
	if c.Type.Base == types.CharOID {
		text = types.TrimPadding(text)
	}
	length, limited := c.Type.MaxLength()
	if limited && len(text) > length && utf8.RuneCount(text) > length || c.Type.Base == types.NameOID && len(text) > types.MaxNameBytes {
		return pgerr.New(pgerr.StringDataRightTruncation, "is too long for type %s", c.Type)
	}
	return nil
}

// checkModifier leaves a value that it cannot read to the server.
func (c *converter) checkModifier(text []byte) error {
	plain := c.Type.Bare()
	whole, err := types.ParseText(nil, plain, string(text))
	fitted, errFitted := types.ParseText(nil, c.Type, string(text))
	if errors.Join(err, errFitted) == nil && types.Compare(plain, whole, fitted) != 0 {
		return c.lossy("be rounded")
	}
	return nil
}

// maxIntegerDigits is more than any integer type holds.
const maxIntegerDigits = 20

func (c *converter) appendNumber(dst, text []byte, kind sheet.Kind) (_ []byte, err error) {
	mark, start := c.mark, len(dst)
	if kind == sheet.Number {
		mark = '.'
	}
	dst, n, ok := cell.AppendNumber(dst, text, mark)
	spelled := dst[start:]
	switch _, scale, limited := c.Type.PrecisionScale(); {
	case !ok:
		// PostgreSQL has spellings of its own, such as 0x1F and "5.", in which a point marks decimals.
		whole, err := types.ParseText(nil, types.Numeric, string(text))
		if err != nil || mark != '.' && bytes.IndexByte(text, '.') >= 0 || whole.Bytes == string(text) {
			return nil, c.misfit()
		}
		return c.appendNumber(dst[:start], []byte(whole.Bytes), sheet.Number)
	case c.Type.IsInteger() && (n.Special || n.Last > maxIntegerDigits):
		return nil, c.misfit()
	case n.Special:
	case c.Type.IsInteger() && n.Last < 0:
		rounded, errRounded := types.ParseText(nil, types.NumericOf(maxIntegerDigits, 0), string(spelled))
		return append(dst[:start], rounded.Bytes...), errors.Join(c.lossy("be rounded"), errRounded)
	case c.Type.IsInteger() && (n.Scale > 0 || n.Exponent):
		integer := n.AppendInteger(dst, spelled)
		return append(integer[:start], integer[len(dst):]...), nil
	case limited && n.Digits > 0 && -n.Last > scale,
		c.Type.Base == types.Float4OID && !n.Survives(spelled, 32, true),
		c.Type.Base == types.Float8OID && c.given && !n.Survives(spelled, 64, true):
		err = c.lossy("be rounded")
	}
	return dst, err
}

func (c *converter) appendMoment(dst, text []byte) ([]byte, error) {
	var m cell.Moment
	if !m.Scan(text) {
		return nil, c.checkUnusualMoment(string(text))
	}
	date, ok := m.Date(c.order)
	var err error
	switch oid := c.Type.Base; {
	case !ok, oid == types.TimeOID && !m.HasTime, oid != types.TimeOID && !m.HasDate:
		err = c.misfit()
	case oid == types.TimeOID && m.HasDate:
		err = c.lossy("lose its date")
	case oid == types.DateOID && !m.AtMidnight():
		err = c.lossy("lose its time")
	case oid != types.TimestampTZOID && m.Zone != nil:
		err = c.lossy("lose its zone")
	case len(m.Fraction) > c.secondDecimals():
		err = c.lossy("be rounded")
	}
	return m.Append(dst, date), err
}

func (c *converter) secondDecimals() int {
	if c.Type.Mod >= 0 {
		return int(c.Type.Mod)
	}
	return types.MaxTimePrecision
}

var (
	secondFraction = regexp.MustCompile(`:\d\d\.(\d*[1-9])`)
	someZone       = time.FixedZone("", 3600)
)

func readMoment(text string, t types.Type, order types.DateOrder, zone *time.Location) (int64, bool) {
	value, err := types.ParseText(&types.Env{DateOrder: order, Location: zone}, t, text)
	return value.Int, err == nil
}

func (c *converter) requireOneOrder(text string) error {
	if c.file.options.DateOrder != nil {
		return nil
	}
	dayFirst, fitsDayFirst := readMoment(text, c.Type, types.DMY, nil)
	monthFirst, fitsMonthFirst := readMoment(text, c.Type, types.MDY, nil)
	if fitsDayFirst != fitsMonthFirst || fitsDayFirst && dayFirst != monthFirst {
		return sheet.Refuse("could have the day or the month first; pass --date-order dmy, mdy or ymd")
	}
	return nil
}

// checkUnusualMoment lets through a spelling that only PostgreSQL knows, such as infinity, if it has one reading and loses
// nothing. Whoever parses it must use the date order of the options.
func (c *converter) checkUnusualMoment(text string) error {
	if err := c.requireOneOrder(text); err != nil {
		return err
	}
	own, ok := readMoment(text, c.Type, c.order, nil)
	local, hasDate := readMoment(text, types.Timestamp, c.order, nil)
	here, _ := readMoment(text, types.TimestampTZ, c.order, nil)
	there, _ := readMoment(text, types.TimestampTZ, c.order, someZone)
	isFinite := hasDate && types.IsFiniteTimestamp(local)
	switch fraction := secondFraction.FindStringSubmatch(text); {
	case !ok:
		return c.misfit()
	case c.Type.Base == types.TimeOID && (hasDate || bytes.ContainsAny([]byte(text), "+-")):
		return c.lossy("lose its date or zone")
	case c.Type.Base == types.DateOID && isFinite && local != own*types.MicrosPerDay:
		return c.lossy("lose its time")
	case c.Type.Base != types.TimestampTZOID && isFinite && here == there:
		return c.lossy("lose its zone")
	case fraction != nil && len(fraction[1]) > c.secondDecimals():
		return c.lossy("be rounded")
	}
	return nil
}
