package subscriber

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

// errUnsent arises where an update brings a row within a row filter, or is of a row that is missing here.
var errUnsent = errors.New("the publisher has left out a long value, and no row here has it")

// tuple is a row as pgoutput sends it: the number of fields, and each field.
type tuple []byte

// field is n for NULL, u for a long value that an update has left unchanged, or t, a length and text.
type field []byte

func (f field) isNull() bool      { return f[0] == pglogrepl.TupleDataTypeNull }
func (f field) isUnchanged() bool { return f[0] == pglogrepl.TupleDataTypeToast }
func (f field) isText() bool      { return f[0] == pglogrepl.TupleDataTypeText }
func (f field) text() []byte      { return f[5:] }

// cutTuple fills fields from the tuple at the start of data, which must have just so many. It returns nil if it is malformed.
func cutTuple(data []byte, fields []field) (t tuple, rest []byte) {
	if len(data) < 2 || int(binary.BigEndian.Uint16(data)) != len(fields) {
		return nil, nil
	}
	rest = data[2:]
	for i := range fields {
		length := 1
		switch f := field(rest); {
		case len(f) >= 5 && f.isText():
			length = 5 + int(binary.BigEndian.Uint32(f[1:]))
		case len(f) == 0 || !f.isNull() && !f.isUnchanged():
			return nil, nil
		}
		if length > len(rest) {
			return nil, nil
		}
		fields[i], rest = field(rest[:length]), rest[length:]
	}
	return data[:len(data)-len(rest)], rest
}

// fold reduces the changes of one table to the stored rows that go and the rows that come. It compares text, since the
// publisher prints a stored value the same way each time. Rows with one identity are interchangeable, so duplicates need no care.
type fold struct {
	relation *relation
	// identity has the places of the columns by which old rows are found.
	identity []int

	versions []version
	// removed has a tuple with the identity of each stored row that goes.
	removed []tuple
	// latest has, by identity, a version that is live. Only the first indexed ones are in it, since inserts alone need none.
	latest  map[string]int32
	indexed int

	old, next, other []field
	key              []byte
}

// version is a row that a change has given.
type version struct {
	// tuple is nil once a later change has taken the row away.
	tuple tuple
	// origin is the place in removed of the stored row that it derives from, and twin another version with its identity. Either may be none.
	origin, twin int32
	// partial says that some fields are unchanged from the origin's.
	partial bool
}

const none = -1

func newFold(shape *relation, source *schema.Source) *fold {
	n := len(shape.Columns)
	f := &fold{relation: shape, latest: map[string]int32{}, old: make([]field, n), next: make([]field, n), other: make([]field, n)}
	for place, column := range shape.Columns {
		const full = 'f'
		if slices.Contains(source.Identity, column.Name) || source.Identity == nil && column.Flags&1 != 0 && (!source.Partitioned || shape.ReplicaIdentity != full) {
			f.identity = append(f.identity, place)
		}
	}
	return f
}

func (f *fold) reset() {
	f.versions, f.removed, f.latest, f.indexed = nil, nil, map[string]int32{}, 0
}

func (f *fold) add(c change) error {
	var old, next tuple
	body := c.body
	if len(body) > 0 && body[0] != pglogrepl.UpdateMessageTupleTypeNew {
		if old, body = cutTuple(body[1:], f.old); old == nil {
			return errMalformed
		}
	}
	if len(body) > 0 {
		next, _ = cutTuple(body[1:], f.next)
	}
	switch {
	case (next == nil) != (c.kind == pglogrepl.MessageTypeDelete), next == nil && old == nil:
		return errMalformed
	case c.kind == pglogrepl.MessageTypeInsert:
		f.versions = append(f.versions, version{tuple: next, origin: none, partial: slices.ContainsFunc(f.next, field.isUnchanged)})
		return nil
	case f.identity == nil && len(f.next) > 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the changes of table %s do not say which rows they are of", publisher.Qualified(f.relation.Namespace, f.relation.RelationName)).
			WithHint("Give it and all its partitions the same replica identity on the publisher, and drop the table here to have it copied anew.")
	case old == nil:
		old = next // the identity is as it was
		copy(f.old, f.next)
	}
	replaced, err := f.remove(old)
	if err == nil && next != nil {
		f.versions = append(f.versions, f.successor(replaced, next))
	}
	return err
}

// remove takes away the row whose identity is in f.old. It returns its version, which has no tuple if it is a stored row.
func (f *fold) remove(old tuple) (version, error) {
	for ; f.indexed < len(f.versions); f.indexed++ {
		v := &f.versions[f.indexed]
		cutTuple(v.tuple, f.other)
		key, err := f.keyOf(f.other)
		if err != nil {
			return version{}, err
		}
		if twin, ok := f.latest[string(key)]; ok {
			v.twin = twin
		} else {
			v.twin = none
		}
		f.latest[string(key)] = int32(f.indexed)
	}
	key, err := f.keyOf(f.old)
	at, ok := f.latest[string(key)]
	if !ok || err != nil {
		f.removed = append(f.removed, old)
		return version{origin: int32(len(f.removed) - 1)}, err
	}
	replaced := f.versions[at]
	if f.versions[at].tuple = nil; replaced.twin == none {
		delete(f.latest, string(key))
	} else {
		f.latest[string(key)] = replaced.twin
	}
	return replaced, nil
}

// keyOf returns bytes that are valid until the next call.
func (f *fold) keyOf(fields []field) ([]byte, error) {
	f.key = f.key[:0]
	for _, place := range f.identity {
		if fields[place].isUnchanged() {
			return nil, errUnsent
		}
		f.key = append(f.key, fields[place]...)
	}
	return f.key, nil
}

// successor returns the version in f.next, with what it leaves unchanged taken from the old tuple or from the version before.
func (f *fold) successor(replaced version, next tuple) version {
	v := version{tuple: next, origin: replaced.origin}
	if !slices.ContainsFunc(f.next, field.isUnchanged) {
		return v
	}
	cutTuple(replaced.tuple, f.other)
	v.tuple = slices.Clone(next[:2])
	for place, value := range f.next {
		if value.isUnchanged() && f.old[place].isText() {
			value = f.old[place]
		} else if value.isUnchanged() && replaced.tuple != nil {
			value = f.other[place]
		}
		v.tuple, v.partial = append(v.tuple, value...), v.partial || value.isUnchanged()
	}
	return v
}
