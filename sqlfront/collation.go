package sqlfront

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	collations "github.com/winnowdb/winnow/internal/value/collation"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// collation is that of a value, derived as PostgreSQL's manual describes. The zero value leaves it to the value's type.
type collation struct {
	name     types.Collation
	strength strength
	// rival is the other of two that conflict.
	rival types.Collation
	// at is the location of the COLLATE clause of one that is explicit.
	at int32
}

// strength says how firmly a value has its collation. Of several inputs the strongest decides.
type strength uint8

const (
	noCollation strength = iota
	implicitCollation
	// conflictingCollations is an error only where the collation matters.
	conflictingCollations
	explicitCollation
)

// declaredCollation returns the collation of a column that is defined with one, or without.
func declaredCollation(name types.Collation) collation {
	if name == "" {
		return collation{}
	}
	return collation{name: name, strength: implicitCollation}
}

// collated returns the value's collation, or its type's.
func (v value) collated() collation {
	if v.collation.strength != noCollation {
		return v.collation
	}
	return declaredCollation(v.Type.Collation())
}

// within returns the collation as that of a result of some type.
func (c collation) within(t types.Type) collation {
	if t.Collation() == "" && t.Base != types.UnknownOID {
		return collation{}
	}
	return c
}

// asColumn returns the collation as a query further out sees it.
func (c collation) asColumn() collation {
	if c.strength == explicitCollation {
		c.strength = implicitCollation
	}
	return c
}

// definedCollation returns what the definition of a column that holds the value records.
func (v value) definedCollation() types.Collation {
	switch c := v.collated(); {
	case c.isIndeterminate():
		return types.Indeterminate
	case c.strength != conflictingCollations && c.name != v.Type.Collation():
		return c.name
	}
	return ""
}

// commonCollation returns the collation of an operation on some inputs.
func (b *binding) commonCollation(inputs ...value) (common collation) {
	if b.ignoresCollation {
		return common
	}
	for _, input := range inputs {
		switch c := input.collated(); {
		case c.strength > common.strength:
			common = c
		case c.strength < common.strength, c.name == common.name, c.strength == conflictingCollations:
		case c.strength == explicitCollation:
			b.fail(c.at, pgerr.CollationMismatch, "collation mismatch between explicit collations %q and %q", b.nameOf(common.name), b.nameOf(c.name))
		case common.name == types.DefaultCollation:
			common = c
		case c.name != types.DefaultCollation:
			common.strength, common.rival = conflictingCollations, c.name
		}
	}
	return common
}

// oneOf returns e as a value that is one of the alternatives, or an array of them.
func (b *binding) oneOf(e *expr.Expr, alternatives []value) value {
	return value{Expr: e, shape: firstShape(alternatives), collation: b.commonCollation(alternatives...).within(e.Type)}
}

const setCollation = "Use the COLLATE clause to set the collation explicitly."

// under returns the form of a function for the collation of its arguments.
func (b *binding) under(c collation, f *function.Function) *function.Function {
	switch {
	case f.ASCII == nil:
	case c.strength == conflictingCollations:
		b.report(nowhere, pgerr.New(pgerr.IndeterminateCollation, "could not determine which collation to use for %s", f).WithHint(setCollation))
	case c.name.IsASCII():
		return f.ASCII
	case c.name.IsLinguistic():
		return f.InLanguage(collations.Tag(c.name))
	}
	return f
}

// requireOneCollation refuses to group or sort a value whose inputs conflict.
func (b *binding) requireOneCollation(v value) {
	if c := v.collation; c.strength == conflictingCollations {
		b.report(v.at(), pgerr.New(pgerr.CollationMismatch, "collation mismatch between implicit collations %q and %q", b.nameOf(c.name), b.nameOf(c.rival)).
			WithHint("You can choose the collation by applying the COLLATE clause to one or both expressions."))
	}
}

// isIndeterminate reports a conflict that matters, as one between two that order by bytes does not.
func (c collation) isIndeterminate() bool {
	return c.strength == conflictingCollations && (c.name.IsLinguistic() || c.rival.IsLinguistic())
}

// requireDetermined refuses to compare values whose collations conflict.
func (b *binding) requireDetermined(c collation) {
	if c.isIndeterminate() {
		b.report(nowhere, pgerr.New(pgerr.IndeterminateCollation, "could not determine which collation to use for string comparison").WithHint(setCollation))
	}
}

func (b *binding) nameOf(c types.Collation) string {
	if defined := b.Catalog.Member(c.Defined()); defined != nil {
		return defined.Path().Name
	}
	return string(c)
}

// FindCollation returns the collation of a name.
func FindCollation(catalog schema.Catalog, name []*pg.Node) (types.Collation, error) {
	member := catalog.FindMember(objectName(name), schema.CollationSpace)
	if oid, pinned := pinnedOID(objectName(name)); pinned {
		member = catalog.Member(oid)
	}
	if builtIn, ok := collations.Named(builtinName(name)); ok {
		return builtIn, nil
	}
	if defined, ok := member.(*schema.Collation); ok {
		return defined.Value(), nil
	}
	return "", pgerr.New(pgerr.UndefinedObject, "collation %q for encoding \"UTF8\" does not exist", dotted(name))
}

// ResolveCollation returns the collation that a clause gives to a type.
func ResolveCollation(catalog schema.Catalog, clause *pg.CollateClause, t types.Type) (types.Collation, error) {
	if t.Collation() == "" && t.Base != types.UnknownOID {
		return "", pgerr.New(pgerr.DatatypeMismatch, "collations are not supported by type %s", t.Bare()).At(clause.Location)
	}
	found, err := FindCollation(catalog, clause.Collname)
	if err != nil {
		return "", pgerr.From(err).At(clause.Location)
	}
	return found, nil
}

func (s *scope) collate(n *pg.CollateClause) value {
	v := s.expr(n.Arg)
	name, err := ResolveCollation(s.Catalog, n, v.Type)
	if err != nil {
		return s.report(n.Location, err)
	}
	if oid := name.Defined(); oid != 0 {
		s.noteName(n.Location, n.Collname, types.RegCollationOID, oid)
	}
	v.origin, v.collation = origin{}, collation{name: name, strength: explicitCollation, at: n.Location}
	return v
}
