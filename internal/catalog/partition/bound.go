package partition

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Compare orders the bounds of one table's partitions as a [schema.Tree] has them. Ranges go by where they start.
func Compare(keyTypes []types.Type, a, b schema.Bound) int {
	if a.Default || b.Default {
		return int(types.BoolInt(a.Default) - types.BoolInt(b.Default))
	}
	return compareEnds(keyTypes, a.From, b.From)
}

func compareEnds(keyTypes []types.Type, a, b []schema.Datum) int {
	for i := range a {
		if a[i].Edge != 0 || b[i].Edge != 0 {
			return cmp.Compare(a[i].Edge, b[i].Edge)
		}
		if order := types.Compare(keyTypes[i], a[i].Value, b[i].Value); order != 0 {
			return order
		}
	}
	return 0
}

// Distinct returns a list without its repeats.
func Distinct(t types.Type, list []schema.Datum) []schema.Datum {
	seen := map[listKey]bool{}
	return slices.DeleteFunc(list, func(d schema.Datum) bool {
		key := keyOf(t, d.Value)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}

// CheckNew refuses the bound of a new partition if it is empty, or would share a row with a sibling's.
func CheckNew(keyTypes []types.Type, name string, bound schema.Bound, siblings []*schema.Table) error {
	if bound.From != nil && compareEnds(keyTypes, bound.From, bound.To) >= 0 {
		return pgerr.New(pgerr.InvalidObjectDefinition, `empty range bound specified for partition "%s"`, name)
	}
	listed := map[listKey]bool{}
	for _, d := range bound.In {
		listed[keyOf(keyTypes[0], d.Value)] = true
	}
	for _, sibling := range siblings {
		var overlaps bool
		switch other := sibling.PartitionOf.Bound; {
		case bound.Default && other.Default:
			return pgerr.New(pgerr.InvalidObjectDefinition, `partition "%s" conflicts with existing default partition "%s"`, name, sibling.Name)
		case bound.Default || other.Default:
		case bound.In != nil:
			overlaps = slices.ContainsFunc(other.In, func(d schema.Datum) bool { return listed[keyOf(keyTypes[0], d.Value)] })
		case bound.From != nil:
			overlaps = compareEnds(keyTypes, bound.From, other.To) < 0 && compareEnds(keyTypes, other.From, bound.To) < 0
		case max(bound.Modulus, other.Modulus)%min(bound.Modulus, other.Modulus) != 0:
			return pgerr.New(pgerr.InvalidObjectDefinition, "every hash partition modulus must be a factor of the next larger modulus").
				WithDetail(`Partition "%s" has modulus %d.`, sibling.Name, other.Modulus)
		default:
			overlaps = (bound.Remainder-other.Remainder)%min(bound.Modulus, other.Modulus) == 0
		}
		if overlaps {
			return pgerr.New(pgerr.InvalidObjectDefinition, `partition "%s" would overlap partition "%s"`, name, sibling.Name)
		}
	}
	return nil
}
