package infer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
)

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Kind() == types.Float || t.Base == types.NumericOID
}

func isMoment(t types.Type) bool {
	return t.Base == types.DateOID || t.Base == types.TimeOID || t.Base == types.TimestampOID || t.Base == types.TimestampTZOID
}

// hasEmptyValue reports whether no text at all spells a value of a type, as it does of bytea or tsvector.
func hasEmptyValue(t types.Type) bool {
	_, err := types.ParseText(nil, t, "")
	return err == nil
}

// note tells of the first value that had a trait, if any did. The format takes that value.
func (c *column) note(shown trait, format string, args ...any) {
	if first := c.profile.first[shown]; c.profile.has(shown) {
		first.file.note("column %q"+format, append([]any{c.Name, first}, args...)...)
	}
}

func (c *column) refuse(shown trait, problem string) error {
	first := c.profile.first[shown]
	return first.file.blame(sheet.Refuse("column %q: %s %s", c.Name, first, problem))
}

// settle chooses the readings of a column and, unless it is given, its type.
func (t *Table) settle(c *column) (err error) {
	c.mark, c.order = cmp.Or(t.options.DecimalMark, '.'), types.MDY
	if t.options.DateOrder != nil {
		c.order = *t.options.DateOrder
	}
	var fits bool
	switch {
	case !c.given:
		err = t.infer(c)
	case c.profile.values == 0:
	case isNumber(c.Type):
		if fits, err = t.chooseMark(c); !fits && err == nil {
			err = c.refuse(t.lastRuledOut(c, notNumber), "is not written as --decimal says, or as the column's other numbers are")
		}
	case isMoment(c.Type):
		if fits, err = t.chooseOrder(c); !fits && err == nil {
			err = c.refuse(t.lastRuledOut(c, notMoment), "is not written as --date-order says, or as the column's other dates are")
		}
	}
	if err == nil {
		t.noteChanges(c)
	}
	return err
}

// lastRuledOut returns the one of some readings that lasted longest, among those that the options allow.
func (t *Table) lastRuledOut(c *column, readings traits) (last trait) {
	readings &= c.profile.traits &^ t.forbidden()
	for one := range traitCount {
		if readings.has(one) && (!readings.has(last) || c.profile.first[one].compare(c.profile.first[last]) > 0) {
			last = one
		}
	}
	return last
}

// forbidden returns the readings that the options rule out.
func (t *Table) forbidden() (ruledOut traits) {
	if mark := t.options.DecimalMark; mark != 0 {
		ruledOut |= notComma.when(mark == '.') | notPoint.when(mark == ',')
	}
	if order := t.options.DateOrder; order != nil {
		ruledOut |= notMoment &^ (1 << (notMDY + trait(*order)))
	}
	return ruledOut
}

func (t *Table) infer(c *column) (err error) {
	found := c.declared
	if c.profile.values > 0 {
		own, err := t.typeOfValues(c)
		if err != nil {
			return err
		}
		found = append(slices.Clip(found), own)
	}
	if c.Type = types.Text; c.holdsLists {
		c.Type = types.Of(types.TextArrayOID)
	}
	for i, own := range found {
		if c.Type = widen(c.Type, own); i == 0 {
			c.Type = own
		}
	}
	if c.Type == types.Text && len(found) > 1 && t.options.Note != nil {
		t.options.Note(fmt.Sprintf("column %q is text, since the files give it the types %v", c.Name, found))
	}
	return nil
}

// widen returns a type that holds the values of both.
func widen(a, b types.Type) types.Type {
	either := func(t types.Type) bool { return a == t || b == t }
	switch {
	case a == b:
		return a
	case a.IsInteger() && b.IsInteger():
		return types.Int8
	case a.Kind() == types.Float && b.Kind() == types.Float:
		return types.Float8
	case isNumber(a) && isNumber(b):
		return types.Numeric
	case either(types.Date) && either(types.Timestamp):
		return types.Timestamp
	case a.IsArray() && b.IsArray():
		array, _ := types.ArrayOf(widen(a.Element(), b.Element()))
		return array
	}
	return types.Text
}

func (t *Table) typeOfValues(c *column) (types.Type, error) {
	p := &c.profile
	if !p.has(undeclared) && len(c.declared) == 0 && (!p.all(notNumber) || !p.has(notBool)) {
		c.note(notUUID, " is text, since its file stores values such as %s as text (see --type)")
		return types.Text, nil
	}
	switch {
	case p.has(nested) && !p.has(notJSON) && p.has(notJSONB):
		c.note(notJSONB, " is json, since %s repeats a key, or holds what jsonb cannot (see --type)")
		return types.JSON, nil
	case p.has(nested) && !p.has(notJSON):
		return types.JSONB, nil
	case !p.has(notBool):
		return types.Bool, nil
	case !p.has(notUUID):
		return types.UUID, nil
	case p.all(notNumber):
	case !p.has(finite):
		return types.Text, nil
	case p.has(terse) && !p.has(surelyNumber):
		c.note(terse, " is text, since %s may be a code (see --type)")
		return types.Text, nil
	case !p.has(notAddress):
		return types.Text, nil
	}
	if fits, err := t.chooseMark(c); fits || err != nil {
		return c.numberRange().columnType(), err
	}
	if fits, err := t.chooseOrder(c); fits || err != nil {
		return c.momentType(), err
	}
	cause := t.lastRuledOut(c, noReadings)
	startsWithCode := p.first[cause] == p.first[notBool] && cell.IsCode(cell.Trim([]byte(p.first[cause].value)))
	if 2*p.typed >= p.sampled && p.typed > 0 && !startsWithCode {
		c.note(cause, " is text because of %s")
	}
	return types.Text, nil
}

func (c *column) numberRange() numberRange {
	return c.profile.plain.with(c.profile.numbers[slices.Index(decimalMarks[:], c.mark)])
}

// maxFixedScale is the most decimals that are taken for an exact amount. More come from a float.
const maxFixedScale = 6

func (r numberRange) columnType() types.Type {
	switch {
	case !r.float && !r.fractional && !r.beyondBigint:
		return types.Int8
	case !r.float && r.scale > 0 && r.scale <= maxFixedScale && r.whole+r.scale <= types.MaxScale:
		return types.NumericOf(types.MaxScale, r.scale)
	case !r.beyondDouble && r.whole <= cell.DoubleDigits:
		return types.Float8
	}
	return types.Numeric
}

func (c *column) momentType() types.Type {
	switch p := &c.profile; {
	case p.has(tooFine):
		c.note(tooFine, " is text, since %s is finer than a microsecond (see --type and --round)")
	case p.has(clockOnly) && p.has(dateOnly, dateAndTime, zoned):
		c.note(clockOnly, " is text, since only some of its times have a date, and %s has none")
	case p.has(zoned) && p.has(dateOnly, dateAndTime):
		c.note(zoned, " is text, since only some of its times have a zone, as %s has")
	case p.has(clockOnly):
		return types.Time
	case p.has(zoned):
		return types.TimestampTZ
	case p.has(dateAndTime):
		return types.Timestamp
	default:
		return types.Date
	}
	return types.Text
}

// shown returns those of some readings that a column of the table allows alone.
func (t *Table) shown(readings traits) (alone traits) {
	for _, c := range t.columns {
		left := readings &^ c.profile.traits
		// Dots alone, as in 192.168.100.200, show nothing.
		if left&(left-1) == 0 && (left != 1<<notComma || c.profile.has(decimalComma)) {
			alone |= left
		}
	}
	return alone
}

// chooseMark reports whether the column's values are numbers.
func (t *Table) chooseMark(c *column) (bool, error) {
	const point, comma traits = 1 << notPoint, 1 << notComma
	p, shown := &c.profile, t.shown(notNumber)
	left := notNumber &^ p.traits &^ t.forbidden()
	// Where the comma marks decimals, it does not often separate fields too.
	amongCommas := slices.Equal(c.delimiters, []string{","})
	switch {
	case left == 0, left == comma && amongCommas && shown != comma && !c.given && t.options.DecimalMark == 0:
		return false, nil
	case left != notNumber:
	case !p.has(twoNumbers):
		left = point
	case shown == point || shown == comma:
		left = shown
	case shown == 0 && (amongCommas || !slices.Contains(c.delimiters, ";") && !p.has(decimalComma)):
		left = point
	default:
		return false, c.refuse(twoNumbers, "could have decimals or thousands; pass --decimal point or --decimal comma")
	}
	if c.mark = '.'; left == comma {
		c.mark = ','
	}
	return true, nil
}

// chooseOrder reports whether the column's values are dates or times.
func (t *Table) chooseOrder(c *column) (bool, error) {
	p, shown := &c.profile, t.shown(notMoment)
	left := notMoment &^ p.traits &^ t.forbidden()
	if p.has(dayFirst) && t.options.DateOrder == nil {
		left &^= 1 << notYMD
	}
	switch {
	case left == 0:
		return false, nil
	case left&(left-1) == 0:
	case !p.has(twoDates) && left.has(notDMY):
		left = 1 << notDMY
	case shown&(shown-1) == 0 && shown&left != 0:
		left = shown
	case p.has(twoDates):
		return false, c.refuse(twoDates, "could have the day or the month first; pass --date-order dmy, mdy or ymd")
	}
	for i, order := range dateOrders {
		if left.has(notMDY + trait(i)) {
			c.order = order
		}
	}
	return true, nil
}

// noteChanges tells of each way in which the column's values are not what the files spell.
func (t *Table) noteChanges(c *column) {
	switch {
	case c.Type.IsJSON():
		return
	case isNumber(c.Type):
		c.note(groupedIfPoint+trait(slices.Index(decimalMarks[:], c.mark)), ": the marks in %s are taken to separate thousands (see --decimal and --type)")
		if c.mark == ',' && slices.Contains(c.delimiters, ",") {
			c.note(decimalComma, ": the comma in %s is taken to mark decimals (see --decimal and --type)")
		}
		c.note(accounting, ": values such as %s are read as negative")
	case isMoment(c.Type):
		c.note(shortYear, ": two-digit years, as in %s, are read as %d to %d", cell.FirstShortYear, cell.FirstShortYear+99)
	}
	if !c.Type.IsString() {
		if c.profile.has(marker) {
			c.note(marker, ": values such as %s are read as NULL")
		} else if !hasEmptyValue(c.Type) {
			c.note(declaredEmpty, ": values such as %s are read as NULL")
		}
		return
	}
	if !t.options.KeepSpaces {
		c.note(padded, ": the spaces around values such as %s are dropped (see --keep-spaces)")
	}
	if c.profile.has(quotedEmpty) && c.profile.first[quotedEmpty].file.allQuoted {
		c.note(quotedEmpty, ": %s is read as NULL, since every field of the file is in quotes (see --quotes)")
	}
	switch first := c.profile.first[bareMarker]; {
	case !c.profile.has(bareMarker):
	case first.file.byColumn()[c].bareIsNull:
		c.note(bareMarker, ": values such as %s are read as NULL, since text is in quotes")
	case first.value == `\N`:
		c.note(bareMarker, " is text, so %s stays as it is (see --null and --backslash)")
	case first.value != "-":
		c.note(bareMarker, " is text, so %s stays as it is (see --null)")
	}
}
