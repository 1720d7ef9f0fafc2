package advise

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// sample is some rows of the table, in storage order.
type sample struct {
	*study
	known *stats.Table
	// starts has the first row of each partition, and then the number of rows. It is nil for a table without summaries,
	// which has only a glimpse of each column.
	starts   []int
	ranked   map[int]*rankedColumn
	rarities []rarity
	reserved memory.Reservation
}

// sampled must not be called before the study has all its leaves.
func (s *study) sampled() *sample {
	if s.sample != nil {
		return s.sample
	}
	s.sample = &sample{study: s, known: s.Statistics(s.table).WithLeaves(s.leaves), ranked: map[int]*rankedColumn{}, reserved: s.Env.Memory.NewReservation()}
	if known := s.sample.known; known != nil && known.Sample().Rows > 0 && len(known.Partitions()) == len(s.partitions) {
		s.sample.starts = []int{0}
		for i, rows := range known.Sample().PartitionRows() {
			s.sample.starts = append(s.sample.starts, s.sample.starts[i]+rows)
		}
	}
	return s.sample
}

// values returns those of one of the study's columns, or nil.
func (s *sample) values(position int) *vector.Vector {
	switch leaf := s.definition(position).Leaf; {
	case s.known == nil, leaf != nil && leaf.Form == shred.Holds: // each constant would have all the sampled arrays read again
	case s.starts == nil:
		if glimpse := s.known.Glimpse(position); glimpse != nil {
			return glimpse.Values
		}
	default:
		if column := s.known.Sample().Column(position); column != nil {
			return column.Values
		}
	}
	return nil
}

func (s *sample) definition(position int) *schema.Column {
	if position < len(s.table.Columns) {
		return &s.table.Columns[position]
	}
	return &s.leaves[position-len(s.table.Columns)]
}

// batchFor returns the columns that some expressions read, or nil if any is unknown.
func (s *sample) batchFor(exprs ...*expr.Expr) (*vector.Batch, []expr.Column) {
	batch, columns := &vector.Batch{}, expr.Used(exprs...).Keep(s.columns)
	for i, column := range columns {
		values := s.values(expr.Position(s.columns, column.ID))
		if values == nil || i > 0 && values.Len() != batch.Rows {
			return nil, nil
		}
		batch.Columns, batch.Rows = append(batch.Columns, values), values.Len()
	}
	return batch, columns
}

// count returns how many sampled rows meet some conditions, in some partitions or with nil in all, and of how many. Both are 0 if it cannot tell.
func (s *sample) count(conditions []*expr.Expr, partitions []int) (passed, of int) {
	batch, columns := s.batchFor(conditions...)
	if batch == nil || batch.Rows == 0 {
		return 0, 0
	}
	filter, err := expr.CompileFilter(s.Env, conditions, columns)
	if err != nil {
		return 0, 0
	}
	starts := s.starts
	if starts == nil || partitions == nil || len(partitions) == len(s.partitions) {
		starts, partitions = []int{0, batch.Rows}, []int{0}
	}
	for _, p := range partitions {
		for from := starts[p]; from < starts[p+1]; from += vector.BatchRows {
			piece := batch.Slice(from, min(from+vector.BatchRows, starts[p+1]))
			rows, err := filter.Select(piece)
			if err != nil || s.Env.Canceled() != nil {
				return 0, 0
			}
			passed, of = passed+len(rows), of+piece.Rows
		}
	}
	return passed, of
}

// fewSampled is below how many sampled rows a count says less than the rarity of values in general.
const fewSampled = 4

// shareOf estimates the share of the rows within a query's reach that meet some conditions. It is 1 if nothing is known.
func (s *study) shareOf(q *query, conditions []*expr.Expr) float64 {
	passed, of := s.sampled().count(conditions, q.partitions)
	if of == 0 {
		return 1
	}
	share := (float64(passed) + 0.5) / float64(of)
	for i := 0; passed < fewSampled && i < len(conditions); i++ {
		if found, ok := searchOf(conditions[i]); ok && found.points > 0 {
			share = min(share, max(float64(found.points)*s.sample.rarityOf(found.subject), float64(max(0, passed-1))/float64(of)))
		}
	}
	return min(1, share)
}

// rarity is the share of the rows that a value of an expression has, if the sample has it seldom or never.
type rarity struct {
	subject *expr.Expr
	share   float64
	// present is the share of the rows in which it is not NULL.
	present float64
}

func (s *sample) rarityOf(subject *expr.Expr) float64 { return s.survey(subject).share }

// survey goes by how many values are sampled once and twice, as Good and Turing did.
func (s *sample) survey(subject *expr.Expr) rarity {
	if i := slices.IndexFunc(s.rarities, func(r rarity) bool { return expr.Equal(r.subject, subject) }); i >= 0 {
		return s.rarities[i]
	}
	r := rarity{subject: subject, share: 1}
	if counts, rows := s.countValues(subject); rows > 0 {
		r.present = 1 - float64(counts[stats.NullHash])/float64(rows)
		delete(counts, stats.NullHash)
		var valuesSeen [3]float64
		for _, times := range counts {
			if times < len(valuesSeen) {
				valuesSeen[times]++
			}
		}
		if valuesSeen[1] > 0 {
			r.share = max(1/max(1, s.rows), 2*valuesSeen[2]/valuesSeen[1]/float64(rows))
		}
	}
	s.rarities = append(s.rarities, r)
	return r
}

// countValues counts the sampled rows by the hash of their value of an expression. There are none if it fails.
func (s *sample) countValues(subject *expr.Expr) (counts map[uint64]int, rows int) {
	batch, columns := s.batchFor(subject)
	if batch == nil {
		return nil, 0
	}
	program, err := expr.Compile(s.Env, []*expr.Expr{subject}, columns)
	counts = map[uint64]int{}
	for rest := vector.All(batch.Rows); len(rest) > 0 && err == nil; {
		var values *vector.Batch
		if values, err = program.EvalSome(batch, rest[:min(len(rest), vector.BatchRows)]); err == nil {
			for _, hash := range stats.HashValues(values.Columns[0]) {
				counts[hash]++
			}
			rest, err = rest[values.Rows:], s.Env.Canceled()
		}
	}
	if err != nil {
		return nil, 0
	}
	return counts, batch.Rows
}

// rankedColumn is the sampled values of a column in their order. Equal ones keep that of storage.
type rankedColumn struct {
	t types.Type
	// sorted leaves out the NULLs.
	sorted []types.Value
	// places has the place of each row among sorted, or -1. ranks has the same for equal values, and the highest for NULL.
	places, ranks []int32
	// all is the bounds of the whole table, which lie further out than those of the sample.
	all columnstore.Bounds
}

// rankedBytes is about the memory that ranking one value takes, with the layouts that are made of it.
const rankedBytes = 128

// rank returns nil for a column that has no sample or no order, and if memory is short.
func (s *sample) rank(position int) *rankedColumn {
	c, done := s.ranked[position]
	if done {
		return c
	}
	t, values := s.columns[position].Type, (*vector.Vector)(nil)
	if s.starts != nil && isSortable(t) {
		values = s.values(position)
	}
	if values != nil && s.reserved.Grow(rankedBytes*int64(values.Len())+values.Size()) == nil {
		c = newRankedColumn(t, values)
		for f := range s.contents.Files() {
			bounds, _ := f.BoundsOf(s.definition(position))
			c.all.Merge(t, &bounds)
		}
	}
	s.ranked[position] = c
	return c
}

func newRankedColumn(t types.Type, values *vector.Vector) *rankedColumn {
	type entry struct {
		value types.Value
		row   uint32
	}
	n := values.Len()
	c := &rankedColumn{t: t, places: slices.Repeat([]int32{-1}, n), ranks: slices.Repeat([]int32{int32(n)}, n), all: columnstore.NoRows()}
	entries := make([]entry, 0, n)
	for _, row := range values.SelectNotNull(nil, vector.All(n)) {
		entries = append(entries, entry{values.Value(int(row)), row})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(types.Compare(t, a.value, b.value), cmp.Compare(a.row, b.row)) })
	c.sorted = make([]types.Value, len(entries))
	for place, e := range entries {
		c.sorted[place], c.places[e.row], c.ranks[e.row] = e.value, int32(place), int32(place)
		if place > 0 && types.Compare(t, e.value, c.sorted[place-1]) == 0 {
			c.ranks[e.row] = c.ranks[entries[place-1].row]
		}
	}
	return c
}

// boundsOf returns those of the rows that some sampled rows stand for. They reach past the sampled values by some of the mean gaps between these.
func (c *rankedColumn) boundsOf(rows []uint32, gaps float64) columnstore.Bounds {
	bounds, low, high, present := columnstore.NoRows(), len(c.sorted), -1, 0
	include := func(value types.Value) { bounds.Merge(c.t, new(columnstore.Point(c.t, value, 1))) }
	for _, row := range rows {
		if place := int(c.places[row]); place >= 0 {
			low, high, present = min(low, place), max(high, place), present+1
		}
	}
	if present < len(rows) {
		include(types.Null)
	}
	if present == 0 {
		return bounds
	}
	slack := len(c.sorted)
	if present > 1 {
		slack = int(gaps*float64(high-low)/float64(present-1) + 0.5)
	}
	include(c.sorted[max(low-slack, 0)])
	include(c.sorted[min(high+slack, len(c.sorted)-1)])
	if least, greatest, known := c.all.Range(); known && !least.Null {
		if low-slack <= 0 {
			include(least)
		}
		if high+slack >= len(c.sorted)-1 {
			include(greatest)
		}
	}
	return bounds
}

// isSortable reports whether a type has an order that bounds can use.
func isSortable(t types.Type) bool {
	return !t.IsJSON() && !t.IsArray() && !t.IsComposite() && t.Base != types.TSVectorOID && t.Base != types.TSQueryOID
}
