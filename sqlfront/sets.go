package sqlfront

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

const moveToLateral = "You might be able to move the set-returning function into a LATERAL FROM item."

// setCall is a call of a set-returning function. Expressions read its columns, which an Expand adds.
type setCall struct {
	plan.SetCall
	result value
	// level is one more than that of the deepest call in its arguments. Calls of one level advance together.
	level    int
	expanded bool
	at       int32
}

func (s *scope) setCall(c call, at int32) value {
	if !clauses[s.clause].sets {
		return s.fail(at, pgerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause.name())
	}
	set := &setCall{at: at}
	set.Call = c.scalar().Expr
	if twin := find(s.sets, func(other *setCall) bool { return s.same(other.Call, set.Call) }); twin != nil {
		result := twin.result
		result.collation = c.collation.within(result.Type)
		return result
	}
	s.eachSet(set.Call, func(inner *setCall) { set.level = max(set.level, inner.level+1) })
	if len(c.Columns) == 0 {
		set.Columns = []expr.Column{expr.NewColumn("", c.result)}
		set.result = c.resultIn(set.Columns[0].Ref())
	} else {
		set.Columns = mapped(c.shape, func(f field) expr.Column { return expr.NewColumn(f.name, f.t) })
		if set.result = s.record(columnsOf(set.Columns)); len(set.Columns) == 1 {
			set.result = fieldAt(set.result, 0)
		}
	}
	for _, column := range set.Columns {
		s.derive(column, derivation{kind: setKind, at: at, set: set})
	}
	s.sets = append(s.sets, set)
	return set.result
}

func (s *scope) eachSet(e *expr.Expr, visit func(*setCall)) {
	e.Walk(func(e *expr.Expr) {
		if set := s.derived[e.ID].set; set != nil {
			visit(set)
		}
	})
}

// expandSets adds to a plan the set-returning calls that the expressions need and that it does not yet compute.
func (s *scope) expandSets(node plan.Node, exprs []*expr.Expr) plan.Node {
	if len(s.sets) == 0 {
		return node
	}
	var levels [][]plan.SetCall
	var need func(*setCall)
	need = func(set *setCall) {
		if set.expanded {
			return
		}
		set.expanded = true
		s.eachSet(set.Call, need)
		for len(levels) <= set.level {
			levels = append(levels, nil)
		}
		levels[set.level] = append(levels[set.level], set.SetCall)
	}
	for _, e := range exprs {
		s.eachSet(e, need)
	}
	for _, calls := range levels {
		if len(calls) > 0 {
			node = &plan.Expand{Input: node, Calls: calls}
		}
	}
	return node
}
