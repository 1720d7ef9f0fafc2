package columnstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Projection gives files of any writer one shape. A file opened with it has just those of its columns that the file
// holds, in their order, and with their field ids and types.
//
// A column is found by its name or, failing that, by the only name that differs in case alone. See also [NewProjectionByID].
type Projection struct {
	columns []Column
	names   map[string]bool
	// identified takes their place if byID is set.
	identified       []Identified
	byID, hasAliases bool
	digest           string
}

// NewProjection returns the projection onto some columns, which must not be changed afterwards.
func NewProjection(columns []Column) *Projection {
	p, hash := &Projection{columns: columns, names: map[string]bool{}}, xxh3.New()
	for _, c := range columns {
		p.names[c.Name] = true
		_, _ = fmt.Fprintf(hash, "%q %d %d %d,", c.Name, c.Field, c.Type.OID(), c.Type.Mod) // hashing cannot fail
		if c.Rounds {
			_, _ = hash.WriteString("rounds,")
		}
		spellLabels(hash, c.Type)
	}
	sum := hash.Sum128().Bytes()
	p.digest = string(sum[:])
	return p
}

// spellLabels adds those of any enum within a type to a digest. Once one is renamed, the same text is another value.
func spellLabels(hash *xxh3.Hasher, t types.Type) {
	t.Contains(func(t types.Type) bool {
		if t.IsEnum() {
			_, _ = fmt.Fprintf(hash, "%v,", t.Labels()) // hashing cannot fail
		}
		return false
	})
}

// Digest returns a short string that other projections do not have.
func (p *Projection) Digest() string { return p.digest }

// apply replaces the columns that a file's schema gave, before its row groups are read.
func (p *Projection) apply(f *File, footer *meta.File) error {
	if p.byID {
		return p.applyByID(f, footer)
	}
	const ambiguous = -1
	exact, folded := make(map[string]int, len(f.columns)), map[string]int{}
	for i, c := range slices.Backward(f.columns) {
		if exact[c.Name] = i; p.names[c.Name] {
			continue
		}
		lower := strings.ToLower(c.Name)
		if _, taken := folded[lower]; taken {
			i = ambiguous
		}
		folded[lower] = i
	}
	stored, leaves := f.columns, f.leaves
	f.columns, f.leaves = nil, nil
	for _, wanted := range p.columns {
		i, found := exact[wanted.Name]
		if !found {
			i, found = folded[strings.ToLower(wanted.Name)]
		}
		var l leaf
		switch {
		case !found || i != ambiguous && leaves[i].form.Untyped:
			continue
		case i == ambiguous:
			l.refusal = pgerr.New(pgerr.AmbiguousColumn, "file %q has several columns that are named %q but for their case", f.location.Name(), wanted.Name)
		default:
			l = leaves[i].as(wanted, stored[i].Name, f.location.Name())
			if wanted.Type != stored[i].Type {
				l.annexField = 0
			}
		}
		f.columns, f.leaves = append(f.columns, wanted), append(f.leaves, l)
	}
	return nil
}

func (l leaf) as(wanted Column, name, file string) leaf {
	wanted.Type = wanted.Type.Unconstrained()
	switch {
	case l.refusal != nil:
		l.refusal = pgerr.From(l.refusal).WithWhere("reading %q", file)
		return l
	case l.tree != nil:
		if recast, ok := l.tree.As(wanted.Type, wanted.Rounds); ok {
			return l.holding(recast)
		}
	default:
		if recast, ok := l.form.As(wanted.Type); ok {
			recast.Exact = !wanted.Rounds && form.MayRound(l.form.Type, wanted.Type)
			l.form = recast
			return l
		}
	}
	l.refusal = pgerr.New(pgerr.DatatypeMismatch, "column %q of file %q has type %s, and cannot be read as %s", name, file, l.form.Type, wanted.Type)
	return l
}

// Recast returns a value of one type as a projection would read it from a file as another.
func Recast(from, to types.Type, value types.Value, rounds bool) (types.Value, error) {
	switch to = to.Unconstrained(); {
	case value.Null || from == to:
		return value, nil
	case from.IsArray() && to.IsJSON():
		return Recast(types.JSONB, to, types.BytesValue(string(Document(from, value))), rounds)
	case from.IsArray() || from.IsJSON():
		return types.ParseText(nil, to, types.Format(nil, from, value))
	}
	own, stored := form.Of(from), &vector.Vector{}
	recast, ok := own.As(to)
	if !ok {
		return value, pgerr.New(pgerr.DatatypeMismatch, "a value of type %s cannot be read as %s", from, to)
	}
	recast.Exact = !rounds && form.MayRound(from, to)
	if err := own.Store(stored, vector.FromValues(from, value)); err != nil {
		return value, err
	}
	loaded, err := recast.Load(stored)
	if err != nil {
		return value, err
	}
	return loaded.Value(0), nil
}

// CommonType returns the type in which columns of two types can both be read, if they are of one family.
func CommonType(a, b types.Type) (types.Type, bool) { return form.Common(a, b) }

// MayRound reports whether some value that is stored as one type would have to be rounded or cut to be read as another.
func MayRound(from, to types.Type) bool { return form.MayRound(from, to) }

// CheckExact refuses a value of a type if it is not all that the text from which it was parsed says.
func CheckExact(text string, t types.Type, value types.Value) error {
	return form.CheckExact(text, t, value)
}
