package extsort

import (
	"context"
	"math/bits"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// wordSorter is a stable radix sort, most significant digit first, so that all passes but the first work in the cache.
type wordSorter struct {
	ctx   context.Context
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
	var varying, disordered uint64
	for i, e := range entries[1:] {
		_, borrow := bits.Sub64(e.word, entries[i].word, 0)
		varying, disordered = varying|(e.word^entries[0].word), disordered|borrow
	}
	if disordered == 0 || s.err != nil {
		return
	}
	if len(s.spare) < len(entries) {
		s.spare = memory.Scattered[entry](len(entries))
	}
	// A small group takes a narrower digit, so that it does not pay for empty buckets.
	width := min(digitBits, bits.Len(uint(len(entries))))
	shift, mask := max(0, bits.Len64(varying)-width), uint64(1)<<width-1
	var ends [1 << digitBits]uint32
	for _, e := range entries {
		ends[byte(e.word>>shift&mask)]++
	}
	var total uint32
	for digit, count := range ends[:mask+1] {
		ends[digit], total = total, total+count
	}
	spare := s.spare[:len(entries)]
	for _, e := range entries {
		digit := byte(e.word >> shift & mask)
		spare[ends[digit]] = e
		ends[digit]++
	}
	copy(entries, spare)
	if shift == 0 {
		return
	}
	var start uint32
	for _, end := range ends[:mask+1] {
		if end-start > 1 {
			s.sort(entries[start:end])
		}
		start = end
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
