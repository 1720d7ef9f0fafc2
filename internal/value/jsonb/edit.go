package jsonb

import (
	"math"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Concatenation adds what the operator || gives: the members of two objects, or else an array of all there is.
func (b *Builder) Concatenation(left, right Value) {
	if left.Kind() == Object && right.Kind() == Object {
		b.Begin(Object)
		b.keptMembers(left, func(key []byte) bool { return right.Get(key) == nil })
		b.keptMembers(right, func([]byte) bool { return true })
		b.End()
		return
	}
	b.Begin(Array)
	for _, side := range [...]Value{left, right} {
		if side.Kind() == Array {
			b.elements(side, 0, side.Len())
		} else {
			b.Value(side)
		}
	}
	b.End()
}

func (b *Builder) keptMembers(object Value, keeps func(key []byte) bool) {
	for key, value := range object.Members() {
		if keeps(key) {
			b.Key(key)
			b.Value(value)
		}
	}
}

func (b *Builder) elements(array Value, from, to int) {
	for i := from; i < to; i++ {
		b.Value(array.Index(i))
	}
}

// Filtered adds an object with only some of its keys, or an array with only some of its strings.
func (b *Builder) Filtered(v Value, keeps func(text []byte) bool) {
	if b.Begin(v.Kind()); v.Kind() == Object {
		b.keptMembers(v, keeps)
	} else {
		for element := range v.Elements() {
			if element.Kind() != String || keeps(element.Bytes()) {
				b.Value(element)
			}
		}
	}
	b.End()
}

// WithoutNulls adds a value without the members of its objects that are null.
func (b *Builder) WithoutNulls(v Value) {
	if !v.Kind().IsContainer() {
		b.Value(v)
		return
	}
	b.Begin(v.Kind())
	for i := range v.Len() {
		if v.Kind() == Array {
			b.WithoutNulls(v.Index(i))
		} else if key, value := v.Member(i); value.Kind() != Null {
			b.Key(key)
			b.WithoutNulls(value)
		}
	}
	b.End()
}

// Action is what an Edit does at the end of its path.
type Action uint8

// The actions. From Set on, they add the last step if it is missing.
const (
	Delete Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
	// Assign is Set that adds every missing step, and pads an array with nulls up to the position.
	Assign
)

// Edit is a change at one place of a document.
type Edit struct {
	Action Action
	// Path has at least one step. One that is nil is an error if it is reached.
	Path  [][]byte
	Value Value
}

// Edited adds a value as an edit leaves it. An error is the one that Finish returns.
func (b *Builder) Edited(v Value, e Edit) { b.editFrom(v, e, 0) }

func (b *Builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

var errExistingKey = pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key")

func (b *Builder) editFrom(v Value, e Edit, level int) {
	switch {
	case e.Path[level] == nil:
		b.fail(pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", level+1))
	case v.Kind() == Object:
		b.editObject(v, e, level)
	case v.Kind() == Array:
		b.editArray(v, e, level)
	case e.Action == Assign:
		b.fail(errExistingKey.WithDetail("The path assumes key is a composite object, but it is a scalar value."))
	default:
		b.Value(v)
	}
}

// adds reports whether a step that is missing comes to be.
func (e Edit) adds(level int) bool {
	return e.Action == Assign || e.Action >= Set && level == len(e.Path)-1
}

func (b *Builder) editObject(object Value, e Edit, level int) {
	key := e.Path[level]
	b.Begin(Object)
	b.keptMembers(object, func(other []byte) bool { return CompareKeys(other, key) != 0 })
	switch old := object.Get(key); {
	case old == nil && e.adds(level):
		b.Key(key)
		b.newPath(e, level+1)
	case old == nil:
	case level < len(e.Path)-1:
		b.Key(key)
		b.editFrom(old, e, level+1)
	case e.Action == InsertBefore || e.Action == InsertAfter:
		b.fail(errExistingKey.WithHint("Try using the function jsonb_set to replace key value."))
	case e.Action != Delete:
		b.Key(key)
		b.Value(e.Value)
	}
	b.End()
}

func (b *Builder) editArray(array Value, e Edit, level int) {
	count := array.Len()
	i, ok := ParseIndex(e.Path[level])
	switch {
	case !ok:
		b.fail(pgerr.New(pgerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, e.Path[level]))
		return
	case i < -count && e.Action == Assign:
		b.fail(pgerr.New(pgerr.InvalidParameterValue, "path element at position %d is out of range: %d", level+1, i))
		return
	case i < -count:
		i = math.MinInt
	case i < 0:
		i += count
	}
	b.Begin(Array)
	b.elements(array, 0, min(i, count))
	switch exists := i >= 0 && i < count; {
	case !exists && e.adds(level):
		if e.Action == Assign {
			b.nulls(i - count)
		}
		b.newPath(e, level+1)
	case !exists, e.Action == Delete && level == len(e.Path)-1:
	case level < len(e.Path)-1:
		b.editFrom(array.Index(i), e, level+1)
	case e.Action == InsertBefore:
		b.Value(e.Value)
		b.Value(array.Index(i))
	case e.Action == InsertAfter:
		b.Value(array.Index(i))
		b.Value(e.Value)
	default:
		b.Value(e.Value)
	}
	b.elements(array, max(i+1, 0), count)
	b.End()
}

func (b *Builder) nulls(count int) {
	if count*(len(NullValue)+4) > MaxBytes {
		b.fail(ErrTooLarge)
	}
	for ; count > 0 && b.err == nil; count-- {
		b.Null()
	}
}

// newPath adds the edit's value within a container for each step from a level on.
func (b *Builder) newPath(e Edit, level int) {
	for _, step := range e.Path[level:] {
		if i, ok := ParseIndex(step); ok {
			b.Begin(Array)
			b.nulls(i)
		} else {
			b.Begin(Object)
			b.Key(step)
		}
	}
	b.Value(e.Value)
	for range e.Path[level:] {
		b.End()
	}
}
