package join

import (
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// arm finds the pairs that one arm of an OR may admit, as in a.x = b.x OR a.y = b.y. Its keys are the join's own, the arm's
// equalities, and whether the rest of the arm holds on each side. Every condition is still tested on the pairs.
type arm struct {
	keys []armKey
	index
	// keyOf has the key of each built row. A pair whose keys agree in an earlier arm has been listed there.
	keyOf []uint32
}

type armKey struct {
	built, probe *expr.Expr
	nullsMatch   bool
}

// maxArms bounds the indexes of one table, each of which takes about as much memory as its own.
const maxArms = 16

// armKeys returns the keys of each arm of the first condition in which every arm has some, or nil.
// An equality that is no key of the join, since it can fail, is a lone arm.
func (s *Spec) armKeys() [][]armKey {
	for _, condition := range implied(expr.And(s.Conditions...)) {
		if arms := s.keysOfArms(alternatives(condition)); arms != nil {
			return arms
		}
	}
	return nil
}

// alternatives returns conditions of which one holds wherever e does. NOT IN asks for an equality that is true or NULL.
func alternatives(e *expr.Expr) []*expr.Expr {
	if e.Op == expr.OpIn && len(e.Args) <= 1+maxArms {
		return expr.Map(e.Args[1:], func(item *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpEq, e.Args[0], item) })
	}
	if e.Op == expr.OpOr {
		var all []*expr.Expr
		for _, arg := range e.Args {
			if arg.Op == expr.OpIn && !slices.ContainsFunc(arg.Args[1:], func(item *expr.Expr) bool { return item.Has(expr.OpColumn) }) {
				all = append(all, arg) // a list of constants is one test of one side
			} else {
				all = append(all, alternatives(arg)...)
			}
		}
		return all
	}
	if e.Op != expr.OpCoalesce || len(e.Args) != 2 || e.Args[1].Op != expr.OpConst {
		return []*expr.Expr{e}
	}
	for _, test := range e.Args[0].Conjuncts() {
		if test.Op == expr.OpEq {
			return []*expr.Expr{test, expr.IsNull(test.Args[0]), expr.IsNull(test.Args[1])}
		}
	}
	return []*expr.Expr{e}
}

func (s *Spec) keysOfArms(arms []*expr.Expr) (all [][]armKey) {
	if len(arms) > maxArms {
		return nil
	}
	builtColumns, probeColumns, equates := expr.SetOf(s.Build.Columns), expr.SetOf(s.Probe.Columns), false
	for _, condition := range arms {
		var keys []armKey
		for _, term := range implied(condition) {
			switch {
			case builtColumns.Covers(term):
				keys = append(keys, armKey{built: term, probe: expr.True})
			case probeColumns.Covers(term):
				keys = append(keys, armKey{built: expr.True, probe: term})
			case term.Op == expr.OpEq || term.Op == expr.OpNotDistinct:
				if built, _, probe, ok := s.sidesOf(term); ok && built.Type.Base != types.RecordOID {
					keys, equates = append(keys, armKey{built, probe, term.Op == expr.OpNotDistinct}), true
				}
			}
		}
		if keys == nil {
			return nil
		}
		for k, key := range s.Join.Keys {
			keys = append(keys, armKey{s.Build.Columns[s.Build.Keys[k]].Ref(), s.Probe.Columns[s.Probe.Keys[k]].Ref(), key.NullsMatch})
		}
		all = append(all, keys)
	}
	if !equates {
		return nil
	}
	return all
}

// addArms gives the table its arms, if the conditions have some and their keys can be computed.
func (s *Spec) addArms(t *table) error {
	all := s.armKeys()
	arms, jobs := make([]*arm, len(all)), make([]flow.Job, len(all))
	for i, keys := range all {
		jobs[i] = func() (err error) {
			arms[i], err = s.newArm(keys, t.rows)
			return err
		}
	}
	err := s.Workers.Do(jobs...)
	if len(arms) > 0 && !slices.Contains(arms, nil) {
		t.arms = arms
	}
	return err
}

func (s *Spec) newArm(keys []armKey, rows *vector.Batch) (_ *arm, err error) {
	keyTypes, columns := make([]types.Type, len(keys)), make([]*vector.Vector, len(keys))
	for i, key := range keys {
		if keyTypes[i], columns[i] = KeyType(key.built.Type, key.probe.Type), s.builtValues(key.built, rows); columns[i] == nil {
			return nil, nil
		}
	}
	a := &arm{keys: keys}
	if a.index, a.keyOf, err = newIndex(s.Workers.Alone(), keyTypes, columns, rows.Rows); a.keyOf == nil {
		a.starts = vector.All(rows.Rows + 1)
		a.byKey, a.keyOf = a.starts[:rows.Rows], a.starts[:rows.Rows]
	}
	return a, err
}

// armProbe is one worker's view of an arm.
type armProbe struct {
	*arm
	program *expr.Program
	finder  *hashtable.Finder
	// ids has the key of each row of the batch.
	ids []uint32
}

func (s *Spec) newArmProbe(a *arm) (*armProbe, error) {
	exprs := make([]*expr.Expr, len(a.keys))
	for i, key := range a.keys {
		exprs[i] = key.probe
	}
	program, err := expr.Compile(s.Env, exprs, s.Probe.Columns)
	return &armProbe{arm: a, program: program, finder: a.index.keys.NewFinder()}, err
}

// push reports whether the keys of a batch can be computed.
func (p *armProbe) push(batch *vector.Batch) bool {
	keys, err := p.program.Eval(batch)
	if err != nil {
		return false
	}
	p.ids = p.finder.Find(keys.Columns, batch.Rows)
	for k, key := range keys.Columns {
		if !p.keys[k].nullsMatch {
			dropNulls(p.ids, key)
		}
	}
	return true
}
