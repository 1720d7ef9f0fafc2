package nested

import (
	"math"

	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Field is a leaf of a column of documents, as a column of its own. It has only the parts that lie below the structs
// on the leaf's path.
type Field struct {
	Column
	// First is the place of its first leaf among those of the whole column.
	First int
	// leaf has what is left of the path, which goes on within a map or a Variant, or to an absent member of a struct.
	leaf shred.Leaf
	// presentFrom is the definition level of the struct that has the field. Below it the path is missing.
	presentFrom uint8
}

// Field returns the one that gives a leaf, or nil if the schema shows that the leaf finds nothing in any row.
func (c *Column) Field(leaf shred.Leaf) *Field {
	n, presentFrom := c.root, c.root.definition
	for ; len(leaf.Path) > 0 && n.kind == StructKind && !n.lacks(leaf.Path[0]); leaf.Path = leaf.Path[1:] {
		if presentFrom, n = n.definition, n.child(leaf.Path[0]); n == nil {
			return nil
		}
	}
	f := &Field{First: n.first, leaf: leaf, presentFrom: presentFrom}
	f.root, f.as = n.copied(n.first, leaf.Form == shred.Kind || len(leaf.Path) > 0), leaf.Form.Type()
	if f.Leaves = c.Leaves[n.first:][:f.root.end]; f.Classes()&leaf.Form.Classes() == 0 {
		return nil
	}
	return f
}

// copied returns a node whose leaves are counted from first. If only its kind matters, a struct keeps one field.
func (n *node) copied(first int, onlyKind bool) *node {
	own := *n
	own.first, own.end, own.children = n.first-first, n.end-first, nil
	onlyKind = onlyKind && n.kind == StructKind
	for _, child := range n.children {
		if own.children = append(own.children, child.copied(first, onlyKind)); onlyKind {
			own.end = own.children[0].end
			break
		}
	}
	return &own
}

// Form returns that of the leaf.
func (f *Field) Form() shred.Form { return f.leaf.Form }

// IsScalar reports whether the field is one leaf of the file, with an entry for each row.
func (f *Field) IsScalar() bool { return f.root.kind == ScalarKind }

// Keys returns the names of a struct's fields, and whether an object may have others.
func (f *Field) Keys() (keys []string, open bool) {
	if f.root.kind != StructKind || len(f.leaf.Path) > 0 {
		return nil, true
	}
	for _, child := range f.root.children {
		if !child.dropped {
			keys = append(keys, child.name)
		}
	}
	for _, m := range f.root.absent {
		keys = append(keys, m.name)
	}
	return keys, false
}

// MayBeMissing reports whether a row may have nothing at the path.
func (f *Field) MayBeMissing() bool { return f.presentFrom > 0 || len(f.leaf.Path) > 0 }

// Classes returns those that the schema allows at the path.
func (f *Field) Classes() shred.Classes {
	var classes shred.Classes
	switch n := f.root; {
	case n.kind == VariantKind || (n.kind == MapKind || n.kind == StructKind) && len(f.leaf.Path) > 0:
		return shred.AllClasses
	case len(f.leaf.Path) > 0:
		return 0
	case n.kind == ScalarKind:
		classes = classesOf(f.Leaves[0].Form.Type)
	case n.kind == ListKind:
		classes = shred.Arrays
	default:
		classes = 1 << shred.Object
	}
	if f.root.definition > f.presentFrom {
		classes |= 1 << shred.Null
	}
	return classes
}

// exactDecimalDigits is a precision at which every decimal is a Whole or a Fraction.
const exactDecimalDigits = 14

func classesOf(t types.Type) shred.Classes {
	precision, scale, _ := t.PrecisionScale()
	switch class, isTime := timeClass(t); {
	case t.Base == types.BoolOID:
		return 1 << shred.Boolean
	case t.IsInteger(), t.Base == types.NumericOID && scale == 0 && precision <= types.MaxScale:
		return 1 << shred.Whole
	case t.Base == types.NumericOID && scale == 0:
		return 1<<shred.Whole | 1<<shred.Number
	case t.Base == types.NumericOID && precision <= exactDecimalDigits:
		return 1 << shred.Fraction
	case t.Base == types.NumericOID:
		return 1<<shred.Fraction | 1<<shred.Number
	case t.Kind() == types.Float:
		return shred.Numbers | 1<<shred.Text
	case isTime:
		return 1<<class | 1<<shred.Text
	case t.IsString():
		return shred.Strings
	}
	return 1 << shred.Text
}

// timeClass returns that of a date or a timestamp whose year has four digits.
func timeClass(t types.Type) (shred.Class, bool) {
	if t.Base == types.TimestampTZOID {
		return shred.UTCTime, true
	}
	return shred.LocalTime, t.Base == types.TimestampOID || t.Base == types.DateOID
}

func hasFourDigitYear(t types.Type, word int64) bool {
	const firstDay, endDay = -730119, 2921940 // 0001-01-01 and 10000-01-01
	if t.Base != types.DateOID {
		word, _ = types.FloorDiv(word, types.MicrosPerDay)
	}
	return word >= firstDay && word < endDay
}

// Floats between these sizes print in few enough digits to be a Whole or a Fraction.
const minOrdinaryFloat, maxOrdinaryFloat = 1e-15, 1 << 53

// classOf returns that of an entry, if it can tell without printing it.
func classOf(values *vector.Vector, at int) (shred.Class, bool) {
	t := values.Type
	switch class, isTime := timeClass(t); {
	case isTime:
		return class, hasFourDigitYear(t, values.Ints[at])
	case t.Base != types.Float8OID:
		return shred.Whole, t.IsInteger()
	}
	size := math.Abs(values.Floats[at])
	if size == math.Trunc(size) {
		return shred.Whole, size < maxOrdinaryFloat
	}
	return shred.Fraction, size > minOrdinaryFloat
}

// IsStored reports whether the leaf's values are just those of the file, given the least and the greatest if they are known.
func (f *Field) IsStored(low, high types.Value) bool {
	switch t, form := f.Leaves[0].Form.Type, f.leaf.Form; {
	case !f.IsScalar():
		return false
	case form == shred.Instant || form == shred.Local:
		return t == form.Type() && !low.Null && hasFourDigitYear(t, low.Int) && hasFourDigitYear(t, high.Int)
	default:
		return t == types.Text && form == shred.String || t.IsInteger() && form == shred.Integer || form == shred.Bool
	}
}

// Assemble returns the leaf of some rows, given all the entries that the field has for them, which it uses up.
func (f *Field) Assemble(leaves []Entries, rows int, held *memory.Reservation) (*vector.Vector, error) {
	out, root := vector.New(f.as), f.root
	out.Resize(rows)
	out.Resize(0)
	a, wanted := newAssembler(leaves, out, held), f.leaf.Form.Classes()
	var document, one vector.Vector
	for out.Len() < rows && a.err == nil {
		entries := a.next(0)
		if entries == nil {
			return nil, errLevels
		}
		if root.kind == ScalarKind && f.appendQuickly(out, entries, wanted, rows-out.Len()) {
			continue
		}
		switch document.Reset(types.JSONB); {
		case entries.Definitions[0] < f.presentFrom:
			a.skip(root, 0, entries.Definitions[0])
			document.AppendNull()
		case a.takeNull(root, 0):
			document.AppendBytes(jsonb.NullValue)
		default:
			a.document(&document, root)
		}
		if a.err == nil {
			f.leaf.Read(&one, &document)
			out.AppendFrom(&one, 0)
		}
	}
	return out, a.end()
}

// appendQuickly takes up to limit entries of a scalar, for as long as their leaves need no document. It reports whether it took any.
func (f *Field) appendQuickly(out *vector.Vector, entries *page.Entries, wanted shred.Classes, limit int) bool {
	values, form, taken := entries.Values, f.leaf.Form, 0
	for _, definition := range entries.Definitions[:min(limit, len(entries.Definitions))] {
		class, known, at := shred.Null, true, entries.FirstValue
		if definition == f.root.definition {
			class, known = classOf(values, at)
		}
		switch {
		case !known:
		case definition < f.presentFrom || !wanted.Has(class):
			out.AppendNull()
		case form == shred.Kind:
			out.AppendInt(int64(class))
		case form == shred.Float && values.Kind == types.Float:
			out.AppendFloat(values.Floats[at])
		case form == shred.Integer && values.Kind == types.Float:
			out.AppendInt(int64(values.Floats[at]))
		default:
			known = false
		}
		if !known {
			break
		}
		taken, entries.FirstValue = taken+1, at+int(types.BoolInt(definition == f.root.definition))
	}
	entries.Repetitions, entries.Definitions = entries.Repetitions[taken:], entries.Definitions[taken:]
	return taken > 0
}

// Enclose takes the range of a scalar field's values but NaN. It returns the classes that those may have, and the
// range of the leaf, whose ends are NULL if that is not known.
func (f *Field) Enclose(low, high types.Value, mayHaveNaN bool) (classes shred.Classes, least, greatest types.Value) {
	t, classes := f.Leaves[0].Form.Type, f.Classes()
	lowest, highest := documentOf(t, low), documentOf(t, high)
	switch _, isTime := timeClass(t); {
	case lowest.Kind() == jsonb.Number && highest.Kind() == jsonb.Number:
		from, to := types.NumericToFloat(string(lowest.Bytes())), types.NumericToFloat(string(highest.Bytes()))
		if !mayHaveNaN {
			classes &^= shred.Strings
		}
		if isOrdinary(t, from, to) {
			classes &^= 1 << shred.Number
		}
		least, greatest = f.encloseNumbers(lowest, highest, from, to)
		return classes, least, greatest
	case isTime && hasFourDigitYear(t, low.Int) && hasFourDigitYear(t, high.Int):
		classes &^= 1 << shred.Text
	case t.Base == types.BoolOID, f.leaf.Form == shred.String && (t.IsString() || t.Base == types.UUIDOID || t.Base == types.TimeOID):
	default:
		return classes, types.Null, types.Null
	}
	return classes, f.leaf.ValueIn(types.JSONB, types.BytesValue(string(lowest))), f.leaf.ValueIn(types.JSONB, types.BytesValue(string(highest)))
}

// isOrdinary reports whether every number of a type within a range is a Whole or a Fraction.
func isOrdinary(t types.Type, from, to float64) bool {
	_, scale, isDecimal := t.PrecisionScale()
	if isDecimal && scale > 0 {
		return scale <= exactDecimalDigits && max(-from, to) < float64(types.Pow10[exactDecimalDigits-scale])
	}
	return max(-from, to) < maxOrdinaryFloat && (isDecimal || max(from, -to) > minOrdinaryFloat)
}

func (f *Field) encloseNumbers(lowest, highest jsonb.Value, from, to float64) (least, greatest types.Value) {
	switch f.leaf.Form {
	case shred.Integer:
		// The floats may have been rounded inwards.
		return saturated(math.Ceil(math.Nextafter(from, math.Inf(-1)))), saturated(math.Ceil(math.Nextafter(to, math.Inf(1))))
	case shred.Float:
		return types.FloatValue(from), types.FloatValue(to)
	case shred.Other:
		return types.BytesValue(string(lowest)), types.BytesValue(string(highest))
	case shred.String:
		return types.BytesValue(types.NumericNaN), types.BytesValue(types.NumericNaN)
	}
	return types.Null, types.Null
}

func saturated(whole float64) types.Value {
	if whole >= math.MaxInt64 {
		return types.IntValue(math.MaxInt64)
	}
	return types.IntValue(int64(max(whole, math.MinInt64)))
}

// documentOf returns nil for a value that no document can hold.
func documentOf(t types.Type, v types.Value) jsonb.Value {
	a := assembler{builder: &jsonb.Builder{}}
	a.addScalar(t, v)
	return a.finish()
}
