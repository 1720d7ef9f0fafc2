package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"
)

// Period is an unpacked interval. A value holds it in 16 bytes as the wire does: micros, days, months, big-endian.
type Period struct {
	Months, Days int32
	Micros       int64
}

const intervalBytes = 16

// UnpackInterval reads an interval.
func UnpackInterval[S Text8](packed S) Period {
	if len(packed) < intervalBytes {
		return Period{}
	}
	return Period{Micros: int64(uint64At(packed, 0)), Days: int32(uint32At(packed, 8)), Months: int32(uint32At(packed, 12))}
}

// Append appends the packed interval.
func (p Period) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(p.Micros))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(p.Days)), uint32(p.Months))
}

// Value returns the packed interval.
func (p Period) Value() Value { return BytesValue(string(p.Append(make([]byte, 0, intervalBytes)))) }

// NewPeriod returns an interval, or an error if its months or days do not fit.
func NewPeriod(months, days, micros int64) (Period, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return Period{}, ErrIntervalRange
	}
	return Period{int32(months), int32(days), micros}, nil
}

// span returns the length by which intervals compare, as whole days and the rest.
func (p Period) span() (days, micros int64) {
	days, micros = FloorDiv(p.Micros, MicrosPerDay)
	return days + int64(p.Months)*DaysPerMonth + int64(p.Days), micros
}

func intervalOfSpan(days, micros int64) Period {
	if days < 0 && micros > 0 {
		days, micros = days+1, micros-MicrosPerDay
	}
	clamp := func(n int64) int64 { return min(max(n, math.MinInt32), math.MaxInt32) }
	var months int64
	if days != clamp(days) {
		months = clamp(days / DaysPerMonth)
		days -= months * DaysPerMonth
	}
	return Period{int32(months), int32(clamp(days)), micros + (days-clamp(days))*MicrosPerDay}
}

// Compare orders intervals by length.
func (p Period) Compare(q Period) int {
	pDays, pMicros := p.span()
	qDays, qMicros := q.span()
	return cmp.Or(cmp.Compare(pDays, qDays), cmp.Compare(pMicros, qMicros))
}

// Add returns p+q.
func (p Period) Add(q Period) (Period, error) {
	micros, ok := AddInt64(p.Micros, q.Micros)
	if !ok {
		return Period{}, ErrIntervalRange
	}
	return NewPeriod(int64(p.Months)+int64(q.Months), int64(p.Days)+int64(q.Days), micros)
}

// Sub returns p-q.
func (p Period) Sub(q Period) (Period, error) {
	micros, ok := SubInt64(p.Micros, q.Micros)
	if !ok {
		return Period{}, ErrIntervalRange
	}
	return NewPeriod(int64(p.Months)-int64(q.Months), int64(p.Days)-int64(q.Days), micros)
}

// Mul returns p*factor.
func (p Period) Mul(factor float64) (Period, error) {
	return fractionalPeriod(float64(p.Months)*factor, float64(p.Days)*factor, float64(p.Micros)*factor)
}

// Div returns p/divisor.
func (p Period) Div(divisor float64) (Period, error) {
	if divisor == 0 {
		return Period{}, ErrDivisionByZero
	}
	return fractionalPeriod(float64(p.Months)/divisor, float64(p.Days)/divisor, float64(p.Micros)/divisor)
}

// fractionalPeriod passes fractions of months down to days, and those of days down to microseconds.
func fractionalPeriod(months, days, micros float64) (Period, error) {
	if !(math.Abs(months) <= 1<<31 && math.Abs(days) <= 1<<31) {
		return Period{}, ErrIntervalRange
	}
	toSixPlaces := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthFraction := math.Modf(months)
	days, dayFraction := math.Modf(days)
	daysOfMonths := toSixPlaces(monthFraction * DaysPerMonth)
	seconds := toSixPlaces((dayFraction + daysOfMonths - math.Trunc(daysOfMonths)) * SecondsPerDay)
	daysOfSeconds := math.Trunc(seconds / SecondsPerDay)
	micros = math.RoundToEven(micros + float64((seconds-daysOfSeconds*SecondsPerDay)*MicrosPerSecond))
	if !(micros >= -1<<63 && micros < 1<<63) {
		return Period{}, ErrIntervalRange
	}
	return NewPeriod(int64(months), int64(days)+int64(daysOfMonths)+int64(daysOfSeconds), int64(micros))
}

// fit drops the fields below the last that t names, and rounds the seconds.
func (p Period) fit(t Type) (Period, error) {
	fields, precision := t.intervalModifier()
	switch {
	case fields&secondField != 0:
	case fields&minuteField != 0:
		p.Micros -= p.Micros % MicrosPerMinute
	case fields&hourField != 0:
		p.Micros -= p.Micros % MicrosPerHour
	case fields&dayField != 0:
		p.Micros = 0
	case fields&monthField != 0:
		p = Period{Months: p.Months}
	default:
		p = Period{Months: p.Months / 12 * 12}
	}
	if precision < MaxTimePrecision {
		unit, ok := Pow10[MaxTimePrecision-precision], false
		if p.Micros, ok = MulInt64(DivRound(p.Micros, unit), unit); !ok {
			return p, ErrIntervalRange
		}
	}
	return p, nil
}

// AddToTimestamp returns ts+p. Months and days move the clock of the zone, which is UTC for a plain timestamp.
func (p Period) AddToTimestamp(ts int64, zone *time.Location) (int64, error) {
	if !IsFiniteTimestamp(ts) {
		return ts, nil
	}
	var err error
	if p.Months != 0 {
		date, clock := SplitTimestamp(ToLocal(zone, ts))
		year, month, day := Civil(date)
		years, months := FloorDiv(int64(year)*12+int64(month-1)+int64(p.Months), 12)
		year, month = int(years), int(months)+1
		if ts, err = InstantOf(zone, DateOf(year, month, min(day, DaysInMonth(year, month))), clock); err != nil {
			return 0, err
		}
	}
	if p.Days != 0 {
		date, clock := SplitTimestamp(ToLocal(zone, ts))
		if ts, err = InstantOf(zone, date+int64(p.Days), clock); err != nil {
			return 0, err
		}
	}
	ts, ok := AddInt64(ts, p.Micros)
	if !ok {
		return 0, ErrTimestampRange
	}
	return CheckTimestamp(ts)
}
