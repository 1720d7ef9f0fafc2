package scan

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// pieceRows is the size of a morsel of intraday rows, and of the pieces of a row group that is split.
var pieceRows = 16 * uint32(vector.BatchRows)

// morselsPerWorker is how many row groups keep a worker from idling at the end for long.
const morselsPerWorker = 16

// morsel is some intraday batches, or else the rows of a row group from up to to.
type morsel struct {
	partitionSeen *atomic.Bool
	batches       []*snapshot.Batch
	group         *rowGroup
	from, to      uint32
	// position grows with the place of the group or the batches in the table, and leaves a number for each row of a group.
	position int64
	// countsFrom is the first row at which a page may start for the morsel to count it, so that no page counts twice.
	countsFrom uint32
	// failure stands in for the rows of a file that could not be opened.
	failure error
}

// dataFile is a file that the scan could not rule out.
type dataFile struct {
	*snapshot.File
	// footer is nil, once the scan is open, if there was no room to keep it.
	footer *columnstore.File
	// stored has the place in the file of each column of the scan, or -1.
	stored []int
	// absent has the value of each column that is not read from the file.
	absent []types.Value
	// candidates, unless nil, holds the positions of the only rows that can match.
	candidates *roaring.Bitmap
	seen       atomic.Bool
}

type rowGroup struct {
	file    *dataFile
	ordinal int
	// first is the position in the file of the first row.
	first  uint32
	proved proofs
	// narrowed says that only some of the rows are among the file's candidates.
	narrowed bool
	// fetchedBytes is how much of it was fetched ahead. The mutex of the scan's fetching guards it.
	fetchedBytes int64
	seen         atomic.Bool
}

func (s *scan) findMorsels() error {
	excluders, err := s.partitionExcluders()
	if err == nil {
		err = s.sift(excluders)
	}
	if err != nil {
		return err
	}
	first, err := s.newOpener()
	if err != nil {
		return err
	}
	for p := range s.Rows.Partitions() {
		if i := slices.IndexFunc(excluders, func(e excluder) bool { return e.Excludes(p.Values) }); i >= 0 {
			s.counts.skipped(excluders[i].skipper)
			for _, f := range p.Files {
				s.countUnopened(f)
			}
			continue
		}
		seen := &atomic.Bool{}
		if s.request.Rehearsal != 0 {
			s.rehearsed[p.Key] = seen
		}
		for _, f := range p.Files {
			first.judge.enterFile(f)
			if proved, mayMatch := first.judge.check(0, &s.counts); mayMatch {
				s.opening.add(unit{file: f, proved: proved, partitionSeen: seen}, f.Rows)
			} else {
				s.countUnopened(f)
			}
		}
		if len(p.Batches) > 0 {
			s.opening.add(unit{morsels: batchMorsels(p.Batches), partitionSeen: seen}, int64(len(p.Batches)))
		}
	}
	if err := s.checkFiles(); err != nil {
		return err
	}
	if s.ranking = s.newRanking(); s.ranking != nil {
		return s.ranking.start(first)
	}
	return s.opening.start(first, func() bool { return s.opening.found < s.enoughMorsels() })
}

func batchMorsels(batches []*snapshot.Batch) (morsels []morsel) {
	start, rows := 0, 0
	for i, b := range batches {
		if rows += b.Data.Rows; rows >= int(pieceRows) || i == len(batches)-1 {
			morsels = append(morsels, morsel{batches: batches[start : i+1], position: int64(start)})
			start, rows = i+1, 0
		}
	}
	return morsels
}

// groupMorsels opens a file, and returns the row groups that its footer and its indexes leave.
func (o *opener) groupMorsels(f *snapshot.File, proved proofs) (morsels []morsel, _ error) {
	s, j := o.judge.scan, &o.judge
	file, err := s.openFile(f, &o.counts.work.Traffic)
	if err != nil {
		return nil, err
	}
	s.fetchLeaves(file)
	if j.enterFile(file.File); file.Bytes != f.Bytes {
		proved = 0 // it may not be the file that those bounds were of
	}
	blooms := columnstore.NewReader(s.env().Context)
	defer blooms.Close()
	for g := range file.footer.RowGroups() {
		first, rows := file.footer.RowGroup(g)
		o.counts.rowGroups.Total++
		if len(file.footer.Columns()) > 0 {
			o.counts.pages.Total += int64(file.footer.Pages(g, 0))
		}
		j.enterGroup(file, file.footer, g)
		j.enterLeaves(&blooms, file, file.footer, g)
		proved, mayMatch := j.check(proved, &o.counts)
		if mayMatch {
			if mayMatch, err = o.passesBlooms(&blooms, file, g); err != nil {
				return nil, err
			}
		}
		if mayMatch {
			morsels = append(morsels, morsel{group: &rowGroup{file: file, ordinal: g, first: uint32(first), proved: proved}, position: first, to: rows})
		}
	}
	o.counts.work.Traffic.Add(blooms.Traffic)
	return o.narrow(morsels), nil
}

func (s *scan) openFile(f *snapshot.File, traffic *columnstore.Traffic) (*dataFile, error) {
	if err := s.env().Context.Err(); err != nil {
		return nil, err
	}
	if s.sifted.Open != nil {
		var err error
		if f, err = s.sifted.Open(f); err != nil {
			return nil, err
		}
	}
	location := f.Location()
	if f.Foreign != nil && s.Lister == nil && s.request.Rehearsal == 0 {
		// The cache may hold all that the scan needs of a file that is no longer there.
		if err := location.Check(s.env().Context); err != nil {
			return nil, err
		}
	}
	footer, err := columnstore.OpenCounting(s.env().Context, s.Cache, location, traffic)
	if err != nil {
		return nil, err
	}
	file := &dataFile{File: f, footer: footer, stored: make([]int, len(s.columns)), absent: make([]types.Value, len(s.columns))}
	for i, column := range s.columns {
		file.absent[i] = column.missing
	}
	if f.Foreign != nil && footer.Rows() != f.Rows {
		return nil, pgerr.New(pgerr.DataCorrupted, "file %q has %d rows, but is listed with %d", location.Name(), footer.Rows(), f.Rows)
	}
	if f.Foreign != nil {
		return file, s.openForeign(file)
	}
	matches := footer.Rows() == f.Rows
	for i, column := range s.columns {
		stored := footer.Find(int32(column.field))
		_, expected := f.ColumnBounds(column.field)
		if file.stored[i] = stored; stored < 0 {
			matches = matches && !expected && (!column.isRowID() || f.RowIDs == nil)
		} else {
			matches = matches && footer.Readable(stored) == nil && footer.Columns()[stored].Type.Kind() == column.t.Kind()
		}
	}
	if !matches {
		return nil, pgerr.New(pgerr.DataCorrupted, "file %q is not the one that table %q recorded", location.Name(), s.Table.Name)
	}
	return file, nil
}

// enterFile makes the zone that of a file.
func (j *judge) enterFile(f *snapshot.File) {
	for _, i := range j.columns {
		if f != j.file {
			j.ofFile[i] = fileBounds(f, &j.scan.columns[i])
		}
		j.zone[i] = &j.ofFile[i]
	}
	j.file = f
}

// enterGroup narrows the zone from a file to one of its row groups.
func (j *judge) enterGroup(file *dataFile, footer *columnstore.File, group int) {
	for _, i := range j.columns {
		if stored := file.stored[i]; stored >= 0 {
			j.zone[i] = footer.Bounds(group, stored)
		}
	}
}

func fileBounds(f *snapshot.File, column *scanColumn) columnstore.Bounds {
	if column.isRowID() {
		first, last := f.RowIDRange()
		return columnstore.Bounds{Rows: f.Rows, Known: columnstore.AllFacts, Min: types.IntValue(first), Max: types.IntValue(last)}
	}
	if stored, ok := f.BoundsOf(column.definition); ok {
		return stored
	}
	return columnstore.Point(column.t, column.missing, f.Rows)
}

// lookupShare is the inverse of the most of a table that a lookup reads.
const lookupShare = 16

func (s *scan) readsLittle() bool {
	var rows int64
	for _, m := range s.morsels {
		rows += int64(m.to)
	}
	return !s.opening.isUnfinished && rows*lookupShare <= s.Rows.Totals().Rows+s.sifted.SkippedRows
}

// enoughMorsels is from how many the workers are sure to be kept busy.
func (s *scan) enoughMorsels() int { return morselsPerWorker*max(s.Settings.Workers, 2) + 1 }

// splitMorsels cuts up a few row groups, so that the workers finish together. A lone one of the usual size is not worth a second worker.
func (s *scan) splitMorsels() {
	if s.Settings.Workers == 1 || len(s.morsels) >= s.enoughMorsels() || len(s.morsels) == 1 && s.morsels[0].to <= 2*columnstore.DefaultRowGroupRows {
		return
	}
	var pieces []morsel
	for _, m := range s.morsels {
		for rows := s.pieceRowsOf(m.group); m.to-m.from > rows; {
			piece := m
			piece.to, m.from = m.from+rows, m.from+rows
			m.countsFrom = m.from
			pieces = append(pieces, piece)
		}
		pieces = append(pieces, m)
	}
	s.morsels = pieces
}

// pieceRowsOf keeps workers from decoding the same long pages side by side. g may be nil.
func (s *scan) pieceRowsOf(g *rowGroup) uint32 {
	if g == nil || g.narrowed {
		return math.MaxUint32
	}
	rows := pieceRows
	for _, stored := range g.file.stored {
		if footer := g.file.footer; stored >= 0 && footer != nil && g.file.Foreign != nil {
			rows = max(rows, footer.UndecodedPageRows(g.ordinal, stored))
		}
	}
	return rows
}
