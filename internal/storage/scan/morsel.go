package scan

import (
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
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
	// countsFrom is the first row at which a page may start for the morsel to count it, so that no page counts twice.
	countsFrom uint32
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
	seen     atomic.Bool
}

func (s *scan) findMorsels() error {
	excluders, err := s.partitionExcluders()
	if err == nil {
		err = s.takeCurrent(excluders)
	}
	if err != nil {
		return err
	}
	lookup, err := s.newLookup()
	if err != nil {
		return err
	}
	defer s.closeLookup(lookup)
	j := s.newJudge()
	for p := range s.Rows.Partitions() {
		if i := slices.IndexFunc(excluders, func(e excluder) bool { return e.Excludes(p.Values) }); i >= 0 {
			s.counts.skipped(excluders[i].skipper)
			for _, f := range p.Files {
				s.countUnopened(f)
			}
			continue
		}
		start := len(s.morsels)
		for _, f := range p.Files {
			first := len(s.morsels)
			if err := s.addFile(&j, f); err != nil {
				return err
			}
			s.morsels = append(s.morsels[:first], s.narrow(lookup, s.morsels[first:])...)
			if first < len(s.morsels) {
				s.hold(s.morsels[first].group.file)
			}
		}
		if s.addBatches(p.Batches); start < len(s.morsels) {
			seen := &atomic.Bool{}
			for i := start; i < len(s.morsels); i++ {
				s.morsels[i].partitionSeen = seen
			}
		}
	}
	return nil
}

type excluder struct {
	*prune.Partitions
	skipper string
}

// partitionExcluders compiles the conditions that read a column of the partition expressions.
func (s *scan) partitionExcluders() (excluders []excluder, err error) {
	if !s.Settings.PartitionPruning || len(s.conditions) == 0 || len(s.Table.PartitionBy) == 0 {
		return nil, nil
	}
	columns, exprs := s.request.Scan.TableColumns(), make([]*expr.Expr, len(s.Table.PartitionBy))
	for i, key := range s.Table.PartitionBy {
		if exprs[i], err = s.Compiler.CompileExpr(key, s.Table, columns, types.Type{}); err != nil {
			return nil, err
		}
		// Folding makes the constants look as they do in the conditions. It would tie a stable expression to this session.
		if exprs[i].Volatility() == function.Immutable {
			exprs[i], _ = expr.Simplify(s.env(), exprs[i])
		}
	}
	used := expr.Used(exprs...)
	for _, c := range s.conditions {
		if used.Touches(c.expr) {
			e := excluder{prune.CompilePartitions(s.env(), c.expr, exprs, s.request.Scan.Columns), byPartition}
			if c.optional {
				e.skipper = c.skipper
			}
			excluders = append(excluders, e)
		}
	}
	return excluders, nil
}

func (s *scan) addBatches(batches []*snapshot.Batch) {
	start, rows := 0, 0
	for i, b := range batches {
		if rows += b.Data.Rows; rows >= int(pieceRows) || i == len(batches)-1 {
			s.morsels = append(s.morsels, morsel{batches: batches[start : i+1]})
			start, rows = i+1, 0
		}
	}
}

func (s *scan) addFile(j *judge, f *snapshot.File) error {
	j.enterFile(f)
	proved, mayMatch := j.check(0, &s.counts)
	if !mayMatch {
		s.countUnopened(f)
		return nil
	}
	file, err := s.openFile(f)
	if err != nil {
		return err
	}
	blooms := columnstore.NewReader(s.env().Context)
	defer blooms.Close()
	for g := range file.footer.RowGroups() {
		first, rows := file.footer.RowGroup(g)
		s.counts.rowGroups.Total++
		if len(file.footer.Columns()) > 0 {
			s.counts.pages.Total += int64(file.footer.Pages(g, 0))
		}
		j.enterGroup(file, file.footer, g)
		proved, mayMatch := j.check(proved, &s.counts)
		if mayMatch {
			if mayMatch, err = s.passesBlooms(&blooms, file, g); err != nil {
				return err
			}
		}
		if mayMatch {
			s.morsels = append(s.morsels, morsel{group: &rowGroup{file: file, ordinal: g, first: uint32(first), proved: proved}, to: rows})
		}
	}
	return nil
}

func (s *scan) openFile(f *snapshot.File) (*dataFile, error) {
	if err := s.env().Context.Err(); err != nil {
		return nil, err
	}
	location := f.Location()
	if f.Foreign != nil && s.Current == nil {
		// The cache may hold all that the scan needs of a file that is no longer there.
		if err := location.Check(s.env().Context); err != nil {
			return nil, err
		}
	}
	footer, err := columnstore.Open(s.env().Context, s.Cache, location)
	if err != nil {
		return nil, err
	}
	file := &dataFile{File: f, footer: footer, stored: make([]int, len(s.columns)), absent: make([]types.Value, len(s.columns))}
	for i, column := range s.columns {
		file.absent[i] = column.missing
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
		j.points[i] = fileBounds(f, &j.scan.columns[i])
		j.zone[i] = &j.points[i]
	}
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
	if stored, ok := f.ColumnBounds(column.field); ok {
		return stored.Bounds
	}
	return columnstore.Point(column.t, column.missing, f.Rows)
}

// splitMorsels cuts up a few row groups, so that the workers finish together. A lone one is not worth a second worker.
func (s *scan) splitMorsels() {
	if workers := s.Settings.Workers; workers == 1 || len(s.morsels) < 2 || len(s.morsels) > morselsPerWorker*workers {
		return
	}
	var pieces []morsel
	for _, m := range s.morsels {
		for m.to-m.from > pieceRows && !m.group.narrowed {
			piece := m
			piece.to, m.from = m.from+pieceRows, m.from+pieceRows
			m.countsFrom = m.from
			pieces = append(pieces, piece)
		}
		pieces = append(pieces, m)
	}
	s.morsels = pieces
}
