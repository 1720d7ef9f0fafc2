package extsort

import (
	"context"
	"math/bits"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// wordSorter is a stable radix sort, most significant digit first, so that all passes but the first work in the cache.
type wordSorter struct {
	ctx context.Context
	// spare is as long as any entries to be sorted.
	spare []entry
	err   error
}

const (
	digitBits = 8
	// maxInsertionRows is the size up to which insertion beats a counting pass.
	maxInsertionRows = 24
)

func (s *wordSorter) sort(entries []entry) {
	if len(entries) <= maxInsertionRows {
		insertionSort(entries)
		return
	}
	if len(entries) > vector.UsualBatchRows && s.err == nil {
		s.err = s.ctx.Err()
	}
	varying, sorted := survey(entries, entries[0].word)
	if sorted || s.err != nil {
		return
	}
	// A small group takes a narrower digit, so that it does not pay for empty buckets.
	d := leadingDigit(varying, min(digitBits, bits.Len(uint(len(entries)))))
	var ends digitCounts
	d.count(entries, &ends)
	var total uint32
	for value, count := range ends[:d.mask+1] {
		ends[value], total = total, total+count
	}
	d.scatter(entries, s.spare, &ends)
	if copy(entries, s.spare); d.shift == 0 {
		return
	}
	// Neighbouring small buckets are sorted by one insertion, in which no entry leaves its bucket.
	var start, unsorted uint32
	for _, end := range ends[:d.mask+1] {
		if end-start > maxInsertionRows {
			insertionSort(entries[unsorted:start])
			s.sort(entries[start:end])
			unsorted = end
		}
		start = end
	}
	insertionSort(entries[unsorted:])
}

// survey returns the bits in which the words differ from one, and whether they are in order.
func survey(entries []entry, from uint64) (varying uint64, sorted bool) {
	var previous, disordered uint64
	for _, e := range entries {
		_, borrow := bits.Sub64(e.word, previous, 0)
		varying, disordered, previous = varying|(e.word^from), disordered|borrow, e.word
	}
	return varying, disordered == 0
}

// digit is some bits of a word.
type digit struct {
	shift int
	mask  uint64
}

type digitCounts [1 << digitBits]uint32

func leadingDigit(varying uint64, width int) digit {
	return digit{max(0, bits.Len64(varying)-width), 1<<width - 1}
}

func (d digit) of(e entry) byte { return byte(e.word >> (d.shift & 63) & d.mask) }

func (d digit) count(entries []entry, counts *digitCounts) {
	for _, e := range entries {
		counts[d.of(e)]++
	}
}

// scatter puts each entry at the place for its digit, and moves that on.
func (d digit) scatter(entries, to []entry, places *digitCounts) {
	for _, e := range entries {
		value := d.of(e)
		to[places[value]] = e
		places[value]++
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		moving, at := entries[i], i
		for ; at > 0 && entries[at-1].word > moving.word; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = moving
	}
}
