package histogram

import (
	"encoding/binary"

	"github.com/winnowdb/winnow/internal/base/frame"
)

// ErrCorrupt is in the chain of the error for bytes that are not a histogram of the expected kind.
var ErrCorrupt = frame.ErrCorrupt

func format[K Key]() frame.Format {
	if _, isText := any(new(K)).(*string); isText {
		return frame.Format{Kind: 'H', Version: 1}
	}
	return frame.Format{Kind: 'h', Version: 1}
}

// Bytes returns the stored form. Numbers are varints; an integer value is its distance from the
// one before, and a string follows its length.
//
//	kind (1) | version (1) | count | count × (value | weight in the gap below | at it | uncertainty) | CRC-32C (4)
func (h *Histogram[K]) Bytes() []byte {
	data := binary.AppendUvarint(format[K]().Start(), uint64(len(h.points)))
	var previous, through int64
	for i := range h.points {
		p := &h.points[i]
		switch value := any(&p.value).(type) {
		case *int64:
			data, previous = binary.AppendVarint(data, *value-previous), *value
		case *string:
			data = frame.AppendBytes(data, *value)
		}
		data = binary.AppendUvarint(data, uint64(p.minBelow-through))
		data = binary.AppendUvarint(data, uint64(p.minAt))
		through = p.minThrough()
		data = binary.AppendUvarint(data, uint64(p.maxThrough-through))
	}
	return frame.Seal(data)
}

// Parse reads what [Histogram.Bytes] wrote.
func Parse[K Key](data []byte) (*Histogram[K], error) {
	r, err := format[K]().Open(data)
	if err != nil {
		return nil, err
	}
	points := make([]point[K], r.Count())
	var previous, through int64
	for i := range points {
		p := &points[i]
		switch value := any(&p.value).(type) {
		case *int64:
			previous += r.Varint()
			*value = previous
		case *string:
			*value = string(r.Bytes())
		}
		p.minBelow = through + int64(r.Uvarint())
		p.minAt = int64(r.Uvarint())
		through = p.minThrough()
		p.maxThrough = through + int64(r.Uvarint())
		if p.minBelow < 0 || p.minAt <= 0 || through < 0 || p.maxThrough < through || i > 0 && points[i-1].value >= p.value {
			r.Fail()
		}
	}
	if err := r.Close(); err != nil {
		return nil, err
	}
	return &Histogram[K]{points: points}, nil
}
