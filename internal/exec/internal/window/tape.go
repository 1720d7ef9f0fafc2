package window

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// openEnd is the end of a partition whose last row has not been looked for. It lies past every position.
const openEnd = 1 << 62

// tape gives rows by their position. After a failure it seems to end, and err says why.
type tape struct {
	rows *spill.Buffer
	size int64
	// more, unless nil, has the rows that are not yet on the tape.
	more flow.Next
	err  error

	// recent holds the pages last read, and latest the one last asked for.
	recent [8]*page
	oldest int
	latest *page
}

// page is the rows from start up to end.
type page struct {
	*vector.Batch
	start, end int64
}

func (p *page) holds(position int64) bool { return p != nil && position >= p.start && position < p.end }

// reach reads the input up to a position, and returns that or else the tape's end.
func (t *tape) reach(position int64) int64 {
	for t.size < position && t.more != nil {
		batch, err := t.more()
		if batch != nil && err == nil {
			err = cmp.Or(t.rows.Add(batch), t.rows.Flush())
		}
		if t.size = t.rows.Rows(); batch == nil || err != nil {
			t.more, t.err = nil, cmp.Or(t.err, err)
		}
	}
	return min(position, t.size)
}

// page returns the page that holds a position, or nil past the end.
func (t *tape) page(position int64) *page {
	if !t.latest.holds(position) {
		t.latest = t.find(position)
	}
	return t.latest
}

func (t *tape) find(position int64) *page {
	for _, p := range t.recent {
		if p.holds(position) {
			return p
		}
	}
	if t.reach(position+1) <= position || t.err != nil {
		return nil
	}
	block := t.rows.Find(position)
	rows, err := t.rows.Block(block)
	if t.err = err; err != nil {
		return nil
	}
	start := t.rows.Start(block)
	found := &page{rows, start, start + int64(rows.Rows)}
	t.recent[t.oldest], t.oldest = found, (t.oldest+1)%len(t.recent)
	return found
}

// seek returns the first position, at or after from, where a column that never falls reaches a value.
func (t *tape) seek(column int, value, from int64) int64 {
	for p := t.page(from); p != nil; p = t.page(from) {
		numbers := p.Columns[column].Ints
		if numbers[len(numbers)-1] < value {
			from = p.end
			continue
		}
		for numbers[from-p.start] < value {
			from++
		}
		break
	}
	return from
}
