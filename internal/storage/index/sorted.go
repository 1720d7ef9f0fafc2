package index

import (
	"errors"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The costs of a lookup, in rows that a filter passes over in the same time. Measured on cached pages, where
// scanning is at its best.
const (
	matchCost = RowsPerMatch
	seekCost  = 512
)

// RowsPerMatch is how many rows a file must have for each that a sorted index names, or the index is passed over.
const RowsPerMatch = 32

// keyRange holds the keys from low to high. An end that is NULL is open.
type keyRange struct{ low, high types.Value }

func prefixRange(prefix string) keyRange {
	low := shortened(types.BytesValue(prefix))
	return keyRange{low, types.BytesValue(low.Bytes + strings.Repeat("\xff", maxKeyBytes-len(low.Bytes)))}
}

// sortedProbe finds the rows whose keys lie in any of some ranges, unless scanning for them would cost less.
type sortedProbe struct {
	key    *key
	ranges []keyRange
}

func (p *sortedProbe) rows(s *search) *roaring.Bitmap {
	// Any number of matches costs less than finding the lexemes of every row.
	budget := max(s.file.Rows, 8*seekCost)
	if p.key.method == schema.TextIndex && !p.key.hasTerms() {
		budget = math.MaxInt64
	}
	if budget -= int64(len(p.ranges)) * seekCost; budget < 0 {
		return nil
	}
	return s.use(p.key, func(index *columnstore.File) (*roaring.Bitmap, error) {
		keys := sortedKeys{search: s, index: index, t: index.Columns()[0].Type}
		var stretches [][2]int64
		for _, r := range p.ranges {
			from, to, err := keys.find(r)
			if budget -= max(to-from, 0) * matchCost; err != nil || budget < 0 {
				return nil, err
			}
			stretches = append(stretches, [2]int64{from, to})
		}
		return keys.positions(stretches)
	})
}

// sortedKeys searches one index file. Its entries are numbered across row groups.
type sortedKeys struct {
	*search
	index *columnstore.File
	t     types.Type
	// entry is room to read into.
	entry vector.Vector
}

func (k *sortedKeys) find(r keyRange) (from, to int64, err error) {
	if to = k.index.Rows(); !r.high.Null {
		to, err = k.first(func(key types.Value) bool { return types.Compare(k.t, key, r.high) > 0 })
	}
	if err == nil && !r.low.Null {
		from, err = k.first(func(key types.Value) bool { return types.Compare(k.t, key, r.low) >= 0 })
	}
	return from, to, err
}

// first returns the first entry of which reached is true, as it then is of all later ones. It reads one page.
func (k *sortedKeys) first(reached func(key types.Value) bool) (_ int64, err error) {
	group := sort.Search(k.index.RowGroups(), func(g int) bool { return reached(k.index.Bounds(g, 0).Max) })
	if group == k.index.RowGroups() {
		return k.index.Rows(), nil
	}
	start, rows := k.index.RowGroup(group)
	pages := k.files.Column(k.index, group, 0)
	low, high := uint32(0), rows
	for low < high {
		first, end, err := pages.Seek(low + (high-low)/2)
		if err != nil {
			return 0, err
		}
		bounds, err := pages.Bounds()
		switch {
		case err != nil:
			return 0, err
		case reached(bounds.Min):
			high = first
		case !reached(bounds.Max):
			low = end
		default:
			if err := pages.Load(); err != nil {
				return 0, err
			}
			return start + int64(first) + int64(sort.Search(int(end-first), func(i int) bool {
				pages.Read(&k.entry, columnstore.Selection{From: first + uint32(i), To: first + uint32(i) + 1})
				return reached(k.entry.Value(0))
			})), nil
		}
	}
	return start + int64(low), nil
}

func (k *sortedKeys) positions(stretches [][2]int64) (*roaring.Bitmap, error) {
	found := roaring.New()
	var positions []uint32
	for _, stretch := range stretches {
		err := k.files.EachIn(k.index, 1, stretch[0], stretch[1], func(_ int64, values *vector.Vector) error {
			for _, position := range values.Ints {
				if position < 0 || position >= k.file.Rows {
					return errors.New("it names a row that the file does not have")
				}
				positions = append(positions, uint32(position))
			}
			return k.env.Context.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(positions)
	found.AddMany(positions)
	return found, nil
}
