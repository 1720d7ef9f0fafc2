package console

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// lineBytes is about the most of a batch that goes in one event.
const lineBytes = 256 << 10

// rowSender writes events {"rows": [[...], ...]}, in which each value is its text or null, until it meets a cap.
type rowSender struct {
	out       *events
	rowsLeft  int64
	bytesLeft int
	// capped names the cap that a row has met.
	capped string

	line, text []byte
}

func (s *rowSender) send(env *types.Env, batch *vector.Batch) error {
	for row := 0; row < batch.Rows && s.capped == ""; row++ {
		switch start := len(s.line); {
		case s.rowsLeft == 0:
			s.capped = "rows"
		case !s.appendRow(vector.Encoder{Env: env}, batch, row):
			s.capped, s.line = "bytes", s.line[:start]
		default:
			s.rowsLeft, s.bytesLeft = s.rowsLeft-1, s.bytesLeft-(len(s.line)-start)
		}
		if len(s.line) >= lineBytes {
			s.flush()
		}
	}
	s.flush()
	return nil
}

// appendRow reports whether the row fits.
func (s *rowSender) appendRow(encoder vector.Encoder, batch *vector.Batch, row int) bool {
	end := len(s.line) + s.bytesLeft
	if len(s.line) == 0 {
		s.line = append(s.line, `{"rows":[[`...)
	} else {
		s.line = append(s.line, `,[`...)
	}
	for i, values := range batch.Columns {
		if i > 0 {
			s.line = append(s.line, ',')
		}
		if values.IsNull(row) {
			s.line = append(s.line, "null"...)
			continue
		}
		if s.text = encoder.Append(s.text[:0], values, row); len(s.line)+len(s.text) > end {
			return false
		}
		s.line, _ = jsontext.AppendQuote(s.line, s.text) // it mends bytes that are not UTF-8, and says so
	}
	s.line = append(s.line, ']')
	return len(s.line) <= end
}

func (s *rowSender) flush() {
	if len(s.line) > 0 {
		s.out.write(append(s.line, "]}\n"...))
		s.line = s.line[:0]
	}
}
