package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer/internal/cell"
	"github.com/winnowdb/winnow/cmd/winnow/internal/importer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// textFile is a CSV or TSV file. It is read twice: to learn its columns, and to load them.
type textFile struct {
	*input
	job    *Job
	layout *sheet.Layout
	// returnsOnly is set for a file whose lines end in a carriage return alone.
	returnsOnly bool
	fields      []*textField
	// skippedLines counts the comments, rules and repeated headers that the last reading met.
	skippedLines int
	firstSkipped example
}

// textField is a column of such a file.
type textField struct {
	column
	position int
	profile
	// mark and order are the readings chosen, as positions in decimalMarks and dateOrders, or -1.
	mark, order int
}

func openText(in *input, job *Job) (*textFile, error) {
	f := &textFile{input: in, job: job}
	text, err := f.decoded(io.Discard)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(text, sheet.HeadBytes))
	if err != nil {
		return nil, err
	}
	if f.returnsOnly = !bytes.Contains(head, []byte("\n")); f.returnsOnly {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	if f.layout, err = sheet.Find(head, len(head) == sheet.HeadBytes, sheet.Options{
		Delimiter: job.Delimiter, HeaderLine: job.HeaderLine, NoHeader: job.NoHeader, NoQuotes: job.NoQuotes,
		SkipFooter: job.SkipFooter, PadRows: job.PadRows, KeepSpaces: job.KeepSpaces,
	}); err != nil {
		return nil, err
	}
	for _, title := range f.layout.Title {
		job.note(in.name, "skipped %.60q, above the header", title)
	}
	for i, name := range columnNames(f.layout.Header) {
		if !job.skips(name) {
			f.fields = append(f.fields, &textField{column: column{name: name}, position: i})
		}
	}
	return f, nil
}

func (f *textFile) decoded(progress io.Writer) (io.Reader, error) {
	contents, err := f.open(progress)
	if err != nil {
		return nil, err
	}
	var decoder transform.Transformer = transform.Nop
	if f.job.Encoding != "" {
		named, err := htmlindex.Get(f.job.Encoding)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q; try utf-8, utf-16le, windows-1252 or shift_jis", f.job.Encoding)
		}
		// The decoder of UTF-8 would replace the bad bytes that must be reported.
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	text := transform.NewReader(contents, unicode.BOMOverride(decoder))
	if f.returnsOnly {
		return returnsAsLineFeeds{text}, nil
	}
	return text, nil
}

type returnsAsLineFeeds struct {
	io.Reader
}

func (r returnsAsLineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func (f *textFile) each(task string, visit func(line int, values []string) error) error {
	progress := f.job.progress(task+" "+f.name, f.size)
	defer progress.Close()
	text, err := f.decoded(progress)
	if err != nil {
		return err
	}
	f.skippedLines = 0
	return f.layout.Each(text, func(line int, values []string) error {
		for i, value := range values {
			if slices.Contains(f.job.Nulls, value) {
				values[i] = ""
			}
		}
		return cmp.Or(f.job.ctx.Err(), visit(line, values))
	}, func(line int, fields []string) {
		if f.skippedLines++; f.skippedLines == 1 {
			f.firstSkipped = example{}
			f.firstSkipped.note(strings.Join(fields, string(f.layout.Separator())), line)
		}
	})
}

func (f *textFile) inspect(given func(name string) (types.Type, bool)) ([]column, error) {
	for again := true; again; {
		for _, field := range f.fields {
			field.of, field.known = given(field.name)
			field.profile = profile{lenient: field.known, asText: field.known && !isNumber(field.of) && !isMoment(field.of)}
		}
		err := f.each("reading", func(line int, values []string) error {
			for _, field := range f.fields {
				field.add(values[field.position], line)
			}
			return nil
		})
		if again = f.layout.Relax(err); err != nil && !again {
			return nil, err
		}
	}
	if f.skippedLines > 0 {
		f.job.note(f.name, "lines skipped as comments, rules or repeats of the header: %d, such as %s", f.skippedLines, f.firstSkipped)
	}
	// A delimiter at the end of each line is no column.
	f.fields = slices.DeleteFunc(f.fields, func(field *textField) bool {
		return field.values == 0 && !f.layout.NoHeader && strings.TrimSpace(f.layout.Header[field.position]) == ""
	})
	var columns []column
	var failures []error
	for _, field := range f.fields {
		if err := f.settle(field); err != nil {
			failures = append(failures, fmt.Errorf("column %q: %w", field.name, err))
		}
		columns = append(columns, field.column)
	}
	return columns, errors.Join(failures...)
}

func (f *textFile) read(targets []types.Type, emit func(*vector.Batch) error) error {
	batch := vector.NewBatch(slices.Repeat([]types.Type{types.Text}, len(f.fields)))
	err := f.each("loading", func(_ int, values []string) error {
		for i, field := range f.fields {
			if value := field.convert(values[field.position], targets[i]); value != "" {
				batch.Columns[i].AppendString(value)
			} else {
				batch.Columns[i].AppendNull()
			}
		}
		if batch.Rows++; batch.Rows < vector.BatchRows {
			return nil
		}
		defer batch.Reset()
		return emit(batch)
	})
	if err != nil {
		return err
	}
	return emit(batch)
}

// convert spells a value as the server reads it. NULL is empty.
func (field *textField) convert(value string, target types.Type) string {
	switch {
	case value == "" || target.IsString():
	case field.marker.line > 0 && slices.Contains(nullMarkers, value):
		return ""
	case field.mark >= 0:
		if number, ok := cell.ParseNumber(value, decimalMarks[field.mark]); ok {
			if whole, fraction, _ := strings.Cut(number.Text, "."); target.IsInteger() && strings.Trim(fraction, "0") == "" {
				return whole
			}
			return number.Text
		}
	case field.order >= 0:
		if moment, ok := cell.ParseMoment(value, dateOrders[field.order]); ok {
			return moment.Text
		}
	}
	return value
}

// columnNames makes distinct names of some headings.
func columnNames(headings []string) []string {
	names, taken := make([]string, len(headings)), map[string]bool{}
	for i, heading := range headings {
		base := cmp.Or(cleanName(heading), "column"+strconv.Itoa(i+1))
		names[i] = base
		for n := 2; taken[names[i]]; n++ {
			suffix := "_" + strconv.Itoa(n)
			names[i] = strings.TrimPrefix(types.ClipName(suffix+base), suffix) + suffix
		}
		taken[names[i]] = true
	}
	return names
}
