package exporter

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// jsonFormat writes an object on a line for each row, with values as PostgreSQL's to_json has them.
type jsonFormat struct {
	asText
	columns []column
	// isArray puts the objects in one array.
	isArray bool
}

func (f *jsonFormat) start(out io.Writer) (writer, error) {
	w := &jsonWriter{jsonFormat: f, out: out}
	for _, c := range f.columns {
		key, err := jsontext.AppendQuote(nil, c.Name)
		if err != nil {
			return nil, err
		}
		w.keys = append(w.keys, append(key, ':'))
	}
	return w, nil
}

type jsonWriter struct {
	*jsonFormat
	out     io.Writer
	keys    [][]byte
	line    []byte
	started bool
}

func (w *jsonWriter) Write(batch *vector.Batch) (err error) {
	for row := 0; row < batch.Rows && err == nil; row++ {
		line := w.line[:0]
		if w.isArray && w.started {
			line = append(line, ",\n"...)
		} else if w.isArray {
			line = append(line, "[\n"...)
		}
		line = append(line, '{')
		for i, values := range batch.Columns {
			if line = append(line, w.keys[i]...); values.IsNull(row) {
				line = append(line, "null"...)
			} else if line, err = appendJSON(line, w.columns[i].Type, values.Bytes(row)); err != nil {
				return err
			}
			line = append(line, ',')
		}
		if line[len(line)-1] = '}'; !w.isArray {
			line = append(line, '\n')
		}
		w.line, w.started = line, true
		_, err = w.out.Write(line)
	}
	return err
}

func (w *jsonWriter) Finish() (err error) {
	if w.isArray && w.started {
		_, err = io.WriteString(w.out, "\n]\n")
	} else if w.isArray {
		_, err = io.WriteString(w.out, "[]\n")
	}
	return err
}

// appendJSON appends a value that the server spelled as text.
func appendJSON(dst []byte, t types.Type, text []byte) ([]byte, error) {
	switch name := t.Info().Name; {
	case t == types.Bool:
		return append(dst, boolText(text)...), nil
	case t.IsInteger(), (t.Kind() == types.Float || t.Base == types.NumericOID) && types.IsFiniteNumeric(text):
		return append(dst, text...), nil
	case name == "json" || name == "jsonb":
		return jsontext.AppendFormat(dst, text, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	case t.Base == types.TimestampOID || t.Base == types.TimestampTZOID:
		text = bytes.Replace(bytes.Replace(text, []byte(" "), []byte("T"), 1), []byte("+00"), []byte("+00:00"), 1)
	case t.IsArray() && t.Element().Info().Storable:
		return appendJSONArray(dst, t, text)
	}
	return jsontext.AppendQuote(dst, text)
}

func appendJSONArray(dst []byte, t types.Type, text []byte) ([]byte, error) {
	packed, err := types.ParseText(nil, t, string(text))
	if err != nil {
		return nil, err
	}
	dst = types.UnpackArray(t, packed.Bytes).AppendNested(dst, '[', ']', func(dst []byte, element types.Value) []byte {
		if element.Null || err != nil {
			return append(dst, "null"...)
		}
		dst, err = appendJSON(dst, t.Element(), types.AppendText(nil, nil, t.Element(), element))
		return dst
	})
	return dst, err
}
