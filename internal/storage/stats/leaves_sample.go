package stats

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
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

// leafColumn takes each file's part from the cache, so that a write does not have all the sampled documents read again.
func (s *Sample) leafColumn(column *schema.Column) (*SampleColumn, error) {
	all := &SampleColumn{Values: vector.New(column.Type)}
	var wholes, values vector.Vector
	for _, piece := range s.pieces {
		if piece.batch != nil {
			wholes.Gather(piece.batch.Values(column.Leaf.Whole), piece.rows)
			column.Leaf.Read(&values, &wholes)
			all.Values.Append(&values)
			continue
		}
		if header := s.table.sidecar(piece.file); header != nil && predates(piece.file, header, column.Leaf.Whole) {
			all.Values.AppendSelected(vector.FromValues(column.Type, column.MissingValue()), make([]uint32, len(piece.rows)))
			continue
		}
		own, err := s.table.fileLeafSample(piece.file, column)
		// A rebuild may have replaced the summary since the rows were chosen.
		if err != nil || int(piece.rows[len(piece.rows)-1]) >= own.Values.Len() {
			return nil, errOtherType
		}
		all.Values.AppendSelected(own.Values, piece.rows)
		all.Cut = all.Cut || own.Cut
	}
	all.Hashes = HashValues(all.Values)
	return all, nil
}

func (t *Table) fileLeafSample(file *snapshot.File, column *schema.Column) (*SampleColumn, error) {
	return load(t.store, t.fileKey(sampleColumnEntry, column.Field, file), t.state.rebuilds, func() (*SampleColumn, error) {
		whole := column.Leaf.Whole
		stored := t.fileSample(file, whole.Field, func(header *sidecar) section { return header.columns[whole.Field].sample }, whole.Type)
		if stored == nil {
			return nil, errOtherType
		}
		var wholes vector.Vector
		wholes.Gather(stored.Columns[0], vector.All(stored.Rows))
		own := &SampleColumn{Values: &vector.Vector{}, Cut: unmarkAbridged(&wholes)}
		column.Leaf.Read(own.Values, &wholes)
		return own, nil
	})
}
