package function

import (
	"iter"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

var table = map[string][]*Function{}

// Register adds functions to the table. It may be called only while packages are initialized.
func Register(functions ...*Function) {
	for _, f := range functions {
		table[f.Name] = append(table[f.Name], f)
	}
}

// Lookup returns every signature of a name or an operator symbol.
func Lookup(name string) []*Function { return table[name] }

// Exact returns the function with just these argument types, or nil.
func Exact(name string, args ...types.Type) *Function {
	for _, f := range table[name] {
		if slices.EqualFunc(f.Args, args, types.Type.Is) {
			return f
		}
	}
	return nil
}

// All yields every function, by name.
func All() iter.Seq[*Function] {
	return func(yield func(*Function) bool) {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			for _, f := range table[name] {
				if !yield(f) {
					return
				}
			}
		}
	}
}
