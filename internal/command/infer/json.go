package infer

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

// jsonFile is a series of JSON objects, or of arrays of them. Each object is a row, and each of its keys a column.
type jsonFile struct {
	file *file
	// keys lists them as they first appear. They are all known, and stay as they are, once complete is set.
	keys      []string
	positions map[string]int
	complete  bool
}

func (f *file) isJSON() bool {
	_, ok := f.source.(*jsonFile)
	return ok
}

func (j *jsonFile) headings() []string { return j.keys }

func (j *jsonFile) open(ctx context.Context, budget *memory.Budget) (cursor, error) {
	text, _, err := j.file.text(ctx, budget)
	if err != nil {
		return nil, err
	}
	input := &boundedReader{Reader: text}
	// A row finds its own repeated keys, at less cost than the decoder would.
	return &jsonCursor{Closer: text, jsonFile: j, input: input, decoder: jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true))}, nil
}

// boundedReader fails once it has given too much for one record.
type boundedReader struct {
	io.Reader
	given int
	// block is the one that is being filled.
	block *sheet.Block
}

var errLongRecord = pgerr.New(pgerr.ProgramLimitExceeded, "a JSON record is longer than %d MB", sheet.MaxRecordBytes>>20)

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.given > sheet.MaxRecordBytes {
		return 0, errLongRecord
	}
	if r.given > sheet.BlockBytes {
		// The decoder's buffer doubles, and the block gets a copy.
		if err := r.block.Reserve(3 * (r.given + len(p))); err != nil {
			return 0, err
		}
	}
	n, err := r.Reader.Read(p)
	r.given += n
	return n, err
}

type jsonCursor struct {
	io.Closer
	*jsonFile
	input   *boundedReader
	decoder *jsontext.Decoder
	records int64
	done    bool
	// seenIn has the last record that had each key.
	seenIn []int64
	key    []byte
}

// maxBlockFields ends a block of rows that are wide and nearly empty.
const maxBlockFields = 64 << 10

// cut does all the work, since only a parser can tell where an element of an array ends.
func (c *jsonCursor) cut(b *sheet.Block) (bool, error) {
	for !c.done && len(b.Data) < sheet.BlockBytes && len(b.Fields)+len(b.Records) < maxBlockFields {
		c.input.given, c.input.block = 0, b
		token, err := c.decoder.ReadToken()
		switch kind, depth := token.Kind(), c.decoder.StackDepth(); {
		case errors.Is(err, io.EOF):
			c.finish(b)
			err = nil
		case err != nil, kind == '[' && depth == 1, kind == ']':
		case kind == '{':
			err = c.readObject(b)
		default:
			return false, sheet.Refuse("JSON record %d is not an object, whose keys would be the columns", c.records+1)
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return false, sheet.Refuse("invalid JSON in record %d, at byte %d: %v", c.records+1, syntax.ByteOffset, syntax.Err)
		} else if err != nil {
			return false, err
		}
	}
	return len(b.Records) > 0, nil
}

func (c *jsonCursor) finish(b *sheet.Block) {
	if c.done = true; c.complete {
		return
	}
	c.complete = true
	for i, f := range b.Fields {
		if c.records == 1 && f.Kind == sheet.Nested {
			c.file.note("the file is one JSON object, and so one row; if its rows lie under a key such as %q, take that array out first", c.keys[i])
			break
		}
	}
}

func (c *jsonCursor) readObject(b *sheet.Block) error {
	first, number := len(b.Fields), c.records+1
	for position := 0; c.decoder.PeekKind() != '}'; position++ {
		name, err := c.decoder.ReadValue()
		if err == nil {
			position, err = c.positionOf(name, position)
		}
		if err != nil {
			return err
		}
		if c.seenIn[position] == number {
			return sheet.Refuse("JSON record %d has the key %q twice", number, c.keys[position])
		}
		for c.seenIn[position] = number; len(b.Fields) <= first+position; {
			b.Fields = append(b.Fields, sheet.Field{})
		}
		if b.Fields[first+position], err = readJSONValue(c.decoder, b, number); err != nil {
			return err
		}
	}
	if _, err := c.decoder.ReadToken(); err != nil {
		return err
	}
	c.records = number
	b.EndRecord(number, first)
	return nil
}

// positionOf finds the column of a key, which is most often the one expected.
func (c *jsonCursor) positionOf(quoted jsontext.Value, expected int) (position int, err error) {
	if c.key, err = appendUnquoted(c.key[:0], quoted); err != nil {
		return 0, err
	}
	position, known := expected, expected < len(c.keys) && c.keys[expected] == string(c.key)
	if !known {
		position, known = c.positions[string(c.key)]
	}
	switch {
	case known:
	case c.complete:
		return 0, sheet.Refuse("the file has changed since it was first read")
	case len(c.keys) >= maxColumns+len(c.file.options.SkipColumns):
		return 0, errTooWide
	default:
		position = len(c.keys)
		c.keys, c.positions[string(c.key)] = append(c.keys, string(c.key)), position
	}
	for len(c.seenIn) <= position {
		c.seenIn = append(c.seenIn, 0)
	}
	return position, nil
}

func appendUnquoted(dst []byte, quoted jsontext.Value) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted[1:len(quoted)-1]...), nil
	}
	return jsontext.AppendUnquote(dst, quoted)
}

func readJSONValue(decoder *jsontext.Decoder, b *sheet.Block, record int64) (sheet.Field, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return sheet.Field{}, err
	}
	switch value.Kind() {
	case 'n':
		return sheet.Field{}, nil
	case '0':
		return b.Built(append(b.Data, value...), sheet.Number), nil
	case '"':
		data, err := appendUnquoted(b.Data, value)
		if bytes.IndexByte(data[len(b.Data):], 0) >= 0 {
			err = pgerr.New(pgerr.UntranslatableCharacter, `JSON record %d has \u0000, which text cannot hold`, record)
		}
		return b.Built(data, sheet.String), err
	case '{', '[':
		data, err := jsontext.AppendFormat(b.Data, value, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
		return b.Built(data, sheet.Nested), err
	}
	return b.Built(append(b.Data, value...), sheet.Bare), nil
}

func (c *jsonCursor) parse(*sheet.Block) error { return nil }
