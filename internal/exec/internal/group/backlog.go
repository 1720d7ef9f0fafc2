package group

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// backlog sorts the tagged rows of a call by group, and then as the call wants them. It gives them to the accumulator
// only when the results of their groups are asked for, so few groups have a large state at once.
type backlog struct {
	// calls all take the same rows. The first adds them.
	calls  []*callState
	sorter *extsort.Sorter
	run    *extsort.Run
	sorted *extsort.Merge
	// The groups before completed have had all their rows. rest is the part of a batch that belongs to later ones.
	completed int
	rest      *vector.Batch

	// distinct lists the columns in which a row must differ from the one before, if it must.
	distinct []int
	runs     vector.Runs
	starts   []int64
	firsts   []uint32
	picked   vector.Batch
	// counter, unless nil, has yet to be told the number of distinct rows. They then wait in counted.
	counter function.Counter
	counted *extsort.Sorter
}

func (g *grouping) newBacklog(s *callState) *backlog {
	b, keys := &backlog{calls: []*callState{s}}, []extsort.Key{{Column: 0}}
	for _, key := range s.Order {
		key.Column = 1 + slices.Index(s.operands, key.Column)
		keys = append(keys, key)
	}
	if s.Distinct {
		b.distinct = []int{0}
		for i := range s.Args {
			keys, b.distinct = append(keys, extsort.Key{Column: 1 + i}), append(b.distinct, 1+i)
		}
	}
	workers := g.Workers.Count
	if g.scatters {
		workers = 1
	}
	newSorter := func() *extsort.Sorter {
		sorter := extsort.New(g.Env.Context, extsort.Options{Types: s.taggedTypes, Keys: keys, Workers: workers, Memory: g.memory, TempDir: g.TempDir})
		g.onClose(sorter.Close)
		return sorter
	}
	b.sorter = newSorter()
	b.run = b.sorter.NewRun()
	if counter, ok := s.accumulator.(function.Counter); ok && s.Distinct {
		b.counter, b.counted = counter, newSorter()
	}
	return b
}

// complete gives the groups from up to to all their rows, or only the first of them if their states are large.
// It returns the group after the last. It calls reserve as the states grow. A nil backlog has nothing to give.
func (b *backlog) complete(from, to int, reserve func() error) (_ int, err error) {
	if b == nil {
		return to, nil
	}
	if b.counter != nil {
		if err := b.countDistinct(); err != nil {
			return 0, err
		}
	}
	for before := b.size(); b.completed <= from; {
		if b.rest == nil {
			if b.rest, err = b.next(); err != nil {
				return 0, err
			} else if b.rest == nil {
				b.completed, b.sorted, b.run = math.MaxInt, nil, nil
				b.sorter.Close()
				break
			}
		}
		rows := b.rest
		groups := rows.Columns[0].Ints
		if cut, _ := slices.BinarySearch(groups, int64(to)); cut < rows.Rows {
			rows, b.rest, b.completed = rows.Slice(0, cut), rows.Slice(cut, rows.Rows), to
		} else {
			b.rest = nil
		}
		if rows.Rows == 0 {
			continue
		}
		for _, call := range b.calls {
			if err := cmp.Or(call.updateTagged(rows), reserve()); err != nil {
				return 0, err
			}
		}
		if b.size()-before > vector.BatchBytes {
			to = int(groups[rows.Rows-1]) + 1
		}
	}
	return min(to, b.completed), nil
}

func (b *backlog) size() (size int64) {
	for _, call := range b.calls {
		size += call.accumulator.Size()
	}
	return size
}

// countDistinct takes a pass of its own, since only the sort finds all repeats.
func (b *backlog) countDistinct() error {
	run := b.counted.NewRun()
	for {
		rows, err := b.next()
		if err != nil {
			return err
		} else if rows == nil {
			break
		}
		b.counter.Count(b.calls[0].groupsOf(rows))
		if err := run.Add(0, rows); err != nil {
			return err
		}
	}
	b.sorter.Close()
	b.sorter, b.run, b.sorted, b.distinct, b.counter = b.counted, run, nil, nil, nil
	return nil
}

func (b *backlog) next() (rows *vector.Batch, err error) {
	if b.sorted == nil {
		if b.sorted, err = b.sorter.Sorted(); err != nil {
			return nil, err
		}
	}
	if rows, err = b.sorted.Next(); rows == nil || err != nil || b.distinct == nil {
		return rows, err
	}
	b.starts, b.firsts = vector.Resized(b.starts, rows.Rows), b.firsts[:0]
	clear(b.starts)
	b.runs.MarkStarts(rows, b.calls[0].taggedTypes, b.distinct, b.starts)
	for row, start := range b.starts {
		if start != 0 {
			b.firsts = append(b.firsts, uint32(row))
		}
	}
	return flow.Pick(rows, b.firsts, &b.picked), nil
}
