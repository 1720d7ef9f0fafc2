package filetable

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// options is the named arguments of read_csv.
type options struct {
	infer.Options
	// spelled is the same for calls with the same arguments, and for no others.
	spelled string
}

// setter takes the text of an argument, or of one element if it is an array.
type setter func(text string) error

// lists are the arguments that may be arrays.
var lists = []string{"nulls", "types", "skip_columns"}

// setters has the arguments by name. They are the flags of winnow import.
func (o *options) setters() map[string]setter {
	text := func(to *string) setter { return func(text string) error { *to = text; return nil } }
	list := func(to *[]string) setter { return func(text string) error { *to = append(*to, text); return nil } }
	flag := func(to *bool) setter {
		return func(text string) error {
			value, err := types.ParseText(nil, types.Bool, text)
			*to = value.Int != 0
			return err
		}
	}
	count := func(to **int) setter {
		return func(text string) error {
			value, err := types.ParseText(nil, types.Int4, text)
			*to = new(int(value.Int))
			return err
		}
	}
	return map[string]setter{
		"delimiter": o.SetDelimiter, "decimal_mark": o.SetDecimalMark, "date_order": o.SetDateOrder, "header": o.setHeader, "types": o.addType,
		"encoding": text(&o.Encoding), "nulls": list(&o.Nulls), "skip_columns": list(&o.SkipColumns),
		"skip_rows": count(&o.SkipRows), "skip_footer": count(&o.SkipFooter),
		"no_header": flag(&o.NoHeader), "row_names": flag(&o.RowNames), "no_quotes": flag(&o.NoQuotes), "quotes": flag(&o.Quotes),
		"backslash": flag(&o.Backslash), "pad_rows": flag(&o.PadRows), "keep_spaces": flag(&o.KeepSpaces),
		"keep_empty_rows": flag(&o.KeepEmptyRows), "round": flag(&o.Round),
	}
}

// setHeader takes the number of a line, or true for the first, or false for none.
func (o *options) setHeader(text string) error {
	line, err := types.ParseText(nil, types.Int4, text)
	if err != nil {
		line, err = types.ParseText(nil, types.Bool, text)
	}
	if err != nil || line.Int < 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "%q is not the number of a line, true or false", text)
	}
	o.HeaderLine, o.NoHeader = int(line.Int), o.NoHeader || line.Int == 0
	return nil
}

func (o *options) addType(text string) error {
	at := strings.LastIndexByte(text, '=')
	if at < 1 {
		return pgerr.New(pgerr.InvalidParameterValue, "%q is not of the form column=type", text)
	}
	t, err := sqlfront.ParseType(schema.BuiltIns{}, text[at+1:])
	if err == nil && !t.Info().Storable {
		err = pgerr.Unsupported("reading a column from a file as type %s", t)
	}
	o.Given = append(o.Given, infer.Column{Name: infer.CleanName(text[:at]), Type: t})
	return err
}

func readOptions(env *expr.Env, given []sqlfront.FileOption) (*options, error) {
	o := &options{}
	setters := o.setters()
	for _, option := range given {
		if setters[option.Name] == nil {
			return nil, pgerr.New(pgerr.UndefinedFunction, "%s has no argument %q", sqlfront.ReadCSV, option.Name).
				WithHint("Its named arguments are %s.", strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		}
		texts, err := textsOf(env, option)
		for i := 0; i < len(texts) && err == nil; i++ {
			err = setters[option.Name](texts[i])
		}
		if err != nil {
			return nil, pgerr.New(pgerr.From(err).Code, "argument %s of %s: %w", option.Name, sqlfront.ReadCSV, err)
		}
		o.spelled += fmt.Sprintf("%s%q", option.Name, texts)
	}
	return o, o.check(sqlfront.ReadCSV)
}

func (o *options) check(subject string) error {
	if o.NoHeader && o.HeaderLine > 0 || o.NoQuotes && o.Quotes {
		return pgerr.New(pgerr.InvalidParameterValue, "%s cannot have both header and no_header, or both quotes and no_quotes", subject)
	}
	return nil
}

// ParseOptions reads options that have the names of read_csv's arguments, from the text of each one's values.
func ParseOptions(given map[string][]string) (infer.Options, error) {
	o := &options{}
	setters := o.setters()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if setters[name] == nil {
			return o.Options, pgerr.New(pgerr.InvalidParameterValue, "there is no option %q", name)
		}
		for _, text := range given[name] {
			if err := setters[name](text); err != nil {
				return o.Options, pgerr.New(pgerr.From(err).Code, "option %s: %w", name, err)
			}
		}
	}
	return o.Options, o.check("a file")
}

func textsOf(env *expr.Env, option sqlfront.FileOption) (texts []string, _ error) {
	value, err := expr.Evaluate(env, option.Value)
	if err != nil {
		return nil, err
	}
	t, values := option.Value.Type, []types.Value{value}
	if t.IsArray() && !value.Null {
		if !slices.Contains(lists, option.Name) {
			return nil, pgerr.New(pgerr.DatatypeMismatch, "it takes one value, and not an array")
		}
		t, values = t.Element(), types.UnpackArray(t, value.Bytes).Elements
	}
	for _, value := range values {
		if value.Null {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "it cannot be null")
		}
		texts = append(texts, types.Format(nil, t, value))
	}
	return texts, nil
}

// Package infer names its options as flags. These find them in its messages, past the values that those quote.
const quoted = `"(?:[^"\\]|\\.)*"`

var (
	flagPattern   = regexp.MustCompile(quoted + `|([ (])--([a-z-]+)(?: (\d+|LINE|point|comma|dmy|utf-16le|windows-1252)\b)?`)
	advicePattern = regexp.MustCompile(quoted + `|; `)
	// renamed has the arguments whose flags are words of SQL, or are repeated.
	renamed = map[string]string{"decimal": "decimal_mark", "null": "nulls", "type": "types", "skip-column": "skip_columns"}
	// switches are the flags that take no value.
	switches = strings.Fields("no-header row-names no-quotes quotes backslash pad-rows keep-spaces keep-empty-rows round")
)

// inSQL returns a message of package infer with each flag spelled as an argument.
func inSQL(message string) string {
	return flagPattern.ReplaceAllStringFunc(message, func(match string) string {
		if match[0] == '"' {
			return match
		}
		flag, value, _ := strings.Cut(match[len(" --"):], " ")
		switch {
		case slices.Contains(switches, flag):
			value = " => true"
		case value == "":
		case 'a' <= value[0] && value[0] <= 'z':
			value = " => '" + value + "'"
		default:
			value = " => " + value
		}
		if renamed[flag] != "" {
			flag = renamed[flag]
		}
		return match[:1] + strings.ReplaceAll(flag, "-", "_") + value
	})
}

// refusal returns an error of package infer in the words of SQL, with its advice as the hint.
func refusal(err error) error {
	failure := *pgerr.From(err)
	failure.Message = inSQL(failure.Message)
	for _, at := range advicePattern.FindAllStringIndex(failure.Message, -1) {
		if advice := failure.Message[at[1]:]; failure.Message[at[0]] == ';' && advice != "" && failure.Hint == "" {
			failure.Message, failure.Hint = failure.Message[:at[0]], strings.ToUpper(advice[:1])+advice[1:]+"."
			break
		}
	}
	return &failure
}
