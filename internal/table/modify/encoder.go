package modify

import (
	"bytes"
	"encoding/binary"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// keyEncoder gives the rows of some columns bytes that are equal when their values are.
type keyEncoder struct {
	types     []types.Type
	canonical []*vector.Vector
	scratch   []vector.Vector
	buffer    []byte
}

func newKeyEncoder(columns []types.Type) *keyEncoder {
	return &keyEncoder{types: columns, canonical: make([]*vector.Vector, len(columns)), scratch: make([]vector.Vector, len(columns))}
}

// load takes the next batch, whose first columns are the key's.
func (e *keyEncoder) load(columns []*vector.Vector) {
	for i, t := range e.types {
		e.canonical[i] = vector.Canonical(t, columns[i], &e.scratch[i])
	}
}

// key returns the bytes of a row, which are valid until the next call, and whether it has a NULL.
func (e *keyEncoder) key(row int) (key []byte, hasNull bool) {
	key = e.buffer[:0]
	for _, column := range e.canonical {
		switch {
		case column.IsNull(row):
			key, hasNull = append(key, 0), true
		case column.Kind == types.Int:
			key = binary.LittleEndian.AppendUint64(append(key, 1), uint64(column.Ints[row]))
		default:
			value := column.Bytes(row)
			key = append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
		}
	}
	e.buffer = key
	return key, hasNull
}

// valueSet gathers the distinct values of an expression, to make a filter of them.
type valueSet struct {
	of     *expr.Expr
	values []*expr.Expr
	seen   map[types.Value]bool
}

func (s *valueSet) add(value types.Value) {
	if s.seen == nil {
		s.seen = map[types.Value]bool{}
	}
	if !s.seen[value] && !value.Null {
		s.values = append(s.values, expr.Const(s.of.Type, value))
	}
	s.seen[value] = true
}

// filter returns the condition that it has one of the values, of which there is at least one.
func (s *valueSet) filter() *expr.Expr {
	var choices []*expr.Expr
	if s.seen[types.Null] {
		choices = append(choices, expr.IsNull(s.of))
	}
	if operands := append([]*expr.Expr{s.of}, s.values...); len(s.values) == 1 {
		choices = append(choices, expr.Predicate(expr.OpEq, operands...))
	} else if len(s.values) > 1 {
		choices = append(choices, expr.Predicate(expr.OpIn, operands...))
	}
	return expr.Or(choices...)
}

// differing returns the rows in which some columns have other values after than before.
func differing(before, after []*vector.Vector, rows int) (found []uint32) {
	if len(before) == 0 {
		return nil
	}
	columnTypes := make([]types.Type, len(before))
	for i, column := range after {
		columnTypes[i] = column.Type
	}
	old, current := newKeyEncoder(columnTypes), newKeyEncoder(columnTypes)
	old.load(before)
	current.load(after)
	for row := range rows {
		former, _ := old.key(row)
		if value, _ := current.key(row); !bytes.Equal(former, value) {
			found = append(found, uint32(row))
		}
	}
	return found
}
