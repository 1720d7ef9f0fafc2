package scan

import (
	"container/heap"
	"math"
	"sync"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxRankedPages is how many pages of a row group are ranked. The last takes all that remain.
	maxRankedPages = 1 << 10
	// pagePieces is how many pieces a page is read in until there is a threshold, which its first piece may well give.
	pagePieces = 8
	// numbersPerGroup is how many morsel numbers each row group has.
	numbersPerGroup = maxRankedPages * pagePieces
)

// grain is the size of a ranked zone.
type grain uint8

const (
	wholeGroup grain = iota
	wholePage
	pagePiece
)

// ranking hands out morsels for a top-N, best bound first, so that its threshold soon rules out the rest.
// A row group that comes to the front is replaced by its pages.
type ranking struct {
	order  plan.ScanOrder
	column int
	t      types.Type

	mutex sync.Mutex
	zones []rankedZone
	// zone is room to judge one of them.
	zone prune.Zone
}

type rankedZone struct {
	morsel
	number int
	grain  grain
	// paged marks a row group whose pages have bounds of their own.
	paged  bool
	bounds *columnstore.Bounds
	// best is the first in the order that a row can be. If unbeaten is set, it may be NULL, NaN or unknown.
	best     types.Value
	unbeaten bool
}

// newRanking returns nil if the morsels cannot be ranked.
func (s *scan) newRanking() *ranking {
	column := expr.Position(s.request.Scan.Columns, s.request.Order.Column)
	if column < 0 || len(s.morsels) > math.MaxInt32/numbersPerGroup {
		return nil
	}
	k := &ranking{order: *s.request.Order, column: column, t: s.columns[column].t, zone: prune.NewZone(len(s.columns))}
	k.zones = make([]rankedZone, len(s.morsels))
	unknown, opened, files := &columnstore.Bounds{}, openedFile{}, columnstore.NewReader(s.env().Context)
	defer files.Close()
	for i, m := range s.morsels {
		bounds, paged := unknown, false
		if g := m.group; g != nil && (g.file.stored[column] >= 0 || !s.columns[column].isRowID()) {
			// A file that cannot be opened fails when it is read. The copy lets the footer go.
			if footer, err := opened.footerOf(s, g.file); err == nil {
				if place, err := s.place(&files, g.file, footer, g.ordinal, column); err == nil {
					bounds, paged = new(place.Bounds), place.Holding == columnstore.AsColumn
				}
			}
		}
		k.zones[i] = k.rank(m, i*numbersPerGroup, bounds)
		k.zones[i].paged = paged
	}
	heap.Init(k)
	return k
}

func (k *ranking) rank(m morsel, number int, b *columnstore.Bounds) rankedZone {
	z := rankedZone{morsel: m, number: number, bounds: b}
	switch {
	case !b.Has(columnstore.Enclosure) || k.order.NullsFirst && b.MayHaveNull() || k.order.Descending && b.MayHaveNaN():
		z.unbeaten = true
	case k.order.Descending:
		z.best = b.Max
	default:
		z.best = b.Min
	}
	return z
}

func (k *ranking) next(r *reader) (m morsel, number int, ok bool, err error) {
	r.refreshThreshold()
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for len(k.zones) > 0 {
		z := k.zones[0]
		heap.Pop(k)
		switch k.zone[k.column] = z.bounds; {
		case r.belowThreshold(k.zone):
		case z.grain == wholePage && r.threshold == nil && z.to-z.from > vector.UsualBatchRows:
			k.addPieces(z)
		case !z.paged:
			return z.morsel, z.number, true, nil
		default:
			if err := k.addPages(r, z); err != nil {
				return m, 0, false, err
			}
		}
	}
	return m, 0, false, nil
}

func (k *ranking) addPages(r *reader, z rankedZone) error {
	g := z.group
	footer, err := r.opened.footerOf(r.scan, g.file)
	if err != nil {
		return err
	}
	place, err := r.scan.place(&r.files, g.file, footer, g.ordinal, k.column)
	if err != nil {
		return err
	}
	pages := r.files.ColumnAt(place)
	for page, m := 0, z.morsel; m.from < z.to; page, m.from = page+1, m.to {
		bounds := z.bounds
		if m.to = z.to; page < maxRankedPages-1 {
			var err error
			if _, m.to, err = pages.Seek(m.from); err == nil {
				bounds, err = pages.Bounds()
			}
			if err != nil {
				return err
			}
		}
		m.countsFrom = m.from
		ranked := k.rank(m, z.number+page*pagePieces, bounds)
		ranked.grain = wholePage
		heap.Push(k, ranked)
	}
	return nil
}

func (k *ranking) addPieces(page rankedZone) {
	rows := (page.to - page.from + pagePieces - 1) / pagePieces
	for piece := page; piece.from < page.to; piece.from, piece.number = piece.to, piece.number+1 {
		piece.grain, piece.to = pagePiece, min(page.to, piece.from+rows)
		// The page counts as read with the piece that goes out first.
		if piece.countsFrom = page.to; k.order.Descending && piece.to == page.to || !k.order.Descending && piece.from == page.from {
			piece.countsFrom = page.from
		}
		heap.Push(k, piece)
	}
}

// The methods of heap.Interface. The best zone is read from the slice, so Pop need not allocate to return it.

func (k *ranking) Len() int      { return len(k.zones) }
func (k *ranking) Swap(i, j int) { k.zones[i], k.zones[j] = k.zones[j], k.zones[i] }
func (k *ranking) Push(zone any) { k.zones = append(k.zones, zone.(rankedZone)) }

func (k *ranking) Pop() any {
	k.zones = k.zones[:len(k.zones)-1]
	return nil
}

func (k *ranking) Less(i, j int) bool {
	a, b := &k.zones[i], &k.zones[j]
	switch {
	case a.unbeaten != b.unbeaten:
		return a.unbeaten
	case a.best.Null != b.best.Null:
		return b.best.Null
	case !a.unbeaten && !a.best.Null:
		if order := types.Compare(k.t, a.best, b.best); order != 0 {
			return order > 0 == k.order.Descending
		}
	}
	// Where bounds do not tell, values more often rise than fall.
	return a.number > b.number == k.order.Descending
}
