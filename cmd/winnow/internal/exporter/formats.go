package exporter

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// format makes the files of one export.
type format interface {
	// held returns the types of the batches that it takes.
	held() []types.Type
	// mustSee reports whether every row must be given to see before a file is started.
	mustSee() bool
	see(*vector.Batch)
	start(io.Writer) (writer, error)
}

type writer interface {
	Write(*vector.Batch) error
	Finish() error
}

func (e *export) newFormat() (format, error) {
	var names []string
	for _, c := range slices.Concat(e.columns, e.keys) {
		if slices.Contains(names, c.Name) {
			return nil, fmt.Errorf("two columns are named %q; give each a name of its own with AS", c.Name)
		}
		names = append(names, c.Name)
	}
	names = names[:len(e.columns)]
	text := asText(slices.Repeat([]types.Type{types.Text}, len(names)))
	switch e.name.format {
	case "parquet":
		return newParquet(e, names)
	case "csv", "tsv":
		options := []copyio.Option{{Name: "format", Value: new("csv")}, {Name: "header"}}
		if e.name.format == "tsv" {
			options = append(options, copyio.Option{Name: "delimiter", Value: new("\t")})
		}
		checked, err := copyio.NewFormat(copyio.To, options, names)
		return &delimited{asText: text, export: e, names: names, options: checked}, err
	}
	return &jsonFormat{asText: text, columns: e.columns, isArray: e.name.format == "json"}, nil
}

// asText is the part of a format that takes values as the server spells them.
type asText []types.Type

func (t asText) held() []types.Type { return t }
func (asText) mustSee() bool        { return false }
func (asText) see(*vector.Batch)    {}

func boolText(spelled []byte) string {
	if string(spelled) == "t" {
		return "true"
	}
	return "false"
}

// delimited is COPY's CSV with a header, and booleans that other programs know for such.
type delimited struct {
	asText
	*export
	names   []string
	options *copyio.Format
	noted   bool
}

func (d *delimited) start(out io.Writer) (writer, error) {
	names := slices.Clone(d.names)
	if d.Spreadsheet {
		if _, err := io.WriteString(out, "\ufeff"); err != nil {
			return nil, err
		}
	}
	for i, name := range names {
		if d.mustGuard(name, []byte(name)) {
			names[i] = "'" + name
		}
	}
	w, err := copyio.NewWriter(out, d.options, nil, names)
	return delimitedWriter{w, d}, err
}

// mustGuard reports whether text needs an apostrophe before it, or a spreadsheet might run it as a formula.
func (d *delimited) mustGuard(column string, text []byte) bool {
	if !copyio.MayRunAsFormula(text) {
		return false
	}
	if !d.Spreadsheet && !d.noted {
		d.noted = true
		d.note("column %q has text such as %.40q, which a spreadsheet may run as a formula; pass --spreadsheet if one is to open the file", column, text)
	}
	return d.Spreadsheet
}

type delimitedWriter struct {
	*copyio.Writer
	*delimited
}

func (w delimitedWriter) Write(batch *vector.Batch) error {
	respelled := &vector.Batch{Columns: slices.Clone(batch.Columns), Rows: batch.Rows}
	for i, c := range w.columns {
		if c.Type != types.Bool && (!c.Type.IsString() || w.noted) {
			continue
		}
		own, values := vector.New(types.Text), batch.Columns[i]
		for row := range batch.Rows {
			switch text := values.Bytes(row); {
			case values.IsNull(row):
				own.AppendNull()
			case c.Type == types.Bool:
				own.AppendString(boolText(text))
			case w.mustGuard(c.Name, text):
				own.AppendString("'" + string(text))
			default:
				own.AppendBytes(text)
			}
		}
		respelled.Columns[i] = own
	}
	return w.Writer.Write(respelled)
}

// parquet is the file that COPY writes.
type parquet struct {
	*export
	chosen  *copyio.ParquetTypes
	types   []types.Type
	options *copyio.Format
	started bool
}

func newParquet(e *export, names []string) (_ format, err error) {
	p := &parquet{export: e}
	for _, c := range e.columns {
		if !c.Type.Info().Storable {
			c.Type = types.Text
		}
		p.types = append(p.types, c.Type)
	}
	if p.chosen, err = copyio.NewParquetTypes(names, p.types); err != nil {
		return nil, err
	}
	p.options, err = copyio.NewFormat(copyio.To, []copyio.Option{{Name: "format", Value: new("parquet")}}, names)
	return p, err
}

func (p *parquet) held() []types.Type      { return p.types }
func (p *parquet) mustSee() bool           { return p.chosen.DependsOnValues() }
func (p *parquet) see(batch *vector.Batch) { p.chosen.See(batch) }

func (p *parquet) start(out io.Writer) (writer, error) {
	isFirst := !p.started
	p.started = true
	return copyio.NewParquetWriter(out, p.options, p.chosen, nil, memory.NewBudget(math.MaxInt64/4), func(_ pgerr.Severity, notice *pgerr.Error) {
		if isFirst {
			p.note("%s", notice.Message)
		}
	})
}
