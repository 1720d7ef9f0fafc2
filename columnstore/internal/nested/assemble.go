package nested

import (
	"cmp"
	"errors"

	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Entries is what a leaf has for some rows, a page at a time.
type Entries []page.Entries

// assembler walks the tree once for each row, and takes the entries of the leaves as it meets them.
// After an error its steps take nothing, and end soon.
type assembler struct {
	leaves []Entries
	err    error

	// lengths has those of the array at hand, and members its elements.
	lengths []int64
	members []byte
	builder *jsonb.Builder
	text    []byte
	reserve func(bytes int) error
}

// newAssembler returns one that reserves room for out as it grows. A short page may give long values, as when its dictionary does.
func newAssembler(leaves []Entries, out *vector.Vector, held *memory.Reservation) *assembler {
	reserved := 0
	return &assembler{leaves: leaves, builder: &jsonb.Builder{}, reserve: func(bytes int) error {
		needed := len(out.Data) + bytes
		if needed <= reserved {
			return nil
		}
		more := 2*needed - reserved
		reserved += more
		return held.Grow(int64(more))
	}}
}

// end returns the first error. Entries that are left over are one.
func (a *assembler) end() error {
	for leaf := range a.leaves {
		if a.next(leaf) != nil {
			a.fail(errLevels)
		}
	}
	return a.err
}

var errLevels = errors.New("the levels of a nested column do not agree with its schema")

func (a *assembler) fail(err error) { a.err = cmp.Or(a.err, err) }

// next returns the page that has a leaf's next entry, or nil.
func (a *assembler) next(leaf int) *page.Entries {
	pages := &a.leaves[leaf]
	for len(*pages) > 0 && len((*pages)[0].Definitions) == 0 {
		*pages = (*pages)[1:]
	}
	if len(*pages) == 0 || a.err != nil {
		return nil
	}
	return &(*pages)[0]
}

// reaches reports whether the next entry of a node is defined up to a level.
func (a *assembler) reaches(n *node, definition uint8) bool {
	entries := a.next(n.first)
	return entries != nil && entries.Definitions[0] >= definition
}

// take moves past an entry, which must have the given levels.
func (a *assembler) take(leaf int, repetition, definition uint8) *page.Entries {
	entries := a.next(leaf)
	if entries == nil || entries.Repetitions[0] != repetition || entries.Definitions[0] != definition {
		a.fail(errLevels)
		return nil
	}
	entries.Repetitions, entries.Definitions = entries.Repetitions[1:], entries.Definitions[1:]
	return entries
}

// skip moves past the one entry that each leaf has for a node without content.
func (a *assembler) skip(n *node, repetition, definition uint8) {
	for leaf := n.first; leaf < n.end; leaf++ {
		a.take(leaf, repetition, definition)
	}
}

// takeNull moves past a node if it is NULL.
func (a *assembler) takeNull(n *node, repetition uint8) bool {
	if !n.optional || a.reaches(n, n.definition) {
		return false
	}
	a.skip(n, repetition, n.definition-1)
	return true
}

// takeScalar returns where the value of a scalar that is not NULL lies, or nil after an error.
func (a *assembler) takeScalar(n *node, repetition uint8) (values *vector.Vector, at int) {
	entries := a.take(n.first, repetition, n.definition)
	if entries == nil {
		return nil, 0
	}
	entries.FirstValue++
	return entries.Values, entries.FirstValue - 1
}

// eachItem visits those of a list or a map that is not NULL, with the repetition level that each must have.
func (a *assembler) eachItem(n *node, repetition uint8, visit func(repetition uint8)) {
	if !a.reaches(n, n.definition+1) {
		a.skip(n, repetition, n.definition)
		return
	}
	for visit(repetition); ; visit(n.repetition) {
		if entries := a.next(n.first); entries == nil || entries.Repetitions[0] != n.repetition {
			return
		}
	}
}

// Assemble returns the values of some rows, given all the entries that each leaf has for them, which it uses up.
// headerOf, unless nil, gives the header of the array that a list stands for.
func (c *Column) Assemble(leaves []Entries, rows int, headerOf func(row int) []byte, held *memory.Reservation) (*vector.Vector, error) {
	t := c.Type()
	switch {
	case t.IsArray():
	case t.IsString() || headerOf != nil:
		t = c.ownType()
	default:
		t = types.JSONB
	}
	if t.IsArray() && c.IsList() {
		out, err := lists(c.root, t, leaves[0], rows, headerOf, held)
		if err != nil || t == c.Type() {
			return out, err
		}
		return newAssembler(nil, out, held).recast(out, c.Type())
	}
	out := vector.New(t)
	out.Spans = make([]vector.Span, 0, rows)
	a := newAssembler(leaves, out, held)
	for row := 0; row < rows && a.err == nil; row++ {
		switch {
		case a.takeNull(c.root, 0):
			out.AppendNull()
		case t.IsArray():
			a.array(out, c.root)
		default:
			a.document(out, c.root)
		}
	}
	if a.end() != nil || t == c.Type() {
		return out, a.err
	}
	return a.recast(out, c.Type())
}

// recast makes arrays or documents into text or JSON.
func (a *assembler) recast(values *vector.Vector, t types.Type) (*vector.Vector, error) {
	out := vector.New(t)
	for row := range values.Len() {
		if values.IsNull(row) {
			out.AppendNull()
			continue
		}
		from, value := values.Type, values.Bytes(row)
		if from.IsArray() && t.IsJSON() {
			a.builder.Reset(nil)
			a.addArray(from.Element(), types.UnpackArray(from, value))
			from, value = types.JSONB, a.finish()
		}
		if a.err == nil {
			a.text = types.AppendBytesText(a.text[:0], nil, from, value)
			a.fail(cmp.Or(a.reserve(len(out.Data)+len(a.text)), vector.Decoder{}.Append(out, a.text)))
		}
	}
	return out, a.err
}
