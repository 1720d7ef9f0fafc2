package prune

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Declared has the leaves of a tree whose bounds prove that none of their rows meets a condition.
// A default partition, and a range that is open at one end, are left to the bounds of their files.
type Declared map[types.OID]bool

// Excludes is [Partitions.Excludes].
func (d Declared) Excludes(values []types.Value) bool { return d[types.OID(values[0].Int)] }

// JudgeDeclared judges the leaves of a tree, given the router's keys in the form that the condition has them.
func JudgeDeclared(env *expr.Env, condition *expr.Expr, top *partition.Level, keys []*expr.Expr, columns []expr.Column) Declared {
	excluded := Declared{}
	var judge func(*partition.Level)
	judge = func(level *partition.Level) {
		own := make([]*expr.Expr, len(level.Places))
		for i, place := range level.Places {
			own[i] = keys[place]
		}
		byModulus := map[int]*Partitions{0: CompilePartitions(env, condition, own[:1], columns)}
		for i := range level.Branches {
			bound := level.Branches[i].Bound
			if byModulus[bound.Modulus] == nil {
				byModulus[bound.Modulus] = CompilePartitions(env, condition, []*expr.Expr{level.Remainder(bound.Modulus, own)}, columns)
			}
			if byModulus[bound.Modulus].excludesBound(bound) {
				for _, leaf := range level.Branches[i].Leaves() {
					excluded[leaf] = true
				}
			} else if level.Below[i] != nil {
				judge(level.Below[i])
			}
		}
	}
	judge(top)
	return excluded
}

// excludesBound judges by the first key, which for a hash is its remainder.
func (p *Partitions) excludesBound(bound schema.Bound) bool {
	switch t := p.keys[0].Type; {
	case bound.Modulus > 0:
		return p.Excludes([]types.Value{types.IntValue(int64(bound.Remainder))})
	case bound.In != nil:
		return !slices.ContainsFunc(bound.In, func(d schema.Datum) bool { return !p.Excludes([]types.Value{d.Value}) })
	case bound.Default, bound.From[0].Edge != 0, bound.To[0].Edge != 0, t.Kind() == types.Float:
		return false
	default:
		low, high := bound.From[0].Value, bound.To[0].Value
		if len(bound.To) == 1 && (t.IsInteger() || t.Kind() == types.Int && isOrdinaryTime(t, high.Int)) {
			high.Int--
		}
		p.bounds[0] = columnstore.Bounds{Rows: 1, Known: columnstore.NullCount | columnstore.NaNCount | columnstore.Enclosure, Min: low, Max: high}
		return p.predicate.Check(p.zone) == None
	}
}
