package types

import "strings"

// Unit is a unit of time.
type Unit uint8

// The units, from the shortest.
const (
	NoUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

var unitSpellings = [...]string{
	Microsecond: "microsecon us usec usecs usecond useconds", Millisecond: "millisecon ms msec msecs msecond mseconds",
	Second: "second seconds s sec secs", Minute: "minute minutes m min mins", Hour: "hour hours h hr hrs", Day: "day days d",
	Week: "week weeks w", Month: "month months mon mons", Quarter: "quarter qtr", Year: "year years y yr yrs",
	Decade: "decade decades dec decs", Century: "century centuries c cent", Millennium: "millennium millennia mil mils",
}

var unitsByName = func() map[string]Unit {
	units := map[string]Unit{}
	for unit, spellings := range unitSpellings {
		for name := range strings.FieldsSeq(spellings) {
			units[name] = Unit(unit)
		}
	}
	return units
}()

// UnitNamed returns the unit that a word in lower case names, or NoUnit. Only the first ten letters count.
func UnitNamed(word string) Unit { return unitsByName[word[:min(len(word), 10)]] }

// Length returns the unit as an interval.
func (u Unit) Length() Period {
	return [...]Period{
		Microsecond: {Micros: 1}, Millisecond: {Micros: 1000}, Second: {Micros: MicrosPerSecond}, Minute: {Micros: MicrosPerMinute},
		Hour: {Micros: MicrosPerHour}, Day: {Days: 1}, Week: {Days: 7}, Month: {Months: 1}, Quarter: {Months: 3}, Year: {Months: 12},
		Decade: {Months: 120}, Century: {Months: 1200}, Millennium: {Months: 12000},
	}[u]
}
