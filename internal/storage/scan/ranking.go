package scan

import (
	"cmp"
	"container/heap"
	"slices"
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
)

// grain is the size of a ranked zone.
type grain uint8

const (
	wholeGroup grain = iota
	wholePage
	pagePiece
)

// ranking hands out morsels for a top-N, best bound first, so that its threshold soon rules out the rest.
// A file that comes to the front is opened and replaced by its row groups, and one of those by its pages.
// The number of a morsel is its position.
type ranking struct {
	scan   *scan
	order  plan.ScanOrder
	column int
	t      types.Type

	mutex sync.Mutex
	zones []rankedZone
	// ranked counts those of the scan's morsels that have been put among the zones.
	ranked int
	// zone is room to judge one of them.
	zone prune.Zone
}

type rankedZone struct {
	morsel
	grain grain
	// paged marks a row group whose pages have bounds of their own.
	paged  bool
	bounds *columnstore.Bounds
	// best is the first in the order that a row can be. If unbeaten is set, it may be NULL, NaN or unknown.
	best     types.Value
	unbeaten bool
}

func (m *morsel) number() int64 { return m.position + int64(m.from) }

// newRanking returns nil unless the scan serves a top-N.
func (s *scan) newRanking() *ranking {
	if s.request.Order == nil || !s.usesThreshold() || !s.Settings.MinMaxPruning {
		return nil
	}
	column := expr.Position(s.request.Scan.Columns, s.request.Order.Column)
	if column < 0 {
		return nil
	}
	return &ranking{scan: s, order: *s.request.Order, column: column, t: s.columns[column].t, zone: prune.NewZone(len(s.columns))}
}

// start puts the units in order. It opens, on all workers, the best file that has bounds and those whose values mix with its own.
func (k *ranking) start(first *opener) error {
	o := &k.scan.opening
	for i := range o.units {
		u, bounds := &o.units[i], &columnstore.Bounds{}
		if u.file != nil {
			*bounds = fileBounds(u.file, &k.scan.columns[k.column])
		}
		u.rank = new(k.rank(morsel{position: u.position}, bounds))
	}
	slices.SortFunc(o.units, func(a, b unit) int { return k.compare(a.rank, b.rank) })
	var worst *rankedZone
	err := o.start(first, func() bool {
		next := o.units[o.claimed].rank
		if worst == nil && !next.unbeaten {
			if worst = (&rankedZone{best: next.bounds.Max}); k.order.Descending {
				worst.best = next.bounds.Min
			}
			return true
		}
		return next.unbeaten || k.compareBest(next, worst) <= 0
	})
	if err != nil {
		return err
	}
	files := columnstore.NewReader(k.scan.env().Context)
	defer files.Close()
	return k.addGroups(&files, &openedFile{})
}

// addGroups ranks the morsels of the files that have been opened since the last call.
func (k *ranking) addGroups(files *columnstore.Reader, opened *openedFile) error {
	s, unknown := k.scan, &columnstore.Bounds{}
	k.zones = slices.Grow(k.zones, len(s.morsels)-k.ranked)
	for ; k.ranked < len(s.morsels); k.ranked++ {
		m, bounds, paged := s.morsels[k.ranked], unknown, false
		if m.failure != nil {
			return m.failure
		}
		if g := m.group; g != nil && (g.file.stored[k.column] >= 0 || !s.columns[k.column].isRowID()) {
			// A file that cannot be opened fails when it is read. The copy lets the footer go.
			if footer, err := opened.footerOf(s, g.file); err == nil {
				if place, err := s.place(files, g.file, footer, g.ordinal, k.column); err == nil {
					bounds, paged = new(place.Bounds), place.Holding == columnstore.AsColumn
				}
			}
		}
		z := k.rank(m, bounds)
		z.paged = paged
		k.push(z)
	}
	return nil
}

// openLeading opens or skips the files that rank before every zone.
func (k *ranking) openLeading(r *reader) error {
	o := &k.scan.opening
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for o.claimed < len(o.units) && (len(k.zones) == 0 || k.compare(o.units[o.claimed].rank, &k.zones[0]) <= 0) {
		u := &o.units[o.claimed]
		if k.zone[k.column] = u.rank.bounds; u.file != nil && r.belowThreshold(k.zone) {
			k.scan.countUnopened(u.file)
			u.file = nil
		}
		o.openNext(&r.opener)
		if err := k.addGroups(&r.files, &r.opened); err != nil {
			return err
		}
	}
	return nil
}

func (k *ranking) rank(m morsel, b *columnstore.Bounds) rankedZone {
	z := rankedZone{morsel: m, bounds: b}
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
	for {
		if err := k.openLeading(r); err != nil || len(k.zones) == 0 {
			return m, 0, false, err
		}
		z := k.zones[0]
		heap.Pop(k)
		switch k.zone[k.column] = z.bounds; {
		case r.belowThreshold(k.zone):
		case z.grain == wholePage && r.threshold == nil && z.to-z.from > vector.UsualBatchRows:
			k.addPieces(z)
		case !z.paged:
			return z.morsel, int(z.number()), true, nil
		default:
			if err := k.addPages(r, z); err != nil {
				return m, 0, false, err
			}
		}
	}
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
		ranked := k.rank(m, bounds)
		ranked.grain = wholePage
		k.push(ranked)
	}
	return nil
}

func (k *ranking) addPieces(page rankedZone) {
	rows := (page.to - page.from + pagePieces - 1) / pagePieces
	for piece := page; piece.from < page.to; piece.from = piece.to {
		piece.grain, piece.to = pagePiece, min(page.to, piece.from+rows)
		// The page counts as read with the piece that goes out first.
		if piece.countsFrom = page.to; k.order.Descending && piece.to == page.to || !k.order.Descending && piece.from == page.from {
			piece.countsFrom = page.from
		}
		k.push(piece)
	}
}

// push is heap.Push without its allocation.
func (k *ranking) push(z rankedZone) {
	k.zones = append(k.zones, z)
	heap.Fix(k, len(k.zones)-1)
}

// The methods of heap.Interface. The best zone is read from the slice, so Pop need not allocate to return it.

func (k *ranking) Len() int      { return len(k.zones) }
func (k *ranking) Swap(i, j int) { k.zones[i], k.zones[j] = k.zones[j], k.zones[i] }
func (k *ranking) Push(zone any) { k.zones = append(k.zones, zone.(rankedZone)) }

func (k *ranking) Pop() any {
	k.zones = k.zones[:len(k.zones)-1]
	return nil
}

func (k *ranking) Less(i, j int) bool { return k.compare(&k.zones[i], &k.zones[j]) < 0 }

func (k *ranking) compare(a, b *rankedZone) int {
	// Where bounds do not tell, values more often rise than fall.
	return cmp.Or(k.compareBest(a, b), k.directed(cmp.Compare(a.number(), b.number())))
}

func (k *ranking) compareBest(a, b *rankedZone) int {
	switch {
	case a.unbeaten || b.unbeaten:
		return int(types.BoolInt(b.unbeaten) - types.BoolInt(a.unbeaten))
	case a.best.Null || b.best.Null:
		return int(types.BoolInt(a.best.Null) - types.BoolInt(b.best.Null))
	}
	return k.directed(types.Compare(k.t, a.best, b.best))
}

func (k *ranking) directed(order int) int {
	if k.order.Descending {
		return -order
	}
	return order
}
