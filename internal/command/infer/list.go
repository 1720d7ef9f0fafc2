package infer

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ofElements returns the converter that holds the elements of an array column to the rules for a column of their type.
func (c *converter) ofElements() *converter {
	element := &column{Column: Column{Name: c.Name, Type: c.Type.Element()}, given: c.given, mark: c.mark, order: c.order}
	return new(newConverter(c.file, &field{column: element}))
}

// convertList spells a compact JSON list as an array. As in json_populate_record, the lists that it opens with are the dimensions.
// The server refuses them if they are ragged or too many.
func (c *converter) convertList(b *sheet.Block, list []byte, line int64) (vector.Span, error) {
	dimensions := len(list) - len(bytes.TrimLeft(list, "["))
	if dimensions > 1 && c.elements.Type.IsJSON() {
		return 0, c.blame(list, line, sheet.Refuse("could be an array of lists, or one of several dimensions; import it as jsonb"))
	}
	var array []byte
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(list), jsontext.AllowDuplicateNames(true)); array == nil || decoder.StackDepth() > 0; {
		kind := decoder.PeekKind()
		if kind != ']' && array != nil && array[len(array)-1] != '{' {
			array = append(array, ',')
		}
		var err error
		switch {
		case kind == ']':
			array = append(array, '}')
			_, err = decoder.ReadToken()
		case kind == '[' && decoder.StackDepth() < dimensions:
			array = append(array, '{')
			_, err = decoder.ReadToken()
		default:
			array, err = c.elements.appendElement(array, b, decoder, line)
		}
		if err != nil {
			return 0, pgerr.From(err)
		}
	}
	return spanOf(b.Built(append(b.Data, array...), sheet.Nested)), nil
}

func (c *converter) appendElement(array []byte, b *sheet.Block, decoder *jsontext.Decoder, line int64) ([]byte, error) {
	used := len(b.Data)
	defer func() { b.Data = b.Data[:used] }()
	value, err := readJSONValue(decoder, b, line)
	if err != nil {
		return nil, err
	}
	span, err := c.convert(b, value, line)
	if err != nil || span == vector.NullSpan {
		return append(array, "NULL"...), err
	}
	// No reading of the whole column has settled the order of days and months.
	if text := b.Text(value); isMoment(c.Type) {
		if err := c.requireOneOrder(string(text)); err != nil {
			return nil, c.blame(text, line, err)
		}
	}
	return types.AppendQuotedElement(array, span.In(b.Data)), nil
}
