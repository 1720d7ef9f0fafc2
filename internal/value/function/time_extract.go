package function

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	for name, result := range map[string]string{"extract": "numeric", "date_part": "float8"} {
		for _, source := range []string{"date", "time", "timestamp", "timestamptz", "interval"} {
			t := TypeNamed(source)
			body := Batchwise(extractAll).Guarded(0, func(field types.Value) bool {
				_, err := fieldOf(t, field.Bytes)
				// date_part takes a date as a timestamp, whose range is smaller.
				return err == nil && (source != "date" || name == "extract")
			})
			if t.Base == types.TimestampTZOID {
				body = body.AsStable()
			}
			if t.Base != types.TimeOID && t.Base != types.IntervalOID {
				body = body.Trending(Rising, 1, func(args []types.Value) bool { return slices.Contains(risingFields, strings.ToLower(args[0].Bytes)) })
			}
			Define(name+"(text, "+source+") "+result, body)
		}
	}
}

// risingFields never start again as time goes on.
var risingFields = []string{"epoch", "year", "isoyear", "decade", "century", "millennium"}

// timeField is something that can be extracted. A field is read from the date, from the time of day, or from the offset.
type timeField struct {
	unit types.Unit
	name string
	// scale is the number of decimals in what the function gives.
	scale                       int
	ofDate, ofClock, ofTimeZone func(int64) int64
	// grows is set if the field of an infinity is that infinity. Otherwise it is NULL.
	grows bool
}

// yearOf counts years as they are written, with none between -1 and 1.
func yearOf(date int64) int64 {
	year, _, _ := types.Civil(date)
	return int64(year) - types.BoolInt(year <= 0)
}

func monthOf(date int64) int64 {
	_, month, _ := types.Civil(date)
	return int64(month)
}

func dayOf(date int64) int64 {
	_, _, day := types.Civil(date)
	return int64(day)
}

func dayOfYear(date int64) int64 {
	year, _, _ := types.Civil(date)
	return date - types.DateOf(year, 1, 0)
}

func isoWeekday(date int64) int64 { return int64(types.Weekday(date-1)) + 1 }

// A week of ISO 8601 belongs to the year of its Thursday.
func isoThursday(date int64) int64 { return date - isoWeekday(date) + 4 }
func isoWeek(date int64) int64     { return (dayOfYear(isoThursday(date)) + 6) / 7 }

// eraCount numbers the centuries or millennia, which start with a year that ends in 1.
func eraCount(years int64) func(int64) int64 {
	return func(date int64) int64 {
		year := yearOf(date)
		return (year + (years-1)*(year>>63|1)) / years
	}
}

func secondsOf(clock int64) int64 { return clock % types.MicrosPerMinute }

var fieldsByUnit = [...]timeField{
	types.Microsecond: {ofClock: secondsOf},
	types.Millisecond: {ofClock: secondsOf, scale: 3},
	types.Second:      {ofClock: secondsOf, scale: 6},
	types.Minute:      {ofClock: func(clock int64) int64 { return clock / types.MicrosPerMinute % 60 }},
	types.Hour:        {ofClock: func(clock int64) int64 { return clock / types.MicrosPerHour }},
	types.Day:         {ofDate: dayOf},
	types.Week:        {ofDate: isoWeek},
	types.Month:       {ofDate: monthOf},
	types.Quarter:     {ofDate: func(date int64) int64 { return (monthOf(date) + 2) / 3 }},
	types.Year:        {ofDate: yearOf, grows: true},
	types.Decade: {grows: true, ofDate: func(date int64) int64 {
		year, _, _ := types.Civil(date)
		decade, _ := types.FloorDiv(int64(year), 10)
		return decade
	}},
	types.Century:    {ofDate: eraCount(100), grows: true},
	types.Millennium: {ofDate: eraCount(1000), grows: true},
}

var fieldsByName = map[string]timeField{
	"dow":             {ofDate: func(date int64) int64 { return int64(types.Weekday(date)) }},
	"isodow":          {ofDate: isoWeekday},
	"doy":             {ofDate: dayOfYear},
	"isoyear":         {ofDate: func(date int64) int64 { return yearOf(isoThursday(date)) }, grows: true},
	"julian":          {grows: true},
	"epoch":           {grows: true},
	"timezone":        {ofTimeZone: func(seconds int64) int64 { return seconds }},
	"timezone_hour":   {ofTimeZone: func(seconds int64) int64 { return seconds / 3600 }},
	"timezone_minute": {ofTimeZone: func(seconds int64) int64 { return seconds / 60 % 60 }},
}

func errUnknownUnit(name string, t types.Type) error {
	return invalidParameter(`unit "%s" not recognized for type %s`, name, t.Bare())
}

func errUnsupportedUnit(name string, t types.Type) *pgerr.Error {
	return pgerr.New(pgerr.FeatureNotSupported, `unit "%s" not supported for type %s`, name, t.Bare())
}

func fieldOf(t types.Type, name string) (*timeField, error) {
	name = strings.ToLower(name)
	field, known := fieldsByName[name]
	if unit := types.UnitNamed(name); unit != types.NoUnit {
		field, known = fieldsByUnit[unit], true
		field.unit = unit
	}
	field.name = name
	supported := field.ofTimeZone == nil
	switch t.Base {
	case types.DateOID:
		supported = supported && field.ofClock == nil
	case types.TimeOID:
		supported = field.ofClock != nil || name == "epoch"
	case types.IntervalOID:
		supported = field.unit != types.NoUnit && field.unit != types.Week || name == "epoch"
	case types.TimestampTZOID:
		supported = true
	}
	switch {
	case !known:
		return nil, errUnknownUnit(name, t)
	case !supported:
		return nil, errUnsupportedUnit(name, t)
	}
	return &field, nil
}

func extractAll(c *Call, rows int) error {
	names, values, t := c.Args[0], c.Args[1], c.Args[1].Type
	if t.Base == types.DateOID && c.Out.Kind == types.Float {
		t = types.Timestamp
	}
	zone := c.zoneOf(1)
	for row := range rows {
		field, err := compiledFrom(c, names.Bytes(row), func(name string) (*timeField, error) { return fieldOf(t, name) })
		if err != nil {
			return err
		}
		if row == 0 && names.Constant && t.Base == types.DateOID && field.ofDate != nil && Magnitudes(values.Ints)>>30 == 0 {
			extractFromFiniteDates(c, field)
			return nil
		}
		if row == 0 && names.Constant && (t.Base == types.TimestampOID || t.Base == types.TimestampTZOID) && values.Type.Base == t.Base &&
			zone == time.UTC && c.Out.Kind != types.Float && (field.ofDate != nil || field.ofClock != nil) && Magnitudes(values.Ints)>>62 == 0 {
			extractFromFiniteTimestamps(c, field)
			return nil
		}
		switch {
		case t.Base == types.IntervalOID:
			field.appendOfInterval(c, types.UnpackInterval(values.Bytes(row)))
		case t.Base == types.TimeOID && field.ofClock == nil:
			c.appendExtracted(types.Int128Of(values.Ints[row]), 6)
		case t.Base == types.TimeOID:
			c.appendExtracted(types.Int128Of(field.ofClock(values.Ints[row])), field.scale)
		case t.Base == types.DateOID:
			field.appendOfDate(c, values.Ints[row])
		case values.Type.Base == types.DateOID:
			ts, err := types.StartOfDate(zone, values.Ints[row])
			if err != nil {
				return err
			}
			field.appendOfTimestamp(c, ts, zone)
		default:
			field.appendOfTimestamp(c, values.Ints[row], zone)
		}
	}
	return nil
}

func extractFromFiniteDates(c *Call, field *timeField) {
	dates := c.Args[1].Ints
	c.Out.ResetScaled(c.Out.Type, 0)
	c.Out.Resize(len(dates))
	results := c.Out.Ints[:len(dates)]
	if field.unit == types.Year && Magnitudes(dates) < nearDates {
		yearsOfNearDates(results, dates)
		return
	}
	for i, date := range dates {
		results[i] = field.ofDate(date)
	}
}

func extractFromFiniteTimestamps(c *Call, field *timeField) {
	c.Out.ResetScaled(c.Out.Type, field.scale)
	c.Out.Resize(c.rows)
	for i, ts := range c.Args[1].Ints {
		if date, clock := types.SplitTimestamp(ts); field.ofDate != nil {
			c.Out.Ints[i] = field.ofDate(date)
		} else {
			c.Out.Ints[i] = field.ofClock(clock)
		}
	}
}

// nearDates is a number of days, some 1,400 years, either side of the epoch.
const nearDates = 1 << 19

// yearsOfNearDates counts from 1 March 400, in 32 bits. January and February are the days of a year from the 306th on.
func yearsOfNearDates(years, dates []int64) {
	const daysPer400Years, daysPer4Years = 146097, 1461
	origin := types.DateOf(400, 3, 1)
	for i, date := range dates[:len(years)] {
		quarters := 4*uint32(date-origin) + 3
		inCentury := quarters%daysPer400Years | 3
		years[i] = int64(400 + 100*(quarters/daysPer400Years) + (inCentury+daysPer4Years-4*306)/daysPer4Years)
	}
}

func (c *Call) appendExtracted(unscaled types.Int128, scale int) {
	narrow, fits := unscaled.Int64()
	switch {
	case c.Out.Kind != types.Float && fits:
		c.Out.AppendScaled(narrow, scale)
	case c.Out.Kind != types.Float:
		c.Out.AppendValue(types.BytesValue(string(unscaled.AppendScaled(nil, scale))))
	case fits:
		c.Out.AppendFloat(float64(narrow) / float64(types.Pow10[scale]))
	default:
		c.Out.AppendFloat(types.NumericToFloat(string(unscaled.AppendScaled(nil, scale))))
	}
}

func (c *Call) appendNumber(numeric string) {
	if c.Out.Kind == types.Float {
		c.Out.AppendFloat(types.NumericToFloat(numeric))
	} else {
		c.Out.AppendValue(types.BytesValue(numeric))
	}
}

func (f *timeField) appendOfInfinity(c *Call, sign int64) {
	if f.grows {
		c.appendNumber(types.FloatToNumeric(math.Inf(int(sign)), 1))
	} else {
		c.Out.AppendNull()
	}
}

func (f *timeField) appendOfDate(c *Call, date int64) {
	switch {
	case !types.IsFiniteDate(date):
		f.appendOfInfinity(c, date)
	case f.ofDate != nil:
		c.appendExtracted(types.Int128Of(f.ofDate(date)), 0)
	case f.name == "epoch":
		c.appendExtracted(types.Int128Of(date*types.SecondsPerDay+types.UnixEpochSeconds), 0)
	default:
		c.appendExtracted(types.Int128Of(date+types.JulianEpoch), 0)
	}
}

func (f *timeField) appendOfTimestamp(c *Call, ts int64, zone *time.Location) {
	if !types.IsFiniteTimestamp(ts) {
		f.appendOfInfinity(c, ts)
		return
	}
	offset := types.ZoneOffset(zone, ts)
	date, clock := types.SplitTimestamp(ts + offset)
	switch {
	case f.ofDate != nil:
		c.appendExtracted(types.Int128Of(f.ofDate(date)), 0)
	case f.ofClock != nil:
		c.appendExtracted(types.Int128Of(f.ofClock(clock)), f.scale)
	case f.ofTimeZone != nil:
		c.appendExtracted(types.Int128Of(f.ofTimeZone(offset/types.MicrosPerSecond)), 0)
	case f.name == "epoch":
		c.appendExtracted(types.Int128Of(ts).AddInt64(types.UnixEpochMicros), 6)
	default:
		fraction := types.DecimalOfInt(clock).Div(types.DecimalOfInt(types.MicrosPerDay))
		c.appendNumber(types.DecimalOfInt(date + types.JulianEpoch).Add(fraction).String())
	}
}

func (f *timeField) appendOfInterval(c *Call, p types.Period) {
	months := int64(p.Months)
	var value int64
	switch {
	case f.unit == types.NoUnit:
		// A year counts as 365.25 days.
		quarterDays := 1461*(months/12) + 4*types.DaysPerMonth*(months%12) + 4*int64(p.Days)
		c.appendExtracted(types.Mul128(quarterDays, types.MicrosPerDay/4).AddInt64(p.Micros), 6)
		return
	case f.ofClock != nil:
		value = f.ofClock(p.Micros)
	case f.unit == types.Day:
		value = int64(p.Days)
	case f.unit == types.Month:
		value = months % 12
	case f.unit == types.Quarter:
		value = months%12/3 + 1
	default:
		value = months / int64(f.unit.Length().Months)
	}
	c.appendExtracted(types.Int128Of(value), f.scale)
}
