package infer

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
)

// source is a file of some format.
type source interface {
	// headings returns those found so far.
	headings() []string
	open(ctx context.Context, budget *memory.Budget) (cursor, error)
}

// cursor is one reading of a source.
type cursor interface {
	// cut starts an empty block on the next part of the file, if there is one. Calls are made one at a time.
	cut(b *sheet.Block) (bool, error)
	// parse leaves the block's rows in it. Calls may be made at once.
	parse(b *sheet.Block) error
	Close() error
}

// file is an input, and what has been learned of it.
type file struct {
	File
	index   int
	options *Options
	names   namer

	source source
	// layout is nil unless the file has lines, a header and so on.
	layout *sheet.Layout
	// fields are those to load, out of the first headed headings.
	fields []*field
	headed int
	rows   int64
	// allQuoted is set if the writer put every field in quotes, and so had no way to write NULL but "".
	allQuoted bool
	// strict is set for text whose lines below the header COPY would cut into the same rows and fields.
	strict bool
}

// field is a column of a file.
type field struct {
	// Column has a type only if that is given.
	Column
	given    bool
	position int
	// key is set, in place of position, for a folder's.
	key *Key
	// declared is the type that the file states, if any. untyped says that it stands in for one, above NULLs alone.
	declared *types.Type
	untyped  bool
	// profile is the file's own until it is merged into that of column. Its traits are kept.
	profile *profile
	traits  traits
	column  *column
	// bareIsNull is set where text is always in quotes, so that NA without them is NULL.
	bareIsNull bool
}

func (f *file) note(format string, args ...any) {
	if f.options.Note != nil {
		f.options.Note(f.Name + ": " + fmt.Sprintf(format, args...))
	}
}

// blame puts the file's name before an error.
func (f *file) blame(err error) error {
	failure := pgerr.From(err)
	if failure.Code == pgerr.InternalError && failure.Where == "" {
		failure = pgerr.New(pgerr.BadCopyFileFormat, "%w", err) // from a decoder
	}
	named := *failure
	named.Message = f.Name + ": " + failure.Message
	return &named
}

func (f *file) delimiter() string {
	if f.layout == nil {
		return ""
	}
	return f.layout.Delimiter
}

// place says where a record is.
func (f *file) place(line int64) string {
	switch {
	case line == 0:
		return "in its folder's name"
	case f.layout == nil:
		return "in record " + strconv.FormatInt(line, 10)
	}
	return "on line " + strconv.FormatInt(line, 10)
}

func (f *file) byColumn() map[*column]*field {
	fields := make(map[*column]*field, len(f.fields))
	for _, own := range f.fields {
		fields[own.column] = own
	}
	return fields
}

func (f *file) addField(name string, own *field) {
	if clean := CleanName(name); !slices.ContainsFunc(f.options.SkipColumns, func(skipped string) bool { return CleanName(skipped) == clean }) {
		own.Name, own.profile = name, &profile{}
		own.Type, own.given = f.names.given[name]
		f.fields = append(f.fields, own)
	}
}

// addHeadings makes fields of the headings that are new.
func (f *file) addHeadings() {
	for headings := f.source.headings(); f.headed < len(headings); f.headed++ {
		f.addField(f.names.name(headings[f.headed], f.headed), &field{position: f.headed})
	}
}

// inspect finds the file's fields, and what their values have in common.
func (f *file) inspect(ctx context.Context, budget *memory.Budget, blocks []*sheet.Block) error {
	if err := f.identify(ctx, budget); err != nil {
		return err
	}
	var remarks sheet.Remarks
	var footer *sheet.Footer
	if f.Parquet == nil || slices.ContainsFunc(f.fields, (*field).needsProfile) {
		profilers := make([]profiler, len(blocks))
		f.rows = 0
		stream := &Stream{ctx: ctx, budget: budget, files: []*file{f}}
		defer stream.Close()
		if err := stream.each(len(blocks), func(worker int) error { return profilers[worker].run(stream, blocks[worker]) }); err != nil {
			return err
		}
		for _, p := range profilers {
			for i := range p.profiles {
				f.fields[i].profile.merge(&p.profiles[i])
			}
			remarks.Merge(&p.remarks)
			if f.rows += p.rows; p.footer != nil {
				footer = p.footer
			}
		}
	}
	if f.layout != nil {
		if err := f.judgeLines(&remarks, footer); err != nil {
			return err
		}
	}
	f.addKeys()
	for _, own := range f.fields {
		own.traits = own.profile.traits
	}
	f.names = namer{}
	return nil
}

// needsProfile is false for a field whose declared type says how to read it.
func (own *field) needsProfile() bool {
	return own.declared == nil || own.declared.IsString() && own.given && (isNumber(own.Type) || isMoment(own.Type))
}

// cachedRows is how many rows are taken a column at a time. They stay in the first-level cache.
const cachedRows = 64

// profiler is one worker's part in reading a file for the first time.
type profiler struct {
	profiles []profile
	remarks  sheet.Remarks
	footer   *sheet.Footer
	rows     int64
}

func (p *profiler) run(stream *Stream, b *sheet.Block) error {
	for {
		taken, ok := stream.next(b)
		if !ok {
			return nil
		}
		p.profiles = append(p.profiles, make([]profile, len(taken.fields)-len(p.profiles))...)
		for records := range slices.Chunk(b.Records, cachedRows) {
			for i, own := range taken.fields {
				if own.needsProfile() {
					p.profiles[i].addAll(taken.file, own, b, records, taken.number == 0)
				}
			}
		}
		p.remarks.Merge(&b.Remarks)
		if p.rows += int64(len(b.Records)); b.Footer != nil {
			p.footer = b.Footer
		}
	}
}

// addKeys adds the keys of the folders, unless the file has such columns itself.
func (f *file) addKeys() {
	for i := range f.Keys {
		key := &f.Keys[i]
		if name := f.names.usual(key.Name); f.names.taken[name] {
			if f.index == 0 {
				f.note("column %q has the file's own values, and not the %q of its folder's name", name, key.Value)
			}
			continue
		}
		own := &field{key: key}
		if f.addField(f.names.name(key.Name, f.headed+i), own); own.profile != nil {
			b := &sheet.Block{}
			b.Fields = append(b.Fields, key.field(b))
			b.EndRecord(0, 0)
			own.profile.addAll(f, own, b, b.Records, false)
		}
	}
}

// field adds the key's value to a block's data. Programs write these, so a number has a point.
func (k *Key) field(b *sheet.Block) sheet.Field {
	value := b.Built(append(b.Data, k.Value...), sheet.String)
	switch _, _, _, isNumber := cell.Plain(b.Text(value)); {
	case k.Null:
		value.Kind = sheet.Absent
	case isNumber:
		value.Kind = sheet.Number
	case cell.IsBool(b.Text(value)):
		value.Kind = sheet.Bare
	}
	return value
}

// judgeLines decides what only the whole of a text file or a worksheet can show.
func (f *file) judgeLines(remarks *sheet.Remarks, footer *sheet.Footer) error {
	options := &f.layout.Options
	if first := remarks.Swallowed; first.Count > 0 && !options.Quotes {
		if remarks.StrayQuotes || !remarks.NeedsQuotes && !f.layout.QuotedHeader {
			return sheet.Refuse("line %d opens a quote that takes in the next lines, which look like rows; "+
				"pass --no-quotes if they are, or --quotes if they are one value", first.Line)
		}
		f.note("line %d opens a quote that takes in the next lines, as one value (see --no-quotes)", first.Line)
	}
	if err := f.judgeFooter(footer, remarks.Totals); err != nil {
		return err
	}
	// A delimiter at the end of each line is no column.
	f.fields = slices.DeleteFunc(f.fields, func(own *field) bool {
		return own.profile.values == 0 && !own.profile.has(marker) && !options.NoHeader && f.layout.Header[own.position] == "" && !(own.given && f.layout.QuotedHeader)
	})
	f.strict = f.layout.IsStrict(remarks)
	var all traits
	for _, own := range f.fields {
		all |= own.profile.traits
	}
	// R, which leaves its row names without a heading, would have written NA.
	f.allQuoted = !options.Quotes && !all.has(bareValue, bareMarker, bareEmpty) && (options.NoHeader || f.layout.QuotedHeader && f.layout.Header[0] != "")
	for _, own := range f.fields {
		own.bareIsNull = f.layout.QuotedHeader && own.profile.values > 0 && !own.profile.has(bareValue)
	}
	if first := remarks.Skipped; first.Count > 0 {
		f.note("lines skipped as comments, rules or repeats of the header: %d, such as %.40q on line %d", first.Count, first.Text, first.Line)
	}
	switch empty := remarks.Empty; {
	case empty.Count == 0 || options.KeepEmptyRows:
	case all.has(quotedEmpty) && all.has(bareEmpty):
		// Only a database tells the two apart, and it writes no row for show.
		options.KeepEmptyRows, f.rows = true, f.rows+empty.Count
	default:
		f.note("empty rows skipped: %d, the first on line %d; pass --keep-empty-rows to load them as NULLs", empty.Count, empty.Line)
	}
	for _, title := range f.layout.Title[:min(len(f.layout.Title), notedTitles)] {
		f.note("skipped %.60q, above the header", title)
	}
	if more := len(f.layout.Title) - notedTitles; more > 0 {
		f.note("skipped %d more lines above the header, which is %.60q", more, strings.Join(f.layout.Header, " "))
	}
	return nil
}

const notedTitles = 5
