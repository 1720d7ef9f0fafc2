package settings

import (
	"maps"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// maxNameBytes is where PostgreSQL cuts a name.
const maxNameBytes = 63

// A kind is a type of parameter. Its parse function checks the user's text.
type kind struct {
	name  string
	parse func(parameter, input string) (value, error)
	// choices are those of an enum. low and high bound an integer, which counts milliseconds if isDuration.
	choices    []string
	low, high  int
	isDuration bool
}

// typed pairs canonical text with the store of its typed form. store may be nil.
func typed[T any](text string, x T, store func(*Values, T)) value {
	if store == nil {
		return value{text: text}
	}
	return value{text: text, store: func(v *Values) { store(v, x) }}
}

func invalid(parameter, input string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, "invalid value for parameter %q: %q", parameter, input)
}

// only refuses the values of k that PostgreSQL accepts and Winnow cannot honour.
func (k kind) only(honoured ...string) kind {
	return kind{name: k.name, parse: func(parameter, input string) (value, error) {
		v, err := k.parse(parameter, input)
		if err == nil && !slices.Contains(honoured, v.text) {
			return v, unhonoured(parameter, v.text, honoured...)
		}
		return v, err
	}}
}

func unhonoured(parameter, input string, honoured ...string) error {
	return pgerr.Unsupported("%s = %q", parameter, input).
		WithHint("Supported values: %s.", strings.Join(honoured, ", "))
}

var text = kind{name: "string", parse: func(_, input string) (value, error) { return value{text: input}, nil }}

func boolean(store func(*Values, bool)) kind {
	return kind{name: "bool", parse: func(parameter, input string) (value, error) {
		on, ok := types.ParseBool(input)
		switch {
		case !ok:
			return value{}, pgerr.New(pgerr.InvalidParameterValue, "parameter %q requires a Boolean value", parameter)
		case on:
			return typed("on", on, store), nil
		}
		return typed("off", on, store), nil
	}}
}

func enum(store func(*Values, string), choices ...string) kind {
	return kind{name: "enum", choices: choices, parse: func(parameter, input string) (value, error) {
		choice := strings.ToLower(input)
		if !slices.Contains(choices, choice) {
			return value{}, invalid(parameter, input).WithHint("Available values: %s.", strings.Join(choices, ", "))
		}
		return typed(choice, choice, store), nil
	}}
}

// parseNumber reads a number, multiplies it by unit and rounds it.
func parseNumber(parameter, input, digits string, unit float64, low, high int) (int, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	f = math.RoundToEven(f * unit)
	if err != nil || !(math.Abs(f) <= math.MaxInt32) {
		return 0, invalid(parameter, input)
	}
	n := int(f)
	if n < low || n > high {
		return 0, pgerr.New(pgerr.InvalidParameterValue,
			"%d is outside the valid range for parameter %q (%d .. %d)", n, parameter, low, high)
	}
	return n, nil
}

func integer(low, high int, store func(*Values, int)) kind {
	return kind{name: "integer", low: low, high: high, parse: func(parameter, input string) (value, error) {
		n, err := parseNumber(parameter, input, input, 1, low, high)
		return typed(strconv.Itoa(n), n, store), err
	}}
}

func powerOfTwo(low, high int, store func(*Values, int)) kind {
	return kind{name: "integer", low: low, high: high, parse: func(parameter, input string) (value, error) {
		n, err := parseNumber(parameter, input, input, 1, low, high)
		if err == nil && bits.OnesCount(uint(n)) != 1 {
			err = invalid(parameter, input).WithDetail("The size must be a power of two.")
		}
		return typed(strconv.Itoa(n), n, store), err
	}}
}

// timeUnits descend, so that the first that divides a value is the one to print it in.
var timeUnits = []struct {
	suffix string
	size   time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

// duration is a whole number of milliseconds, written with or without a unit.
func duration(store func(*Values, time.Duration)) kind { return durationFrom(0, store) }

func durationFrom(least int, store func(*Values, time.Duration)) kind {
	return kind{name: "integer", high: math.MaxInt32, isDuration: true, parse: func(parameter, input string) (value, error) {
		trimmed := strings.TrimSpace(input)
		digits := strings.TrimRight(trimmed, "dhimnsu")
		unit := time.Millisecond
		for _, u := range timeUnits {
			if u.suffix == trimmed[len(digits):] {
				unit, trimmed = u.size, digits
				break
			}
		}
		n, err := parseNumber(parameter, input, trimmed, float64(unit)/float64(time.Millisecond), least, math.MaxInt32)
		d := time.Duration(n) * time.Millisecond
		return typed(formatDuration(d), d, store), err
	}}
}

// inUnits returns a value that the kind has accepted as a number of its unit, if it has one.
func (k kind) inUnits(shown string) string {
	for _, u := range timeUnits {
		if n, err := strconv.Atoi(strings.TrimSuffix(shown, u.suffix)); k.isDuration && err == nil && n > 0 {
			return strconv.FormatInt((time.Duration(n) * u.size).Milliseconds(), 10)
		}
	}
	return shown
}

func formatDuration(d time.Duration) string {
	for _, u := range timeUnits {
		if d > 0 && d%u.size == 0 {
			return strconv.FormatInt(int64(d/u.size), 10) + u.suffix
		}
	}
	return strconv.FormatInt(d.Milliseconds(), 10)
}

// applicationName keeps the name short and printable, as it is shown to other sessions and logged.
var applicationName = kind{name: "string", parse: func(_, input string) (value, error) {
	var clean strings.Builder
	for _, c := range []byte(input[:min(len(input), maxNameBytes)]) {
		if c < ' ' || c > '~' {
			clean.WriteString(`\x` + strconv.FormatUint(0x100+uint64(c), 16)[1:])
		} else {
			clean.WriteByte(c)
		}
	}
	return value{text: clean.String()}, nil
}}

// clientEncoding accepts SQL_ASCII too, which asks for no conversion. psql sends it under the C locale.
var clientEncoding = kind{name: "string", parse: func(parameter, input string) (value, error) {
	switch {
	case IsUTF8(input):
		return value{text: "UTF8"}, nil
	case strings.EqualFold(input, "SQL_ASCII"):
		return value{text: "SQL_ASCII"}, nil
	}
	return value{}, unhonoured(parameter, input, "UTF8", "SQL_ASCII")
}}

// IsUTF8 reports whether the name of an encoding is one of those for UTF-8.
func IsUTF8(encoding string) bool {
	// asyncpg sends the name in quotes.
	name := strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToLower(encoding))
	return name == "utf8" || name == "unicode"
}

// dateStyle is a list of words, of which a later one overrides an earlier.
var dateStyle = kind{name: "string", parse: func(parameter, input string) (value, error) {
	order := types.MDY
	for word := range strings.SplitSeq(strings.ToLower(input), ",") {
		switch word = strings.TrimSpace(word); word {
		case "iso":
		case "mdy", "us", "noneuro", "noneuropean", "default":
			order = types.MDY
		case "dmy", "euro", "european":
			order = types.DMY
		case "ymd":
			order = types.YMD
		case "sql", "postgres", "german":
			return value{}, unhonoured(parameter, word, "ISO")
		default:
			return value{}, invalid(parameter, word)
		}
	}
	name := map[types.DateOrder]string{types.MDY: "MDY", types.DMY: "DMY", types.YMD: "YMD"}[order]
	return typed("ISO, "+name, order, func(v *Values, o types.DateOrder) { v.Format.DateOrder = o }), nil
}}

var intervalStyles = map[string]types.IntervalStyle{
	"postgres": types.PostgresIntervals, "postgres_verbose": types.VerboseIntervals,
	"sql_standard": types.StandardIntervals, "iso_8601": types.ISOIntervals,
}

var intervalStyle = enum(func(v *Values, s string) { v.Format.IntervalStyle = intervalStyles[s] },
	slices.Sorted(maps.Keys(intervalStyles))...)

var amountSyntax = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *([kMGT]?B)?$`)

// amount is a cost or a size that nothing reads.
var amount = kind{name: "real", parse: func(parameter, input string) (value, error) {
	if !amountSyntax.MatchString(input) {
		return value{}, invalid(parameter, input)
	}
	return text.parse(parameter, input)
}}

var timeZone = kind{name: "string", parse: func(parameter, input string) (value, error) {
	zone, err := types.LoadZone(input)
	if err != nil {
		return value{}, invalid(parameter, input)
	}
	return typed(zone.String(), zone, func(v *Values, z *time.Location) { v.Format.Location = z }), nil
}}

var searchPath = kind{name: "string", parse: func(parameter, input string) (value, error) {
	schemas, ok := types.SplitIdentifiers(input, ',')
	if !ok {
		return value{}, invalid(parameter, input).WithDetail("List syntax is invalid.")
	}
	schemas = slices.DeleteFunc(schemas, func(name string) bool { return name == "" })
	return typed(input, schemas, func(v *Values, s []string) { v.SearchPath = s }), nil
}}
