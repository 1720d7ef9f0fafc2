package form

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A jsonb is stored as the text that PostgreSQL prints for it, and a json as it was written.

func storeDocuments(dst, src *vector.Vector) {
	size := 0
	for _, span := range src.Spans {
		size += span.Len()
	}
	dst.Data = memory.Grow(dst.Data, size+size/8)
	for i := range src.Spans {
		dst.AppendBuilt(jsonb.Value(src.Bytes(i)).AppendText(dst.Data))
	}
}

func (f Form) loadDocuments(stored *vector.Vector) (*vector.Vector, error) {
	size := 0
	for i, span := range stored.Spans {
		if size += span.Len(); f.foreign {
			if err := types.CheckUTF8(stored.Bytes(i)); err != nil {
				return nil, err
			}
		}
		if f.foreign && f.Type.Base == types.JSONOID {
			if err := jsonb.Check(stored.Bytes(i)); err != nil {
				return nil, err
			}
		}
	}
	if f.Type.Base == types.JSONOID {
		return stored, nil
	}
	v := vector.New(f.Type)
	v.Data, v.Spans = memory.Grow(v.Data, size+size/8), make([]vector.Span, 0, stored.Len())
	var b jsonb.Builder
	for i := range stored.Spans {
		b.Reset(v.Data)
		if err := b.Parse(stored.Bytes(i)); err != nil {
			return nil, err
		}
		data, _ := b.Finish() // Parse would have failed
		v.AppendBuilt(data)
	}
	return v, nil
}
