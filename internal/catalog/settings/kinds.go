package settings

import (
	"maps"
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
	// choices are those of an enum. low and high bound a number, which counts its unit.
	choices         []string
	low, high, unit string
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
	parse := k.parse
	k.parse = func(parameter, input string) (value, error) {
		v, err := parse(parameter, input)
		if err == nil && !slices.Contains(honoured, v.text) {
			return v, unhonoured(parameter, v.text, honoured...)
		}
		return v, err
	}
	return k
}

// also adds other spellings, in any case. Each is given in lower case, and followed by the value that it stands for.
func (k kind) also(spellings ...string) kind {
	parse := k.parse
	k.parse = func(parameter, input string) (value, error) {
		for pair := range slices.Chunk(spellings, 2) {
			if word := strings.ToLower(input); word == pair[0] || switchWords[word] == pair[0] {
				return parse(parameter, pair[1])
			}
		}
		return parse(parameter, input)
	}
	return k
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

// switchWords stand for on and off among other choices.
var switchWords = map[string]string{"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}

func enum(store func(*Values, string), choices ...string) kind {
	return kind{name: "enum", choices: choices, parse: func(parameter, input string) (value, error) {
		choice := strings.ToLower(input)
		if meant, ok := switchWords[choice]; ok && slices.Contains(choices, meant) {
			choice = meant
		}
		if !slices.Contains(choices, choice) {
			return value{}, invalid(parameter, input).WithHint("Available values: %s.", strings.Join(choices, ", "))
		}
		return typed(choice, choice, store), nil
	}}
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
	format, order := types.ISODates, types.MDY
	for word := range strings.SplitSeq(strings.ToLower(input), ",") {
		switch word = strings.TrimSpace(word); word {
		case "default":
			format, order = types.ISODates, types.MDY
		case "iso":
			format = types.ISODates
		case "sql":
			format = types.SQLDates
		case "postgres":
			format = types.PostgresDates
		case "german":
			format, order = types.GermanDates, types.DMY
		case "mdy", "us", "noneuro", "noneuropean":
			order = types.MDY
		case "dmy", "euro", "european":
			order = types.DMY
		case "ymd":
			order = types.YMD
		default:
			return value{}, invalid(parameter, word)
		}
	}
	name := map[types.DateOrder]string{types.MDY: "MDY", types.DMY: "DMY", types.YMD: "YMD"}[order]
	name = [...]string{types.ISODates: "ISO", types.SQLDates: "SQL", types.PostgresDates: "Postgres", types.GermanDates: "German"}[format] + ", " + name
	return typed(name, order, func(v *Values, o types.DateOrder) { v.Format.DateFormat, v.Format.DateOrder = format, o }), nil
}}

var intervalStyles = map[string]types.IntervalStyle{
	"postgres": types.PostgresIntervals, "postgres_verbose": types.VerboseIntervals,
	"sql_standard": types.StandardIntervals, "iso_8601": types.ISOIntervals,
}

var intervalStyle = enum(func(v *Values, s string) { v.Format.IntervalStyle = intervalStyles[s] },
	slices.Sorted(maps.Keys(intervalStyles))...)

var timeZone = kind{name: "string", parse: func(parameter, input string) (value, error) {
	zone, err := types.LoadZone(input)
	if err != nil {
		return value{}, invalid(parameter, input)
	}
	return typed(zone.String(), zone, func(v *Values, z *time.Location) { v.Format.Location = z }), nil
}}

// restrictedKinds lists the kinds of relation that queries may not use. pg_dump guards itself so.
var restrictedKinds = kind{name: "string", parse: func(parameter, input string) (value, error) {
	kinds, ok := types.SplitIdentifiers(input, ',')
	if !ok || slices.ContainsFunc(kinds, func(kind string) bool { return kind != "view" && kind != "foreign-table" }) {
		return value{}, invalid(parameter, input)
	}
	return typed(input, kinds, func(v *Values, kinds []string) {
		v.RestrictViews, v.RestrictForeignTables = slices.Contains(kinds, "view"), slices.Contains(kinds, "foreign-table")
	}), nil
}}

func names(set func(*Values, []string)) kind {
	return kind{name: "string", parse: func(parameter, input string) (value, error) {
		listed, ok := types.SplitIdentifiers(input, ',')
		if !ok {
			return value{}, invalid(parameter, input).WithDetail("List syntax is invalid.")
		}
		return typed(input, slices.DeleteFunc(listed, func(name string) bool { return name == "" }), set), nil
	}}
}
