package modify

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// takenKeyOverhead is about the bytes that remembering and reserving a value take, apart from the value.
const takenKeyOverhead = 80

var errAffectedTwice = pgerr.New(pgerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

// upsert applies an ON CONFLICT clause, to one batch at a time, with the outcome that taking the rows one by one would have.
type upsert struct {
	sink     *sink
	clause   *plan.OnConflict
	arbiters []*arbiter
	// where and set are over the stored row and then the proposed one. They are nil for DO NOTHING.
	where *expr.Filter
	set   *expr.Program
	// updates completes the rows that set gives.
	updates *rowChecker
	// intent is that with which the stored rows in conflict are claimed.
	intent lock.Intent
	memory memory.Reservation
}

// arbiter is a key whose conflicts the clause handles.
type arbiter struct {
	*keyScanner
	// taken holds the values that the statement has written.
	taken map[string]struct{}
	// values has the value of each proposed row, which is empty if it can conflict with none.
	values []string
	// stored holds the rows that have one of those values, as the scanner reads them. places says where, for those
	// that have not been replaced.
	stored *vector.Batch
	places map[string]uint32
}

func newUpsert(s *sink, exprs *expr.Env) (_ *upsert, err error) {
	u := &upsert{sink: s, clause: s.node.OnConflict, intent: lock.Observing, memory: s.env.Exprs.Memory.NewReservation()}
	for _, key := range u.clause.Arbiters {
		var others []int
		if u.clause.Set != nil {
			others = slices.DeleteFunc(s.table.Positions(s.table.Fields()), func(position int) bool {
				return slices.Contains(key.Fields, s.table.Columns[position].Field)
			})
		}
		scanner, err := newKeyScanner(s.env, s.table, key, others...)
		if err != nil {
			return nil, err
		}
		u.arbiters = append(u.arbiters, &arbiter{keyScanner: scanner, taken: map[string]struct{}{}})
	}
	if u.clause.Set == nil {
		return u, nil
	}
	// The keys have the same parts, so one that covers all rows and treats NULLs as equal finds all that the others would.
	u.arbiters, u.intent = []*arbiter{slices.MaxFunc(u.arbiters, func(a, b *arbiter) int { return a.reach() - b.reach() })}, lock.Updating
	if slices.ContainsFunc(s.node.Assigned, s.table.InKey) {
		u.intent = lock.Rekeying
	}
	columns := slices.Concat(u.clause.Existing, u.clause.Excluded)
	var conditions []*expr.Expr
	if u.clause.Where != nil {
		conditions = append(conditions, u.clause.Where)
	}
	if u.where, err = expr.CompileFilter(exprs, conditions, columns); err != nil {
		return nil, err
	}
	if u.updates, err = s.rules.newChecker(); err != nil {
		return nil, err
	}
	u.set, err = expr.Compile(exprs, u.clause.Set, columns)
	return u, err
}

func (a *arbiter) reach() int {
	return int(2*types.BoolInt(a.key.Expr.IsZero()) + types.BoolInt(a.key.NullsNotDistinct))
}

// resolution is the rows to store. replaced has for each the id of the stored row that it replaces, or zero, and former its old values.
type resolution struct {
	rows, former *vector.Batch
	replaced     *vector.Vector
}

// add takes a proposed row, with the columns of values in place of its first.
func (r resolution) add(proposed *vector.Batch, row int, values []*vector.Vector, valueRow int, replaced uint64) {
	for i, column := range r.rows.Columns {
		if i < len(values) {
			column.AppendFrom(values[i], valueRow)
		} else {
			column.AppendFrom(proposed.Columns[i], row)
		}
	}
	r.rows.Rows++
	r.replaced.AppendInt(int64(replaced))
	for i := 0; replaced == 0 && i < len(r.former.Columns); i++ {
		r.former.Columns[i].AppendNull()
	}
}

// resolve returns the rows to store for some that are proposed, and those that they replace.
func (u *upsert) resolve(rows *vector.Batch) (_ *vector.Batch, _ change, err error) {
	for _, a := range u.arbiters {
		if err := u.findConflicts(a, rows); err != nil {
			return nil, change{}, err
		}
	}
	out := resolution{vector.NewBatch(expr.Types(u.sink.node.Output())), vector.NewBatch(formerTypes(u.sink.node)), vector.New(types.Int8)}
	for from := 0; from < rows.Rows && err == nil; {
		if u.set == nil {
			from, err = from+1, u.insertUnlessPresent(rows, from, out)
		} else {
			from, err = u.insertOrUpdate(rows, from, out)
		}
	}
	if u.set == nil {
		return out.rows, change{}, err
	}
	return out.rows, change{ids: out.replaced, former: out.former.Columns}, err
}

// loadRows is load for whole rows of the table.
func (a *arbiter) loadRows(rows *vector.Batch) error {
	fields := &vector.Batch{Rows: rows.Rows}
	for _, position := range a.node.Positions[:len(a.key.Fields)] {
		fields.Columns = append(fields.Columns, rows.Columns[position])
	}
	return a.load(fields)
}

// findConflicts holds the values that the proposed rows have in one key, and reads the stored rows that have them too.
func (u *upsert) findConflicts(a *arbiter, rows *vector.Batch) error {
	env, table := u.sink.env, u.sink.table
	if err := a.loadRows(rows); err != nil {
		return err
	}
	wanted, proposed := a.newWanted(), map[string]bool{}
	a.values, a.places = a.values[:0], nil
	for row := range rows.Rows {
		value := a.value(row)
		if a.values = append(a.values, string(value)); value != nil {
			wanted.add(value, a.loaded, row)
			proposed[a.values[row]] = true
		}
	}
	if len(proposed) == 0 {
		return nil
	}
	probe := func(newest *snapshot.Table) (found txn.KeyConflicts, err error) {
		found = txn.KeyConflicts{Rows: roaring64.New(), Unwritten: map[uint64]bool{}}
		a.stored, a.places = vector.NewBatch(expr.Types(a.node.Columns)), map[string]uint32{}
		visit := func(value []byte, batch *vector.Batch, row int) error {
			if id := a.rowID(batch, row); proposed[string(value)] && !u.sink.replaced.Contains(id) {
				a.places[string(value)] = uint32(a.stored.Rows)
				a.stored.AppendSelected(batch, []uint32{uint32(row)})
				if found.Rows.Add(id); u.set == nil {
					found.Unwritten[xxh3.Hash(value)] = true
				}
			}
			return nil
		}
		found.Within, err = a.searchFor(wanted.hashes, newest, func(rows *snapshot.Table) error { return a.each(rows, wanted.filters(), visit) })
		return found, err
	}
	ids, err := env.Locks.HoldKeys(env.Exprs.Context, txn.KeyCheck{Table: table, Key: a.key, Intent: u.intent, Probe: probe}, wanted.list())
	if err != nil {
		return err
	}
	return env.Locks.RequireSeen(table, ids)
}

// insertUnlessPresent applies DO NOTHING to one row.
func (u *upsert) insertUnlessPresent(rows *vector.Batch, row int, out resolution) error {
	for _, a := range u.arbiters {
		_, taken := a.taken[a.values[row]]
		if _, stored := a.places[a.values[row]]; taken || stored {
			return nil
		}
	}
	out.add(rows, row, nil, 0, 0)
	for _, a := range u.arbiters {
		if err := u.take(a, a.values[row]); err != nil {
			return err
		}
	}
	return nil
}

// insertOrUpdate applies DO UPDATE to rows from a given one on, and returns where it stopped: at the first that meets
// the same stored row as another, and whose fate therefore depends on that other's.
func (u *upsert) insertOrUpdate(rows *vector.Batch, from int, out resolution) (to int, _ error) {
	a := u.arbiters[0]
	var conflicting, places []uint32
	met := map[uint32]bool{}
	for to = from; to < rows.Rows; to++ {
		if place, stored := a.places[a.values[to]]; stored {
			if met[place] {
				break
			}
			met[place], conflicting, places = true, append(conflicting, uint32(to)), append(places, place)
		}
	}
	updates, updated, err := u.computeUpdates(rows, conflicting, places)
	if err == nil && updates != nil {
		if updates, err = u.updates.complete(updates, 0); err == nil {
			err = a.loadRows(updates)
		}
	}
	for row, next := from, 0; row < to && err == nil; row++ {
		value := a.values[row]
		_, taken := a.taken[value]
		switch place, stored := a.places[value]; {
		case next < len(updated) && int(updated[next]) == row:
			id := a.rowID(a.stored, int(place))
			u.sink.replaced.Add(id)
			delete(a.places, value)
			out.add(rows, row, updates.Columns, next, id)
			for i, position := range u.sink.node.Former {
				out.former.Columns[i].AppendFrom(a.stored.Columns[slices.Index(a.node.Positions, position)], int(place))
			}
			err = u.take(a, string(a.value(next)))
			next++
		case stored: // WHERE has left it alone
		case taken:
			err = errAffectedTwice
		default:
			out.add(rows, row, nil, 0, 0)
			err = u.take(a, value)
		}
	}
	return to, err
}

// computeUpdates takes proposed rows and the places of the stored ones that they meet. It returns the new values of
// those that DO UPDATE changes, and for each its proposed row.
func (u *upsert) computeUpdates(rows *vector.Batch, conflicting, places []uint32) (updates *vector.Batch, updated []uint32, err error) {
	if len(conflicting) == 0 {
		return nil, nil, nil
	}
	a := u.arbiters[0]
	var stored, excluded vector.Batch
	stored.Gather(a.stored, places)
	excluded.Gather(columnsOf(rows, 0, len(u.sink.table.Columns)), conflicting)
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
	}
	updates, err = u.set.EvalSelected(pairs, passing)
	return updates, updated, err
}

func (u *upsert) take(a *arbiter, value string) error {
	if value == "" {
		return nil
	}
	a.taken[value] = struct{}{}
	return u.memory.Grow(int64(len(value)) + takenKeyOverhead)
}
