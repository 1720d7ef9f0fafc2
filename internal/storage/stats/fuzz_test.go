package stats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/histogram"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// The targets seal their input, so that it gets past the checksum. What parses must also be fit for use.

func unsealed(data []byte) []byte { return data[:len(data)-crc32.Size] }

func seedSummaries() []*Summary {
	return []*Summary{
		summarize(types.Int8, vector.FromValues(types.Int8, types.IntValue(-5), types.IntValue(9), types.IntValue(9), types.Null), nil, 4, 64),
		summarize(types.Text, vector.FromValues(types.Text, types.BytesValue(""), types.BytesValue("ab"), types.BytesValue("c"), types.Null), nil, 4, 64),
	}
}

func FuzzSketches(f *testing.F) {
	f.Add([]byte("d\x01\x03\x01\a\f\x21\x00\x00\x09\x01\x00\x00\x00")) // asks for a list of 2^33 hashes
	for _, s := range seedSummaries() {
		f.Add(unsealed(s.distinct.Bytes()))
		for r := frame.NewReader(s.keys.appendTo(nil)); r.Len() > 0; {
			f.Add(unsealed(r.Bytes()))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = frame.Seal(slices.Clone(data))
		if distinct, err := sketches.ParseDistinct(data); err == nil {
			new(sketches.Distinct).Merge(distinct)
			if _, err := sketches.ParseDistinct(distinct.Bytes()); err != nil {
				t.Fatal(err)
			}
		}
		parsesAgain[int64](t, data)
		parsesAgain[string](t, data)
	})
}

func parsesAgain[K sketches.Key](t *testing.T, data []byte) {
	if frequent, err := sketches.ParseFrequent[K](data); err == nil {
		frequent.Items(sketches.NoFalseNegatives)
		if _, err := sketches.ParseFrequent[K](frequent.Bytes()); err != nil {
			t.Fatal(err)
		}
	}
	if h, err := histogram.Parse[K](data); err == nil {
		h.Buckets(3)
		if _, err := histogram.Parse[K](h.Bytes()); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzSummary(f *testing.F) {
	seeds := seedSummaries()
	for _, s := range seeds {
		f.Add(unsealed(s.bytes()))
		f.Add(unsealed((&covering{files: map[int64]int64{1: 4}, summary: s}).bytes()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = frame.Seal(slices.Clone(data))
		for _, seed := range seeds {
			s, err := parseSummary(data, seed.Type)
			if c, notCovering := parseCovering(data, seed.Type); notCovering == nil {
				s, err = c.summary, nil
			}
			if err != nil {
				continue
			}
			if _, err := parseSummary(s.bytes(), seed.Type); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzSidecar(f *testing.F) {
	columns := slices.Concat([]types.Type{types.Text}, sampledTypes)
	sample := vector.NewBatch(columns)
	sample.AppendRow(types.BytesValue("ab"), types.IntValue(1), types.Null)
	var written bytes.Buffer
	out := newSidecarWriter(newWaitingRoom(Room{}), 4, 0, &vector.Batch{Columns: sample.Columns[1:], Rows: 1})
	if err := errors.Join(out.addColumn(1, seedSummaries()[1], sample.Columns[0]), out.writeTo(&written)); err != nil {
		f.Fatal(err)
	}
	seed := written.Bytes()
	end := 4 + binary.LittleEndian.Uint32(seed)
	f.Add(unsealed(seed[4:end]), seed[end:])
	f.Add([]byte{}, vector.AppendBatch(nil, sample))
	f.Fuzz(func(t *testing.T, header, sections []byte) {
		if batch, err := vector.ReadBatch(sections, columns); err == nil && batch.Columns[0].Len() != batch.Rows {
			t.Fatalf("read %d values for %d rows", batch.Columns[0].Len(), batch.Rows)
		}
		header = frame.Seal(slices.Clone(header))
		file := objstore.Ref{Store: new(objstore.Memory), Key: "1.stats"}
		data := slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(header))), header, sections)
		if err := file.WriteBytes(t.Context(), objstore.Durable, data); err != nil {
			t.Fatal(err)
		}
		if err := Verify(t.Context(), file); err != nil && slices.Equal(data, seed) {
			t.Fatal(err)
		}
	})
}
