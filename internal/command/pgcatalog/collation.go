package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

var collationOIDs = map[types.Collation]types.OID{
	types.DefaultCollation: 100, types.CCollation: 950, types.POSIXCollation: 951, types.UCSCollation: 962,
}

func init() {
	define(collationCatalog, "pg_collation", `oid oid, collname, collnamespace oid = 11, collowner oid = 10, collprovider char, collisdeterministic bool = t,
		collencoding int4, collcollate text, collctype text, colliculocale text = null, collicurules text = null, collversion text = null`,
		func(l *listing) {
			for _, c := range types.Collations {
				locale := pick(c.IsASCII(), text(pick(c == types.POSIXCollation, "POSIX", "C")), null)
				l.add(num(collationOIDs[c]), text(string(c)), num(pick(c.IsASCII(), 'c', 'd')), num(pick(c == types.UCSCollation, utf8Encoding, -1)), locale, locale)
			}
		})
	define(13009, "information_schema.collations", "collation_catalog, collation_schema = pg_catalog, collation_name, pad_attribute varchar = NO PAD",
		func(l *listing) {
			for _, c := range types.Collations {
				l.add(text(l.databaseName()), text(string(c)))
			}
		})
	provideFact(func(c call) types.Value {
		return pick(slices.Contains(slices.Collect(maps.Values(collationOIDs)), c.oid(0)), yes, null)
	}, "pg_collation_is_visible(oid) bool")
}

// collationFacts returns the full name of a column's collation, unless that is the default.
func (c *Catalog) collationFacts(column *schema.Column) []types.Value {
	if collation := column.EffectiveCollation(); collation.IsASCII() {
		return []types.Value{text(c.databaseName()), text(catalogSchema), text(string(collation))}
	}
	return []types.Value{null, null, null}
}

func collationOID(c types.Collation) types.OID { return cmp.Or(c.Defined(), collationOIDs[c]) }
