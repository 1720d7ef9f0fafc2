package extsort

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// cutoff is the last row of a top, once that is full.
type cutoff struct {
	row *vector.Batch

	before, tied []uint32
	keys, limit  vector.Vector
}

// rowsBefore returns the rows of a batch that come before the cutoff. Each key sees only those that tie on the earlier ones.
func (c *cutoff) rowsBefore(s *Sorter, batch *vector.Batch) []uint32 {
	tied := vector.All(batch.Rows)
	if c.row == nil {
		return tied
	}
	c.before = c.before[:0]
	for k := 0; k < len(s.keys) && len(tied) > 0; k++ {
		key := s.keys[k]
		values, limit := c.alike(s.stored[key.Column], batch.Columns[key.Column], c.row.Columns[key.Column])
		if values.Kind == types.Int && !values.HasNulls() && !limit.IsNull(0) {
			tied = key.notPast(c.tied, tied, values.Ints, limit.Ints[0])
			c.tied = tied
		}
		c.tied = c.tied[:0]
		for _, row := range tied {
			if order := key.compare(values, int(row), limit); order < 0 {
				c.before = append(c.before, row)
			} else if order == 0 {
				c.tied = append(c.tied, row)
			}
		}
		tied = c.tied
	}
	slices.Sort(c.before)
	return c.before
}

// alike brings some values and a limit to one form. Numerics compare as they are, which costs less than their keys.
func (c *cutoff) alike(t types.Type, values, limit *vector.Vector) (_, _ *vector.Vector) {
	switch {
	case t.Base != types.NumericOID:
	case values.IsScaled() && limit.IsScaled() && values.Scale == limit.Scale:
		return values, limit
	case values.Kind == types.WideNumeric:
		if c.limit.Gather(limit, vector.All(1)); c.limit.TryWide() {
			return values, &c.limit
		}
	case values.Kind == types.Bytes:
		c.limit.Gather(limit, vector.All(1))
		c.limit.ToText()
		return values, &c.limit
	}
	return vector.Canonical(t, values, &c.keys), vector.Canonical(t, limit, &c.limit)
}

// notPast returns, in dst's memory, those of rows whose values do not come after a limit.
func (k Key) notPast(dst, rows []uint32, values []int64, limit int64) []uint32 {
	flip, n := -types.BoolInt(k.Descending), 0
	dst = vector.Resized(dst, len(rows))
	for _, row := range rows {
		dst[n] = row
		n += int(types.BoolInt(values[row]^flip <= limit^flip))
	}
	return dst[:n]
}

// compare orders one row of values against the first of limit.
func (k Key) compare(values *vector.Vector, row int, limit *vector.Vector) (order int) {
	reversed := k.Descending
	switch {
	case values.IsNull(row) || limit.IsNull(0):
		order, reversed = int(types.BoolInt(values.IsNull(row))-types.BoolInt(limit.IsNull(0))), k.NullsFirst
	case values.Kind == types.Int:
		order = cmp.Compare(values.Ints[row], limit.Ints[0])
	case values.Kind == types.WideNumeric:
		order = values.Wides[row].Compare(limit.Wides[0])
	case values.Type.Base == types.NumericOID:
		order = types.CompareBytes(types.Numeric, values.Bytes(row), limit.Bytes(0))
	default:
		order = bytes.Compare(values.Bytes(row), limit.Bytes(0))
	}
	if reversed {
		return -order
	}
	return order
}

func (r *Run) keepTop() error {
	order, err := r.order()
	if err != nil {
		return err
	}
	top := vector.NewBatch(r.sorter.stored)
	top.AppendSelected(r.rows, order[:r.sorter.options.Top])
	r.rows, r.top.row = top, top.Slice(top.Rows-1, top.Rows).Clone()
	return nil
}

// Cutoff returns the first key of the last row that may still be in the top, once the run has seen enough to know.
func (r *Run) Cutoff() (value types.Value, known bool, err error) {
	options := &r.sorter.options
	if int64(r.rows.Rows) >= options.Top && (r.top.row == nil || int64(r.rows.Rows) > options.Top+options.Top/2) {
		err = r.keepTop()
	}
	if r.top.row == nil {
		return types.Null, false, err
	}
	return r.top.row.Columns[options.Keys[0].Column].Value(0), true, err
}
