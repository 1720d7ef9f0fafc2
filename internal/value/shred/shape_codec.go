package shred

import (
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The version also stands for the classes and the forms, and for how values are sorted into them.
var shapeFormat = frame.Format{Kind: 'h', Version: 1}

const (
	openFlag = 1 << iota
	vagueFlag
)

// Bytes returns the stored form: kind | version | shape | CRC-32C. Numbers are uvarints. A bound is a varint, a float's bits or bytes.
//
//	shape = key | classes | a count for each | flags | stored | ranges | (form, minimum, maximum)... | members | shape...
func (s *Shape) Bytes() []byte { return frame.Seal(s.appendTo(shapeFormat.Start())) }

func (s *Shape) appendTo(data []byte) []byte {
	data = binary.AppendUvarint(frame.AppendBytes(data, s.Key), uint64(s.Classes()))
	for _, class := range s.Classes().List() {
		data = binary.AppendUvarint(data, uint64(s.Counts[class]))
	}
	data = binary.AppendUvarint(append(data, byte(openFlag*types.BoolInt(s.Open)|vagueFlag*types.BoolInt(s.Vague))), uint64(s.Stored))
	data = binary.AppendUvarint(data, uint64(len(s.Ranges)))
	for _, r := range s.Ranges {
		data = appendBound(appendBound(append(data, byte(r.Form)), r.Form, r.Min), r.Form, r.Max)
	}
	data = binary.AppendUvarint(data, uint64(len(s.Members)))
	for _, member := range s.Members {
		data = member.appendTo(data)
	}
	return data
}

func appendBound(data []byte, form Form, bound types.Value) []byte {
	switch form.Type().Kind() {
	case types.Int:
		return binary.AppendVarint(data, bound.Int)
	case types.Float:
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(bound.Float))
	}
	return frame.AppendBytes(data, bound.Bytes)
}

// ParseShape reads what Bytes wrote.
func ParseShape(data []byte) (*Shape, error) {
	r, err := shapeFormat.Open(data)
	if err != nil {
		return nil, err
	}
	s := readShape(r, 0)
	if err := r.Close(); err != nil {
		return nil, err
	}
	return s, nil
}

func readShape(r *frame.Reader, depth int) *Shape {
	s := &Shape{Key: string(r.Bytes())}
	for _, class := range Classes(r.Uvarint()).List() {
		s.Counts[class] = uint32(r.Uvarint())
	}
	flags := r.Uvarint()
	s.Open, s.Vague, s.Stored = flags&openFlag != 0, flags&vagueFlag != 0, uint16(r.Uvarint())
	for range r.Count() {
		form := Form(r.Uvarint())
		if form >= formCount || form == Other || form == Members || len(s.Ranges) == int(formCount) {
			r.Fail()
			return s
		}
		s.Ranges = append(s.Ranges, Range{form, readBound(r, form), readBound(r, form)})
	}
	for range r.Count() {
		if depth == maxDepth || r.Len() == 0 {
			r.Fail()
			return s
		}
		s.Members = append(s.Members, readShape(r, depth+1))
	}
	return s
}

func readBound(r *frame.Reader, form Form) types.Value {
	switch form.Type().Kind() {
	case types.Int:
		return types.IntValue(r.Varint())
	case types.Float:
		return types.FloatValue(math.Float64frombits(r.Uint64()))
	}
	return types.BytesValue(string(r.Bytes()))
}
