package scan

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// windowRows is the most rows that are filtered at once. It is several batches, so that a selective filter
// still leaves a batch worth handing on.
var windowRows = 4 * uint32(vector.BatchRows)

// reader implements plan.Reader. Its rows are counted from the start of a row group or intraday batch.
type reader struct {
	scan    *scan
	files   columnstore.Reader
	cursors []cursor
	// pages has those of each cursor.
	pages   []*columnstore.ColumnReader
	judge   judge
	filters []*filter
	counts  counts

	opened openedFile
	// opener is nil until the reader has had to open a file for the scan.
	opener   *opener
	reserved memory.Reservation
	// isCounted says that reserved is up to date for the morsel.
	isCounted bool
	// isExhausted says that it has found no morsel left.
	isExhausted bool

	threshold *threshold
	// verdict is that on the zone, unless this has changed since.
	verdict verdict

	morsel morsel
	// number is the morsel's, and footer that of its file.
	number int
	footer *columnstore.File
	// next is the first row that no window has covered, and end the end of the row group's piece or the batch.
	next, end uint32
	// countedTo is the end of the last page that was counted as read, and matchedTo that of the last of which a row passed.
	countedTo, matchedTo uint32
	deleted, candidates  roaring.IntIterator
	// passed holds the rows of the window that are still to be given out.
	passed columnstore.Selection
	rows   []uint32
	out    vector.Batch
}

// verdict is what [judge.check] has returned.
type verdict struct {
	isCurrent, mayMatch bool
	proved              proofs
}

// threshold is the newest condition from a top-N.
type threshold struct {
	*filter
	given     *expr.Expr
	predicate prune.Predicate
}

func newReader(s *scan) *reader {
	r := &reader{scan: s, cursors: make([]cursor, len(s.columns)), judge: s.newJudge(), filters: make([]*filter, len(s.steps))}
	r.files, r.reserved = columnstore.NewReader(s.env().Context), s.env().Memory.NewReservation()
	r.files.OnMiss(r.missed)
	r.files.SkipMiniblocks(s.Settings.MiniblockPruning)
	if s.isLookup {
		r.files.Pass()
	}
	r.out.Columns = make([]*vector.Vector, len(s.request.Scan.Output()))
	for i := range r.cursors {
		r.cursors[i].scanColumn = &s.columns[i]
		r.pages = append(r.pages, &r.cursors[i].pages)
	}
	for i := range r.filters {
		r.filters[i] = newFilter(&s.steps[i])
	}
	return r
}

// NextMorsel implements plan.Reader.
func (r *reader) NextMorsel() (number int, ok bool, err error) {
	number, ok, err = r.nextMorsel()
	return number, ok, r.scan.reported(err)
}

func (r *reader) nextMorsel() (number int, ok bool, err error) {
	used := r.usedColumns()
	r.footer = nil
	r.morsel, r.passed, r.next, r.end, r.isCounted = morsel{}, columnstore.Selection{}, 0, 0, false
	if r.scan.ranking != nil {
		r.morsel, number, ok, err = r.scan.ranking.next(r)
	} else if r.scan.opening.isUnfinished {
		r.morsel, number, ok = r.scan.opening.next(&r.opener)
	} else if number = int(r.scan.taken.Add(1) - 1); number < len(r.scan.morsels) {
		r.morsel, ok = r.scan.morsels[number], true
	}
	r.isExhausted = !ok && err == nil
	if g := r.morsel.group; g != nil {
		footer, err := r.opened.footerOf(r.scan, g.file)
		if err != nil {
			return number, false, err
		}
		if err := r.enterGroup(footer, g); err != nil {
			return number, false, err
		}
		r.next, r.end, r.countedTo, r.matchedTo = r.morsel.from, r.morsel.to, 0, 0
		r.files.Plan(r.scan.env().Memory, r.pages, r.next, r.end)
		if r.number, r.footer = number, footer; used != nil {
			r.fetchAhead(used)
		}
	}
	return number, ok, err
}

func (r *reader) enterGroup(footer *columnstore.File, g *rowGroup) error {
	r.verdict.isCurrent = false
	r.judge.zone.Forget() // the threshold's columns may still have the bounds of another file's page
	r.judge.enterFile(g.file.File)
	r.judge.enterGroup(g.file, footer, g.ordinal)
	for i := range r.cursors {
		if c := &r.cursors[i]; c.leaf == nil {
			c.enterGroup(&r.files, footer, g, i)
		} else if err := c.enterLeaf(r, footer, g, i); err != nil {
			return err
		}
	}
	if g.file.Deleted != nil {
		r.deleted.Initialize(g.file.Deleted)
	}
	if g.narrowed {
		r.candidates.Initialize(g.file.candidates)
	}
	return nil
}

func (r *reader) enterBatch(b *snapshot.Batch) {
	for i := range r.cursors {
		r.cursors[i].enterBatch(b)
	}
	r.next, r.end = 0, uint32(b.Data.Rows)
}

// NextBatch implements plan.Reader.
func (r *reader) NextBatch() (*vector.Batch, error) {
	batch, err := r.nextBatch()
	return batch, r.scan.reported(err)
}

func (r *reader) nextBatch() (*vector.Batch, error) {
	for r.passed.Len() == 0 {
		if r.next == r.end {
			if len(r.morsel.batches) == 0 {
				return nil, r.morsel.failure
			}
			r.enterBatch(r.morsel.batches[0])
			r.morsel.batches = r.morsel.batches[1:]
		}
		if err := r.nextWindow(); err != nil {
			return nil, err
		}
	}
	return r.emit()
}

// emit reads the output columns of the next rows that passed.
func (r *reader) emit() (_ *vector.Batch, err error) {
	first, end := rowAt(r.passed, 0), r.passed.To
	for i := range r.out.Columns {
		if end, err = r.cursors[i].seek(first, end); err != nil {
			return nil, err
		}
	}
	var head columnstore.Selection
	head, r.passed = cut(r.passed, end)
	for i := range r.out.Columns {
		r.notePage(&r.cursors[i], first)
		if r.out.Columns[i], err = r.cursors[i].read(head); err != nil {
			return nil, err
		}
	}
	if r.counts.work.RowsPassed += int64(head.Len()); r.matchedTo != r.countedTo {
		r.matchedTo = r.countedTo
		r.counts.work.PagesMatched++
	}
	if r.out.Rows = head.Len(); !r.isCounted {
		r.countColumns()
	}
	return &r.out, nil
}

// notePage counts the cursor's page as read, unless a page of another column was counted for the row.
func (r *reader) notePage(c *cursor, row uint32) {
	if row < r.countedTo || !c.hasPages() {
		return
	}
	first, end, _ := c.pages.Seek(row) // it is the current page
	if r.countedTo = end; first >= r.morsel.countsFrom {
		r.counts.pages.Read++
	}
}

// nextWindow moves on by one window, and leaves in passed those of its rows that pass every filter.
func (r *reader) nextWindow() error {
	if err := r.scan.env().Context.Err(); err != nil {
		return err
	}
	r.refreshThreshold()
	window, proved, err := r.chooseWindow()
	if err != nil || window.Len() == 0 {
		return err
	}
	visit(r.morsel.partitionSeen, &r.counts.partitions)
	if g := r.morsel.group; g != nil {
		visit(&g.file.seen, &r.counts.files)
		visit(&g.seen, &r.counts.rowGroups)
		if g.file.Deleted != nil {
			window = r.dropDeleted(window, g.first)
		}
	}
	if r.scan.request.Rehearsal != 0 {
		return r.rehearseWindow(window, proved)
	}
	r.counts.work.RowsExamined += int64(window.Len())
	if r.threshold != nil && window.Len() > 0 {
		window, err = r.threshold.apply(r, window)
	}
	for i := 0; i < len(r.filters) && err == nil && window.Len() > 0; i++ {
		if f := r.filters[i]; !f.isProved(proved) {
			window, err = f.apply(r, window)
		}
	}
	r.passed = window
	r.reorder()
	return err
}

// chooseWindow takes the next rows that lie in one page of every column to be filtered. If bounds or an
// index rule them out, it returns none.
func (r *reader) chooseWindow() (window columnstore.Selection, proved proofs, err error) {
	g := r.morsel.group
	if g == nil {
		window = columnstore.Selection{From: r.next, To: min(r.end, r.next+windowRows)}
		r.next = window.To
		return window, 0, nil
	}
	if g.narrowed {
		r.candidates.AdvanceIfNeeded(g.first + r.next)
		if !r.candidates.HasNext() || r.candidates.PeekNext() >= g.first+r.end {
			r.next = r.end
			return window, 0, nil
		}
		r.next = r.candidates.PeekNext() - g.first
	}
	from, to := r.next, r.end
	for i := range r.scan.conditions {
		if !g.proved.has(i) {
			if to, err = r.enterPages(r.scan.conditions[i].columns, from, to); err != nil {
				return window, 0, err
			}
		}
	}
	if r.threshold != nil {
		if to, err = r.enterPages(r.threshold.columns, from, to); err != nil {
			return window, 0, err
		}
	}
	if v := &r.verdict; !v.isCurrent {
		v.proved, v.mayMatch = r.judge.check(g.proved, &r.counts)
		v.isCurrent = true
	}
	if r.next = to; !r.verdict.mayMatch || r.belowThreshold(r.judge.zone) {
		return window, 0, nil
	}
	r.next = min(to, from+windowRows)
	window = columnstore.Selection{From: from, To: r.next}
	if g.narrowed {
		rows := r.rows[:0]
		for r.candidates.HasNext() && r.candidates.PeekNext() < g.first+window.To {
			rows = append(rows, r.candidates.Next()-g.first)
		}
		window = r.narrowed(window, rows)
	}
	return window, r.verdict.proved, nil
}

// enterPages moves some columns to the pages of a row, and the zone with them. It returns where the first of those ends.
func (r *reader) enterPages(columns []int, row, end uint32) (_ uint32, err error) {
	for _, column := range columns {
		c := &r.cursors[column]
		if end, err = c.seek(row, end); err == nil && c.origin == fromPages && r.scan.Settings.MinMaxPruning {
			last := r.judge.zone[column]
			if r.judge.zone[column], err = c.pages.Bounds(); r.judge.zone[column] != last {
				r.verdict.isCurrent = false
			}
		} else if c.origin == fromList {
			r.judge.zone[column], r.verdict.isCurrent = c.listBounds(row, end), false
		}
		if err != nil {
			return 0, err
		}
	}
	return end, nil
}

// narrowed returns the window with only the given rows, which lie in r.rows.
func (r *reader) narrowed(window columnstore.Selection, rows []uint32) columnstore.Selection {
	r.rows = rows
	switch {
	case len(rows) == 0:
		return columnstore.Selection{}
	case int(rows[len(rows)-1]-rows[0]) == len(rows)-1:
		return columnstore.Selection{From: rows[0], To: rows[len(rows)-1] + 1}
	}
	window.Rows = rows
	return window
}

func (r *reader) dropDeleted(window columnstore.Selection, groupStart uint32) columnstore.Selection {
	r.deleted.AdvanceIfNeeded(groupStart + window.From)
	if !r.deleted.HasNext() || r.deleted.PeekNext() >= groupStart+window.To {
		return window
	}
	if window.Rows == nil {
		return r.narrowed(window, r.liveRows(window, groupStart))
	}
	kept, next := window.Rows[:0], r.deleted.PeekNext()
	for _, row := range window.Rows {
		if next < groupStart+row {
			r.deleted.AdvanceIfNeeded(groupStart + row)
			if next = vector.NoRow; r.deleted.HasNext() {
				next = r.deleted.PeekNext()
			}
		}
		if next != groupStart+row {
			kept = append(kept, row)
		}
	}
	return r.narrowed(window, kept)
}

// liveRows lists those of a whole window. It marks the deleted ones first, so that no branch depends on them.
func (r *reader) liveRows(window columnstore.Selection, groupStart uint32) []uint32 {
	r.rows = vector.Resized(r.rows, window.Len())
	rows := r.rows
	clear(rows)
	for r.deleted.HasNext() && r.deleted.PeekNext() < groupStart+window.To {
		rows[r.deleted.Next()-groupStart-window.From] = 1
	}
	kept := uint32(0)
	for i, deleted := range rows {
		rows[kept] = window.From + uint32(i)
		kept += 1 - deleted
	}
	return rows[:kept]
}

func (r *reader) refreshThreshold() {
	if !r.scan.usesThreshold() {
		return
	}
	given := r.scan.request.Threshold()
	if given == nil || r.threshold != nil && expr.Equal(given, r.threshold.given) {
		return
	}
	step := r.scan.newStep(r.scan.newCondition(given, byThreshold))
	step.optional = true
	r.threshold = &threshold{newFilter(&step), given, prune.Compile(r.scan.env(), given, r.scan.request.Scan.Columns)}
}

func (r *reader) belowThreshold(zone prune.Zone) bool {
	if r.threshold == nil || !r.scan.Settings.MinMaxPruning || r.threshold.predicate.Check(zone) != prune.None {
		return false
	}
	r.counts.skipped(byThreshold)
	return true
}
