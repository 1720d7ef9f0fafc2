// Package partition finds the declared partition of a row, and tells whether bounds fit together.
package partition

import (
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Router is a root's tree with its keys compiled. It is safe for concurrent use.
type Router struct {
	// Keys are those of all levels, each once.
	Keys []*expr.Expr
	Top  *Level
}

// Level is how one table divides its rows.
type Level struct {
	*schema.Tree
	// Places has the place of each key in Router.Keys, and Below the level of each branch that has one.
	Places []int
	Below  []*Level

	types []types.Type
	// bounded counts the branches before the default.
	bounded int
	// listed has the branch of each listed value, and residues that of each modulus and remainder.
	listed   map[listKey]int
	residues map[[2]int]int
	moduli   []int
	hashes   []func(types.Value, uint64) uint64
}

// NewRouter compiles the tree of a root over columns, which are the table's.
func NewRouter(table *schema.Table, compiler schema.Compiler, columns []expr.Column) (*Router, error) {
	r, places := &Router{}, map[string]int{}
	var err error
	r.Top, err = newLevel(table.Tree, func(key schema.StoredExpr) (int, types.Type, error) {
		if _, known := places[key.Text]; !known {
			compiled, err := compiler.CompileExpr(key, table, columns, types.Type{})
			if err != nil {
				return 0, types.Type{}, err
			}
			places[key.Text], r.Keys = len(r.Keys), append(r.Keys, compiled)
		}
		return places[key.Text], r.Keys[places[key.Text]].Type, nil
	})
	return r, err
}

func newLevel(tree *schema.Tree, compile func(schema.StoredExpr) (int, types.Type, error)) (*Level, error) {
	if tree == nil {
		return nil, nil
	}
	l := &Level{Tree: tree, listed: map[listKey]int{}, residues: map[[2]int]int{}}
	for _, key := range tree.Keys {
		place, t, err := compile(key)
		if err != nil {
			return nil, err
		}
		l.Places, l.types, l.hashes = append(l.Places, place), append(l.types, t), append(l.hashes, function.SeededHash(t))
	}
	for i, branch := range tree.Branches {
		below, err := newLevel(branch.Below, compile)
		if err != nil {
			return nil, err
		}
		if l.Below = append(l.Below, below); !branch.Bound.Default {
			l.bounded++
		}
		for _, listed := range branch.Bound.In {
			l.listed[keyOf(l.types[0], listed.Value)] = i
		}
		if modulus := branch.Bound.Modulus; modulus > 0 {
			if l.residues[[2]int{modulus, branch.Bound.Remainder}] = i; !slices.Contains(l.moduli, modulus) {
				l.moduli = append(l.moduli, modulus)
			}
		}
	}
	return l, nil
}

// listKey is the same for values that are equal.
type listKey types.Value

func keyOf(t types.Type, value types.Value) listKey {
	if value.Null {
		return listKey(types.Null)
	} else if t.Kind() == types.Int {
		return listKey{Int: value.Int}
	}
	return listKey{Bytes: string(types.AppendKey(nil, t, value))}
}

// Leaf returns the expression that gives the OID of a row's leaf, or NULL if no partition takes the row.
func (r *Router) Leaf() *expr.Expr {
	newKernel := func(*function.Env) function.Kernel {
		var values []types.Value
		return func(keys []*vector.Vector, rows int, out *vector.Vector) error {
			for row := range rows {
				leaf := types.Null
				for l := r.Top; l != nil; {
					values = values[:0]
					for _, place := range l.Places {
						values = append(values, keys[place].Value(row))
					}
					i := l.branchOf(values)
					if i == len(l.Branches) {
						break
					}
					if l.Below[i] == nil {
						leaf = types.IntValue(int64(l.Branches[i].OID))
					}
					l = l.Below[i]
				}
				out.AppendValue(leaf)
			}
			return nil
		}
	}
	return expr.Call(&function.Function{Name: "tableoid", Result: types.ObjectID, TakesNulls: true, Infallible: true, NewKernel: newKernel}, types.ObjectID, r.Keys...)
}

// branchOf returns the branch that takes a key, or else the place of the default, which is past the end if there is none.
func (l *Level) branchOf(key []types.Value) int {
	switch l.Strategy {
	case schema.ByList:
		if i, ok := l.listed[keyOf(l.types[0], key[0])]; ok {
			return i
		}
	case schema.ByHash:
		hash := l.hash(key)
		for _, modulus := range l.moduli {
			if i, ok := l.residues[[2]int{modulus, int(hash % uint64(modulus))}]; ok {
				return i
			}
		}
	case schema.ByRange:
		if slices.ContainsFunc(key, func(v types.Value) bool { return v.Null }) {
			break
		}
		i := sort.Search(l.bounded, func(i int) bool { return l.isBelow(key, l.Branches[i].Bound.To) })
		if i < l.bounded && !l.isBelow(key, l.Branches[i].Bound.From) {
			return i
		}
	}
	return l.bounded
}

func (l *Level) isBelow(key []types.Value, bound []schema.Datum) bool {
	for i, d := range bound {
		if d.Edge != 0 {
			return d.Edge > 0
		}
		if order := types.Compare(l.types[i], key[i], d.Value); order != 0 {
			return order < 0
		}
	}
	return false
}

// hash joins those of the values that are not NULL, with PostgreSQL's constants.
func (l *Level) hash(key []types.Value) (joined uint64) {
	const seed, stir = 0x7A5B22367996DCFD, 0x49a0f4dd15e5a8e3
	for i, value := range key {
		if !value.Null {
			joined ^= l.hashes[i](value, seed) + stir + joined<<54 + joined>>7
		}
	}
	return joined
}

// Remainder returns the expression that gives the remainder of a row's hash, given the level's keys.
func (l *Level) Remainder(modulus int, keys []*expr.Expr) *expr.Expr {
	kernel := func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			out.AppendInt(int64(l.hash((&vector.Batch{Columns: args}).Row(row)) % uint64(modulus)))
		}
		return nil
	}
	remainder := &function.Function{Name: "remainder", Result: types.Int8, TakesNulls: true, Infallible: true, NewKernel: func(*function.Env) function.Kernel { return kernel }}
	return expr.Call(remainder, types.Int8, keys...)
}
