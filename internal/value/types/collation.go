package types

import (
	"cmp"
	"strconv"
	"strings"
)

// Collation is the name of one that is built in, or what [DefinedCollation] returns.
// The zero value is no collation or, in a column's definition, that of its type.
type Collation string

// The collations that order text by its bytes. The default knows Unicode's letters, as C.utf8 does, and the others only ASCII's.
const (
	DefaultCollation Collation = "default"
	UTF8Collation    Collation = "C.utf8"
	CCollation       Collation = "C"
	POSIXCollation   Collation = "POSIX"
	UCSCollation     Collation = "ucs_basic"
)

// Rule returns the name that a built-in collation which behaves as this one has, or would have.
func (c Collation) Rule() Collation { return c[strings.IndexByte(string(c), ':')+1:] }

// IsASCII reports whether the collation knows no letters but ASCII's.
func (c Collation) IsASCII() bool {
	rule := c.Rule()
	return rule == CCollation || rule == POSIXCollation || rule == UCSCollation
}

// IsLinguistic reports whether the collation orders text as a language does, and so not by its bytes.
func (c Collation) IsLinguistic() bool {
	return c != "" && c != DefaultCollation && c.Rule() != UTF8Collation && !c.IsASCII()
}

// Indeterminate is the collation of a result whose inputs conflict, so that no column can be made of it.
const Indeterminate Collation = "?"

// LooseMark ends the rule of a collation that IsLoose.
const LooseMark = "/loose"

// IsLoose reports whether the collation is nondeterministic: texts that sort alike are equal, though their bytes differ.
func (c Collation) IsLoose() bool { return strings.HasSuffix(string(c), LooseMark) }

// Collation returns that of a value of the type if nothing says otherwise. It is zero if the type can have none.
func (t Type) Collation() Collation {
	switch {
	case t.IsDomain():
		return cmp.Or(t.descriptor.defined.Collation, t.Over().Collation())
	case t.IsArray():
		return t.Element().Collation()
	case t.Base == NameOID:
		return CCollation
	case t.IsString(), t.Base == NodeTreeOID:
		return DefaultCollation
	}
	return ""
}

// DefinedCollation returns a collation that a user has made. It holds its Rule, and so needs no catalog to sort.
func DefinedCollation(oid OID, rule Collation) Collation {
	return Collation(strconv.Itoa(int(oid))+":") + rule
}

// Defined returns the OID of a collation that a user has made, and otherwise zero.
func (c Collation) Defined() OID {
	digits, _, _ := strings.Cut(string(c), ":")
	oid, _ := strconv.ParseUint(digits, 10, 32)
	return OID(oid)
}
