package subscriber

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// outcome counts the rows that a table has gained, and those that it should have had and did not.
type outcome struct{ grown, missing int64 }

// storing is one statement's work on one fold, which it leaves as it is.
type storing struct {
	Statement
	// table is the one that is followed, and stored the one whose files have its rows.
	table, stored *schema.Table
	// positions has that in the table of each column that is sent. written has the places among them of those that are not generated here.
	positions, written []int
	// own has the positions of the columns that are neither sent nor generated, whose values an update keeps.
	own []int
}

// store deletes and then inserts. If addsMissing is set, an update of a row that is not there adds it.
func (f *fold) store(st Statement, table *schema.Table, addsMissing bool) (o outcome, _ error) {
	s, err := newStoring(st, table, f.relation)
	if err != nil {
		return o, err
	}
	wanted, err := s.decode(f.removed, f.identity)
	if err != nil {
		return o, err
	}
	ids, before, err := modify.DeleteMatching(st.Modify, s.stored, s.inStored(s.positionsAt(f.identity)), wanted)
	if err != nil {
		return o, err
	}
	for _, id := range ids {
		o.grown, o.missing = o.grown-types.BoolInt(id != 0), o.missing+types.BoolInt(id == 0)
	}
	var whole []tuple
	derived := map[int64]tuple{}
	for _, v := range f.versions {
		switch found := v.origin != none && ids[v.origin] != 0; {
		case v.tuple == nil, v.origin != none && !found && !addsMissing:
		case found && (v.partial || s.own != nil):
			derived[ids[v.origin]] = v.tuple
		case v.partial:
			return o, errUnsent
		default:
			whole = append(whole, v.tuple)
		}
	}
	o.grown += int64(len(whole) + len(derived))
	if err := s.insertDerived(derived, before); err != nil {
		return o, err
	}
	return o, s.insertWhole(whole)
}

func newStoring(st Statement, table *schema.Table, shape *relation) (*storing, error) {
	s := &storing{Statement: st, table: table, stored: table.Stored(st.Catalog().Relation)}
	for place, column := range shape.Columns {
		position, err := table.ColumnPosition(column.Name)
		if err != nil {
			return nil, err
		}
		if s.positions = append(s.positions, position); !table.Columns[position].Generated {
			s.written = append(s.written, place)
		}
	}
	for position, column := range table.Columns {
		if !column.Generated && !slices.Contains(s.positions, position) {
			s.own = append(s.own, position)
		}
	}
	return s, nil
}

func (s *storing) positionsAt(places []int) []int {
	positions := make([]int, len(places))
	for i, place := range places {
		positions[i] = s.positions[place]
	}
	return positions
}

// inStored returns the positions of some columns in the stored table, which has them in another order if it is a partition's root.
func (s *storing) inStored(positions []int) []int {
	found := make([]int, len(positions))
	for i, position := range positions {
		found[i], _ = s.stored.Position(s.table.Columns[position].Name)
	}
	return found
}

func (s *storing) newBatch(positions []int) *vector.Batch {
	batch := &vector.Batch{}
	for _, position := range positions {
		batch.Columns = append(batch.Columns, vector.New(s.table.Columns[position].Type))
	}
	return batch
}

func (s *storing) appendField(column *vector.Vector, place int, value field) error {
	if value.isNull() {
		column.AppendNull()
		return nil
	}
	if err := (vector.Decoder{Env: &s.Modify.Exprs.Env.Env}).Append(column, value.text()); err != nil {
		return pgerr.From(err).WithWhere("column %q", s.table.Columns[s.positions[place]].Name)
	}
	return nil
}

// decode returns the fields at some places, none of which is unchanged.
func (s *storing) decode(tuples []tuple, places []int) (*vector.Batch, error) {
	batch, fields := s.newBatch(s.positionsAt(places)), make([]field, len(s.positions))
	for _, t := range tuples {
		cutTuple(t, fields)
		for i, place := range places {
			if err := s.appendField(batch.Columns[i], place, fields[place]); err != nil {
				return nil, err
			}
		}
	}
	batch.Rows = len(tuples)
	return batch, nil
}

func (s *storing) insertWhole(tuples []tuple) error {
	if len(tuples) == 0 {
		return nil
	}
	batch, err := s.decode(tuples, s.written)
	if err != nil {
		return err
	}
	return s.Insert(s.table, s.positionsAt(s.written), plan.NewMemorySource(func(*plan.Scan) (*vector.Batch, error) { return batch, nil }))
}

// insertDerived adds rows that take some values from the stored rows with the given ids. Those are read as they are needed,
// since a short message can stand for a long row.
func (s *storing) insertDerived(tuples map[int64]tuple, before *snapshot.Table) (err error) {
	if len(tuples) == 0 {
		return nil
	}
	d := &derivation{storing: s, tuples: tuples, given: slices.Concat(s.positionsAt(s.written), s.own)}
	ids, fields, needed := roaring64.New(), make([]field, len(s.positions)), make([]bool, len(d.given))
	for id, t := range tuples {
		ids.Add(uint64(id))
		cutTuple(t, fields)
		for i := range needed {
			needed[i] = needed[i] || i >= len(s.written) || fields[s.written[i]].isUnchanged()
		}
	}
	for i, position := range d.given {
		if d.from = append(d.from, len(d.read)); needed[i] {
			d.read = append(d.read, position)
		}
	}
	if d.origins, err = s.Only(before, ids); err != nil {
		return err
	}
	return s.Insert(s.table, d.given, d)
}

// derivation is a plan.Source of updated rows, over a scan of the rows that they replace.
type derivation struct {
	*storing
	tuples  map[int64]tuple
	origins *snapshot.Table
	// given has the positions of its columns, and read of those that it scans. from has the place in read of each given one that is there.
	given, read, from []int
}

func (d *derivation) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	morsels, err := d.Modify.Storage.Scan(rows.NewScan(d.stored, append(d.inStored(d.read), schema.RowID)...), d.origins)
	if err != nil {
		return nil, err
	}
	return plan.ApplyScan(request, derivedMorsels{morsels, d}), nil
}

type derivedMorsels struct {
	plan.Morsels
	derivation *derivation
}

func (m derivedMorsels) NewReader() (plan.Reader, error) {
	reader, err := m.Morsels.NewReader()
	d := m.derivation
	return &derivedReader{reader, d, d.newBatch(d.given), make([]field, len(d.positions))}, err
}

type derivedReader struct {
	plan.Reader
	*derivation
	batch  *vector.Batch
	fields []field
}

func (r *derivedReader) NextBatch() (*vector.Batch, error) {
	origins, err := r.Reader.NextBatch()
	if origins == nil || err != nil {
		return nil, err
	}
	r.batch.Reset()
	for row, id := range origins.Columns[len(r.read)].Ints[:origins.Rows] {
		cutTuple(r.tuples[id], r.fields)
		for i, column := range r.batch.Columns {
			if i >= len(r.written) || r.fields[r.written[i]].isUnchanged() {
				column.AppendFrom(origins.Columns[r.from[i]], row)
			} else if err := r.appendField(column, r.written[i], r.fields[r.written[i]]); err != nil {
				return nil, err
			}
		}
	}
	r.batch.Rows = origins.Rows
	return r.batch, nil
}
