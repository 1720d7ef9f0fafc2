package scan

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// condition is one conjunct.
type condition struct {
	expr *expr.Expr
	// columns lists those of the scan that it reads.
	columns []int
	// optional marks one that the query does not need applied.
	optional bool
	// skipper is the kind of pruning that gets the credit when its bounds skip a zone.
	skipper string
}

func (s *scan) addConditions(filters []*expr.Expr, optional bool) {
	for _, filter := range filters {
		// Parameters of a subquery have only now become constants. A part that fails stays, for a row to reach.
		simplified, _ := expr.Simplify(s.env(), filter)
		for _, e := range simplified.Conjuncts() {
			c := s.newCondition(e, byMinMax)
			if c.optional = optional; optional {
				c.skipper = byRuntimeFilter
			}
			s.conditions = append(s.conditions, c)
		}
	}
}

func (s *scan) newCondition(e *expr.Expr, skipper string) condition {
	c := condition{expr: e, skipper: skipper}
	e.Walk(func(e *expr.Expr) {
		if e.Op != expr.OpColumn {
			return
		}
		if column := expr.Position(s.request.Scan.Columns, e.ID); !slices.Contains(c.columns, column) {
			c.columns = append(c.columns, column)
		}
	})
	return c
}

// proofs has a bit for each of the first 64 conditions, set when bounds have proved it true. Later ones are always run.
type proofs uint64

func (p proofs) has(condition int) bool { return p>>condition&1 != 0 }

// judge holds the predicates of one goroutine.
type judge struct {
	scan       *scan
	predicates []prune.Predicate
	// columns lists those that the zone must describe.
	columns []int
	zone    prune.Zone
	// points is room for the bounds that zone refers to, where no file holds them.
	points []columnstore.Bounds
}

func (s *scan) newJudge() judge {
	j := judge{scan: s, zone: prune.NewZone(len(s.columns)), points: make([]columnstore.Bounds, len(s.columns))}
	if s.Settings.MinMaxPruning {
		j.predicates = make([]prune.Predicate, len(s.conditions))
		for i, c := range s.conditions {
			j.predicates[i] = prune.Compile(s.env(), c.expr, s.request.Scan.Columns)
			j.columns = append(j.columns, c.columns...)
		}
		slices.Sort(j.columns)
		j.columns = slices.Compact(j.columns)
	}
	return j
}

// check judges the zone by the conditions that are not yet proved, and notes what skipped it.
func (j *judge) check(proved proofs, counts *counts) (_ proofs, mayMatch bool) {
	for i, predicate := range j.predicates {
		if proved.has(i) {
			continue
		}
		switch predicate.Check(j.zone) {
		case prune.None:
			counts.skipped(j.scan.conditions[i].skipper)
			return proved, false
		case prune.All:
			proved |= 1 << i
		}
	}
	return proved, true
}

// step is one pass over the rows of a window: a condition, or all that bound one column.
type step struct {
	condition
	// parts are the conditions that it applies.
	parts []int
	// keys, if isRange is set, holds the keys at scale of just those values that pass.
	isRange bool
	keys    columnstore.Range
	scale   int
	// isPair marks an inequality of two integer columns.
	isPair bool
	// guarded marks a condition that must see only the rows that earlier ones pass.
	guarded        bool
	evaluationCost int
}

func (t *step) isProved(proved proofs) bool {
	for _, part := range t.parts {
		if !proved.has(part) {
			return false
		}
	}
	return len(t.parts) > 0
}

// planSteps keeps the order of the conditions, except that the bounds of a column are joined where the first one is.
func (s *scan) planSteps() {
	for i, c := range s.conditions {
		next := s.newStep(c)
		next.parts = []int{i}
		if !next.isRange {
			if enclosing, ok := s.enclosingStep(next); ok {
				s.steps = append(s.steps, enclosing)
			}
			s.steps = append(s.steps, next)
			continue
		}
		same := slices.IndexFunc(s.steps, func(t step) bool { return t.isRange && t.columns[0] == c.columns[0] })
		if same < 0 {
			s.steps = append(s.steps, next)
			continue
		}
		merged := &s.steps[same]
		merged.expr, merged.parts, merged.optional = expr.And(merged.expr, c.expr), append(merged.parts, i), merged.optional && c.optional
		merged.keys = columnstore.Range{Low: max(merged.keys.Low, next.keys.Low), High: min(merged.keys.High, next.keys.High)}
	}
}

func (s *scan) newStep(c condition) step {
	e := c.expr
	t := step{condition: c, guarded: e.MayFail() || e.IsVolatile(), evaluationCost: e.Cost()}
	t.isPair = e.Op >= expr.OpLt && e.Op <= expr.OpGe && len(c.columns) == 2 &&
		e.Args[0].Op == expr.OpColumn && e.Args[1].Op == expr.OpColumn && e.Args[0].Type.Kind() == types.Int
	if e.Op.IsComparison() && e.Op != expr.OpNe && e.Args[0].Op == expr.OpColumn && e.Args[1].Op == expr.OpConst {
		t.keys, t.scale, t.isRange = keyRange(s.columns[c.columns[0]].t, e.Op, e.Args[1].Value)
	}
	return t
}

// enclosingStep gives an IN list of integers the range around it, with which miniblocks can be skipped.
func (s *scan) enclosingStep(list step) (step, bool) {
	e := list.expr
	if e.Op != expr.OpIn || len(e.Args) < 2 || e.Args[0].Op != expr.OpColumn || e.Args[0].Type.Kind() != types.Int {
		return step{}, false
	}
	list.isRange, list.optional, list.keys = true, true, columnstore.Range{Low: math.MaxInt64, High: math.MinInt64}
	for _, item := range e.Args[1:] {
		if item.Op != expr.OpConst || item.Value.Null {
			return step{}, false
		}
		list.keys = columnstore.Range{Low: min(list.keys.Low, item.Value.Int), High: max(list.keys.High, item.Value.Int)}
	}
	bound := func(op expr.Op, key int64) *expr.Expr {
		return expr.Predicate(op, e.Args[0], expr.Const(e.Args[1].Type, types.IntValue(key)))
	}
	list.expr = expr.And(bound(expr.OpGe, list.keys.Low), bound(expr.OpLe, list.keys.High))
	return list, true
}

var noKeys = columnstore.Range{Low: 1, High: 0}

// keyRange returns the keys of the values x of a type for which "x op constant" is true.
func keyRange(t types.Type, op expr.Op, constant types.Value) (keys columnstore.Range, scale int, ok bool) {
	// order compares the value of the key with the constant, which may lie between two keys.
	key, order := constant.Int, 0
	_, scale, isScaled := t.PrecisionScale()
	switch {
	case constant.Null:
		return keys, 0, false
	case t.Kind() == types.Float:
		key = types.FloatKey(constant.Float)
	case isScaled && scale >= 0 && scale <= types.MaxScale:
		widest := types.NumericOf(types.MaxScale, scale)
		nearest, _ := vector.CanonicalValue(widest, constant)
		if key = nearest.Int; key >= types.Pow10[types.MaxScale] || key <= -types.Pow10[types.MaxScale] {
			return keys, 0, false
		}
		order = types.Compare(t, vector.FromCanonical(widest, nearest), constant)
	case t.Kind() != types.Int:
		return keys, 0, false
	}
	keys = columnstore.Range{Low: key, High: key}
	takesLower, takesHigher := op.Holds(-1), op.Holds(1)
	switch {
	case op.Holds(order):
	case takesLower && key > math.MinInt64:
		keys.High--
	case takesHigher && key < math.MaxInt64:
		keys.Low++
	default:
		return noKeys, scale, true
	}
	if takesLower {
		keys.Low = math.MinInt64
	}
	if takesHigher {
		keys.High = math.MaxInt64
	}
	return keys, scale, true
}
