package function

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("quote_ident(text) text stable infallible", Lift1(func(c *Call, name string) (string, error) { return c.Quote(name), nil }).AsRevised())
	Define("quote_literal(text) text", Pure1(quoteLiteral))
	Define("quote_literal(anyelement) text stable infallible", Lift(quoteNullable))
	Define("quote_nullable(text) text nulls infallible", Lift(quoteNullable))
	Define("quote_nullable(anyelement) text stable nulls infallible", Lift(quoteNullable))
	formatting := Lift(format)
	formatting.SpreadsNull = true
	Define("format(text) text stable nulls", formatting)
	Define("format(text, any...) text stable nulls", formatting)
}

func quoteLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

func quoteNullable(c *Call) (string, error) {
	if c.Args[0].IsNull(c.Row) {
		return "NULL", nil
	}
	return quoteLiteral(string(c.appendCastText(nil, 0))), nil
}

// formatSpecifier captures the position, flags, width, star, position of the width, and type.
var formatSpecifier = regexp.MustCompile(`(?s)^(?:(\d+)\$)?(-*)(?:(\d+)|(\*)(?:(\d+)\$)?)?(.?)`)

func format(c *Call) (types.Value, error) {
	if c.Args[0].IsNull(c.Row) {
		return types.Null, nil
	}
	var result strings.Builder
	f := formatter{Call: c}
	for rest, more := c.Arg(0).Bytes, true; more; {
		var literal string
		literal, rest, more = strings.Cut(rest, "%")
		if result.WriteString(literal); strings.HasPrefix(rest, "%") {
			result.WriteByte('%')
			rest = rest[1:]
		} else if more {
			specifier := formatSpecifier.FindStringSubmatch(rest)
			if err := f.write(&result, specifier); err != nil {
				return types.Null, err
			}
			rest = rest[len(specifier[0]):]
		}
	}
	return types.BytesValue(result.String()), nil
}

type formatter struct {
	*Call
	// last is the argument that was used last.
	last int
}

var errFormatNumber = pgerr.New(pgerr.NumericValueOutOfRange, "number is out of range")

// take moves to the argument at a position, or to the next if none is given.
func (f *formatter) take(position string) error {
	if f.last++; position != "" {
		n, err := strconv.ParseInt(position, 10, 32)
		if f.last = int(n); err != nil {
			return errFormatNumber
		}
	}
	switch {
	case f.last == 0:
		return invalidParameter("format specifies argument 0, but arguments are numbered from 1")
	case f.last >= len(f.Args):
		return invalidParameter("too few arguments for format()")
	}
	return nil
}

func (f *formatter) width(specifier []string) (int64, error) {
	if specifier[4] == "" {
		width, err := strconv.ParseInt("0"+specifier[3], 10, 32)
		if err != nil {
			return 0, errFormatNumber
		}
		return width, nil
	}
	if err := f.take(specifier[5]); err != nil || f.Arg(f.last).Null {
		return 0, err
	}
	width, err := types.ParseText(nil, types.Int4, f.ArgText(f.last))
	if width.Int == math.MinInt32 {
		err = errFormatNumber
	}
	return width.Int, err
}

func (f *formatter) write(result *strings.Builder, specifier []string) error {
	const hint = `For a single "%%" use "%%%%".`
	kind := specifier[6]
	if kind == "" {
		return invalidParameter("unterminated format() type specifier").WithHint(hint)
	} else if !strings.Contains("sIL", kind) {
		return invalidParameter(`unrecognized format() type specifier "%s"`, kind).WithHint(hint)
	}
	width, err := f.width(specifier)
	if err == nil {
		err = f.take(specifier[1])
	}
	if err != nil {
		return err
	}
	var text string
	switch null := f.Arg(f.last).Null; {
	case null && kind == "I":
		return pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case null && kind == "L":
		text = "NULL"
	case null:
	case kind == "I":
		text = f.Quote(f.ArgText(f.last))
	case kind == "L":
		text = quoteLiteral(f.ArgText(f.last))
	default:
		text = f.ArgText(f.last)
	}
	missing := max(max(width, -width)-int64(utf8.RuneCountInString(text)), 0)
	if err := f.Reserve(int64(result.Len()+len(text)) + missing); err != nil {
		return err
	}
	if padding := strings.Repeat(" ", int(missing)); width < 0 || specifier[2] != "" {
		result.WriteString(text + padding)
	} else {
		result.WriteString(padding + text)
	}
	return nil
}
