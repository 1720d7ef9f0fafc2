package advise

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// A change is worth advising only past all of these.
const (
	minTablePages = 16
	// minScans is how many scans must gain, and minPagesSaved how much each of those in the mean.
	minScans      = 3
	minPagesSaved = 8
	// minGain is how many times fewer pages the scans that it touches must read together, those that lose included.
	// So the workload must shift by the square of this before advice can turn round.
	minGain = 4
	// It must save this share of all the pages that have been read of the table, and this share of the table's own.
	minWorkloadShare, minTableShare = 0.02, 0.5
)

// A design that asks more of the user than another must beat it so many times over, and by minWorkloadShare.
const minAdvantage = 1.5

// So many columns are tried as sort keys, so many of those in pairs, and so many indexes.
const (
	maxSortColumns = 6
	maxPairColumns = 3
	maxRemedies    = 16
)

// design is changes to a table. The zero design has none.
type design struct {
	// order is nil to keep that of the files.
	order *layout
	keys  []*indexKey
}

func (d design) steps() int {
	if d.order != nil {
		return 1 + len(d.keys)
	}
	return len(d.keys)
}

// effect adds up some scans, and their pages in two designs.
type effect struct{ scans, before, after float64 }

func (e *effect) add(q *query, before, after float64) {
	e.scans, e.before, e.after = e.scans+q.weight, e.before+q.weight*before, e.after+q.weight*after
}

// comparison divides the scans by what a change does to them.
type comparison struct{ gaining, losing, all effect }

// differs reports whether two predictions are further apart than their errors could make them.
func differs(a, b float64) bool { return math.Abs(a-b) > max(1, max(a, b)/4) }

func (s *study) compare(from, to design) (c comparison) {
	for _, q := range s.queries {
		before, after := s.pagesIn(from, q), s.pagesIn(to, q)
		switch c.all.add(q, before, after); {
		case !differs(before, after):
		case after < before:
			c.gaining.add(q, before, after)
		default:
			c.losing.add(q, before, after)
		}
	}
	return c
}

func (c comparison) saved() float64 {
	return c.gaining.before + c.losing.before - c.gaining.after - c.losing.after
}

func (c comparison) gains(times float64) bool {
	return c.gaining.scans > 0 && c.gaining.before+c.losing.before >= times*(c.gaining.after+c.losing.after)
}

func (s *study) isWorthwhile(c comparison) bool {
	return c.gains(minGain) && math.Round(c.gaining.scans) >= minScans && c.saved() >= minPagesSaved*c.gaining.scans &&
		c.saved() >= max(minWorkloadShare*(c.all.before+s.otherPages), minTableShare*s.pages)
}

// choose returns the designs that lead, a statement at a time, to the best one. The first is the table as it is.
func (s *study) choose() []design {
	remedies := s.findRemedies()
	remedies = remedies[:min(len(remedies), maxRemedies)]
	best := s.withIndexes(design{}, remedies)
	var sorted []design
	for _, sortBy := range s.sortKeys() {
		if s.stored == nil {
			s.stored = s.sampled().layOut(nil)
		}
		if order := s.sample.layOut(sortBy); order != nil {
			// Indexes may make up for what the order costs some scans, but the order itself must bring a gain.
			if d := s.withIndexes(design{order: order}, remedies); s.isWorthwhile(s.compare(design{}, d)) && s.compare(design{keys: d.keys}, d).gains(minAdvantage) {
				sorted = append(sorted, d)
			}
		}
	}
	for _, d := range sorted {
		c := s.compare(best, d)
		// One that asks no more need only be better.
		asksMore := best.order == nil || len(d.order.sortBy) > len(best.order.sortBy) || d.steps() > best.steps() || s.keepsSortBy(best.order)
		if !asksMore && c.saved() > 0 || c.gains(minAdvantage) && c.saved() >= minWorkloadShare*s.compare(design{}, best).all.before {
			best = d
		}
	}
	designs := []design{{}}
	if best.order != nil {
		designs = append(designs, design{order: best.order})
	}
	for i := range best.keys {
		designs = append(designs, design{best.order, best.keys[:i+1]})
	}
	return designs
}

func (s *study) keepsSortBy(order *layout) bool {
	return slices.Equal(order.sortBy, s.table.Options.SortBy)
}

// withIndexes adds the remedy that saves most, for as long as one is worthwhile.
func (s *study) withIndexes(d design, remedies []*remedy) design {
	for d.steps() < maxAdvice {
		best, most := d, 0.0
		for _, r := range remedies {
			missing := slices.DeleteFunc(slices.Clone(r.keys), func(k *indexKey) bool { return slices.Contains(d.keys, k) })
			next := design{d.order, slices.Concat(d.keys, missing)}
			if next.steps() > maxAdvice {
				continue
			}
			if c := s.compare(d, next); s.isWorthwhile(c) && c.saved() > most {
				best, most = next, c.saved()
			}
		}
		if most == 0 {
			break
		}
		d = best
	}
	return d
}

// sortKeys returns the values of sort_by to try, the least disruptive first. Each ends with the columns of the present one.
func (s *study) sortKeys() (all [][]schema.FieldID) {
	if s.table.Kind != schema.Managed || s.table.Temporary {
		return nil // VACUUM does not rewrite it
	}
	pages := map[int]float64{}
	for _, q := range s.queries {
		for _, e := range q.bounded {
			if used := expr.Used(e); len(used) == 1 && q.now >= minPagesSaved && prune.Hider(e) == nil {
				for _, position := range s.sortersOf(used.Keep(s.columns)[0]) {
					pages[position] += q.weight * q.now
				}
			}
		}
	}
	if len(pages) == 0 {
		return nil
	}
	positions := slices.SortedFunc(maps.Keys(pages), func(a, b int) int { return cmp.Or(cmp.Compare(pages[b], pages[a]), cmp.Compare(a, b)) })
	add := func(first ...int) {
		sortBy := []schema.FieldID{}
		for _, position := range first {
			sortBy = append(sortBy, s.table.Columns[position].Field)
		}
		for _, field := range s.table.Options.SortBy {
			if !slices.Contains(sortBy, field) {
				sortBy = append(sortBy, field)
			}
		}
		if len(sortBy)+len(s.table.Options.GroupBy) > 0 && !slices.ContainsFunc(all, func(tried []schema.FieldID) bool { return slices.Equal(tried, sortBy) }) {
			all = append(all, sortBy)
		}
	}
	add()
	for _, position := range positions[:min(len(positions), maxSortColumns)] {
		add(position)
	}
	paired := positions[:min(len(positions), maxPairColumns)]
	for _, first := range paired {
		for _, second := range paired {
			if first != second {
				add(first, second)
			}
		}
	}
	return all
}

// sortersOf returns the positions of the columns whose order might put a column's values together: itself, or for a leaf
// those that are generated from its document.
func (s *study) sortersOf(column expr.Column) []int {
	position := expr.Position(s.columns, column.ID)
	if position < len(s.table.Columns) {
		return []int{position}
	}
	whole := s.leaves[position-len(s.table.Columns)].Leaf.Whole
	return s.table.WithGenerated([]int{s.table.FieldPosition(whole.Field)})[1:]
}
