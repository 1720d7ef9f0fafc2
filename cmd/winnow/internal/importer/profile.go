package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer/internal/cell"
	"github.com/winnowdb/winnow/internal/value/types"
)

// example is a value that settled something, and where it is.
type example struct {
	value string
	line  int
}

func (e *example) note(value string, line int) {
	if e.line == 0 {
		*e = example{strings.Clone(value), line}
	}
}

// profile is what the values of a column have in common. Each reading lasts until a value rules it out.
type profile struct {
	// lenient is set when the column's type is given. Values that fit no reading are then left to the server.
	lenient bool
	// asText is set when nothing needs to be known.
	asText bool

	values int64
	// marker is the first value, such as NA, that stands for NULL unless the column is text.
	marker example

	notBool, notUUID example
	numbers          [len(decimalMarks)]numberReading
	moments          [len(dateOrders)]momentReading
	// twoNumbers and twoDates are values on which the readings differ.
	twoNumbers, twoDates example
	hasComma             bool
	// typedAtFirst counts the numbers and dates among the firstValues.
	typedAtFirst int64
}

const firstValues = 100

var (
	decimalMarks = [...]byte{'.', ','}
	dateOrders   = [...]types.DateOrder{types.MDY: types.MDY, types.DMY: types.DMY, types.YMD: types.YMD}
	nullMarkers  = []string{"NA", "N/A", "n/a", "#N/A", "NULL", "null", "Null", "None", `\N`, "-"}
)

type numberReading struct {
	failure                   example
	whole, scale, significant int
	float, beyondBigint       bool
	// fractional is set by any decimals but .0, which is how data frames write a column of integers that has gaps.
	fractional bool
}

type momentReading struct {
	failure, shortYear              example
	dates, clocks, times, withZones int64
}

func (p *profile) add(value string, line int) {
	if value == "" {
		return
	}
	if len(value) <= 4 && slices.Contains(nullMarkers, value) {
		p.marker.note(value, line)
		return
	}
	if p.values++; p.asText {
		return
	}
	if p.notBool.line == 0 && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
		p.notBool.note(value, line)
	}
	if p.notUUID.line == 0 && (len(value) != len(uuid.Nil.String()) || uuid.Validate(value) != nil) {
		p.notUUID.note(value, line)
	}
	if p.values <= firstValues && cell.IsNumberOrMoment(value) {
		p.typedAtFirst++
	}
	p.addNumber(value, line)
	p.addMoment(value, line)
}

func (p *profile) addNumber(value string, line int) {
	var numbers [len(decimalMarks)]cell.Number
	var fits [len(decimalMarks)]bool
	for i, mark := range decimalMarks {
		if p.numbers[i].failure.line == 0 {
			numbers[i], fits[i] = cell.ParseNumber(value, mark)
		}
	}
	for i, n := range numbers {
		r := &p.numbers[i]
		if !fits[i] {
			if !p.lenient || fits[1-i] {
				r.failure.note(value, line)
			}
			continue
		}
		r.whole, r.scale, r.significant, r.float = max(r.whole, n.Whole), max(r.scale, n.Scale), max(r.significant, n.Significant), r.float || n.Float
		r.fractional = r.fractional || n.Scale > 0 && !strings.HasSuffix(n.Text, ".0")
		if n.Whole > types.MaxScale {
			_, err := strconv.ParseInt(strings.TrimSuffix(n.Text, ".0"), 10, 64)
			r.beyondBigint = r.beyondBigint || err != nil
		}
		p.hasComma = p.hasComma || strings.IndexByte(value, ',') >= 0
	}
	if fits[0] && fits[1] && numbers[0].Text != numbers[1].Text {
		p.twoNumbers.note(value, line)
	}
}

func (p *profile) addMoment(value string, line int) {
	var moments [len(dateOrders)]cell.Moment
	var fits [len(dateOrders)]bool
	first := -1
	for i, order := range dateOrders {
		switch {
		case p.moments[i].failure.line > 0:
		case first >= 0 && len(value) > 4 && value[4] == '-' && value[2] != '-' && value[1] != '-':
			moments[i], fits[i] = moments[first], true // the year comes first
		default:
			moments[i], fits[i] = cell.ParseMoment(value, order)
		}
		if fits[i] && first < 0 {
			first = i
		} else if fits[i] && moments[i].Text != moments[first].Text {
			p.twoDates.note(value, line)
		}
	}
	for i, m := range moments {
		if fits[i] && m.ShortYear {
			p.moments[i].shortYear.note(value, line)
		}
		switch r := &p.moments[i]; {
		case !fits[i] && (!p.lenient || first >= 0):
			r.failure.note(value, line)
		case !fits[i]:
		case !m.HasDate:
			r.clocks++
		case m.HasZone:
			r.withZones++
		case m.HasTime:
			r.times++
		default:
			r.dates++
		}
	}
}

// marks and orders return the positions of the readings that every value fits.
func (p *profile) marks() (fitting []int) {
	for i, r := range p.numbers {
		if r.failure.line == 0 && p.values > 0 && !p.asText {
			fitting = append(fitting, i)
		}
	}
	return fitting
}

func (p *profile) orders() (fitting []int) {
	for i, r := range p.moments {
		if r.failure.line == 0 && p.values > 0 && !p.asText {
			fitting = append(fitting, i)
		}
	}
	return fitting
}

// lastFailure returns the value that ruled out the last reading.
func (p *profile) lastFailure() (last example) {
	for _, failure := range []example{
		p.notBool, p.notUUID, p.numbers[0].failure, p.numbers[1].failure, p.moments[0].failure, p.moments[1].failure, p.moments[2].failure,
	} {
		if failure.line > last.line {
			last = failure
		}
	}
	return last
}

const (
	// maxFixedScale is the most decimals that are taken for an exact amount. More come from a float.
	maxFixedScale = 6
	// maxFloatDigits is as many as a double prints, and maxFloatWhole as many as it holds of any integer.
	maxFloatDigits = 17
	maxFloatWhole  = 15
)

func (r numberReading) columnType() types.Type {
	switch {
	case !r.float && !r.fractional && !r.beyondBigint:
		return types.Int8
	case !r.float && r.scale > 0 && r.scale <= maxFixedScale && r.whole+r.scale <= types.MaxScale:
		return types.NumericOf(types.MaxScale, r.scale)
	case r.significant <= maxFloatDigits && r.whole <= maxFloatWhole:
		return types.Float8
	}
	return types.Numeric
}

// columnType declines a mix that no one type holds: times with and without a date, or with and without a zone.
func (r momentReading) columnType() (types.Type, bool) {
	switch {
	case r.clocks > 0:
		return types.Time, r.dates+r.times+r.withZones == 0
	case r.withZones > 0:
		return types.TimestampTZ, r.dates+r.times == 0
	case r.times > 0:
		return types.Timestamp, true
	}
	return types.Date, true
}
