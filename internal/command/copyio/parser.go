package copyio

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// quotedBytes is the most of the input that an error repeats.
const quotedBytes = 100

// parser turns chunks into batches, for one goroutine.
type parser struct {
	*Source
	splitter splitter
	// block holds the plain rows that are split and not yet decoded. It is nil if there can be none.
	block   *block
	decoder vector.Decoder
	batch   *vector.Batch
}

func newParser(source *Source, env *types.Env) *parser {
	columnTypes := make([]types.Type, len(source.Columns))
	for i, column := range source.Columns {
		columnTypes[i] = column.Type
	}
	return &parser{
		Source:   source,
		block:    newBlock(source.Format, len(columnTypes)),
		splitter: splitter{format: source.Format},
		decoder:  vector.Decoder{Env: env, Binary: source.Format.Binary},
		batch:    vector.NewBatch(columnTypes),
	}
}

// parse replaces the batch with the rows of a chunk.
func (p *parser) parse(c *chunk, isFirst bool) error {
	p.batch.Reset()
	if len(c.rows) == 0 {
		if isFirst && c.err == nil && p.Format.matchHeader {
			return p.rowError(p.checkHeader(nil), 1, nil)
		}
		return c.err
	}
	last := c.rows[len(c.rows)-1]
	isClean := p.Format.Binary || types.CheckUTF8(c.data[:last.Offset()+last.Len()]) == nil
	for i, r := range c.rows {
		isHeader := isFirst && i == 0 && p.Format.header
		isPlain := isClean && !isHeader && p.block != nil && p.block.add(c.data, r)
		if !isPlain || len(p.block.rows) == blockRows || i == len(c.rows)-1 {
			if err := p.decodeBlock(c.data); err != nil {
				return err
			}
		}
		if isPlain {
			continue
		}
		text := r.In(c.data)
		if !isClean {
			if err := types.CheckUTF8(text); err != nil {
				return pgerr.From(err).WithWhere("%s", p.place(r.line))
			}
		}
		var err error
		if isHeader {
			err = p.rowError(p.checkHeader(text), r.line, text)
		} else {
			err = p.parseRow(text, r.line)
		}
		if err != nil {
			return err
		}
	}
	return c.err
}

// decodeBlock adds the rows of the block to the batch, and empties it.
func (p *parser) decodeBlock(data []byte) error {
	if p.block == nil || len(p.block.rows) == 0 {
		return nil
	}
	rows := p.block.rows
	defer func() { p.block.rows = rows[:0] }()
	for i, column := range p.batch.Columns {
		fields := p.block.column(i)
		err := p.decoder.AppendAll(column, data, fields)
		if err == nil && column.HasNulls() && slices.Contains(fields, vector.NullSpan) {
			err = p.Columns[i].NullError
		}
		if err != nil {
			return cmp.Or(p.firstError(data, rows), err)
		}
	}
	p.batch.Rows += len(rows)
	return nil
}

// firstError parses rows one by one, to say where the first fault among them is. It spoils the batch.
func (p *parser) firstError(data []byte, rows []row) error {
	for _, r := range rows {
		if err := p.parseRow(r.In(data), r.line); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) checkHeader(text []byte) error {
	if !p.Format.matchHeader {
		return nil
	}
	fields, err := p.splitter.split(text, len(text))
	if err != nil {
		return err
	}
	if len(fields) != len(p.Columns) {
		return badFormat("wrong number of fields in header line: got %d, expected %d", len(fields), len(p.Columns))
	}
	for i, column := range p.Columns {
		got := `"` + string(fields[i].data) + `"`
		if fields[i].kind == nullField {
			got = `null value ("` + p.Format.null + `")`
		}
		if got != `"`+column.Name+`"` {
			return badFormat(`column name mismatch in header line field %d: got %s, expected "%s"`, i+1, got, column.Name)
		}
	}
	return nil
}

func (p *parser) parseRow(text []byte, line int64) error {
	fields, err := p.splitter.split(text, len(p.Columns))
	if err != nil {
		return p.rowError(err, line, text)
	}
	// Even an empty line is one field, but it is how a row of no columns is written.
	if len(fields) > len(p.Columns) && len(text) > 0 {
		return p.rowError(badFormat("extra data after last expected column"), line, text)
	}
	for i, column := range p.batch.Columns {
		if i == len(fields) {
			return p.rowError(badFormat(`missing data for column "%s"`, p.Columns[i].Name), line, text)
		}
		f := fields[i]
		if f.kind == valueField && !p.Format.forceNull[i] {
			err = p.decoder.Append(column, f.data)
		} else {
			err = p.appendMarked(i, f)
		}
		if err != nil {
			return p.fieldError(err, line, i, f.data)
		}
	}
	p.batch.Rows++
	return nil
}

// appendMarked adds a field that is, or that an option may make, something other than its text.
func (p *parser) appendMarked(i int, f field) error {
	column := p.batch.Columns[i]
	switch {
	case f.kind == defaultField && p.Columns[i].Default == nil:
		return badFormat("unexpected default marker in COPY data").
			WithDetail(`Column "%s" has no default value.`, p.Columns[i].Name)
	case f.kind == defaultField:
		value, err := p.Columns[i].Default()
		if err == nil {
			column.AppendValue(value)
		}
		return err
	case f.kind == nullField && !p.Format.forceNotNull[i], f.kind == valueField && string(f.data) == p.Format.null:
		column.AppendNull()
		return p.Columns[i].NullError
	}
	return p.decoder.Append(column, f.data)
}

func (p *parser) place(line int64) string {
	return "COPY " + p.Table + ", line " + strconv.FormatInt(line, 10)
}

func (p *parser) rowError(err error, line int64, text []byte) error {
	if err == nil {
		return nil
	}
	return pgerr.From(err).WithWhere(`%s: "%s"`, p.place(line), excerpt(text))
}

func (p *parser) fieldError(err error, line int64, column int, text []byte) error {
	place := p.place(line) + ", column " + p.Columns[column].Name
	if p.Format.Binary {
		return pgerr.From(err).WithWhere("%s", place)
	}
	return pgerr.From(err).WithWhere(`%s: "%s"`, place, excerpt(text))
}

func excerpt(text []byte) string {
	if len(text) <= quotedBytes {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:quotedBytes]), "") + "..."
}
