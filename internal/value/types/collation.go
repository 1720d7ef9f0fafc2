package types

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
	case t.IsArray():
		return t.Element().Collation()
	case t.Base == NameOID:
		return CCollation
	case t.IsString(), t.Base == NodeTreeOID:
		return DefaultCollation
	}
	return ""
}
