package pathquery

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function/internal/template"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/types"
)

// momentKind is one of the five types that the method datetime gives.
type momentKind struct{ dated, timed, zoned bool }

func (k momentKind) name() string {
	name := "time"
	switch {
	case !k.timed:
		return "date"
	case k.dated:
		name = "timestamp"
	}
	if k.zoned {
		name += "tz"
	}
	return name
}

func (k momentKind) sqlName() string {
	switch {
	case !k.timed:
		return k.name()
	case k.zoned:
		k.zoned = false
		return k.name() + " with time zone"
	}
	return k.name() + " without time zone"
}

// moment is a local time, with the offset that it was written with. clock and offset are in microseconds.
type moment struct {
	kind                momentKind
	date, clock, offset int64
}

func (m moment) appendText(dst []byte) []byte {
	switch {
	case !m.kind.timed:
		return types.AppendIntText(dst, nil, types.Date, m.date)
	case m.kind.dated:
		return types.AppendXSDTimestamp(dst, m.date, m.clock, m.offset, m.kind.zoned)
	}
	if dst = types.AppendIntText(dst, nil, types.Time, m.clock); m.kind.zoned {
		dst = types.AppendXSDOffset(dst, m.offset)
	}
	return dst
}

// isoFormats are those that are tried when no template is given. No text suits two.
var isoFormats = func() []template.Time {
	formats := []template.Time{template.CompileTime("yyyy-mm-dd")}
	for _, date := range []string{"", "yyyy-mm-dd ", `yyyy-mm-dd"T"`} {
		for _, zone := range []string{"TZH:TZM", "TZH", ""} {
			for _, fraction := range []string{".US", ""} {
				formats = append(formats, template.CompileTime(date+"HH24:MI:SS"+fraction+zone))
			}
		}
	}
	return formats
}()

func (q *Query) readMoment(n *jsonpath.Node, it item) (moment, error) {
	if it.Kind() != jsonb.String {
		return moment{}, errMethod(pgerr.InvalidJSONDatetimeArgument, n.Op, "a string")
	}
	text := string(it.Bytes())
	if n.Left != nil {
		format, err := q.templateOf(n)
		if err != nil {
			return moment{}, q.abort(err)
		}
		return readAs(format, text)
	}
	for range isoFormats {
		if m, err := readAs(isoFormats[q.lastFormat], text); err == nil {
			return m, nil
		}
		q.lastFormat = (q.lastFormat + 1) % len(isoFormats)
	}
	return moment{}, pgerr.New(pgerr.InvalidJSONDatetimeArgument, `datetime format is not recognized: "%s"`, text).
		WithHint("Use a datetime template argument to specify the input data format.")
}

func (q *Query) templateOf(n *jsonpath.Node) (template.Time, error) {
	if format, ok := q.templates[n]; ok {
		return format, nil
	}
	format := template.CompileTime(string(n.Left.Value.Bytes()))
	if err := format.CheckStandard(); err != nil {
		return nil, err
	}
	q.templates[n] = format
	return format, nil
}

func readAs(format template.Time, text string) (m moment, _ error) {
	read, err := format.ReadStandard(text)
	m = moment{date: read.Date, clock: read.Clock, offset: read.Offset * types.MicrosPerSecond}
	switch m.kind.dated, m.kind.timed, m.kind.zoned = format.Parts(); {
	case err != nil:
	case !m.kind.dated && !m.kind.timed:
		err = pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is not dated and not timed")
	case !m.kind.timed && m.kind.zoned:
		err = pgerr.New(pgerr.InvalidDatetimeFormat, "datetime format is zoned but not timed")
	case !m.kind.dated:
		m.date = 0
	case m.kind.timed:
		_, err = types.JoinTimestamp(m.date, m.clock-m.offset)
	case m.date < types.MinDate || m.date > types.MaxDate:
		err = pgerr.New(pgerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	}
	return m, err
}

// compareMoments declines to compare a time of day with a date or a timestamp.
func (q *Query) compareMoments(a, b moment) (order int, ok bool) {
	switch {
	case a.kind.dated != b.kind.dated:
		return 0, false
	case b.kind.zoned && !a.kind.zoned:
		a.offset = q.offsetFor(a, b.kind)
	case a.kind.zoned && !b.kind.zoned:
		b.offset = q.offsetFor(b, a.kind)
	}
	// Dates reach further than microseconds can count, and two that are days apart need no clock.
	days := max(-3, min(a.date-b.date, 3))
	order = cmp.Compare(days*types.MicrosPerDay+a.clock-a.offset, b.clock-b.offset)
	if !a.kind.dated {
		order = cmp.Or(order, cmp.Compare(b.offset, a.offset))
	}
	return order, true
}

// offsetFor returns that of the session's zone at a local time. A time of day is taken to be today's.
func (q *Query) offsetFor(m moment, other momentKind) int64 {
	if q.Zoned == nil {
		q.fatal = cmp.Or[error](q.fatal, pgerr.New(pgerr.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage", m.kind.name(), other.name()).
			WithHint("Use *_tz() function for time zone support."))
		return 0
	}
	if !m.kind.dated {
		m.date = types.DateAt(q.Zoned.Zone(), types.TimestampFromTime(q.Zoned.Now))
	}
	return types.LocalOffset(q.Zoned.Zone(), min(m.date, types.MaxTimestampDate)*types.MicrosPerDay+m.clock)
}
