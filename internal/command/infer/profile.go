package infer

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// trait is something that a value may show.
type trait uint8

const (
	// These rule out a reading of the column. Those of numbers follow decimalMarks, and those of dates types.DateOrder.
	notBool trait = iota
	notUUID
	notPoint
	notComma
	notMDY
	notDMY
	notYMD

	// How values and their absence are written. A marker is a word such as NA.
	bareValue
	bareMarker
	bareEmpty
	quotedEmpty
	declaredEmpty
	marker
	padded
	// undeclared is any value that its file does not declare to be text.
	undeclared
	// respelled is a number or a moment that PostgreSQL cannot be given as it stands, even if a point marks decimals.
	respelled

	// Of numbers, for each decimal mark and then for both.
	groupedIfPoint
	groupedIfComma
	decimalComma
	twoNumbers
	accounting
	terse
	surelyNumber
	finite
	notAddress

	// Of moments. The readings differ on twoDates, and on dayFirst too, but there custom says which is meant.
	twoDates
	dayFirst
	shortYear
	dateOnly
	clockOnly
	dateAndTime
	zoned
	tooFine

	// Of JSON. A value is nested, comes from a file of another format, or is one that jsonb would refuse or change.
	nested
	notJSON
	notJSONB

	traitCount
)

type traits uint64

const (
	notNumber  traits = 1<<notPoint | 1<<notComma
	notMoment  traits = 1<<notMDY | 1<<notDMY | 1<<notYMD
	noReadings        = 1<<notBool | 1<<notUUID | notNumber | notMoment
)

func (t trait) when(holds bool) traits { return traits(types.BoolInt(holds)) << t }

// has reports whether any of some traits is among t.
func (t traits) has(some ...trait) bool {
	for _, one := range some {
		if t&(1<<one) != 0 {
			return true
		}
	}
	return false
}

func (t traits) all(of traits) bool { return t&of == of }

var (
	decimalMarks = [...]byte{'.', ','}
	dateOrders   = [...]types.DateOrder{types.MDY: types.MDY, types.DMY: types.DMY, types.YMD: types.YMD}
)

// example is a value, and where it is.
type example struct {
	file  *file
	line  int64
	value string
}

func (e example) String() string { return fmt.Sprintf("%.40q %s", e.value, e.file.place(e.line)) }

func (e example) compare(other example) int {
	return cmp.Or(cmp.Compare(e.file.index, other.file.index), cmp.Compare(e.line, other.line))
}

// profile is what the values of a column have in common. Each reading lasts until a value rules it out.
type profile struct {
	traits
	// first has the first value that showed each trait.
	first  [traitCount]example
	values int64
	// plain covers the numbers that are the same under either decimal mark, and numbers the rest under each.
	plain   numberRange
	numbers [len(decimalMarks)]numberRange
	// typed counts the numbers, dates and the like among the first values, which are sampled.
	typed, sampled int

	// at is the value being added, of which text is the value.
	at       example
	text     []byte
	scratch  [len(decimalMarks)][]byte
	document jsonb.Builder
}

const sampledValues = 100

// numberRange is what a type must hold for some numbers.
type numberRange struct {
	whole, scale int
	// fractional is set by any decimals but .0, which is how data frames write a column of integers that has gaps.
	fractional bool
	// float is set by an exponent or NaN, and the others by a number that the type would not hold.
	float, beyondBigint, beyondDouble bool
	sum                               float64
}

func (r numberRange) with(other numberRange) numberRange {
	return numberRange{
		max(r.whole, other.whole), max(r.scale, other.scale), r.fractional || other.fractional, r.float || other.float,
		r.beyondBigint || other.beyondBigint, r.beyondDouble || other.beyondDouble, r.sum + other.sum,
	}
}

func (p *profile) merge(other *profile) {
	for t := range traitCount {
		if other.has(t) && (!p.has(t) || other.first[t].compare(p.first[t]) < 0) {
			p.first[t] = other.first[t]
		}
	}
	p.traits |= other.traits
	p.values, p.typed, p.sampled = p.values+other.values, p.typed+other.typed, p.sampled+other.sampled
	p.plain = p.plain.with(other.plain)
	for i := range p.numbers {
		p.numbers[i] = p.numbers[i].with(other.numbers[i])
	}
}

// saw records that the value being added has some traits.
func (p *profile) saw(shown traits) {
	if shown&^p.traits != 0 {
		p.remember(shown)
	}
}

func (p *profile) remember(shown traits) {
	p.at.value = string(p.text[:min(len(p.text), 200)])
	for t := range traitCount {
		if shown.has(t) && !p.has(t) {
			p.first[t] = p.at
		}
	}
	p.traits |= shown
}

// kindTraits are those of any value of a kind.
var kindTraits = [sheet.Nested + 1]traits{
	sheet.Bare: 1<<bareValue | 1<<undeclared, sheet.Quoted: 1 << undeclared, sheet.Number: 1<<bareValue | 1<<undeclared,
	sheet.Nested: 1<<undeclared | 1<<nested | noReadings,
}

// addAll adds the values of a field in some records. Where its type is given, only the readings of that type are tried, and a value
// that fits none of them rules none out.
func (p *profile) addAll(f *file, own *field, b *sheet.Block, records []sheet.Record, sample bool) {
	p.at.file = f
	var untried traits
	switch {
	case !own.given:
	case isNumber(own.Type):
		untried = noReadings &^ notNumber
	case isMoment(own.Type):
		untried = noReadings &^ notMoment
	default:
		untried = noReadings
	}
	for i := range records {
		r := &records[i]
		value := b.Field(r, own.position)
		if value.Kind == sheet.Absent {
			continue
		}
		text := b.Text(value)
		p.at.line, p.text = r.Line, text
		if !cell.IsFilled(text) {
			if text = p.trimmed(text, value.Kind); text == nil {
				continue
			}
		}
		p.values++
		p.saw(kindTraits[value.Kind] | untried | notJSON.when(!f.isJSON()))
		if value.Kind == sheet.Nested && !own.given && !p.has(notJSONB) {
			p.addDocument(text)
		}
		if sample && p.sampled < sampledValues {
			p.sampled, p.typed = p.sampled+1, p.typed+int(types.BoolInt(cell.IsValue(text) || cell.IsAmount(text)))
		}
		if p.all(noReadings) {
			continue
		}
		if !p.all(notNumber) {
			p.addNumber(text, value.Kind, own.given)
		}
		if !p.all(notMoment) {
			p.addMoment(text, own.given)
		}
		if !p.all(1<<notBool) && !cell.IsBool(text) {
			p.saw(1 << notBool)
		}
		if !p.all(1<<notUUID) && !cell.IsUUID(text) {
			p.saw(1 << notUUID)
		}
	}
	p.text = nil
}

// trimmed returns a value without its spaces, or nil if it stands for none.
func (p *profile) trimmed(text []byte, kind sheet.Kind) []byte {
	trimmed := cell.Trim(text)
	if len(trimmed) < len(text) && kind == sheet.String {
		p.saw(1 << respelled)
	} else if len(trimmed) < len(text) {
		p.saw(1 << padded)
	}
	switch isMarker := cell.IsMarker(trimmed); {
	case isMarker && kind == sheet.Bare:
		p.saw(1<<marker | 1<<bareMarker)
	case isMarker:
		p.saw(1 << marker)
	case len(trimmed) == 0 && kind == sheet.String:
		p.saw(1 << declaredEmpty)
	case len(trimmed) > 0:
		return trimmed
	case kind == sheet.Quoted:
		p.saw(1 << quotedEmpty)
	default:
		p.saw(1 << bareEmpty)
	}
	return nil
}

func (p *profile) addDocument(text []byte) {
	p.document.Reset(p.scratch[0][:0])
	err := p.document.Parse(text)
	_, repeats := p.document.Repeated()
	p.scratch[0], _ = p.document.Finish()
	p.saw(notJSONB.when(err != nil || repeats))
}

func (p *profile) addNumber(text []byte, kind sheet.Kind, given bool) {
	unscaled, whole, scale, isPlain := cell.Plain(text)
	mayBeThousands := scale == 3 && whole <= 3 && kind != sheet.Number && !p.has(notComma)
	if !isPlain || mayBeThousands || scale > 0 && whole+scale > cell.DoubleDigits && !p.plain.beyondDouble {
		p.addAnyNumber(text, kind, given)
		return
	}
	r := &p.plain
	r.whole, r.scale = max(r.whole, whole), max(r.scale, scale)
	if scale == 0 {
		p.saw(1<<finite | 1<<notAddress)
		r.sum, r.beyondDouble = r.sum+float64(unscaled), r.beyondDouble || whole > cell.DoubleDigits
		return
	}
	r.sum, r.fractional = r.sum+float64(unscaled)/float64(types.Pow10[scale]), r.fractional || scale > 1 || unscaled%10 != 0
	if p.saw(1<<finite | 1<<notAddress | 1<<surelyNumber); kind != sheet.Number {
		p.saw(1 << notComma)
	}
}

func (p *profile) addAnyNumber(text []byte, kind sheet.Kind, given bool) {
	if kind == sheet.Number {
		spelled, n, ok := cell.AppendNumber(p.scratch[0][:0], text, '.')
		if p.scratch[0] = spelled; ok {
			p.saw(p.plain.add(spelled, n) | 1<<surelyNumber | 1<<notAddress)
		} else {
			p.saw(notNumber)
		}
		return
	}
	var shown, failed traits
	for i, mark := range decimalMarks {
		if p.has(notPoint+trait(i)) && !given {
			failed |= 1 << (notPoint + trait(i))
			continue
		}
		spelled, n, ok := cell.AppendNumber(p.scratch[i][:0], text, mark)
		if p.scratch[i] = spelled; !ok || n.Code && !given {
			failed |= 1 << (notPoint + trait(i))
			continue
		}
		shown |= p.numbers[i].add(spelled, n) | respelled.when(mark == '.' && !bytes.Equal(text, spelled)) |
			(groupedIfPoint + trait(i)).when(n.Grouped) | decimalComma.when(mark == ',' && n.Scale > 0)
	}
	switch {
	case failed == notNumber && given:
		failed = 1 << respelled
	case failed == 0 && !bytes.Equal(p.scratch[0], p.scratch[1]):
		shown |= 1 << twoNumbers
	}
	if !p.has(notAddress) && !cell.IsAddress(text) {
		shown |= 1 << notAddress
	}
	p.saw(shown | failed)
}

// add widens the range for a number, and returns its traits.
func (r *numberRange) add(spelled []byte, n cell.Number) traits {
	if r.float = r.float || n.Exponent || n.Special; n.Special {
		return 0
	}
	r.whole, r.scale, r.fractional = max(r.whole, n.Whole), max(r.scale, n.Scale), r.fractional || n.Scale > 1 || n.Last < 0
	r.beyondDouble = r.beyondDouble || !n.Survives(spelled, 64, false)
	if n.Whole > types.MaxScale && !r.beyondBigint {
		_, err := strconv.ParseInt(string(bytes.TrimSuffix(spelled, []byte(".0"))), 10, 64)
		r.beyondBigint = err != nil
	}
	// Figures that long are no sums of printed ones, and are slow to read.
	if n.Digits <= cell.DoubleDigits {
		value, _ := strconv.ParseFloat(string(spelled), 64)
		r.sum += value
	}
	return 1<<finite | terse.when(n.Terse) | surelyNumber.when(!n.Terse && (n.Exponent || n.Scale > 0)) | accounting.when(n.Accounting)
}

func momentShape(hasDate, hasTime, hasZone bool) traits {
	switch {
	case !hasDate:
		return 1 << clockOnly
	case hasZone:
		return 1 << zoned
	case hasTime:
		return 1 << dateAndTime
	}
	return 1 << dateOnly
}

func (p *profile) addMoment(text []byte, given bool) {
	if hasTime, hasZone, ok := cell.ISO(text); ok {
		p.saw(momentShape(true, hasTime, hasZone))
		return
	}
	var m cell.Moment
	shown, failed := traits(1<<respelled), notMoment
	// A zone's name may mean several, so only a type that is given makes it one.
	if m.Scan(text) && (given || !m.NamedZone) {
		var last *cell.Date
		var dates [len(dateOrders)]cell.Date
		for i, order := range dateOrders {
			var ok bool
			if dates[i], ok = m.Date(order); !ok {
				continue
			}
			failed &^= 1 << (notMDY + trait(i))
			shown |= twoDates.when(last != nil && *last != dates[i] && !m.DayFirst)
			last = &dates[i]
		}
	}
	if failed == notMoment {
		if !given {
			shown = failed
		}
		p.saw(shown)
		return
	}
	shown |= dayFirst.when(m.DayFirst) | shortYear.when(m.ShortYear) | tooFine.when(len(m.Fraction) > types.MaxTimePrecision)
	p.saw(shown | failed | momentShape(m.HasDate, m.HasTime, m.Zone != nil))
}
