package scan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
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
	// ofFile has the bounds of the columns in file, for zone to refer to.
	file   *snapshot.File
	ofFile []columnstore.Bounds
}

func (s *scan) newJudge() judge {
	j := judge{scan: s, zone: prune.NewZone(len(s.columns)), ofFile: make([]columnstore.Bounds, len(s.columns))}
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
	// If isRange is set, just the values whose keys lie in keys pass. If isSet is, those in set do, and keys encloses them.
	isRange, isSet bool
	keys           columnstore.Range
	set            keySet
	scale          int
	// sought, unless nil, has the bytes of the only value that passes.
	sought *string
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
	if len(c.columns) == 1 {
		t.findKeys(s.columns[c.columns[0]].t)
	}
	if e.Op == expr.OpEq && e.Args[1].Op == expr.OpConst && !e.Args[1].Value.Null && e.Args[1].Type.Bytewise() {
		if column := e.Args[0].Unwrap(); column.Op == expr.OpColumn && column.Type.Bytewise() && e.Args[0].Type.Bytewise() {
			t.sought = &e.Args[1].Value.Bytes
		}
	}
	return t
}

func (t *step) findKeys(columnType types.Type) {
	var ok bool
	if t.scale, ok = keyScale(columnType); ok {
		t.set, ok = keysOf(columnType, t.expr)
	}
	if !ok {
		return
	}
	keys := t.set.keys
	if t.keys = noKeys; len(keys) > 0 {
		t.keys = columnstore.Range{Low: keys[0].Low, High: keys[len(keys)-1].High}
	}
	t.isRange = len(keys) <= 1 && t.set.ofNull != isTrue
	t.isSet = !t.isRange
}
