package expr

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxLinearSet is the size up to which a set of integers is faster to search whole than to hash.
const maxLinearSet = 8

// inSet tests values for membership with the meaning of IN.
type inSet struct {
	t       types.Type
	few     []int64
	ints    map[int64]struct{}
	texts   map[string]struct{}
	hasNull bool
}

// newInSet returns the set of some values, and serves their type under any modifier.
func newInSet(values *vector.Vector) *inSet {
	s := &inSet{t: values.Type, ints: map[int64]struct{}{}, texts: map[string]struct{}{}}
	keys := vector.Canonical(s.t, values, &vector.Vector{})
	for i := range keys.Len() {
		switch {
		case keys.IsNull(i):
			s.hasNull = true
		case keys.Kind == types.Int:
			s.ints[keys.Ints[i]] = struct{}{}
			if len(s.few) <= maxLinearSet && !slices.Contains(s.few, keys.Ints[i]) {
				s.few = append(s.few, keys.Ints[i])
			}
		default:
			s.texts[string(keys.Bytes(i))] = struct{}{}
		}
	}
	return s
}

// test sets out to whether each of values is IN the set. It may overwrite scratch.
func (s *inSet) test(values, scratch, out *vector.Vector) {
	found := resetBools(out, values.Len())
	clear(found)
	if len(s.ints)+len(s.texts) == 0 && !s.hasNull {
		return
	}
	switch keys := vector.Canonical(s.t, values, scratch); {
	case keys.Kind == types.Bytes:
		for i := range found {
			_, ok := s.texts[string(keys.Bytes(i))]
			found[i] = types.BoolInt(ok)
		}
	case len(s.few) <= maxLinearSet:
		for _, member := range s.few {
			for i, key := range keys.Ints {
				found[i] |= types.BoolInt(key == member)
			}
		}
	default:
		for i, key := range keys.Ints {
			_, ok := s.ints[key]
			found[i] = types.BoolInt(ok)
		}
	}
	out.Nulls = append(out.Nulls, values.Nulls...)
	if s.hasNull {
		for i := range found {
			if found[i] == 0 {
				out.SetNull(i)
			}
		}
	}
}

type inNode struct {
	arg          node
	set          *inSet
	scratch, out vector.Vector
}

func (c *compiler) compileIn(e *Expr) node {
	arg, list := e.Args[0], e.Args[1:]
	if slices.ContainsFunc(list, func(item *Expr) bool { return item.Op != OpConst }) {
		return c.compileNew(Let(arg, func(arg *Expr) *Expr {
			return Or(Map(list, func(item *Expr) *Expr { return Predicate(OpEq, arg, item) })...)
		}))
	}
	members := vector.New(arg.Type.Bare())
	for _, item := range list {
		members.AppendValue(item.Value)
	}
	return &inNode{arg: c.compile(arg), set: newInSet(members)}
}

func (n *inNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	values, err := n.arg.eval(in, rows)
	if err != nil {
		return nil, err
	}
	n.set.test(values, &n.scratch, &n.out)
	return &n.out, nil
}
