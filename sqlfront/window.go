package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// window is a definition from the WINDOW clause, or from an OVER.
type window struct {
	def *pg.WindowDef
	// The rest is filled in when the window is first used.
	bound       bool
	partitionBy []value
	orderBy     []plan.SortKey
	orderValues []value
}

func (s *scope) declareWindows(nodes []*pg.Node) {
	for _, node := range nodes {
		def := node.GetWindowDef()
		if slices.ContainsFunc(s.windowDefs, func(w *window) bool { return w.def.Name == def.Name }) {
			s.fail(def.Location, pgerr.WindowingError, "window %q is already defined", def.Name)
		}
		s.windowDefs = append(s.windowDefs, &window{def: def})
	}
}

// checkUnusedWindows finds the faults in definitions that no call names.
func (s *scope) checkUnusedWindows() {
	for _, w := range s.windowDefs {
		if !w.bound {
			s.frame(s.bindWindow(w))
		}
	}
}

// namedWindow returns a window of the WINDOW clause that is defined ahead of user.
func (s *scope) namedWindow(name string, user *window) *window {
	for _, w := range s.windowDefs {
		if w == user {
			break
		}
		if w.def.Name == name {
			return s.bindWindow(w)
		}
	}
	s.fail(user.def.Location, pgerr.UndefinedObject, "window %q does not exist", name)
	return &window{def: &pg.WindowDef{}}
}

func (s *scope) bindWindow(w *window) *window {
	if w.bound {
		return w
	}
	w.bound = true
	defer s.enter(windowClause)()
	for _, node := range w.def.OrderClause {
		key := s.resolved(s.expr(node.GetSortBy().Node))
		w.orderBy, w.orderValues = append(w.orderBy, s.sortKey(node.GetSortBy(), key)), append(w.orderValues, key)
	}
	for _, node := range w.def.PartitionClause {
		key := s.resolved(s.expr(node))
		s.requireEquality(key)
		w.partitionBy = append(w.partitionBy, key)
	}
	if w.def.Refname == "" {
		return w
	}
	base, at := s.namedWindow(w.def.Refname, w), w.def.Location
	switch {
	case len(w.partitionBy) > 0:
		s.fail(at, pgerr.WindowingError, "cannot override PARTITION BY clause of window %q", w.def.Refname)
	case len(w.orderBy) > 0 && len(base.orderBy) > 0:
		s.fail(at, pgerr.WindowingError, "cannot override ORDER BY clause of window %q", w.def.Refname)
	case base.def.FrameOptions&frameWritten != 0:
		s.fail(at, pgerr.WindowingError, "cannot copy window %q because it has a frame clause", w.def.Refname)
	case len(w.orderBy) == 0:
		w.orderBy, w.orderValues = base.orderBy, base.orderValues
	}
	w.partitionBy = base.partitionBy
	return w
}

func (s *scope) windowCall(n *pg.FuncCall, c call) value {
	bound := plan.WindowCall{AggregateCall: plan.AggregateCall{Func: c.Function, Args: exprsOf(c.args), Filter: s.filter(n)}}
	s.checkWindowCall(n, bound)
	if s.failed() {
		return s.expr(nil)
	}
	w := &window{def: n.Over}
	if n.Over.Name != "" {
		w = s.namedWindow(n.Over.Name, w)
	}
	bound.Frame = s.frame(s.bindWindow(w))
	node := s.windowNode(w)
	for _, twin := range node.Calls {
		if s.sameCall(twin.AggregateCall, bound.AggregateCall) && s.sameFrame(twin.Frame, bound.Frame) {
			return c.resultIn(twin.Result.Ref())
		}
	}
	bound.Result = expr.NewColumn(c.Name, c.result)
	node.Calls = append(node.Calls, bound)
	s.derive(bound.Result, derivation{kind: windowKind, at: n.Location})
	return c.resultIn(bound.Result.Ref())
}

func (s *scope) checkWindowCall(n *pg.FuncCall, bound plan.WindowCall) {
	switch {
	case n.AggDistinct:
		s.fail(n.Location, pgerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(n.AggOrder) > 0:
		s.fail(n.Location, pgerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case bound.Func.IsWindow() && bound.Filter != nil:
		s.fail(n.Location, pgerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	if at, found := s.findCall(setKind, bound.Args...); found {
		s.report(at, pgerr.New(pgerr.FeatureNotSupported, "window function calls cannot contain set-returning function calls").WithHint(moveToLateral))
	}
	if at, found := s.findCall(windowKind, bound.Args...); found {
		s.fail(at, pgerr.WindowingError, "window function calls cannot be nested")
	}
	if !clauses[s.clause].windows {
		s.fail(n.Location, pgerr.WindowingError, "window functions are not allowed in %s", s.clause.name())
	}
}

// windowNode returns the node, as yet without input, for the calls that partition and order as w does.
func (s *scope) windowNode(w *window) *plan.Window {
	node := find(s.windows, func(node *plan.Window) bool {
		return s.sameAll(node.PartitionBy, mapped(w.partitionBy, s.equated)) && s.sameOrder(node.OrderBy, w.orderBy)
	})
	if node == nil {
		defer s.enter(windowClause)()
		node = &plan.Window{OrderBy: slices.Clone(w.orderBy)}
		node.PartitionBy = mapped(w.partitionBy, func(key value) *expr.Expr { return s.equated(key.with(s.again(key))) })
		for i, key := range w.orderValues {
			node.OrderBy[i].Expr = s.ordered(key.with(s.again(key)))
		}
		s.windows = append(s.windows, node)
	}
	return node
}

func (s *scope) addWindows(input plan.Node) plan.Node {
	for _, node := range s.windows {
		node.Input = s.expandSets(input, plan.Exprs(node))
		input = node
	}
	return input
}
