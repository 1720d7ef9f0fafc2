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
	taken keyNumbers
	// proposed holds those of the batch, and numbers has that of each of its rows, or noNumber if the row can conflict with none.
	proposed keyNumbers
	numbers  []int
	// stored holds the rows that have one of those values, as the scanner reads them. places says where, by number.
	// It has vector.NoRow for a value whose row has been replaced, or that has none.
	stored *vector.Batch
	places []uint32
	// met has, by place, one more than the first row of the last run of proposed rows that met a stored one.
	met []int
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
		u.arbiters = append(u.arbiters, &arbiter{keyScanner: scanner})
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
	a.proposed.clear()
	a.numbers = vector.Resized(a.numbers, rows.Rows)
	wanted, firsts := &wantedKeys{hashes: make(map[uint64]bool, rows.Rows)}, make([]uint32, 0, rows.Rows)
	for row := range a.numbers {
		value, isNew := a.value(row), false
		if a.numbers[row] = noNumber; value != nil {
			a.numbers[row], isNew = a.proposed.add(value)
		}
		if isNew {
			wanted.hashes[xxh3.Hash(value)], firsts = true, append(firsts, uint32(row))
		}
	}
	if len(firsts) == 0 {
		return nil
	}
	filters := a.filtersFor(firsts)
	probe := func(newest *snapshot.Table) (found txn.KeyConflicts, err error) {
		found = txn.KeyConflicts{Rows: roaring64.New(), Unwritten: map[uint64]bool{}}
		a.stored, a.places = vector.NewBatch(expr.Types(a.node.Columns)), slices.Repeat([]uint32{vector.NoRow}, a.proposed.len())
		visit := func(value []byte, batch *vector.Batch, row int) error {
			if id, number := a.rowID(batch, row), a.proposed.find(value); number != noNumber && !u.sink.replaced.Contains(id) {
				a.places[number] = uint32(a.stored.Rows)
				a.stored.AppendSelected(batch, vector.All(row + 1)[row:])
				if found.Rows.Add(id); u.set == nil {
					found.Unwritten[xxh3.Hash(value)] = true
				}
			}
			return nil
		}
		found.Within, err = a.searchFor(wanted.hashes, newest, func(rows *snapshot.Table) error { return a.each(rows, filters, visit) })
		a.met = make([]int, a.stored.Rows)
		return found, err
	}
	ids, err := env.Locks.HoldKeys(env.Exprs.Context, txn.KeyCheck{Table: table, Key: a.key, Intent: u.intent, Probe: probe}, wanted.list())
	if err != nil {
		return err
	}
	return env.Locks.RequireSeen(table, ids)
}

// denseSpread is how many integers a range may hold for each that is sought, and still cost less to search than their list.
const denseSpread = 4

// filtersFor returns conditions that pass at least the stored rows with the key of one of some rows of the batch last loaded.
func (a *arbiter) filtersFor(rows []uint32) (filters []*expr.Expr) {
	for i, part := range a.parts {
		values := a.loaded[i]
		if part.Type.Kind() == types.Int && len(rows) > fewMatches && !values.HasNulls() {
			if low, high, _ := values.Extent(); uint64(high-low) < denseSpread*uint64(len(rows)) {
				filters = append(filters, between(part, low, high)...)
				continue
			}
		}
		set := valueSet{of: part}
		for _, row := range rows {
			set.add(values.Value(int(row)))
		}
		filters = append(filters, set.filter())
	}
	return filters
}

// valueOf returns that of a proposed row, or nil.
func (a *arbiter) valueOf(row int) []byte {
	if a.numbers[row] == noNumber {
		return nil
	}
	return a.proposed.value(a.numbers[row])
}

// placeOf returns that of the stored row which a proposed one meets.
func (a *arbiter) placeOf(row int) (place uint32, stored bool) {
	if a.numbers[row] == noNumber {
		return 0, false
	}
	place = a.places[a.numbers[row]]
	return place, place != vector.NoRow
}

func (a *arbiter) isTaken(row int) bool {
	return a.numbers[row] != noNumber && a.taken.find(a.valueOf(row)) != noNumber
}

// insertUnlessPresent applies DO NOTHING to one row.
func (u *upsert) insertUnlessPresent(rows *vector.Batch, row int, out resolution) error {
	for _, a := range u.arbiters {
		if _, stored := a.placeOf(row); stored || a.isTaken(row) {
			return nil
		}
	}
	out.add(rows, row, nil, 0, 0)
	for _, a := range u.arbiters {
		if err := u.take(a, a.valueOf(row)); err != nil {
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
	for to = from; to < rows.Rows; to++ {
		if place, stored := a.placeOf(to); stored {
			if a.met[place] == from+1 {
				break
			}
			a.met[place], conflicting, places = from+1, append(conflicting, uint32(to)), append(places, place)
		}
	}
	updates, updated, err := u.computeUpdates(rows, conflicting, places)
	if err == nil && updates != nil {
		if updates, err = u.updates.complete(updates, 0); err == nil {
			err = a.loadRows(updates)
		}
	}
	for row, next := from, 0; row < to && err == nil; row++ {
		switch place, stored := a.placeOf(row); {
		case next < len(updated) && int(updated[next]) == row:
			id := a.rowID(a.stored, int(place))
			u.sink.replaced.Add(id)
			a.places[a.numbers[row]] = vector.NoRow
			out.add(rows, row, updates.Columns, next, id)
			for i, position := range u.sink.node.Former {
				out.former.Columns[i].AppendFrom(a.stored.Columns[slices.Index(a.node.Positions, position)], int(place))
			}
			err = u.take(a, a.value(next))
			next++
		case stored: // WHERE has left it alone
		case a.isTaken(row):
			err = errAffectedTwice
		default:
			out.add(rows, row, nil, 0, 0)
			err = u.take(a, a.valueOf(row))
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

func (u *upsert) take(a *arbiter, value []byte) error {
	if value == nil {
		return nil
	}
	a.taken.add(value)
	return u.memory.Grow(int64(len(value)) + takenKeyOverhead)
}
