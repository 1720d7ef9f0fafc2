// Package arrow reads the little that Winnow needs of the Arrow schema in a Parquet footer: which columns count time.
//
// The schema is an IPC message, which is a FlatBuffer after a prefix. All numbers are little-endian:
//
//	message = [0xFFFFFFFF] | length (4) | offset of the root table (4) | ...
//	table   = distance back to its vtable (4, signed) | fields
//	vtable  = its size (2) | the table's size (2) | for each field, its place in the table or 0 (2)
//
// A field that is a table, string or vector holds the distance forward to it. Strings and vectors begin with their length.
// The FlatBuffers library for Go checks no offset, so it cannot be given another program's bytes.
package arrow

import (
	"bytes"
	"iter"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Field is a top-level column, or a scalar within one, whose integers count a unit of time.
type Field struct {
	// Name is the column's, and points into the message.
	Name []byte
	// Leaves is the number of scalars within a nested column, and Leaf the place of this one. Otherwise both are 0.
	Leaf, Leaves int
	Type         types.Type
	Unit         time.Duration
}

// The numbers of the fields and union members used, from Message.fbs and Schema.fbs.
const (
	messageHeaderKind, messageHeader    = 1, 2
	schemaFields                        = 1
	fieldName, fieldTypeKind, fieldType = 0, 2, 3
	fieldChildren                       = 5
	typeUnit, timestampZone             = 0, 1

	schemaKind                                      = 1
	dateKind, timeKind, timestampKind, durationKind = 8, 9, 10, 18
	secondUnit, millisecondUnit                     = 0, 1
)

var timeUnits = [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

// TemporalFields yields the durations, timestamps, times and millisecond dates of a schema. What is malformed yields nothing.
func TemporalFields(message []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		message := bytes.TrimPrefix(message, []byte("\xff\xff\xff\xff"))
		root := place{message, 4}.follow()
		if root.field(messageHeaderKind).number(1, 0) != schemaKind {
			return
		}
		fields := root.field(messageHeader).follow().field(schemaFields).follow()
		budget := len(message)
		for i := range fields.length(4) {
			column := fields.plus(4 + 4*i).follow()
			leaves := appendLeaves(nil, column, 0, &budget)
			for leaf, scalar := range leaves {
				field, ok := temporal(scalar)
				if field.Name = column.field(fieldName).follow().text(); scalar.at != column.at {
					field.Leaf, field.Leaves = leaf, len(leaves)
				}
				if ok && !yield(field) {
					return
				}
			}
		}
	}
}

// appendLeaves appends the fields within one that have none within them. The budget stops fields that hold each other.
func appendLeaves(leaves []place, field place, depth int, budget *int) []place {
	const maxDepth = 200
	children := field.field(fieldChildren).follow()
	count := children.length(4)
	if *budget--; count == 0 {
		return append(leaves, field)
	}
	for i := int64(0); i < count && *budget > 0 && depth < maxDepth; i++ {
		leaves = appendLeaves(leaves, children.plus(4+4*i).follow(), depth+1, budget)
	}
	return leaves
}

func temporal(field place) (Field, bool) {
	kind, details := field.field(fieldTypeKind).number(1, 0), field.field(fieldType).follow()
	t, unit := types.Interval, details.field(typeUnit).number(2, millisecondUnit)
	switch kind {
	case durationKind:
	case timeKind:
		t = types.Time
	case dateKind: // its other unit is the day, which Parquet has
		if t = types.Date; unit != millisecondUnit {
			return Field{}, false
		}
	case timestampKind:
		t, unit = types.Timestamp, details.field(typeUnit).number(2, secondUnit)
		if len(details.field(timestampZone).follow().text()) > 0 {
			t = types.TimestampTZ
		}
	default:
		return Field{}, false
	}
	if details.data == nil || unit >= int64(len(timeUnits)) {
		return Field{}, false
	}
	return Field{Type: t, Unit: timeUnits[unit]}, true
}

// place is a position in a message. The zero place is nowhere, as is all that is reached from it.
type place struct {
	data []byte
	at   int64
}

func (p place) plus(distance int64) place { return place{p.data, p.at + distance} }

// number reads an unsigned integer, or returns absent if it does not lie within the message.
func (p place) number(width, absent int64) (n int64) {
	if p.at < 0 || p.at+width > int64(len(p.data)) {
		return absent
	}
	for i, b := range p.data[p.at:][:width] {
		n |= int64(b) << (8 * i)
	}
	return n
}

func (p place) follow() place {
	distance := p.number(4, 0)
	if distance == 0 || p.at+distance >= int64(len(p.data)) {
		return place{}
	}
	return p.plus(distance)
}

func (p place) field(number int64) place {
	vtable, slot := p.plus(-int64(int32(p.number(4, 0)))), 4+2*number
	offset := vtable.plus(slot).number(2, 0)
	if slot+2 > vtable.number(2, 0) || offset == 0 {
		return place{}
	}
	return p.plus(offset)
}

// length is that of a vector, or 0 if its elements do not all lie within the message.
func (p place) length(width int64) int64 {
	if n := p.number(4, 0); p.at+4+n*width <= int64(len(p.data)) {
		return n
	}
	return 0
}

func (p place) text() []byte {
	if n := p.length(1); n > 0 {
		return p.data[p.at+4:][:n]
	}
	return nil
}
