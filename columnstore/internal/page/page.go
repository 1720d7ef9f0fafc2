// Package page holds decoded data pages, in forms that are small, immutable, and read in place.
//
//	offsets  integers as 8, 16 or 32 bits above the page's least value
//	coded    dictionary codes of 8, 16 or 32 bits
//	deltas   DELTA_BINARY_PACKED as it was stored, where miniblocks can be skipped
//	flat     a vector
//
// All but deltas have an entry for every row, NULL or not, so any row is one load away.
// Rows are counted from the start of the row group.
package page

import (
	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Page is the rows of one column from First up to End.
type Page struct {
	First, End uint32
	// Dictionary is set when the page holds codes.
	Dictionary *vector.Vector

	// codes is set with Dictionary.
	codes  codeSummary
	values values
	nulls  []bool
	// loan is nil unless the values lie in one.
	loan *encoding.Loan
	// shape is an empty vector of the values' type and form. It is large, and a filter that passes over the page need not fetch it.
	shape vector.Vector
}

// values is one of the forms. Its methods ignore NULLs. from and to count from the page's first row,
// and rows from first rows before that.
type values interface {
	// read and gather fill dst, which has the right form and length.
	read(dst *vector.Vector, from, to int, scratch *Scratch)
	gather(dst *vector.Vector, rows []uint32, first uint32, scratch *Scratch)
	// selectRange and narrowRange test values, or the codes of a coded page.
	selectRange(dst []uint32, from, to int, first uint32, wanted encoding.Range, scratch *Scratch) []uint32
	narrowRange(dst, rows []uint32, first uint32, wanted encoding.Range, scratch *Scratch) []uint32
	size() int64
}

// Scratch is the working memory of one goroutine.
type Scratch struct {
	// SkipMiniblocks lets filters use the ranges of miniblocks, and Scanned adds up what they did.
	SkipMiniblocks bool
	Scanned        encoding.Scanned

	plain         []byte
	words, spread []int64
	picked, lent  vector.Vector
	loan          *encoding.Loan
	levels        []int32
	matches       []uint32
	ranges        encoding.Ranges
	stream        encoding.Delta
	table8        *[tableEntries]uint8
	table16       *[tableEntries]uint16
}

// Selection is the rows from From up to To, or only Rows among them, in rising order, if that is not nil.
type Selection struct {
	From, To uint32
	Rows     []uint32
}

// Len returns the number of rows.
func (s Selection) Len() int {
	if s.Rows != nil {
		return len(s.Rows)
	}
	return int(s.To - s.From)
}

// Size returns the bytes of memory held, apart from the dictionary.
func (p *Page) Size() int64 {
	const overhead = 512
	return overhead + int64(len(p.nulls)) + p.values.size()
}

// Read makes dst the selected rows. dst may borrow bytes from the page, unless that is on loan.
func (p *Page) Read(dst *vector.Vector, s Selection, scratch *Scratch) {
	if p.loan == nil || p.shape.Kind != types.Bytes || p.Dictionary != nil {
		p.view(dst, s, scratch)
		return
	}
	p.view(&scratch.lent, s, scratch)
	dst.ResetLike(&p.shape)
	dst.Append(&scratch.lent)
	scratch.lent.ResetLike(&p.shape) // lets go of the page
}

func (p *Page) view(dst *vector.Vector, s Selection, scratch *Scratch) {
	dst.ResetLike(&p.shape)
	dst.Resize(s.Len())
	if s.Rows == nil {
		from, to := int(s.From-p.First), int(s.To-p.First)
		p.values.read(dst, from, to, scratch)
		if p.nulls != nil {
			dst.Nulls = append(dst.Nulls, p.nulls[from:to]...)
		}
		return
	}
	p.values.gather(dst, s.Rows, p.First, scratch)
	if p.nulls != nil {
		dst.Nulls = vector.Resized(dst.Nulls, len(s.Rows))
		gather(dst.Nulls, p.nulls, s.Rows, p.First)
	}
}

// HoldsKeys reports whether ScanFiltered tests the values themselves: integers at the given scale, or floats by their keys.
func (p *Page) HoldsKeys(scale int) bool {
	return p.Dictionary == nil && p.shape.Kind != types.Bytes && p.shape.Scale == scale
}

// ScanFiltered appends to dst the selected rows that are not NULL and whose value, or else code, lies in wanted.
// dst may be s.Rows[:0].
func (p *Page) ScanFiltered(dst []uint32, s Selection, wanted encoding.Range, scratch *Scratch) []uint32 {
	switch {
	case wanted.Low > wanted.High, p.Dictionary != nil && !p.codes.mayMeet(wanted):
		return dst
	case s.Rows == nil:
		dst = p.values.selectRange(dst, int(s.From-p.First), int(s.To-p.First), p.First, wanted, scratch)
	default:
		dst = p.values.narrowRange(dst, s.Rows, p.First, wanted, scratch)
	}
	return p.withoutNulls(dst)
}

// ScanOutside is ScanFiltered for all but the values in a gap. It declines unless the page holds offsets or codes.
func (p *Page) ScanOutside(dst []uint32, s Selection, gap encoding.Range) (_ []uint32, done bool) {
	narrow, done := p.values.(gapSelector)
	if !done {
		return dst, false
	}
	return p.withoutNulls(narrow.selectOutside(dst, s, p.First, gap)), true
}

// HasMiniblocks reports a page that is held in the delta encoding.
func (p *Page) HasMiniblocks() bool {
	_, is := p.values.(*deltas)
	return is
}

// ScanRanges is ScanFiltered for any set of values, and for NULL too if that is wanted. The page must be one that HasMiniblocks.
func (p *Page) ScanRanges(dst []uint32, s Selection, wanted encoding.Ranges, wantsNull bool, scratch *Scratch) []uint32 {
	if len(s.Rows) > 0 {
		s.From, s.To = s.Rows[0], s.Rows[len(s.Rows)-1]+1
	}
	d, from, to := p.values.(*deltas), int(s.From-p.First), int(s.To-p.First)
	if wantsNull = wantsNull && p.nulls != nil; s.Rows == nil && !wantsNull {
		return d.selectRanges(dst, from, to, p.First, wanted, scratch)
	}
	scratch.matches = d.selectRanges(scratch.matches[:0], from, to, p.First, wanted, scratch)
	if !wantsNull {
		return intersect(dst, s.Rows, scratch.matches)
	}
	rows, matches := s.Rows, scratch.matches
	if rows == nil {
		dst = simd.AppendRun(dst, s.From, s.Len())
		dst, rows = dst[:len(dst)-s.Len()], dst[len(dst)-s.Len():]
	}
	for _, row := range rows {
		for len(matches) > 0 && matches[0] < row {
			matches = matches[1:]
		}
		if p.nulls[row-p.First] || len(matches) > 0 && matches[0] == row {
			dst = append(dst, row)
		}
	}
	return dst
}

// SelectCodes is ScanFiltered for any set of codes: those whose entry in wanted is 1.
func (p *Page) SelectCodes(dst []uint32, s Selection, wanted []uint8) []uint32 {
	return p.withoutNulls(p.values.(codeSelector).selectCodes(dst, s, p.First, wanted))
}

// HasNulls reports whether any row is NULL.
func (p *Page) HasNulls() bool { return p.nulls != nil }

func (p *Page) withoutNulls(rows []uint32) []uint32 {
	if p.nulls == nil {
		return rows
	}
	n := 0
	for _, row := range rows {
		rows[n] = row
		n += int(types.BoolInt(!p.nulls[row-p.First]))
	}
	return rows[:n]
}

func gather[T any](dst, src []T, rows []uint32, first uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row-first]
	}
}

// spread returns an entry for each row, given one for each row that is not NULL. It works in place if values has the room.
func spread[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | int64 | float64](values []T, nulls []bool) []T {
	if nulls == nil {
		return values
	}
	all := values[:cap(values)]
	if len(all) < len(nulls) {
		all = make([]T, len(nulls))
	}
	// Which rows are NULL cannot be predicted, so the loop has no branch on it.
	row, choices := len(nulls)-1, [2]T{}
	for next := len(values) - 1; next >= 0; row-- {
		null := types.BoolInt(nulls[row])
		choices[0] = values[next]
		all[row] = choices[null&1]
		next += int(null) - 1
	}
	clear(all[:row+1])
	return all[:len(nulls)]
}

// within returns the offsets from base that lie in wanted. If there are none, low is above high.
func within[T simd.Narrow](wanted encoding.Range, base int64) (low, high T) {
	greatest := uint64(^T(0))
	least := uint64(max(wanted.Low, base) - base)
	if wanted.High < base || least > greatest {
		return 1, 0
	}
	return T(least), T(min(uint64(wanted.High-base), greatest))
}
