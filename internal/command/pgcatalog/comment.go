package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(2609, "pg_description", "objoid oid, classoid oid, objsubid int4, description text", func(l *listing) {
		l.eachComment(l.relations("objoid"), func(on address, comment string) { l.add(num(on.oid), num(on.catalog), num(on.field), text(comment)) })
	})
	define(2396, "pg_shdescription", "objoid oid, classoid oid, description text", func(l *listing) {
		for database := range l.Catalog.Catalog().Databases() {
			if database.Comment != "" {
				l.add(num(database.OID), num(databaseCatalog), text(database.Comment))
			}
		}
		for role := range l.Catalog.Catalog().Roles() {
			if role.Comment != "" {
				l.add(num(role.OID), num(authidCatalog), text(role.Comment))
			}
		}
	})
	provideFact(func(c call) types.Value {
		return c.findComment(c.oid(0), func(on address) bool {
			return on.field == 0 && (len(c.args) == 1 || relationsByOID[on.catalog].Name == c.text(1))
		})
	}, "obj_description(oid) text", "obj_description(oid, name) text")
	provideFact(func(c call) types.Value {
		return c.findComment(c.oid(0), func(on address) bool { return on.catalog == classCatalog && int64(on.field) == c.args[1].Int })
	}, "col_description(oid, int4) text")
	provideFact(func(c call) types.Value {
		if database, ok := c.Catalog.Catalog().Object(c.oid(0)).(*schema.Database); ok && c.text(1) == "pg_database" {
			return textOrNull(database.Comment)
		}
		if role := c.Catalog.Catalog().Role(c.oid(0)); role != nil && c.text(1) == "pg_authid" {
			return textOrNull(role.Comment)
		}
		return null
	}, "shobj_description(oid, name) text")
}

func (c *Catalog) findComment(oid types.OID, matches func(address) bool) types.Value {
	var tables []*schema.Table
	if table := c.tableOf(oid); table != nil {
		tables = append(tables, table)
	}
	found := null
	c.eachComment(tables, func(on address, comment string) {
		if on.oid == oid && matches(on) {
			found = text(comment)
		}
	})
	return found
}

// eachComment visits the comments on every schema, and those on and within the given relations.
func (c *Catalog) eachComment(tables []*schema.Table, visit func(on address, comment string)) {
	note := func(on address, comment string) {
		if comment != "" {
			visit(on, comment)
		}
	}
	note(address{catalog: extensionCatalog, oid: winnowExtension}, extensionComment)
	for _, namespace := range c.contents().namespaces {
		// pg_dump takes any other comment on public, or none, for a change that it must restore.
		comment := pick(namespace.Name == "public" && namespace.Comment == "", "standard public schema", namespace.Comment)
		note(address{catalog: namespaceCatalog, oid: namespace.OID}, comment)
	}
	c.eachMemberComment(note)
	for _, s := range c.contents().subscriptions {
		note(address{catalog: subscriptionCatalog, oid: s.OID}, s.Comment)
	}
	for _, table := range tables {
		note(address{catalog: pick(table.Kind == schema.Composite, typeCatalog, classCatalog), oid: table.OID}, table.Comment)
		for i := range table.Columns {
			note(address{classCatalog, table.OID, table.Columns[i].Field}, table.Columns[i].Comment)
		}
		for _, constraint := range table.Constraints {
			note(address{catalog: pick(constraint.FromIndex, classCatalog, constraintCatalog), oid: constraint.OID}, constraint.Comment)
		}
		for _, index := range table.Indexes {
			note(class(index.OID), index.Comment)
		}
	}
}
