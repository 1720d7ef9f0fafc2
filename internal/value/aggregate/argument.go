package aggregate

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for name, sign := range map[string]int{"arg_min": -1, "arg_max": 1} {
		function.Define(name+"(anyelement, any) anyelement", function.Function{
			Associative: true, Properties: function.Properties{IgnoresRepeats: true}, Compares: []int{1},
			NewAccumulator: func(_ *function.Env, args []types.Type) function.Accumulator {
				return &extremeArgument{valueType: args[0], keyType: args[1], sign: sign}
			},
		})
	}
}

// extremeArgument is arg_min or arg_max. Among rows with equal keys the least value wins, so that their order does not matter.
type extremeArgument struct {
	valueType, keyType types.Type
	// sign is 1 for arg_max and -1 for arg_min.
	sign      int
	best      []keyed
	textBytes int64
	scratch   vector.Vector
}

type keyed struct {
	optional
	// key is canonical.
	key types.Value
}

func (a *extremeArgument) Grow(groups int) { a.best = grownStates(a.best, groups) }

func (a *extremeArgument) Size() int64 { return 96*int64(cap(a.best)) + a.textBytes }

func (a *extremeArgument) Update(groups []uint32, args []*vector.Vector) error {
	keys := vector.Canonical(a.keyType, args[1], &a.scratch)
	for row, group := range groups {
		best := &a.best[group]
		if keys.Kind == types.Int {
			if !best.seen || a.sign*cmp.Compare(keys.Ints[row], best.key.Int) >= 0 {
				a.offer(best, args[0].Value(row), types.IntValue(keys.Ints[row]))
			}
		} else if key := keys.Bytes(row); !best.seen || string(key) == best.key.Bytes || (string(key) > best.key.Bytes) == (a.sign > 0) {
			a.offer(best, args[0].Value(row), types.BytesValue(string(key)))
		}
	}
	return nil
}

func (a *extremeArgument) offer(best *keyed, value, key types.Value) {
	if best.seen {
		order := a.sign * cmp.Or(cmp.Compare(key.Int, best.key.Int), cmp.Compare(key.Bytes, best.key.Bytes))
		if order < 0 || order == 0 && types.Compare(a.valueType, value, best.value) >= 0 {
			return
		}
	}
	a.textBytes += int64(len(value.Bytes) + len(key.Bytes) - len(best.value.Bytes) - len(best.key.Bytes))
	*best = keyed{optional{value, true}, key}
}

func (a *extremeArgument) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	for i, group := range groups {
		if theirs := other.(*extremeArgument).best[from[i]]; theirs.seen {
			a.offer(&a.best[group], theirs.value, theirs.key)
		}
	}
	return nil
}

func (a *extremeArgument) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		value := a.best[group].value
		if !a.best[group].seen {
			value = types.Null
		}
		out.AppendValue(value)
	}
	return nil
}
