package advise

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// layout is the sample as the table would lie in some order, cut into zones that each stand for a page or a few.
type layout struct {
	*sample
	// sortBy is the option that gives the order, and keys the positions of all the columns that it sorts by.
	sortBy []schema.FieldID
	keys   []int
	zones  []zone
	// firstZones has that of each partition, and then their number.
	firstZones []int
	// bounds has, by position, those of each zone.
	bounds    map[int][]columnstore.Bounds
	predicted map[*query]float64
}

type zone struct {
	rows  []uint32
	pages float64
}

const (
	// zoneRows is the fewest sampled rows that show the bounds of a zone well enough.
	zoneRows = 32
	// The bounds of a zone lie so many gaps beyond its sampled values. One is to be expected. A column that is not
	// sorted needs more, to reach the ends of its range as real pages do.
	sortedGaps, unsortedGaps = 1, 4
)

// layOut returns the sample in the order that a sort_by gives, or with nil as it lies. It returns nil if that cannot be done.
func (s *sample) layOut(sortBy []schema.FieldID) *layout {
	l := &layout{sample: s, sortBy: sortBy, firstZones: []int{0}, bounds: map[int][]columnstore.Bounds{}, predicted: map[*query]float64{}}
	if sortBy != nil {
		l.keys = s.table.Positions((&schema.Options{GroupBy: s.table.Options.GroupBy, SortBy: sortBy}).Order())
	}
	var ranks [][]int32
	for _, position := range l.keys {
		column := s.rank(position)
		if column == nil {
			return nil
		}
		ranks = append(ranks, column.ranks)
	}
	if s.starts == nil {
		return nil
	}
	all := slices.Clone(vector.All(s.starts[len(s.partitions)]))
	for p := range s.partitions {
		rows, pages := all[s.starts[p]:s.starts[p+1]], s.pagesOf(p)
		// A rewrite keeps the order of rows with equal keys.
		slices.SortFunc(rows, func(a, b uint32) int {
			for _, rank := range ranks {
				if rank[a] != rank[b] {
					return cmp.Compare(rank[a], rank[b])
				}
			}
			return cmp.Compare(a, b)
		})
		count := max(1, min(len(rows)/zoneRows, int(pages)))
		for i := range count {
			l.zones = append(l.zones, zone{rows[i*len(rows)/count : (i+1)*len(rows)/count], pages / float64(count)})
		}
		l.firstZones = append(l.firstZones, len(l.zones))
	}
	return l
}

func (l *layout) boundsAt(position int) []columnstore.Bounds {
	if l.bounds[position] != nil {
		return l.bounds[position]
	}
	bounds, column, gaps := make([]columnstore.Bounds, len(l.zones)), l.rank(position), float64(unsortedGaps)
	if len(l.keys) > 0 && l.keys[0] == position {
		gaps = sortedGaps
	}
	for i, z := range l.zones {
		if column != nil && len(z.rows) > 0 {
			bounds[i] = column.boundsOf(z.rows, gaps)
		}
	}
	l.bounds[position] = bounds
	return bounds
}

// pagesLeft adds up the zones within a query's reach that some conditions do not rule out.
// With countsOnly it leaves out those too in which they are sure to hold.
func (l *layout) pagesLeft(q *query, conditions []*expr.Expr, countsOnly bool) (pages float64) {
	columns := expr.Used(conditions...).Keep(l.columns)
	predicate, judged := prune.Compile(l.Env, expr.And(conditions...), columns), prune.NewZone(len(columns))
	bounds := make([][]columnstore.Bounds, len(columns))
	for i, column := range columns {
		bounds[i] = l.boundsAt(expr.Position(l.columns, column.ID))
	}
	for _, p := range q.partitions {
		for z := l.firstZones[p]; z < l.firstZones[p+1]; z++ {
			for i := range judged {
				judged[i] = &bounds[i][z]
			}
			if verdict := predicate.Check(judged); verdict == prune.Maybe || verdict == prune.All && !countsOnly {
				pages += l.zones[z].pages
			}
		}
	}
	return pages
}

// judgement is what holds of a query in every order.
type judgement struct {
	// bias is how many pages it really reads now for each that the sample says. A sample misses rare values and outliers.
	bias float64
	// most bounds its pages by the rows of the conditions that no page passes without having such a row.
	most float64
}

func (s *study) judge(q *query) *judgement {
	if q.judged != nil {
		return q.judged
	}
	predicted := max(1, s.stored.pagesLeft(q, q.bounded, q.CountsOnly))
	q.judged = &judgement{bias: max(1, q.byBounds) / predicted, most: q.reach}
	if predicted < q.reach/2 {
		q.judged.bias = max(1, q.judged.bias) // a smaller one only says that zones are larger than pages
	}
	for i, e := range q.bounded {
		if !isOneSided(e) {
			continue
		}
		rows := float64(q.RowsPassed) * q.growth
		if len(q.bounded) > 1 || !q.isCounted() {
			rows = s.shareOf(q, q.bounded[i:i+1]) * s.rowsWithin(q.reach)
		}
		q.judged.most = min(q.judged.most, occupied(rows, q.reach))
	}
	return q.judged
}

// pagesFor predicts what bounds leave for a query.
func (l *layout) pagesFor(q *query) float64 {
	pages, known := l.predicted[q]
	if !known {
		pages = max(min(1, q.byBounds), l.predict(q))
		l.predicted[q] = pages
	}
	return pages
}

// predict trusts the sample about the leading keys, since sorting itself puts their rows together. What the other
// conditions skip of those is corrected by how wrong the sample is about the table as it lies.
func (l *layout) predict(q *query) float64 {
	if q.reach == 0 || l.Env.Canceled() != nil {
		return q.byBounds
	}
	leading, judged := expr.SetOf(l.columns[l.keys[0]:][:1]), l.judge(q)
	prefix, runs := l.prefixOf(q)
	keyed := (prefix | conjunctsWhere(q.bounded, func(e *expr.Expr) bool { return leading.Covers(e) && prune.Hider(e) == nil })).of(q.bounded)
	left := l.pagesLeft(q, q.bounded, q.CountsOnly)
	if len(keyed) == 0 {
		return min(left*judged.bias, judged.most)
	}
	byKeys := max(1, l.pagesLeft(q, keyed, false))
	share := left / byKeys
	if len(keyed) < len(q.bounded) {
		share = min(1, share*max(1, judged.bias))
	}
	if prefix != 0 {
		// The rows of each run lie together, however small a part of a zone they are.
		conditions, ends := prefix.of(q.bounded), runs*float64(len(q.partitions))
		rows := float64(q.RowsPassed) * q.growth
		if len(conditions) < len(q.bounded) || !q.isCounted() {
			rows = l.shareOf(q, conditions) * l.rowsWithin(q.reach)
		}
		// Only the zones show where many runs share a page.
		if byRuns := rows/l.rowsWithin(1) + ends; byRuns < byKeys || runs == 1 {
			byKeys = min(byRuns, q.reach)
		}
		if len(conditions) == len(q.bounded) {
			if share = 1; q.CountsOnly {
				byKeys = min(byKeys, 2*ends)
			}
		}
	}
	return min(max(byKeys*share, min(byKeys, float64(len(q.partitions)))), judged.most)
}

// prefixOf returns the conditions that confine the first keys, and to how many runs of rows.
func (l *layout) prefixOf(q *query) (prefix conjunctSet, runs float64) {
	runs = 1
	for _, position := range l.keys {
		points := 0
		own := conjunctsWhere(q.bounded, func(e *expr.Expr) bool {
			found, ok := searchOf(e)
			if e.Op == expr.OpIsNull {
				found, ok = search{subject: e.Args[0], method: schema.SortedIndex, points: 1}, true
			}
			if ok = ok && found.method == schema.SortedIndex && found.subject.Op == expr.OpColumn && found.subject.ID == l.columns[position].ID; ok {
				points = max(points, found.points)
			}
			return ok
		})
		if prefix |= own; points == 0 {
			break
		}
		runs *= float64(points)
	}
	return prefix, runs
}
