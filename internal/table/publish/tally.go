package publish

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxSketches bounds the size of a wide table's statistics, which each snapshot writes anew.
	maxSketches = 256
	// staleShare makes a tally start again once one in so many of its rows is gone, since sketches cannot subtract.
	staleShare = 10
)

// tally is the sketches of a table's columns over some rows. It is never changed.
type tally struct {
	columns  digest
	sketches []iceberg.Theta
	// rows counts those that it has, and seen holds their ids, with those that were deleted before they were met.
	rows int64
	seen *roaring64.Bitmap
	// files holds the ids of the data files that have no other rows.
	files map[int64]bool
}

// sketched returns the positions of the columns that get a sketch.
func sketched(s *subject) (positions []int) {
	for position, field := range s.layout.Schema.Fields {
		if !field.Type.IsNested() && len(positions) < maxSketches {
			positions = append(positions, position)
		}
	}
	return positions
}

// columnsOf changes with all that decides what the sketches hold for a row.
func columnsOf(s *subject) digest {
	var of facts
	for _, position := range sketched(s) {
		column := &s.table.Columns[position]
		labels, _ := json.Marshal(column.Type.Labels()) // plain structs cannot fail
		of = of.number(int64(column.Field)).text(s.layout.Forms[position].String()).text(string(labels))
	}
	return of.digest()
}

func newTally(s *subject) *tally {
	return &tally{columns: columnsOf(s), sketches: make([]iceberg.Theta, len(sketched(s))), seen: roaring64.New()}
}

func idsOf(f *snapshot.File) *roaring64.Bitmap {
	if f.RowIDs != nil {
		return f.RowIDs
	}
	ids := roaring64.New()
	ids.AddRange(uint64(f.FirstRowID), uint64(f.FirstRowID+f.Rows))
	return ids
}

// step is the reading that brings a tally up to date.
type step struct {
	*subject
	// next has all but its sketches.
	next          tally
	unread        []*snapshot.Partition
	values, bytes int64
}

func (t *tally) stepTo(s *subject) *step {
	if t.columns == columnsOf(s) && len(t.sketches) == len(sketched(s)) {
		if further, live := t.extend(s), s.rows.Totals().Rows; further.next.rows-live <= live/staleShare {
			return further
		}
	}
	return newTally(s).extend(s)
}

// extend goes by the ids of rows, so that what a merge has only moved is not read again.
func (t *tally) extend(s *subject) *step {
	further := &step{subject: s, next: tally{t.columns, slices.Clone(t.sketches), t.rows, t.seen.Clone(), map[int64]bool{}}}
	isNew := func(ids *roaring64.Bitmap, live int64) bool {
		unseen := int64(ids.GetCardinality() - ids.AndCardinality(t.seen))
		if unseen > 0 {
			further.next.seen.Or(ids)
			further.next.rows, further.values = further.next.rows+min(unseen, live), further.values+live*int64(len(t.sketches))
		}
		return unseen > 0
	}
	for p := range s.rows.Partitions() {
		unread := &snapshot.Partition{Key: p.Key, Name: p.Name, Values: p.Values}
		for _, f := range p.Files {
			if further.next.files[f.ID] = true; !t.files[f.ID] && isNew(idsOf(f), f.LiveRows()) {
				unread.Files, further.bytes = append(unread.Files, f), further.bytes+f.Bytes
			}
		}
		for i, b := range p.Batches {
			if isNew(snapshot.IntradayRowIDs(p.Batches[i:i+1]), int64(b.Data.Rows)) {
				unread.Batches = append(unread.Batches, b)
			}
		}
		if unread.Files != nil || unread.Batches != nil {
			further.unread = append(further.unread, unread)
		}
	}
	return further
}

func (s *step) take() (*tally, error) {
	positions := sketched(s.subject)
	if len(positions) == 0 || len(s.unread) == 0 && s.next.sketches[0].Bytes != nil {
		return new(s.next), nil
	}
	sketchers := make([]*iceberg.Sketcher, len(positions))
	for i, position := range positions {
		var err error
		if sketchers[i], err = iceberg.NewSketcher(s.layout.Forms[position]); err != nil {
			return nil, err
		}
	}
	morsels, err := s.access.Scan(rows.NewScan(s.table, positions...), snapshot.TableOf(s.unread))
	if err != nil {
		return nil, err
	}
	err = s.access.Workers(1).InOrder(morsels).Each(func(batch *vector.Batch) error {
		for i, sketcher := range sketchers {
			sketcher.Add(batch.Columns[i])
		}
		return nil
	})
	for i := 0; err == nil && i < len(sketchers); i++ {
		s.next.sketches[i], err = sketchers[i].With(s.next.sketches[i])
	}
	if err != nil {
		return nil, err
	}
	s.next.seen.RunOptimize()
	return new(s.next), nil
}

var tallyFormat = frame.Format{Kind: 'd', Version: 1}

// bytes returns kind | version | columns | rows | files | ids... | sketches | each after its length... | CRC-32C.
// The ids of rows are left out, since a restart may give some out again.
func (t *tally) bytes() []byte {
	data := binary.AppendUvarint(frame.AppendBytes(tallyFormat.Start(), t.columns), uint64(t.rows))
	data = binary.AppendUvarint(data, uint64(len(t.files)))
	for _, id := range slices.Sorted(maps.Keys(t.files)) {
		data = binary.AppendUvarint(data, uint64(id))
	}
	data = binary.AppendUvarint(data, uint64(len(t.sketches)))
	for _, sketch := range t.sketches {
		data = frame.AppendBytes(data, sketch.Bytes)
	}
	return frame.Seal(data)
}

func parseTally(data []byte) (*tally, error) {
	r, err := tallyFormat.Open(data)
	if err != nil {
		return nil, err
	}
	t := &tally{columns: digest(r.Bytes()), rows: int64(r.Uvarint()), seen: roaring64.New(), files: map[int64]bool{}}
	for range r.Count() {
		t.files[int64(r.Uvarint())] = true
	}
	for range r.Count() {
		sketch, err := iceberg.ParseTheta(r.Bytes())
		if err != nil {
			return nil, err
		}
		t.sketches = append(t.sketches, sketch)
	}
	return t, r.Close()
}

// resumed returns a tally that was saved, with the ids of the rows in those of its files that are still there.
func (t *tally) resumed(s *subject) *tally {
	resumed := *t
	resumed.seen = roaring64.New()
	for f := range s.rows.Files() {
		if t.files[f.ID] {
			resumed.seen.Or(idsOf(f))
		}
	}
	return &resumed
}
