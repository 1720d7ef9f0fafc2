package stats

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxSampledWholeBytes is the size past which a document or an array is abridged in the sample.
const maxSampledWholeBytes = 4 << 10

func isAbridged(t types.Type) bool { return t.Base == types.JSONBOID || t.IsArray() }

// appendAbridged is appendSampled for documents and arrays. One more byte after each says whether it was abridged.
func appendAbridged(sample, values *vector.Vector, rows []uint32) {
	for _, row := range rows {
		switch whole := values.Bytes(int(row)); {
		case values.IsNull(int(row)):
			sample.AppendNull()
		case len(whole) <= maxSampledWholeBytes:
			sample.AppendBuilt(append(append(sample.Data, whole...), 0))
		case sample.Type.IsArray():
			sample.AppendBuilt(append(appendFirstMembers(sample.Data, whole), 1))
		default:
			sample.AppendBuilt(append(shred.Abridged(sample.Data, whole, maxSampledWholeBytes), 1))
		}
	}
}

func appendFirstMembers(dst, array []byte) []byte {
	_, members := types.CutArrayHeader(array)
	kept := 0
	for rest := members; len(rest) > 0; {
		if _, _, rest = types.CutMember(rest); len(members)-len(rest) > maxSampledWholeBytes {
			break
		}
		kept = len(members) - len(rest)
	}
	return append(types.AppendArrayHeader(dst, 1), members[:kept]...)
}

// unmarkAbridged takes that byte off, and reports whether any value was abridged.
func unmarkAbridged(sample *vector.Vector) (abridged bool) {
	for row := 0; isAbridged(sample.Type) && row < sample.Len(); row++ {
		if span := sample.Spans[row]; !sample.IsNull(row) && span.Len() > 0 {
			abridged = abridged || sample.Data[span.Offset()+span.Len()-1] != 0
			sample.Spans[row] = vector.NewSpan(span.Offset(), span.Len()-1)
		}
	}
	return abridged
}

func (s *Sample) leafColumn(leaf *schema.Leaf) (*SampleColumn, error) {
	wholes := s.Column(s.table.Definition.FieldPosition(leaf.Whole.Field))
	if wholes == nil {
		return nil, errOtherType
	}
	values := &vector.Vector{}
	leaf.Read(values, wholes.Values)
	return &SampleColumn{values, HashValues(values), wholes.Cut}, nil
}
