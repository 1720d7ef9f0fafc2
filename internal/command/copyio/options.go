// Package copyio binds COPY, and reads and writes its data: the text, CSV and binary formats, by PostgreSQL's rules, and Parquet.
//
// Input is cut into chunks of whole rows under a lock, and the chunks are parsed in parallel as the
// morsels of a scan. Whatever the number of workers, the error reported is that of the first bad row.
package copyio

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Direction says whether a COPY reads or writes.
type Direction bool

// The directions.
const (
	From Direction = true
	To   Direction = false
)

// Option is one option of a COPY statement, as written.
type Option struct {
	Name string
	// Value is nil if the option has none. A star is "*".
	Value *string
	// Columns is set in place of Value for a list of names.
	Columns []string
	// Offset is where the option is in the query.
	Offset int32
}

// Format is a checked set of options.
type Format struct {
	// Binary is set for Parquet too.
	Binary, Parquet bool

	compression string

	csv                      bool
	delimiter, quote, escape byte
	null                     string
	// useDefault is the text that stands for a column's default, if there is one.
	useDefault          *string
	header, matchHeader bool
	// These have an entry for each column.
	forceQuote, forceNotNull, forceNull []bool
}

// UsesDefaults reports whether the input can ask for a column's default.
func (f *Format) UsesDefaults() bool { return f.useDefault != nil }

var optionNames = []string{
	"format", "freeze", "delimiter", "null", "default", "header", "quote", "escape",
	"force_quote", "force_not_null", "force_null", "encoding", "compression",
}

type optionSet map[string]Option

// NewFormat checks the options of a COPY of the named columns.
func NewFormat(direction Direction, options []Option, columns []string) (*Format, error) {
	given := optionSet{}
	for _, option := range options {
		if !slices.Contains(optionNames, option.Name) {
			return nil, pgerr.New(pgerr.SyntaxError, "option %q not recognized", option.Name).At(option.Offset)
		}
		if _, repeated := given[option.Name]; repeated {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Offset)
		}
		given[option.Name] = option
	}

	f := &Format{}
	if err := given.checkValues(); err != nil {
		return nil, err
	}
	if err := f.readKind(given); err != nil {
		return nil, err
	}
	if err := f.readHeader(given, direction); err != nil {
		return nil, err
	}
	if err := f.checkApplies(given, direction); err != nil {
		return nil, err
	}
	if err := f.readCharacters(given); err != nil {
		return nil, err
	}
	if err := f.checkMarkers(); err != nil {
		return nil, err
	}
	if err := f.readColumnLists(given, columns); err != nil {
		return nil, err
	}
	return f, nil
}

func (given optionSet) text(name, fallback string) string {
	if value := given[name].Value; value != nil {
		return *value
	}
	return fallback
}

func (given optionSet) has(name string) bool {
	_, ok := given[name]
	return ok
}

// checkValues checks the options that need a value, and those that change nothing.
func (given optionSet) checkValues() error {
	for _, name := range []string{"format", "delimiter", "null", "default", "quote", "escape", "encoding", "compression"} {
		if given.has(name) && given[name].Value == nil {
			return pgerr.New(pgerr.SyntaxError, "%s requires a parameter", name)
		}
	}
	// Rows are never in need of freezing.
	if _, ok := types.ParseBool(given.text("freeze", "on")); !ok {
		return pgerr.New(pgerr.SyntaxError, "freeze requires a Boolean value")
	}
	if encoding := given.text("encoding", "UTF8"); !settings.IsUTF8(encoding) {
		return pgerr.Unsupported("COPY with encoding %q", encoding).WithHint("Convert the data to UTF-8.")
	}
	return nil
}

func (f *Format) readKind(given optionSet) error {
	switch name := given.text("format", "text"); name {
	case "text":
	case "csv":
		f.csv = true
	case "binary":
		f.Binary = true
	case "parquet":
		f.Binary, f.Parquet = true, true
	default:
		return pgerr.New(pgerr.InvalidParameterValue, "COPY format %q not recognized", name).At(given["format"].Offset)
	}
	return nil
}

func (f *Format) readHeader(given optionSet, direction Direction) error {
	if !given.has("header") {
		return nil
	}
	value, ok := given.text("header", "on"), true
	if f.matchHeader = strings.EqualFold(value, "match"); f.matchHeader {
		f.header = true
	} else {
		f.header, ok = types.ParseBool(value)
	}
	switch {
	case !ok:
		return pgerr.New(pgerr.SyntaxError, `header requires a Boolean value or "match"`)
	case f.matchHeader && direction == To:
		return notAvailable(`cannot use "match" with HEADER in COPY TO`)
	case f.header && f.Binary:
		return notAvailable("cannot specify HEADER in BINARY mode")
	}
	return nil
}

func notAvailable(format string, args ...any) error {
	return pgerr.New(pgerr.FeatureNotSupported, format, args...)
}

// checkApplies refuses the options that belong to another format or direction.
func (f *Format) checkApplies(given optionSet, direction Direction) error {
	if given.has("compression") {
		if !f.Parquet || direction == From {
			return pgerr.New(pgerr.SyntaxError, `option "compression" is only for COPY TO in format parquet`).At(given["compression"].Offset)
		}
		f.compression = strings.ToLower(given.text("compression", ""))
		if _, err := columnstore.NewEncoder(nil, columnstore.Options{Compression: f.compression}); err != nil {
			return err
		}
	}
	for _, name := range []string{"delimiter", "null", "default"} {
		if f.Binary && given.has(name) {
			return pgerr.New(pgerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
		}
	}
	for _, name := range []string{"quote", "escape", "force_quote", "force_not_null", "force_null"} {
		if !f.csv && given.has(name) {
			return notAvailable("COPY %s available only in CSV mode", strings.ReplaceAll(name, "_", " "))
		}
	}
	if direction == From && given.has("force_quote") {
		return notAvailable("COPY force quote only available using COPY TO")
	}
	for _, name := range []string{"force_not_null", "force_null", "default"} {
		if direction == To && given.has(name) {
			return notAvailable("COPY %s only available using COPY FROM", strings.ReplaceAll(name, "_", " "))
		}
	}
	return nil
}

func (f *Format) readCharacters(given optionSet) error {
	delimiter, null := "\t", `\N`
	if f.csv {
		delimiter, null = ",", ""
	}
	delimiter = given.text("delimiter", delimiter)
	quote := given.text("quote", `"`)
	escape := given.text("escape", quote)
	for _, c := range [][2]string{{"delimiter", delimiter}, {"quote", quote}, {"escape", escape}} {
		if len(c[1]) != 1 {
			return notAvailable("COPY %s must be a single one-byte character", c[0])
		}
	}
	f.delimiter, f.quote, f.escape = delimiter[0], quote[0], escape[0]
	f.null, f.useDefault = given.text("null", null), given["default"].Value

	switch {
	case f.delimiter == '\r' || f.delimiter == '\n':
		return pgerr.New(pgerr.InvalidParameterValue, "COPY delimiter cannot be newline or carriage return")
	case f.csv && f.delimiter == f.quote:
		return pgerr.New(pgerr.InvalidParameterValue, "COPY delimiter and quote must be different")
	case !f.csv && strings.Contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, delimiter):
		// After a backslash, these would not stand for themselves.
		return pgerr.New(pgerr.InvalidParameterValue, "COPY delimiter cannot be %q", delimiter)
	}
	return nil
}

func (f *Format) checkMarkers() error {
	if err := f.checkMarker("null", f.null); err != nil || f.useDefault == nil {
		return err
	}
	if *f.useDefault == f.null {
		return notAvailable("NULL specification and DEFAULT specification cannot be the same")
	}
	return f.checkMarker("default", *f.useDefault)
}

func (f *Format) checkMarker(name, marker string) error {
	switch {
	case strings.ContainsAny(marker, "\r\n"):
		return pgerr.New(pgerr.InvalidParameterValue, "COPY %s representation cannot use newline or carriage return", name)
	case strings.IndexByte(marker, f.delimiter) >= 0:
		return notAvailable("COPY delimiter must not appear in the %s specification", strings.ToUpper(name))
	case f.csv && strings.IndexByte(marker, f.quote) >= 0:
		return notAvailable("CSV quote character must not appear in the %s specification", strings.ToUpper(name))
	}
	return nil
}

func (f *Format) readColumnLists(given optionSet, columns []string) error {
	var errs [3]error
	f.forceQuote, errs[0] = given.columnFlags("force_quote", columns)
	f.forceNotNull, errs[1] = given.columnFlags("force_not_null", columns)
	f.forceNull, errs[2] = given.columnFlags("force_null", columns)
	return cmp.Or(errs[:]...)
}

// columnFlags returns, for each column, whether the option lists it.
func (given optionSet) columnFlags(name string, columns []string) ([]bool, error) {
	all := name == "force_quote" && given.text(name, "") == "*"
	flags := slices.Repeat([]bool{all}, len(columns))
	if given.has(name) && !all && given[name].Columns == nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "argument to option %q must be a list of column names", name).
			At(given[name].Offset)
	}
	for _, column := range given[name].Columns {
		switch i := slices.Index(columns, column); {
		case i < 0:
			return nil, pgerr.New(pgerr.UndefinedColumn, "%s column %q not referenced by COPY", strings.ToUpper(name), column)
		case flags[i]:
			return nil, pgerr.New(pgerr.DuplicateColumn, "column %q specified more than once", column)
		default:
			flags[i] = true
		}
	}
	return flags, nil
}
