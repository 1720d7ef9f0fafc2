package modify

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// fewMatches is up to how many rows are sought by a list of their values, which indexes and bounds can serve.
	fewMatches = 512
	// maxSieved is how many columns narrow the search where no key does.
	maxSieved = 4
	// sieveBitsPerRow lets about one row in 30 pass in vain.
	sieveBitsPerRow = 32
)

// DeleteMatching deletes, for each row of wanted, one row that has the very same values at some positions: NULL matches NULL,
// and 1.0 does not match 1.00. It passes over foreign keys. It returns the id of each, or zero where there was none left,
// and the table's rows as they were.
func DeleteMatching(env *Env, table *schema.Table, positions []int, wanted *vector.Batch) (ids []int64, before *snapshot.Table, err error) {
	if err := Lock(env, &plan.Modify{Kind: plan.Delete, Table: table}); err != nil {
		return nil, nil, err
	}
	if before, err = env.Storage.Rows(table); err != nil || wanted.Rows == 0 {
		return nil, before, err
	}
	m := newMatcher(env, table, positions, wanted)
	if err := m.search(before); err != nil || m.found.IsEmpty() {
		return m.ids, before, err
	}
	if err := env.Locks.ClaimRows(env.Exprs.Context, table, m.found, lock.Rekeying, env.Locks.Patience()); err != nil {
		return nil, nil, err
	}
	return m.ids, before, env.deleteRows(table, m.found)
}

// matcher finds the stored rows for some wanted ones, in one pass over a few columns and then over the rows that are left.
type matcher struct {
	env       *Env
	table     *schema.Table
	positions []int
	wanted    *vector.Batch
	// narrowing has the places among positions of the columns that are read for every row.
	narrowing []int
	// sieve has a bit set for the hash of each wanted row.
	sieve  []uint64
	hashes []uint64
	// waiting has, for an image, a wanted row that has no match yet. next leads from one to the next with that image, or is -1.
	waiting map[string]int32
	next    []int32
	image   []byte

	ids   []int64
	found *roaring64.Bitmap
}

func newMatcher(env *Env, table *schema.Table, positions []int, wanted *vector.Batch) *matcher {
	m := &matcher{
		env: env, table: table, positions: positions, wanted: wanted, narrowing: narrowingColumns(table, positions),
		sieve:   make([]uint64, 1<<bits.Len(uint(wanted.Rows*sieveBitsPerRow/64))),
		waiting: make(map[string]int32, wanted.Rows), next: make([]int32, wanted.Rows),
		ids: make([]int64, wanted.Rows), found: roaring64.New(),
	}
	for row, hash := range m.hash(pick(wanted.Columns, m.narrowing), wanted.Rows) {
		m.sieve[m.word(hash)] |= 1 << (hash >> 58)
		image := string(m.imageOf(wanted.Columns, row))
		if other, ok := m.waiting[image]; ok {
			m.next[row] = other
		} else {
			m.next[row] = -1
		}
		m.waiting[image] = int32(row)
	}
	return m
}

func pick[T any](all []T, places []int) (picked []T) {
	for _, place := range places {
		picked = append(picked, all[place])
	}
	return picked
}

func narrowingColumns(table *schema.Table, positions []int) (places []int) {
	for _, key := range table.Constraints {
		if places = nil; key.IsPlainKey() {
			for _, position := range table.Positions(key.Fields) {
				places = append(places, slices.Index(positions, position))
			}
			if !slices.Contains(places, -1) {
				return places
			}
		}
	}
	places = nil
	for place, position := range positions {
		if isOwnImage(table.Columns[position].Type) && len(places) < maxSieved {
			places = append(places, place)
		}
	}
	return places
}

// isOwnImage reports whether a type's values are always held as the same integer or the same bytes.
func isOwnImage(t types.Type) bool {
	return t.Kind() == types.Int || t.IsString() || t.Base == types.ByteaOID || t.Base == types.UUIDOID
}

func (m *matcher) search(stored *snapshot.Table) (err error) {
	if len(m.narrowing) > 0 && len(m.narrowing) < len(m.positions) {
		candidates := roaring64.New()
		err = m.sift(stored, pick(m.positions, m.narrowing), func(batch *vector.Batch, row int) {
			candidates.Add(uint64(batch.Columns[len(m.narrowing)].Ints[row]))
		})
		if err == nil {
			stored, err = m.env.Changes.Only(stored, candidates)
		}
		if err != nil {
			return err
		}
	}
	return m.sift(stored, m.positions, func(batch *vector.Batch, row int) {
		image := m.imageOf(batch.Columns[:len(m.positions)], row)
		if at, ok := m.waiting[string(image)]; ok {
			m.ids[at] = batch.Columns[len(m.positions)].Ints[row]
			if m.found.Add(uint64(m.ids[at])); m.next[at] < 0 {
				delete(m.waiting, string(image))
			} else {
				m.waiting[string(image)] = m.next[at]
			}
		}
	})
}

// sift reads some columns, the narrowing ones among them, and then the row id. It visits at least the rows that match in those.
func (m *matcher) sift(stored *snapshot.Table, positions []int, visit func(batch *vector.Batch, row int)) error {
	node := rows.NewScan(m.table, append(slices.Clone(positions), schema.RowID)...)
	places := make([]int, len(m.narrowing))
	for i, place := range m.narrowing {
		places[i] = slices.Index(positions, m.positions[place])
		node.Filters = append(node.Filters, filtersFor(node.Columns[places[i]], m.wanted.Columns[place])...)
	}
	return m.env.each(node, stored, func(batch *vector.Batch) error {
		for row, hash := range m.hash(pick(batch.Columns, places), batch.Rows) {
			if m.sieve[m.word(hash)]&(1<<(hash>>58)) != 0 {
				visit(batch, row)
			}
		}
		return nil
	})
}

// filtersFor returns conditions that hold where a column has one of some values.
func filtersFor(column expr.Column, values *vector.Vector) []*expr.Expr {
	if values.Len() <= fewMatches {
		set := valueSet{of: column.Ref()}
		for row := range values.Len() {
			set.add(values.Value(row))
		}
		return []*expr.Expr{set.filter()}
	}
	if column.Type.Kind() != types.Int || values.HasNulls() {
		return nil
	}
	low, high, _ := values.Extent()
	return between(column.Ref(), low, high)
}

// between returns the conditions that an integer lies from low to high.
func between(e *expr.Expr, low, high int64) []*expr.Expr {
	return []*expr.Expr{
		expr.Predicate(expr.OpGe, e, expr.Const(e.Type, types.IntValue(low))),
		expr.Predicate(expr.OpLe, e, expr.Const(e.Type, types.IntValue(high))),
	}
}

func (m *matcher) word(hash uint64) uint64 { return hash >> 26 & uint64(len(m.sieve)-1) }

// hash returns that of each row, valid until the next call. Only its high bits are good.
func (m *matcher) hash(columns []*vector.Vector, count int) []uint64 {
	const golden = 0x9e3779b97f4a7c15
	m.hashes = vector.Resized(m.hashes, count)
	hashes := m.hashes
	clear(hashes)
	for _, column := range columns {
		if column.Type.Kind() == types.Int && !column.HasNulls() {
			for row, value := range column.Ints[:count] {
				hashes[row] = (hashes[row] ^ uint64(value)) * golden
			}
			continue
		}
		for row := range hashes {
			var value uint64
			switch {
			case column.IsNull(row):
			case column.Type.Kind() == types.Int:
				value = uint64(column.Ints[row])
			default:
				m.image = m.appendImage(m.image[:0], column, row)
				value = xxh3.Hash(m.image)
			}
			hashes[row] = (hashes[row] ^ value) * golden
		}
	}
	return hashes
}

// imageOf returns bytes, valid until the next call, that two rows share only if they print alike.
func (m *matcher) imageOf(columns []*vector.Vector, row int) []byte {
	m.image = m.image[:0]
	for _, column := range columns {
		length := uint32(math.MaxUint32)
		if start := len(m.image); !column.IsNull(row) {
			m.image = m.appendImage(m.image, column, row)
			length = uint32(len(m.image) - start)
		}
		m.image = binary.LittleEndian.AppendUint32(m.image, length)
	}
	return m.image
}

func (m *matcher) appendImage(image []byte, column *vector.Vector, row int) []byte {
	switch {
	case !isOwnImage(column.Type):
		return vector.Encoder{Env: &m.env.Exprs.Env.Env}.Append(image, column, row)
	case column.Kind == types.Int:
		return binary.LittleEndian.AppendUint64(image, uint64(column.Ints[row]))
	}
	return append(image, column.Bytes(row)...)
}
