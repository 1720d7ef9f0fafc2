package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sketches"
)

// forEachPath lists each column, and after it each of its paths. A path has a leaf for each type of its values, the commonest first.
func forEachPath(addColumn func(describedColumn), addPath func(forms []describedColumn)) func(*listing) {
	return forEachColumn(func(d describedColumn) {
		addColumn(d)
		// Times are strings too.
		leaves := slices.DeleteFunc(d.table.Leaves(d.position), func(c schema.Column) bool { return c.Leaf.Form == shred.Instant || c.Leaf.Form == shred.Local })
		table, byPath := d.table.WithLeaves(leaves), map[string][]describedColumn{}
		var paths []string
		for i := range leaves {
			form := describedColumn{d.listing, table, len(d.table.Definition.Columns) + i, &leaves[i]}
			path := form.path().Bytes
			if form.Name = d.Name; byPath[path] == nil {
				paths = append(paths, path)
			}
			byPath[path] = append(byPath[path], form)
		}
		for _, path := range paths {
			values := func(d describedColumn) float64 { return table.Column(d.position).NotNull().Rows }
			slices.SortStableFunc(byPath[path], func(a, b describedColumn) int { return cmp.Compare(values(b), values(a)) })
			addPath(byPath[path])
		}
	})
}

// path spells that of a leaf as jsonpath does, and is NULL for a whole column.
func (d describedColumn) path() types.Value {
	switch {
	case d.Leaf == nil:
		return types.Null
	case d.Leaf.Form == shred.Elements:
		return text("$" + d.Leaf.Path.String() + "[*]")
	}
	return text("$" + d.Leaf.Path.String())
}

// addPathStats gives the extremes of the commonest type, which integers and other numbers count as together.
func addPathStats(forms []describedColumn) {
	var values, distinct float64
	var maxError int64
	var stale bool
	var extremes []types.Value
	isNumber := func(d describedColumn) bool { return d.Leaf.Form == shred.Integer || d.Leaf.Form == shred.Float }
	first := forms[0]
	for i, d := range forms {
		column := d.table.Column(d.position)
		stale, column = stale || column.Stale(), column.Merged()
		values, distinct, maxError = values+column.NotNull().Rows, distinct+column.Distinct(), max(maxError, column.MaxError())
		if low, high, ok := column.Extremes(); ok && (i == 0 || isNumber(first) && isNumber(d)) {
			extremes = append(extremes, d.show(low), d.show(high))
		}
	}
	least, greatest, column := types.Null, types.Null, first.table.Column(first.position).Merged()
	if len(extremes) > 2 {
		slices.SortFunc(extremes, func(a, b types.Value) int {
			return cmp.Compare(types.NumericToFloat(a.Bytes), types.NumericToFloat(b.Bytes))
		})
	}
	if len(extremes) > 0 {
		least, greatest = extremes[0], extremes[len(extremes)-1]
	}
	first.addRow(text(first.Name), types.IntValue(column.Rows), rounded(max(0, float64(column.Rows)-values)), rounded(distinct), least, greatest,
		types.IntValue(int64(column.MapSize())), types.FloatValue(sketches.Epsilon(column.MapSize())), types.IntValue(maxError), types.BoolValue(stale), first.path())
}

func addPathItems(forms []describedColumn) {
	for _, d := range forms {
		addFrequentItems(d)
	}
}
