package sketches

import (
	"encoding/binary"
	"fmt"

	"github.com/winnowdb/winnow/internal/base/frame"
)

// The DataSketches preamble of an ItemsSketch. Its long form is always written, since the short
// one loses the weight and error of a sketch that tracks nothing.
const (
	preambleWords  = 4
	serialVersion  = 1
	frequentFamily = 10
)

func frequentFormat[K Key]() frame.Format {
	if _, isText := any(new(K)).(*string); isText {
		return frame.Format{Kind: 'F', Version: 1}
	}
	return frame.Format{Kind: 'f', Version: 1}
}

// Bytes returns the stored form.
func (f *Frequent[K]) Bytes() []byte {
	// The library's own serializer takes quadratic time.
	compact := *f
	compact.Compact()
	le := binary.LittleEndian
	data := append(frequentFormat[K]().Start(),
		preambleWords, serialVersion, frequentFamily, byte(log2(f.mapSize)), byte(compact.log2Slots()), 0, 0, 0)
	data = le.AppendUint64(data, uint64(len(compact.sorted)))
	data = le.AppendUint64(data, uint64(compact.weight))
	data = le.AppendUint64(data, uint64(compact.carriedError))
	for _, c := range compact.sorted {
		data = le.AppendUint64(data, uint64(c.count))
	}
	for i := range compact.sorted {
		switch value := any(&compact.sorted[i].value).(type) {
		case *int64:
			data = le.AppendUint64(data, uint64(*value))
		case *string:
			data = append(le.AppendUint32(data, uint32(len(*value))), *value...)
		}
	}
	return frame.Seal(data)
}

// ParseFrequent reads what [Frequent.Bytes] wrote.
func ParseFrequent[K Key](data []byte) (*Frequent[K], error) {
	r, err := frequentFormat[K]().Open(data)
	if err != nil {
		return nil, err
	}
	f := &Frequent[K]{mapSize: 1 << byte(r.Uint64()>>24)}
	n := r.Uint64()
	f.weight, f.carriedError = int64(r.Uint64()), int64(r.Uint64())
	if !ValidMapSize(f.mapSize) || n > uint64(min(f.capacity(), r.Len()/8)) || f.weight < 0 || f.carriedError < 0 {
		return nil, fmt.Errorf("%w: impossible frequent-items header", ErrCorrupt)
	}
	f.sorted = make([]counter[K], n)
	for i := range f.sorted {
		f.sorted[i].count = int64(r.Uint64())
	}
	for i := range f.sorted {
		switch value := any(&f.sorted[i].value).(type) {
		case *int64:
			*value = int64(r.Uint64())
		case *string:
			*value = string(r.Take(int(r.Uint32())))
		}
		if f.sorted[i].count <= 0 || i > 0 && f.sorted[i-1].value >= f.sorted[i].value {
			r.Fail()
		}
	}
	if err := r.Close(); err != nil {
		return nil, err
	}
	return f, nil
}
