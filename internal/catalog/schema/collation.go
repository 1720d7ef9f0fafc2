package schema

import "github.com/winnowdb/winnow/internal/value/types"

// Collation is the definition of a collation that a user has made.
type Collation struct {
	Header
	// Rule is its [types.Collation.Rule].
	Rule types.Collation `json:"rule"`
}

// CollationSpace is the Path.Space of collations.
const CollationSpace = "collation"

// CollationsUsed returns the objects that define some collations, apart from those that are built in.
func CollationsUsed(used ...types.Collation) (oids []types.OID) {
	for _, c := range used {
		if oid := c.Defined(); oid != 0 {
			oids = append(oids, oid)
		}
	}
	return oids
}

// Value returns the collation as columns and expressions hold it.
func (c *Collation) Value() types.Collation { return types.DefinedCollation(c.OID, c.Rule) }

// Path implements Object.
func (c *Collation) Path() Path { return c.pathIn(CollationSpace) }

// Class implements Owned.
func (c *Collation) Class() Class { return CollationClass }

// WithOwnership implements Owned.
func (c *Collation) WithOwnership(o Ownership) Owned { return withOwnership(c, o) }

// Noun implements Member.
func (c *Collation) Noun() string { return "collation" }

// Prerequisites implements Member.
func (c *Collation) Prerequisites() []types.OID { return nil }

// Dependencies implements Member.
func (c *Collation) Dependencies() []types.OID { return nil }

// Moved implements Member.
func (c *Collation) Moved(namespace, name string) Member { return moved(c, namespace, name) }

// WithTypes implements Member.
func (c *Collation) WithTypes(func(types.Type) types.Type) Member { return c }
