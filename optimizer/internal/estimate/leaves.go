package estimate

import (
	"slices"

	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/shred"
)

// formsOf returns the leaves that some conditions read, if those are all different homes of one path, so that no row has two.
func (r *relation) formsOf(conditions ...*expr.Expr) (leaves []expr.Column, path string) {
	for _, column := range expr.Used(conditions...).Keep(r.scan.Columns) {
		position := r.scan.Positions[expr.Position(r.scan.Columns, column.ID)]
		if !r.scan.IsLeaf(position) {
			return nil, ""
		}
		leaf := r.scan.Definition(position).Leaf
		own := leaf.Whole.Name + "\x00" + leaf.Path.String()
		if !slices.Contains(shred.Homes, leaf.Form) || path != "" && own != path {
			return nil, ""
		}
		leaves, path = append(leaves, column), own
	}
	return leaves, path
}

// estimateForms adds up, for conditions on a path whose values are of several types, the rows of each type that pass.
func (r *relation) estimateForms(conditions []*expr.Expr) (total columnEstimate, ok bool) {
	leaves, _ := r.formsOf(conditions...)
	given := func(kept expr.ColumnID) *expr.Expr {
		others := expr.Substitution{}
		for _, leaf := range leaves {
			if leaf.ID != kept {
				others[leaf.ID] = expr.Null(leaf.Type)
			}
		}
		simple, _ := expr.Simplify(r.Env, others.Apply(expr.And(conditions...)))
		return withoutNullChoices(simple)
	}
	none := stats.Exactly(r.considered())
	total.basis = fromSketch
	for _, leaf := range leaves {
		column := r.column(r.scan.Positions[expr.Position(r.scan.Columns, leaf.ID)])
		if column == nil {
			return total, false
		}
		none = none.Sub(column.NotNull())
		own := given(leaf.ID)
		if own.Op == expr.OpConst && !own.Value.IsTrue() {
			continue
		}
		part := r.estimateColumn(column, leaf, append(own.Conjuncts(), expr.Not(expr.IsNull(leaf.Ref()))))
		if total.Count = total.Add(part.Count); part.basis == fromGuess || part.basis == fromHistogram && total.basis != fromGuess {
			total.basis = part.basis
		}
	}
	switch rest := given(0); {
	case rest.Op != expr.OpConst:
		return total, false
	case rest.Value.IsTrue():
		total.Count = total.Add(none)
	}
	total.High = min(total.High, r.considered())
	return total, len(leaves) > 0
}

// withoutNullChoices drops the NULLs from the ORs of a filter.
func withoutNullChoices(e *expr.Expr) *expr.Expr {
	switch e.Op {
	case expr.OpAnd:
		return expr.And(expr.Map(e.Args, withoutNullChoices)...)
	case expr.OpOr:
		return expr.Or(slices.DeleteFunc(expr.Map(e.Args, withoutNullChoices), (*expr.Expr).IsNullConst)...)
	}
	return e
}
