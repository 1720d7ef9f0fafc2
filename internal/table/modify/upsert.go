package modify

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxUpsertClaims is how many rows have their keys claimed one by one before the whole key is locked.
	maxUpsertClaims = 256 << 10
	// takenKeyOverhead is about the bytes that a map spends on an entry.
	takenKeyOverhead = 48
)

var errAffectedTwice = pgerr.New(pgerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

// upsert applies an ON CONFLICT clause, to one batch at a time.
type upsert struct {
	sink     *sink
	clause   *plan.OnConflict
	arbiters []*arbiter
	// where and set are over the stored row and then the proposed one. They are nil for DO NOTHING.
	where    *expr.Filter
	set      *expr.Program
	proposed int
	memory   memory.Reservation
}

// arbiter is a key whose conflicts the clause handles.
type arbiter struct {
	*keyScanner
	// taken holds the values of the rows that the statement has inserted or updated.
	taken map[string]struct{}
	// values has the value of each proposed row, which is empty if it can conflict with none.
	values []string
	// stored holds the rows that have one of those values, as the scanner reads them, and places says where.
	stored *vector.Batch
	places map[string]uint32
}

func newUpsert(s *sink, exprs *expr.Env) (_ *upsert, err error) {
	u := &upsert{sink: s, clause: s.node.OnConflict, memory: s.env.Exprs.Memory.NewReservation()}
	for _, key := range u.clause.Arbiters {
		var others []int
		if u.clause.Set != nil {
			others = slices.DeleteFunc(s.table.Positions(s.table.Fields()), func(position int) bool {
				return slices.Contains(key.Fields, s.table.Columns[position].Field)
			})
		}
		u.arbiters = append(u.arbiters, &arbiter{keyScanner: newKeyScanner(s.env, s.table, key, others...), taken: map[string]struct{}{}})
	}
	if u.clause.Set == nil {
		return u, nil
	}
	columns := slices.Concat(u.clause.Existing, u.clause.Excluded)
	var conditions []*expr.Expr
	if u.clause.Where != nil {
		conditions = append(conditions, u.clause.Where)
	}
	if u.where, err = expr.CompileFilter(exprs, conditions, columns); err != nil {
		return nil, err
	}
	u.set, err = expr.Compile(exprs, u.clause.Set, columns)
	return u, err
}

// assigned returns the positions of the columns that DO UPDATE may change.
func (u *upsert) assigned() (positions []int) {
	for i, value := range u.clause.Set {
		if !expr.Equal(value, u.clause.Existing[i].Ref()) {
			positions = append(positions, i)
		}
	}
	return positions
}

// resolve returns the rows to store for some that are proposed, and notes the stored rows that they replace.
func (u *upsert) resolve(rows *vector.Batch, checker *rowChecker) (*vector.Batch, error) {
	u.proposed += rows.Rows
	for _, a := range u.arbiters {
		if err := u.findConflicts(a, rows); err != nil {
			return nil, err
		}
	}
	updates, updated, err := u.computeUpdates(rows)
	if err == nil && updates != nil {
		err = checker.check(updates)
	}
	if err != nil {
		return nil, err
	}

	resolved, next := vector.NewBatch(expr.Types(u.sink.node.Output())), 0
	for row := range rows.Rows {
		isTaken, isStored := u.conflicts(row)
		isUpdated := next < len(updated) && int(updated[next]) == row
		switch {
		case isTaken && u.set != nil:
			return nil, errAffectedTwice
		case isTaken, isStored && !isUpdated:
			continue
		}
		for i, column := range resolved.Columns {
			if isUpdated && i < len(updates.Columns) {
				column.AppendFrom(updates.Columns[i], next)
			} else {
				column.AppendFrom(rows.Columns[i], row)
			}
		}
		if resolved.Rows++; isUpdated {
			next++
		}
		if err := u.take(row); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// findConflicts holds the values that the proposed rows have in one key, and reads the stored rows that have them too.
func (u *upsert) findConflicts(a *arbiter, rows *vector.Batch) error {
	env, table := u.sink.env, u.sink.table
	columns := make([]*vector.Vector, len(a.key.Fields))
	for i, position := range table.Positions(a.key.Fields) {
		columns[i] = rows.Columns[position]
	}
	a.encoder.load(columns)
	wanted, proposed := a.newWanted(), map[string]bool{}
	a.values, a.places = a.values[:0], nil
	for row := range rows.Rows {
		value := a.value(row)
		if a.values = append(a.values, string(value)); value != nil {
			wanted.add(value, columns, row)
			proposed[a.values[row]] = true
		}
	}
	if len(proposed) == 0 {
		return nil
	}
	var claims *roaring64.Bitmap
	if u.proposed <= maxUpsertClaims {
		claims = wanted.claims()
	}
	ids, err := env.Locks.HoldKeys(env.Exprs.Context, table, a.key, claims, u.set != nil, func(newest *snapshot.Table) (*roaring64.Bitmap, error) {
		ids := roaring64.New()
		a.stored, a.places = vector.NewBatch(expr.Types(a.node.Columns)), map[string]uint32{}
		return ids, a.each(newest, wanted.filters(), func(value []byte, batch *vector.Batch, row int) error {
			if proposed[string(value)] {
				a.places[string(value)] = uint32(a.stored.Rows)
				a.stored.AppendSelected(batch, []uint32{uint32(row)})
				ids.Add(a.rowID(batch, row))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return env.Locks.RequireSeen(table, ids)
}

// computeUpdates returns the new values of the stored rows that DO UPDATE changes, and for each its proposed row.
func (u *upsert) computeUpdates(rows *vector.Batch) (updates *vector.Batch, updated []uint32, err error) {
	if u.set == nil {
		return nil, nil, nil
	}
	a := u.arbiters[0] // the others have the same columns
	var conflicting, places []uint32
	for row, value := range a.values {
		if place, ok := a.places[value]; ok {
			conflicting, places = append(conflicting, uint32(row)), append(places, place)
		}
	}
	if len(conflicting) == 0 {
		return nil, nil, nil
	}
	var stored, excluded vector.Batch
	stored.Gather(a.stored, places)
	excluded.Gather(u.sink.values(rows), conflicting)
	pairs := &vector.Batch{Columns: append(make([]*vector.Vector, len(excluded.Columns)), excluded.Columns...), Rows: len(places)}
	for i, position := range a.node.Positions {
		if position != schema.RowID {
			pairs.Columns[position] = stored.Columns[i]
		}
	}

	passing, err := u.where.Select(pairs)
	if err != nil || len(passing) == 0 {
		return nil, nil, err
	}
	for _, pair := range passing {
		updated = append(updated, conflicting[pair])
		u.sink.replaced.Add(a.rowID(&stored, int(pair)))
	}
	updates, err = u.set.EvalSelected(pairs, passing)
	return updates, updated, err
}

// conflicts reports whether a proposed row meets a row of the same statement, and whether a stored one.
func (u *upsert) conflicts(row int) (isTaken, isStored bool) {
	for _, a := range u.arbiters {
		_, taken := a.taken[a.values[row]]
		_, stored := a.places[a.values[row]]
		isTaken, isStored = isTaken || taken, isStored || stored
	}
	return isTaken, isStored
}

func (u *upsert) take(row int) error {
	for _, a := range u.arbiters {
		if value := a.values[row]; value != "" {
			if err := u.memory.Grow(int64(len(value)) + takenKeyOverhead); err != nil {
				return err
			}
			a.taken[value] = struct{}{}
		}
	}
	return nil
}
