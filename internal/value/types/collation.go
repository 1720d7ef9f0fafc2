package types

import (
	"cmp"
	"strconv"
	"strings"
)

// Collation is the name of one. All order text by its bytes, and differ only in which characters are letters.
// The zero value is no collation or, in a column's definition, that of its type.
type Collation string

// The collations. The default knows Unicode's letters, as C.UTF-8 does, and the others only ASCII's.
const (
	DefaultCollation Collation = "default"
	CCollation       Collation = "C"
	POSIXCollation   Collation = "POSIX"
	UCSCollation     Collation = "ucs_basic"
)

// Collations lists them all.
var Collations = []Collation{DefaultCollation, CCollation, POSIXCollation, UCSCollation}

// IsASCII reports whether the collation knows no letters but ASCII's.
func (c Collation) IsASCII() bool { return c != "" && c != DefaultCollation }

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

// DefinedCollation returns a collation that a user has made. It holds the locale, and so needs no catalog to sort.
func DefinedCollation(oid OID, locale string) Collation {
	return Collation(strconv.Itoa(int(oid)) + ":" + locale)
}

// Defined returns the OID of a collation that a user has made, and otherwise zero.
func (c Collation) Defined() OID {
	digits, _, _ := strings.Cut(string(c), ":")
	oid, _ := strconv.ParseUint(digits, 10, 32)
	return OID(oid)
}
