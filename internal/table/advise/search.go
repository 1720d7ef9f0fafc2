package advise

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// search is a condition as an index would serve it.
type search struct {
	// subject is what the index must have as its key.
	subject *expr.Expr
	method  schema.IndexMethod
	// points is how many values it may equal, or 0 if it is no test of equality.
	points int
}

func (s search) hasKeyOf(other search) bool {
	return s.method == other.method && expr.Equal(s.subject, other.subject)
}

// searchOf takes whatever reads no column for a constant.
func searchOf(e *expr.Expr) (_ search, ok bool) {
	if access, subject, _ := e.Searched(); access >= function.Contains && access <= function.HasAllKeys {
		return search{subject: subject.WithoutRelabel(), method: schema.TextIndex}, true
	}
	if e.Op == expr.OpOr || e.Op == expr.OpAnd {
		return searchOfAll(e.Args)
	}
	if len(e.Args) < 2 {
		return search{}, false
	}
	if e.Op == expr.OpCall && e.Func.Searches && e.Args[0].Type.Base == types.TSQueryOID {
		e = e.WithArgs(e.Args[1], e.Args[0])
	}
	found := search{subject: e.Args[0], method: schema.SortedIndex}
	if bare := found.subject.Unwrap(); bare.Type.Bytewise() && found.subject.Type.Bytewise() {
		found.subject = bare
	}
	switch prefix, _, isPattern := e.Prefix(); {
	case !readsColumn(found.subject) || slices.ContainsFunc(e.Args[1:], readsColumn):
		return search{}, false
	case e.Op == expr.OpEq, e.Op == expr.OpNotDistinct, e.Op == expr.OpIn:
		found.points = len(e.Args) - 1
	case e.Op == expr.OpCall && e.Func.Searches:
		found.method = schema.TextIndex
	case !isInequality(e) && (!isPattern || prefix == "" || e.Func.Pattern.Negated):
		return search{}, false
	}
	return found, true
}

// searchOfAll serves conditions that all have one key.
func searchOfAll(conditions []*expr.Expr) (all search, ok bool) {
	for i, e := range conditions {
		own, ok := searchOf(e)
		switch {
		case !ok || i > 0 && !own.hasKeyOf(all):
			return search{}, false
		case i == 0:
			all = own
		case all.points > 0 && own.points > 0:
			all.points += own.points
		default:
			all.points = 0
		}
	}
	return all, true
}

func readsColumn(e *expr.Expr) bool { return e.Has(expr.OpColumn) }

func isInequality(e *expr.Expr) bool { return e.Op >= expr.OpLt && e.Op <= expr.OpGe }

// isOneSided reports whether the bounds of a page admit a condition only if one of its rows meets it.
func isOneSided(e *expr.Expr) bool {
	switch {
	case e.Op == expr.OpOr:
		return !slices.ContainsFunc(e.Args, func(arm *expr.Expr) bool { return !isOneSided(arm) })
	case e.Op == expr.OpIsNull, isInequality(e) && e.Args[1].Op == expr.OpConst:
		return e.Args[0].Op == expr.OpColumn
	}
	return false
}
