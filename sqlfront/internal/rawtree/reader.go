package rawtree

import (
	"math/bits"
	"unsafe"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/zeebo/xxh3"
)

// pointer leads into the parser's memory. Nothing that is returned may keep one.
type pointer = unsafe.Pointer

func at[T int32 | byte | pointer](p pointer, offset int) T { return *(*T)(unsafe.Add(p, offset)) }

func tagOf(node pointer) int32 { return at[int32](node, 0) }

// A cell of a list is one pointer.
var _ = [1]struct{}{}[listCellSize-8]

// cells returns the nodes of a list, which is nil if it is empty.
func cells(list pointer) []pointer {
	if list == nil {
		return nil
	}
	return unsafe.Slice((*pointer)(at[pointer](list, listElements)), at[int32](list, listLength))
}

// wrapped is the three objects that protobuf makes of a node, in one allocation.
type wrapped[Wrapper, Message any] struct {
	node    pg.Node
	wrapper Wrapper
	message Message
}

// reader copies one statement, and hashes it on the way. Most of its methods read the field at an offset in a node.
type reader struct {
	hash uint64
	// inSelectList says that the name of a target is an alias, and not a column to assign.
	inSelectList bool
	// declines says that it has met a node that it does not know.
	declines bool
}

func (r *reader) mix(value uint64) {
	high, low := bits.Mul64(r.hash^0xa0761d6478bd642f, value^0xe7037ed1a0b428db)
	r.hash = high ^ low
}

func (r *reader) unhashedInteger(p pointer, offset int) int32 { return at[int32](p, offset) }

func (r *reader) integer(p pointer, offset int) int32 {
	value := at[int32](p, offset)
	r.mix(uint64(value))
	return value
}

func (r *reader) unsigned(p pointer, offset int) uint32 { return uint32(r.integer(p, offset)) }

// enum returns protobuf's number for the value.
func (r *reader) enum(p pointer, offset int) int32 { return r.integer(p, offset) + 1 }

func (r *reader) flag(p pointer, offset int) bool {
	r.mix(uint64(at[byte](p, offset)))
	return at[byte](p, offset) != 0
}

func (r *reader) letter(p pointer, offset int) string {
	if !r.flag(p, offset) {
		return ""
	}
	return string([]byte{at[byte](p, offset)})
}

func (r *reader) unhashedText(p pointer, offset int) string { return goString(at[pointer](p, offset)) }

func (r *reader) text(p pointer, offset int) string {
	text := r.unhashedText(p, offset)
	r.mix(xxh3.HashString(text))
	return text
}

func (r *reader) targetName(p pointer, offset int) string {
	if r.inSelectList {
		return r.unhashedText(p, offset)
	}
	return r.text(p, offset)
}

// follow returns a field that is a pointer, and hashes which field that is, unless it is nil.
func (r *reader) follow(p pointer, offset int) pointer {
	target := at[pointer](p, offset)
	if target != nil {
		r.mix(uint64(offset))
	}
	return target
}

func (r *reader) child(p pointer, offset int) *pg.Node {
	if target := r.follow(p, offset); target != nil {
		return r.node(target)
	}
	return nil
}

func (r *reader) list(p pointer, offset int) []*pg.Node { return r.items(r.follow(p, offset)) }

func (r *reader) selectList(p pointer, offset int) []*pg.Node {
	outer := r.inSelectList
	r.inSelectList = true
	targets := r.list(p, offset)
	r.inSelectList = outer
	return targets
}

// items hashes a run of like nodes as one, so that IN (1, 2) is like IN (1, 2, 3). The parts of a name all count.
func (r *reader) items(list pointer) []*pg.Node {
	if list == nil {
		return nil
	}
	nodes, whole, last := make([]*pg.Node, len(cells(list))), r.hash, uint64(0)
	for i, cell := range cells(list) {
		r.hash = 0
		nodes[i] = r.node(cell)
		if own := r.hash; i == 0 || own != last || nodes[i].GetString_() != nil {
			r.mix(whole)
			whole, last = r.hash, own
		}
	}
	r.hash = whole
	return nodes
}

// node gives an empty one for the nil in a list, as protobuf does.
func (r *reader) node(p pointer) *pg.Node {
	if p == nil || r.declines {
		return &pg.Node{}
	}
	tag := tagOf(p)
	switch tag {
	case tagConst:
		return r.constant(p)
	case tagParam:
		r.mix(tagConst)
	default:
		r.mix(uint64(tag))
	}
	if tag == tagList {
		n := new(wrapped[pg.Node_List, pg.List])
		n.node.Node, n.wrapper.List, n.message.Items = &n.wrapper, &n.message, r.items(p)
		return &n.node
	}
	node := r.tagged(tag, p)
	r.declines = r.declines || node == nil
	return node
}

func (r *reader) constant(p pointer) *pg.Node {
	r.mix(tagConst)
	n := new(wrapped[pg.Node_AConst, pg.A_Const])
	c, value := &n.message, unsafe.Add(p, constValue)
	n.node.Node, n.wrapper.AConst, c.Isnull, c.Location = &n.wrapper, c, at[byte](p, constIsNull) != 0, at[int32](p, constLocation)
	if c.Isnull {
		return &n.node
	}
	var apart reader
	switch tagOf(value) {
	case tagInteger:
		c.Val = &pg.A_Const_Ival{Ival: apart.readInteger(new(pg.Integer), value)}
	case tagFloat:
		c.Val = &pg.A_Const_Fval{Fval: apart.readFloat(new(pg.Float), value)}
	case tagBoolean:
		c.Val = &pg.A_Const_Boolval{Boolval: apart.readBoolean(new(pg.Boolean), value)}
	case tagString:
		c.Val = &pg.A_Const_Sval{Sval: apart.readString(new(pg.String), value)}
	case tagBitString:
		c.Val = &pg.A_Const_Bsval{Bsval: apart.readBitString(new(pg.BitString), value)}
	default:
		r.declines = true
	}
	return &n.node
}
