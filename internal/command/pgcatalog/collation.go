package pgcatalog

import (
	"cmp"
	"slices"
	"sync"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/collation"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	define(collationCatalog, "pg_collation", `oid oid, collname, collnamespace oid, collowner oid, collprovider char, collisdeterministic bool,
		collencoding int4, collcollate text, collctype text, colliculocale text, collicurules text = null, collversion text = null`,
		forEachCollation(func(l *listing, c *schema.Collation) {
			locale, isICU := collation.Locale(c.Rule)
			isDefault, anyEncoding := c.Rule == types.DefaultCollation, c.Rule == types.CCollation || c.Rule == types.POSIXCollation
			libc := pick(isICU || isDefault, null, text(locale))
			l.add(num(c.OID), text(c.Name), num(l.namespaceOID(c.Schema)), num(c.Owner()), num(pick(isICU, 'i', pick(isDefault, 'd', 'c'))), flag(!c.Rule.IsLoose()),
				num(pick(isICU || isDefault || anyEncoding, -1, utf8Encoding)), libc, libc, pick(isICU, text(locale), null))
		}))
	define(13009, "information_schema.collations", "collation_catalog, collation_schema, collation_name, pad_attribute varchar = NO PAD",
		forEachCollation(func(l *listing, c *schema.Collation) { l.add(l.memberName(c, c.Name)...) }))
	provideFact(func(c call) types.Value {
		found := c.collationByOID(c.oid(0))
		if found == nil {
			return null
		}
		return flag(c.isVisibleCollation(found))
	}, "pg_collation_is_visible(oid) bool")
}

// builtInCollations are in order of OID.
var builtInCollations = sync.OnceValue(func() (all []*schema.Collation) {
	for name, oid := range collation.BuiltIns() {
		all = append(all, &schema.Collation{Header: schema.Header{OID: oid, Schema: catalogSchema, Name: string(name)}, Rule: name})
	}
	slices.SortFunc(all, func(a, b *schema.Collation) int { return cmp.Compare(a.OID, b.OID) })
	return all
})

func forEachCollation(add func(*listing, *schema.Collation)) func(*listing) {
	return func(l *listing) {
		for _, c := range slices.Concat(builtInCollations(), l.contents().collations) {
			add(l, c)
		}
	}
}

func collationOID(c types.Collation) types.OID { return cmp.Or(c.Defined(), collation.BuiltIns()[c]) }

// collationByOID returns nil if there is none.
func (c *Catalog) collationByOID(oid types.OID) *schema.Collation {
	if i := slices.IndexFunc(builtInCollations(), func(c *schema.Collation) bool { return c.OID == oid }); i >= 0 {
		return builtInCollations()[i]
	}
	defined, _ := c.Member(oid).(*schema.Collation)
	return defined
}

func (c *Catalog) isVisibleCollation(of *schema.Collation) bool {
	found, _ := sqlfront.FindCollation(c, []*pg_query.Node{pg_query.MakeStrNode(of.Name)})
	return collationOID(found) == of.OID
}

// collationName returns the name of a collation, with its schema if it needs one.
func (c *Catalog) collationName(oid types.OID) (string, bool) {
	found := c.collationByOID(oid)
	if found == nil {
		return "", false
	}
	return pick(c.isVisibleCollation(found), c.quote(found.Name), c.qualified(found.Schema, found.Name)), true
}

// collationFacts returns the full name of a column's collation, unless that is the default.
func (c *Catalog) collationFacts(column *schema.Column) []types.Value {
	if found := c.collationByOID(collationOID(column.EffectiveCollation())); found != nil && found.Rule != types.DefaultCollation {
		return c.memberName(found, found.Name)
	}
	return []types.Value{null, null, null}
}
