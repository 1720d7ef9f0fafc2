package join

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// limit is a condition that compares a value of the built row with one of the probing row.
type limit struct {
	built, probe *expr.Expr
	strict       bool
	// values holds the canonical key of built for each built row.
	values *vector.Vector
}

// band narrows the built rows of a key to those that the join's inequalities may admit. Every condition is still
// tested on what it leaves.
//
// The rows are sorted by the value that the ceiling limits, so those under it are a prefix. Of those, the floor rules out
// the rows before the first that reaches it. That is exact when both limit one value, and close for intervals that
// seldom enclose each other.
type band struct {
	// ceiling is built <= probe, and floor is built >= probe. One may be nil.
	ceiling, floor *limit
	// highest[i] is the row with the greatest value of the floor, among those of its key up to byKey[i].
	highest []uint32
}

// minBandRows is the mean number of rows that share a built row's key, from which sorting them pays.
const minBandRows = 32

// limits returns the conditions that a band can use. It prefers two on one value.
func (s *Spec) limits() (ceiling, floor *limit) {
	var ceilings, floors []*limit
	builtColumns, probeColumns := expr.SetOf(s.Build.Columns), expr.SetOf(s.Probe.Columns)
	for _, condition := range implied(expr.And(s.Conditions...)) {
		op := condition.Op
		if !op.IsComparison() || op == expr.OpEq || op == expr.OpNe || condition.IsVolatile() || condition.Has(expr.OpSubquery) {
			continue
		}
		built, probe := condition.Args[0], condition.Args[1]
		if !builtColumns.Touches(built) {
			built, probe, op = probe, built, op.Mirror()
		}
		if !builtColumns.Covers(built) || !probeColumns.Covers(probe) || built.Type.IsArray() || built.Type.Base == types.RecordOID {
			continue
		}
		if l := (&limit{built: built, probe: probe, strict: !op.Holds(0)}); op.Holds(-1) {
			ceilings = append(ceilings, l)
		} else {
			floors = append(floors, l)
		}
	}
	for _, c := range ceilings {
		if at := slices.IndexFunc(floors, func(f *limit) bool { return expr.Equal(f.built, c.built) }); at >= 0 {
			return c, floors[at]
		}
	}
	return cmp.Or(ceilings...), cmp.Or(floors...)
}

// implied returns conditions that hold wherever e does. It looks into the CASE that guards one that can fail.
func implied(e *expr.Expr) (conditions []*expr.Expr) {
	for _, c := range e.Conjuncts() {
		if c.Op == expr.OpCase && len(c.Args) == 3 && c.Args[2].Op == expr.OpConst && !c.Args[2].Value.IsTrue() {
			conditions = slices.Concat(conditions, implied(c.Args[0]), implied(c.Args[1]))
		} else {
			conditions = append(conditions, c)
		}
	}
	return conditions
}

// operand computes one side of a limit as canonical keys.
type operand struct {
	program *expr.Program
	keyType types.Type
	scratch vector.Vector
}

func (s *Spec) newOperand(e *expr.Expr, side Side) (*operand, error) {
	program, err := expr.Compile(s.Env, []*expr.Expr{e}, side.Columns)
	return &operand{program: program, keyType: e.Type.Bare()}, err
}

// keys returns nil if some row fails. The conditions then raise that error, if the row ever reaches them.
func (o *operand) keys(batch *vector.Batch) *vector.Vector {
	values, err := o.program.Eval(batch)
	if err != nil {
		return nil
	}
	return vector.Canonical(o.keyType, values.Columns[0], &o.scratch)
}

func compareKeys(a *vector.Vector, i uint32, b *vector.Vector, j uint32) int {
	if a.Kind == types.Int {
		return cmp.Compare(a.Ints[i], b.Ints[j])
	}
	return bytes.Compare(a.Bytes(int(i)), b.Bytes(int(j)))
}

// withValues returns l with its values filled in, or nil if they cannot be computed.
func (s *Spec) withValues(l *limit, rows *vector.Batch) *limit {
	if l == nil {
		return nil
	}
	built, err := s.newOperand(l.built, s.Build)
	if err != nil {
		return nil
	}
	for from := 0; from < rows.Rows; from += vector.BatchRows {
		keys := built.keys(rows.Slice(from, min(from+vector.BatchRows, rows.Rows)))
		if keys == nil {
			return nil
		}
		if l.values == nil {
			l.values = vector.New(keys.Type)
		}
		l.values.AppendSelected(keys, vector.All(keys.Len()))
	}
	return l
}

// addBand gives the table a band if that pays, and then leaves out of byKey the rows for which a limit is NULL.
func (s *Spec) addBand(t *table) error {
	if len(s.Conditions) == 0 {
		return nil
	}
	var pairs float64
	for key := 1; key < len(t.starts); key++ {
		rows := float64(t.starts[key] - t.starts[key-1])
		pairs += rows * rows
	}
	if pairs <= minBandRows*float64(t.rows.Rows) {
		return nil
	}
	ceiling, floor := s.limits()
	b := &band{ceiling: s.withValues(ceiling, t.rows), floor: s.withValues(floor, t.rows)}
	if b.ceiling == nil && b.floor == nil {
		return nil
	}
	order, other := cmp.Or(b.ceiling, b.floor).values, cmp.Or(b.floor, b.ceiling).values
	starts, byKey := make([]uint32, 1, len(t.starts)), make([]uint32, 0, len(t.byKey))
	for key := 1; key < len(t.starts); key++ {
		for _, row := range t.byKey[t.starts[key-1]:t.starts[key]] {
			if !order.IsNull(int(row)) && !other.IsNull(int(row)) {
				byKey = append(byKey, row)
			}
		}
		rows := byKey[starts[key-1]:]
		slices.SortFunc(rows, func(x, y uint32) int { return cmp.Or(compareKeys(order, x, order, y), cmp.Compare(x, y)) })
		b.addHighest(rows)
		starts = append(starts, uint32(len(byKey)))
		if err := s.Env.Context.Err(); err != nil {
			return err
		}
	}
	t.starts, t.byKey, t.band = starts, byKey, b
	return nil
}

func (b *band) addHighest(rows []uint32) {
	if b.floor == nil || len(rows) == 0 {
		return
	}
	highest := rows[0]
	for _, row := range rows {
		if compareKeys(b.floor.values, row, b.floor.values, highest) > 0 {
			highest = row
		}
		b.highest = append(b.highest, highest)
	}
}

func (b *band) size() int64 {
	size := 4 * int64(len(b.highest))
	for _, l := range []*limit{b.ceiling, b.floor} {
		if l != nil {
			size += l.values.Size()
		}
	}
	return size
}

// limitProbe is one worker's view of a limit.
type limitProbe struct {
	*limit
	operand *operand
	// keys are those of the current batch, or nil if the limit does not narrow it.
	keys *vector.Vector
}

func (s *Spec) newLimitProbe(l *limit) (p limitProbe, err error) {
	if p.limit = l; l != nil {
		p.operand, err = s.newOperand(l.probe, s.Probe)
	}
	return p, err
}

func (p *limitProbe) push(batch *vector.Batch) {
	if p.limit != nil {
		p.keys = p.operand.keys(batch)
	}
}

// countBelow returns how many of the sorted rows have a value below that of a probing row, or equal if orEqual is set.
func (p *limitProbe) countBelow(sorted []uint32, row int, orEqual bool) uint32 {
	return uint32(sort.Search(len(sorted), func(i int) bool {
		order := compareKeys(p.values, sorted[i], p.keys, uint32(row))
		return order > 0 || order == 0 && !orEqual
	}))
}

// narrow returns the part of byKey[from:to] that may match the current row.
func (p *prober) narrow(from, to uint32) (uint32, uint32) {
	if ceiling := &p.ceiling; ceiling.keys != nil {
		if ceiling.keys.IsNull(p.row) {
			return from, from
		}
		to = from + ceiling.countBelow(p.table.byKey[from:to], p.row, !ceiling.strict)
	}
	if floor := &p.floor; floor.keys != nil {
		if floor.keys.IsNull(p.row) {
			return from, from
		}
		from += floor.countBelow(p.table.band.highest[from:to], p.row, floor.strict)
	}
	return from, to
}
