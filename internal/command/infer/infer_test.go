package infer_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

type (
	options = infer.Options
	layout  = infer.Layout
)

func file(name, contents string) infer.File {
	return infer.File{Name: name, Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(contents)), nil }}
}

// given returns the options for a column named v of some type.
func given(t types.Type) options { return options{Given: []infer.Column{{Name: "v", Type: t}}} }

// result is a table as the server would hold it.
type result struct {
	columns []infer.Column
	rows    *vector.Batch
	notes   []string
}

func read(o options, files ...infer.File) (r result, _ error) {
	o.Workers, o.Note = 2, func(note string) { r.notes = append(r.notes, note) }
	table, err := infer.Inspect(context.Background(), o.Memory, files, o)
	if err != nil {
		return r, err
	}
	r.columns, r.rows = table.Columns(), &vector.Batch{}
	var positions []int
	for i, c := range r.columns {
		positions, r.rows.Columns = append(positions, i), append(r.rows.Columns, vector.New(c.Type))
	}
	stream := table.Stream(context.Background(), o.Memory)
	defer stream.Close()
	for reader := stream.NewReader(); reader.Next() != nil; {
		if err := reader.Decode(types.Env{}, positions, r.rows); err != nil {
			return r, fmt.Errorf("the server would refuse it: %w", err)
		}
	}
	var counted int64
	for _, count := range table.Counts() {
		counted += count.Rows
	}
	if stream.Err() == nil && counted != int64(r.rows.Rows) {
		panic(fmt.Sprintf("%d rows were counted, and %d read", counted, r.rows.Rows))
	}
	if stream.Err() != nil {
		return r, stream.Err()
	}
	return r, r.compareWithCopy(table)
}

// compareWithCopy panics if the table says that COPY can read its file as it stands, and COPY reads something else.
func (r result) compareWithCopy(table *infer.Table) error {
	csv, delimiter, err := table.AsCSV(context.Background())
	if csv == nil {
		return err
	}
	defer csv.Close()
	source := &copyio.Source{Input: func() (io.Reader, error) { return csv, nil }}
	var names []string
	definition := &schema.Table{}
	for _, c := range r.columns {
		names, source.Columns = append(names, c.Name), append(source.Columns, copyio.Column{Name: c.Name, Type: c.Type})
		definition.Columns = append(definition.Columns, schema.Column{Name: c.Name, Type: c.Type})
	}
	source.Format, _ = copyio.NewFormat(copyio.From, []copyio.Option{{Name: "format", Value: new("csv")}, {Name: "delimiter", Value: &delimiter}}, names)
	env := &expr.Env{Env: &function.Env{}}
	env.Context, env.Memory = context.Background(), memory.NewBudget(1<<30)
	morsels, _ := source.Open(&plan.ScanRequest{Scan: plan.NewScan(definition), Env: env})
	defer morsels.Close()
	reader, _ := morsels.NewReader()
	row := 0
	for _, more, err := reader.NextMorsel(); more || err != nil; _, more, err = reader.NextMorsel() {
		if err != nil {
			panic(err)
		}
		for batch, _ := reader.NextBatch(); batch != nil; batch, _ = reader.NextBatch() {
			for i := range batch.Rows {
				if got, want := fmt.Sprint(batch.Row(i)), fmt.Sprint(r.rows.Row(row)); got != want {
					panic(fmt.Sprintf("COPY read %s for %s", got, want))
				}
				row++
			}
		}
	}
	if row != r.rows.Rows {
		panic(fmt.Sprintf("COPY read %d rows of %d", row, r.rows.Rows))
	}
	return nil
}

func (r result) cell(row, column int) string {
	text := types.Format(nil, r.columns[column].Type, r.rows.Columns[column].Value(row))
	if !r.rows.Columns[column].IsNull(row) && (text == "" || text == "NULL" || strings.ContainsAny(text, "\t\r\n|/") || strings.TrimSpace(text) != text) {
		return strconv.Quote(text)
	}
	return text
}

// String gives "a bigint, b text: 1|x / 2|y", and then each note after " -- ".
func (r result) String() string {
	var out bytes.Buffer
	for i, c := range r.columns {
		fmt.Fprintf(&out, "%s%s %s", ", "[:2*min(i, 1)], c.Name, c.Type)
	}
	out.WriteString(":")
	for row := range r.rows.Rows {
		out.WriteString([]string{" ", " / "}[min(row, 1)])
		for i := range r.columns {
			out.WriteString("|"[:min(i, 1)] + r.cell(row, i))
		}
	}
	for _, note := range r.notes {
		out.WriteString(" -- " + note)
	}
	return out.String()
}

// check compares a reading with want: the whole table, and a part of each note after " -- ". Or "error: " and a part of that.
func check(t *testing.T, o options, want string, files ...infer.File) {
	t.Helper()
	r, err := read(o, files...)
	var contents []byte
	if files[0].Open != nil {
		in, _ := files[0].Open(context.Background())
		contents, _ = io.ReadAll(in)
	}
	if problem, refused := strings.CutPrefix(want, "error: "); err != nil {
		if !refused || !strings.Contains(err.Error(), problem) || pgerr.Is(err, pgerr.InternalError) {
			t.Errorf("%.150q:\n got %v\nwant %s", contents, err, want)
		}
		return
	}
	got, wanted := strings.Split(r.String(), " -- "), strings.Split(want, " -- ")
	same := len(got) == len(wanted) && got[0] == wanted[0]
	for i := 1; same && i < len(got); i++ {
		same = strings.Contains(got[i], wanted[i])
	}
	if !same {
		t.Errorf("%.150q:\n got %.600s\nwant %.600s", contents, r, want)
	}
}

type textCase struct {
	contents string
	options  options
	want     string
}

func checkAll(t *testing.T, cases []textCase) {
	t.Helper()
	for _, c := range cases {
		check(t, c.options, c.want, file("f", c.contents))
	}
}
