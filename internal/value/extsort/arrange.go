package extsort

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// OrderBytesPerRow is the memory that Arrange needs.
const OrderBytesPerRow = 2*16 + 4

var spareEntries memory.Shelf[entry]

// minSharedRows is the size from which several workers share a pass.
var minSharedRows = 32 * vector.BatchRows

// Arrange returns the rows of a batch in the order of some keys, with equal keys in the order of their rows.
//
// It reads the keys as one string of 64-bit words, in which an integer takes only the bits that its range needs.
// It sorts on one word at a time, and goes on to the next only within a run of ties.
func Arrange(ctx context.Context, batch *vector.Batch, columnTypes []types.Type, keys []Key) ([]uint32, error) {
	return arrange(ctx, 1, batch, columnTypes, keys)
}

// arrange has all the workers divide the rows into ranges of keys, until these are small enough for one to sort.
func arrange(ctx context.Context, workers int, batch *vector.Batch, columnTypes []types.Type, keys []Key) ([]uint32, error) {
	a := &arrangement{ctx: ctx, workers: workers, words: layOut(batch, columnTypes, keys), entries: spareEntries.Take(batch.Rows), spare: spareEntries.Take(batch.Rows)}
	defer spareEntries.Give(a.entries)
	defer spareEntries.Give(a.spare)
	for i := range a.entries {
		a.entries[i].row = uint32(i)
	}
	var small []tie
	for pending := []tie{{to: batch.Rows}}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if workers <= 1 || next.word == len(a.words) || next.to-next.from < max(minSharedRows, batch.Rows/(4*workers)) {
			small = append(small, next)
		} else if parts, err := a.divide(next); err != nil {
			return nil, err
		} else {
			pending = append(pending, parts...)
		}
	}
	order := vector.SpareRows.Take(batch.Rows)
	return order, task.Each(ctx, max(workers, 1), len(small), func(i int) error {
		err := a.finish(small[i])
		for at := small[i].from; at < small[i].to; at++ {
			order[at] = a.entries[at].row
		}
		return err
	})
}

type arrangement struct {
	ctx            context.Context
	workers        int
	words          []word
	entries, spare []entry
}

// tie is some entries that are equal in all words before one, and in a string's bytes up to a depth.
type tie struct {
	from, to, word, depth int
	// loaded says that the entries hold that word already.
	loaded bool
}

// within returns a run of entries that are equal in the tie's word too.
func (a *arrangement) within(t tie, from, to int) tie {
	if a.words[t.word].continues(a.entries[from].word) {
		return tie{from: from, to: to, word: t.word, depth: t.depth + textBytesPerWord}
	}
	return tie{from: from, to: to, word: t.word + 1}
}

func (a *arrangement) finish(whole tie) error {
	s := wordSorter{ctx: a.ctx, spare: a.spare[whole.from:whole.to]}
	for pending := []tie{whole}; len(pending) > 0 && s.err == nil; {
		t := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; t.word == len(a.words) || t.to-t.from < 2 {
			continue
		}
		group, word := a.entries[t.from:t.to], &a.words[t.word]
		if !t.loaded {
			word.load(group, t.depth)
		}
		if s.sort(group); word.text == nil && t.word+1 == len(a.words) {
			continue
		}
		for start, end := 0, 1; start < len(group); start, end = end, end+1 {
			for end < len(group) && group[end].word == group[start].word {
				end++
			}
			if end-start > 1 {
				pending = append(pending, a.within(t, t.from+start, t.from+end))
			}
		}
	}
	return s.err
}

// divide is one pass of the radix sort, in which each worker takes a share of the entries.
func (a *arrangement) divide(t tie) (parts []tie, err error) {
	group, spare := a.entries[t.from:t.to], a.spare[t.from:t.to]
	eachShare := func(do func(worker, from, to int)) {
		if err == nil {
			err = task.Each(a.ctx, a.workers, a.workers, func(i int) error {
				do(i, len(group)*i/a.workers, len(group)*(i+1)/a.workers)
				return nil
			})
		}
	}
	if !t.loaded {
		eachShare(func(_, from, to int) { a.words[t.word].load(group[from:to], t.depth) })
	}
	varying, places := make([]uint64, a.workers), make([]digitCounts, a.workers)
	eachShare(func(worker, from, to int) { varying[worker], _ = survey(group[from:to], group[0].word) })
	for _, more := range varying {
		varying[0] |= more
	}
	if varying[0] == 0 {
		return []tie{a.within(t, t.from, t.to)}, err
	}
	d := leadingDigit(varying[0], digitBits)
	eachShare(func(worker, from, to int) { d.count(group[from:to], &places[worker]) })
	var total uint32
	for value := range 1 << digitBits {
		part := tie{from: t.from + int(total), word: t.word, depth: t.depth, loaded: true}
		for i := range places {
			places[i][value], total = total, total+places[i][value]
		}
		if part.to = t.from + int(total); part.to > part.from {
			parts = append(parts, part)
		}
	}
	eachShare(func(worker, from, to int) { d.scatter(group[from:to], spare, &places[worker]) })
	eachShare(func(_, from, to int) { copy(group[from:to], spare[from:to]) })
	return parts, err
}
