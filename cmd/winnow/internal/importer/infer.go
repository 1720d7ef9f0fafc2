package importer

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer/internal/cell"
	"github.com/winnowdb/winnow/internal/value/types"
)

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Kind() == types.Float || t.Base == types.NumericOID
}

func isMoment(t types.Type) bool {
	return slices.Contains([]types.OID{types.DateOID, types.TimeOID, types.TimestampOID, types.TimestampTZOID}, t.Base)
}

// settle chooses the readings of a field and, unless it is given, its type.
func (f *textFile) settle(field *textField) (err error) {
	field.mark, field.order = -1, -1
	switch {
	case !field.known:
		return f.infer(field)
	case isNumber(field.of):
		if field.mark, err = f.chooseMark(field); field.mark >= 0 {
			err = checkScale(field.of, field.numbers[field.mark].scale)
		} else if err == nil && field.values > 0 {
			err = fmt.Errorf("%s is not written as the column's other numbers are", field.numbers[0].failure.later(field.numbers[1].failure))
		}
	case isMoment(field.of):
		if field.order, err = f.chooseOrder(field); field.order < 0 && err == nil && field.values > 0 {
			err = fmt.Errorf("%s is not written as the column's other dates are", field.moments[0].failure.later(field.moments[1].failure))
		} else if r := field.moments[max(0, field.order)]; field.of.Base == types.DateOID && r.times+r.withZones > 0 || field.of.Base == types.TimestampOID && r.withZones > 0 {
			err = fmt.Errorf("the type %s would drop the values' times or zones", field.of)
		}
	}
	return err
}

func checkScale(t types.Type, scale int) error {
	if _, room, limited := t.PrecisionScale(); limited && scale > room {
		return fmt.Errorf("values with %d decimals would be rounded to fit %s", scale, t)
	}
	return nil
}

func (e example) String() string { return fmt.Sprintf("%.40q on line %d", e.value, e.line) }

func (e example) later(other example) example {
	if other.line > e.line {
		return other
	}
	return e
}

func (f *textFile) infer(field *textField) (err error) {
	field.of, field.known = types.Text, field.values > 0 || field.marker.line > 0
	if field.mark, err = f.chooseMark(field); err == nil && field.mark < 0 {
		field.order, err = f.chooseOrder(field)
	}
	switch {
	case err != nil || field.values == 0:
		return err
	case field.notBool.line == 0:
		field.of = types.Bool
	case field.notUUID.line == 0:
		field.of = types.UUID
	case field.mark >= 0:
		field.of = field.numbers[field.mark].columnType()
	case field.order >= 0:
		if t, ok := field.moments[field.order].columnType(); ok {
			field.of = t
			if short := field.moments[field.order].shortYear; short.line > 0 {
				f.job.note(f.name, "column %q: two-digit years, as in %s, are read as %d to %d", field.name, short, cell.FirstShortYear, cell.FirstShortYear+99)
			}
		} else {
			f.job.note(f.name, "column %q is text, since only some of its times have a date or a zone", field.name)
		}
	case 2*field.typedAtFirst > min(field.values, firstValues):
		f.job.note(f.name, "column %q is text because of %s", field.name, field.lastFailure())
	}
	if field.marker.line > 0 && field.of != types.Text {
		f.job.note(f.name, "column %q: values such as %s are read as NULL", field.name, field.marker)
	}
	return nil
}

// shown returns the readings that some column of the file allows alone.
func (f *textFile) shown(fitting func(*textField) []int) (readings []int) {
	for _, field := range f.fields {
		if own := fitting(field); len(own) == 1 && !slices.Contains(readings, own[0]) {
			readings = append(readings, own[0])
		}
	}
	return readings
}

// chooseMark returns -1 if the field's values are not numbers.
func (f *textFile) chooseMark(field *textField) (int, error) {
	const point, comma = 0, 1
	marks := field.marks()
	if f.job.DecimalMark != 0 {
		if given := slices.Index(decimalMarks[:], f.job.DecimalMark); slices.Contains(marks, given) {
			return given, nil
		}
		return -1, nil
	}
	shown := f.shown(func(other *textField) []int {
		// Dots alone, as in 192.168.100.200, show nothing.
		return slices.DeleteFunc(other.marks(), func(mark int) bool { return mark == comma && !other.hasComma && len(other.marks()) == 1 })
	})
	switch delimiter := f.layout.Separator(); {
	case len(marks) == 0:
		return -1, nil
	case len(marks) == 1 && marks[0] == comma && !field.lenient && delimiter == ',' && !slices.Equal(shown, []int{comma}):
		return -1, nil
	case len(marks) == 1 || field.twoNumbers.line == 0:
		return marks[0], nil
	case len(shown) == 1:
		return shown[0], nil
	case len(shown) == 0 && (delimiter == ',' || delimiter != ';' && !field.hasComma):
		// Where the comma marks decimals, it does not also separate fields.
		if field.hasComma {
			f.job.note(f.name, "column %q: the comma in %s is taken to separate thousands (see --decimal)", field.name, field.twoNumbers)
		}
		return point, nil
	}
	return -1, fmt.Errorf("%s could have decimals or thousands; pass --decimal point or --decimal comma", field.twoNumbers)
}

// chooseOrder returns -1 if the field's values are not dates or times.
func (f *textFile) chooseOrder(field *textField) (int, error) {
	orders := field.orders()
	if f.job.DateOrder != nil {
		orders = slices.DeleteFunc(orders, func(order int) bool { return dateOrders[order] != *f.job.DateOrder })
	}
	switch shown := f.shown(func(other *textField) []int { return other.orders() }); {
	case len(orders) == 0:
		return -1, nil
	case len(orders) == 1 || field.twoDates.line == 0:
		return orders[0], nil
	case len(shown) == 1 && slices.Contains(orders, shown[0]):
		return shown[0], nil
	}
	return -1, fmt.Errorf("%s could have the day or the month first; pass --date-order dmy, mdy or ymd", field.twoDates)
}
