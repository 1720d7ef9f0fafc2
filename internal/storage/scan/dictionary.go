package scan

import (
	"bytes"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// codeVerdicts is what a filter on one column makes of each entry of a dictionary.
type codeVerdicts struct {
	dictionary *vector.Vector
	// demand counts the rows that came with this dictionary. Its entries are judged once those outnumber them.
	demand        int
	judged, fails bool
	// passed lists the codes that are wanted. Unless they are a run, wanted has a 1 for each.
	passed []uint32
	wanted []uint8
	// run holds the wanted codes if isRun says that they lie together, and the others if isGap says that those do.
	run          columnstore.Range
	isRun, isGap bool
	// takesNull is set unless the filter is known to reject NULL.
	takesNull bool
}

// judgeCodes reports whether f.codes holds the verdicts for a dictionary, which may be nil.
func (f *filter) judgeCodes(r *reader, dictionary *vector.Vector, rows int) bool {
	c := &f.codes
	if dictionary == nil {
		return false
	}
	if dictionary != c.dictionary {
		*c = codeVerdicts{dictionary: dictionary, passed: c.passed, wanted: c.wanted, fails: f.expr.IsVolatile() || f.expr.Has(expr.OpSubquery)}
	}
	if c.demand += rows; !c.judged && !c.fails && 4*c.demand >= dictionary.Len() {
		// An entry that raises an error may belong to no row that gets this far, so the rows must then decide.
		c.fails = f.judgeEntries(r) != nil
		c.judged = !c.fails
	}
	return c.judged
}

func (f *filter) judgeEntries(r *reader) (err error) {
	c := &f.codes
	switch entries := c.dictionary; {
	case f.isRange && entries.Kind == types.Int && entries.Scale == f.scale:
		c.passed = simd.SelectRange(c.passed[:0], entries.Ints, f.keys.Low, f.keys.High, 0)
	case f.sought != nil:
		c.passed = selectEqual(c.passed[:0], entries, *f.sought)
	default:
		err = f.evaluateEntries(r)
	}
	if err == nil {
		c.arrange()
	}
	return err
}

func selectEqual(dst []uint32, values *vector.Vector, sought string) []uint32 {
	for i, span := range values.Spans {
		if span.Len() == len(sought) && string(span.In(values.Data)) == sought {
			dst = append(dst, uint32(i))
		}
	}
	return dst
}

func (f *filter) evaluateEntries(r *reader) error {
	if err := f.compile(r); err != nil {
		return err
	}
	c, cursor := &f.codes, &r.cursors[f.columns[0]]
	entries := &cursor.out
	f.input.Columns[0], f.input.Rows = entries, 1
	entries.Fill(cursor.t, types.Null, 1)
	passed, err := f.general.Select(&f.input)
	if err != nil {
		return err
	}
	c.takesNull, c.passed = len(passed) > 0, c.passed[:0]
	for some := range slices.Chunk(vector.All(c.dictionary.Len()), vector.BatchRows) {
		entries.Gather(c.dictionary, some)
		entries.Type, f.input.Rows = cursor.t, len(some)
		if passed, err = f.general.Select(&f.input); err != nil {
			return err
		}
		for _, i := range passed {
			c.passed = append(c.passed, some[i])
		}
	}
	return nil
}

// arrange finds the quickest way to test for the codes that have passed.
func (c *codeVerdicts) arrange() {
	count := len(c.passed)
	if c.run = noKeys; count > 0 {
		c.run = columnstore.Range{Low: int64(c.passed[0]), High: int64(c.passed[count-1])}
	}
	if c.isRun = c.run.High-c.run.Low+1 == int64(count); c.isRun {
		return
	}
	c.wanted = vector.Resized(c.wanted, c.dictionary.Len())
	clear(c.wanted)
	for _, code := range c.passed {
		c.wanted[code] = 1
	}
	first := bytes.IndexByte(c.wanted, 0)
	gap := c.wanted[first:][:len(c.wanted)-count]
	c.run, c.isGap = columnstore.Range{Low: int64(first), High: int64(first + len(gap) - 1)}, bytes.IndexByte(gap, 1) < 0
}
