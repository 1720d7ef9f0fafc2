package function

import (
	"github.com/winnowdb/winnow/internal/value/function/internal/template"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	DefineFor("timestamp timestamptz interval", "to_char($, text) text stable", Batchwise(formatTimes))
	DefineFor("int4 int8 float4 float8 numeric", "to_char($, text) text stable", Lift2(formatNumber))
	Define("to_date(text, text) date stable", Lift2(func(c *Call, text string, source []byte) (int64, error) {
		m, err := readTime(c, text, source)
		if err == nil && (m.Date < types.MinDate || m.Date > types.MaxDate) {
			err = errFieldOverflow(`date out of range: "%s"`, text)
		}
		return m.Date, err
	}))
	Define("to_timestamp(text, text) timestamptz stable", Lift2(func(c *Call, text string, source []byte) (int64, error) {
		m, err := readTime(c, text, source)
		switch {
		case err != nil:
			return 0, err
		case m.Zone != "":
			return types.JoinTimestamp(m.Date, m.Clock-m.Offset*types.MicrosPerSecond)
		}
		return types.InstantOf(c.Zone(), m.Date, m.Clock)
	}))
	Define("to_number(text, text) numeric stable", Lift2(func(c *Call, text string, source []byte) (types.Value, error) {
		t, err := compiledFrom(c, source, template.CompileNumber)
		if err != nil || len(source) == 0 {
			return types.Null, err
		}
		numeric, err := t.Read(text)
		return types.BytesValue(numeric), err
	}))
}

func timeTemplate(c *Call, source []byte) (template.Time, error) {
	return compiledFrom(c, source, func(source string) (template.Time, error) { return template.CompileTime(source), nil })
}

func readTime(c *Call, text string, source []byte) (template.Moment, error) {
	t, err := timeTemplate(c, source)
	if err != nil {
		return template.Moment{}, err
	}
	return t.Read(text)
}

func formatTimes(c *Call, rows int) error {
	for row := range rows {
		if err := formatTime(c, c.Args[0].Value(row), c.Args[1].Bytes(row)); err != nil {
			return err
		}
	}
	return nil
}

func formatTime(c *Call, value types.Value, source []byte) error {
	var m template.Moment
	switch t := c.Args[0].Type.Base; {
	case len(source) == 0 || !types.IsFiniteTimestamp(value.Int):
		c.Out.AppendNull()
		return nil
	case t == types.IntervalOID:
		p := types.UnpackInterval(value.Bytes)
		m.Interval, m.Clock = &p, p.Micros
	case t == types.TimestampTZOID:
		name, offset := types.TimeFromTimestamp(value.Int).In(c.Zone()).Zone()
		m.Zone, m.Offset = name, int64(offset)
		fallthrough
	default:
		m.Date, m.Clock = types.SplitTimestamp(value.Int + m.Offset*types.MicrosPerSecond)
	}
	t, err := timeTemplate(c, source)
	if err != nil {
		return err
	}
	text, err := t.Append(c.Out.Data, m)
	if err != nil {
		return err
	}
	if c.Out.AppendBuilt(text); len(text) > vector.BatchBytes {
		return c.Reserve(0)
	}
	return nil
}

func formatNumber(c *Call, value types.Value, source []byte) (string, error) {
	t, err := compiledFrom(c, source, template.CompileNumber)
	switch {
	case err != nil:
		return "", err
	case c.Args[0].Type.Kind() != types.Float || value.Float-value.Float != 0:
		return t.Format(c.ArgText(0)), nil
	case c.Args[0].Type.Base == types.Float4OID:
		return t.FormatFloat(value.Float, template.Float4Digits), nil
	}
	return t.FormatFloat(value.Float, template.Float8Digits), nil
}
