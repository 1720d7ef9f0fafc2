package columnstore

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/nested"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Declared is a field as a table format has it now.
type Declared = nested.Declared

// The kinds of declared field, beside the scalar that the zero value is.
const (
	StructField  = nested.StructKind
	ListField    = nested.ListKind
	MapField     = nested.MapKind
	VariantField = nested.VariantKind
)

// Document returns a value as it would stand within a nested column that is read as jsonb, or nil if it cannot.
func Document(t types.Type, v types.Value) jsonb.Value { return nested.Document(t, v) }

// Identified is a column that files know by a field id.
type Identified struct {
	Column
	Stored *Declared
	// Path, unless empty, leads through the structs of Stored to the scalar that is the column.
	Path []string
	// Default, unless nil, is its value in a file that lacks it. It is not NULL.
	Default *types.Value
}

// NewProjectionByID returns a projection that finds columns, and the fields within them, by their ids. In a file that has no ids
// it goes by their aliases if hasAliases is set, and otherwise refuses the file. The columns must not be changed afterwards.
func NewProjectionByID(columns []Identified, hasAliases bool) *Projection {
	hash := xxh3.New()
	_, _ = fmt.Fprint(hash, "by id ", hasAliases) // hashing cannot fail
	for _, c := range columns {
		_, _ = fmt.Fprintf(hash, "%d %d %d %t %q %#v", c.Field, c.Type.OID(), c.Type.Mod, c.Rounds, c.Path, *cmp.Or(c.Default, &types.Null))
		spellDeclared(hash, c.Stored, "")
		spellLabels(hash, c.Type)
	}
	sum := hash.Sum128().Bytes()
	return &Projection{identified: columns, byID: true, hasAliases: hasAliases, digest: string(sum[:])}
}

// spellDeclared takes the name apart, since that of a column changes no value.
func spellDeclared(out io.Writer, d *Declared, name string) {
	_, _ = fmt.Fprintf(out, "(%d %q %q %d %d %d %q", d.ID, name, d.Aliases, d.Kind, d.Type.Base, d.Type.Mod, []byte(d.Default))
	for _, field := range d.Fields {
		spellDeclared(out, field, field.Name)
	}
	_, _ = io.WriteString(out, ")")
}

func (p *Projection) applyByID(f *File, footer *meta.File) error {
	byName := !slices.ContainsFunc(footer.Schema[1:], func(e meta.Element) bool { return e.FieldID != 0 })
	if byName && !p.hasAliases {
		return pgerr.Unsupported("a file without field ids, in a table without a name mapping,")
	}
	stored, leaves, file := f.columns, f.leaves, f.location.Name()
	f.columns, f.leaves = nil, nil
	for _, wanted := range p.identified {
		is := func(c Column) bool { return wanted.Stored.Is(c.Field, c.Name, byName) }
		var l leaf
		switch i := slices.IndexFunc(stored, is); {
		case i < 0 || leaves[i].form.Untyped:
		case slices.ContainsFunc(stored[i+1:], is):
			l.refusal = pgerr.New(pgerr.AmbiguousColumn, "file %q has several columns that stand for %q", file, wanted.Name)
		default:
			l = leaves[i].identifiedAs(wanted, byName, stored[i].Name, file)
		}
		if l.isAbsent() {
			if wanted.Default == nil {
				continue
			}
			l = leaf{form: form.Form{Type: wanted.Type.Unconstrained()}, constant: wanted.Default}
		}
		f.columns, f.leaves = append(f.columns, wanted.Column), append(f.leaves, l)
	}
	return nil
}

func (l *leaf) isAbsent() bool { return l.refusal == nil && l.form.Type == types.Type{} }

// identifiedAs returns an absent leaf if the column lacks the wanted field.
func (l leaf) identifiedAs(wanted Identified, byName bool, name, file string) leaf {
	if l.tree == nil && l.refusal == nil && len(wanted.Path) > 0 {
		return leaf{refusal: pgerr.New(pgerr.DatatypeMismatch, "column %q of file %q is not a struct", name, file)}
	}
	// An array has no fields, and its elements are recast with it.
	if l.tree != nil && !wanted.Type.IsArray() {
		tree := l.tree.Clone()
		if err := tree.Conform(wanted.Stored, byName); err != nil {
			return leaf{refusal: pgerr.New(pgerr.DatatypeMismatch, "column %q of file %q cannot be read: %w", name, file, err)}
		}
		if l = l.holding(tree); len(wanted.Path) > 0 {
			part := tree.Scalar(wanted.Path)
			if part < 0 || tree.Leaves[part].Form.Untyped {
				return leaf{}
			}
			first := l.chunk
			l = *l.part(part)
			l.chunk = first + part
		}
	}
	if wanted.Type != l.form.Type {
		l.annexField = 0
	}
	return l.as(wanted.Column, name, file)
}

// cutConstant returns the pages of a column that the file lacks.
func (c *ColumnReader) cutConstant() *layout {
	step, l := uint32(max(1, min(DefaultPageRows, pageBytes/(1+len(c.leaf.constant.Bytes))))), &layout{}
	for row := uint32(0); row < c.rows; row += step {
		l.starts = append(l.starts, row)
	}
	l.pages, l.starts = make([]pageSlot, len(l.starts)), append(l.starts, c.rows)
	return l
}

func (c *ColumnReader) fillConstant(slot *pageSlot) {
	first, values := c.layout.starts[c.index], vector.New(c.leaf.form.Type)
	for range c.layout.starts[c.index+1] - first {
		values.AppendValue(*c.leaf.constant)
	}
	filled := page.Of(first, values)
	c.page = slot.decoded.Put(c.file.cache, filled, filled.Size())
}
