package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The schema winnow shows as a built-in extension, as plpgsql does in PostgreSQL. That keeps it out of dumps.
const (
	extensionCatalog types.OID = 3079
	winnowExtension  types.OID = 15100
	extensionVersion           = "1.0"
	extensionComment           = "views and functions for statistics and storage"
)

// packages returns all that can be listed as available, each with its version if it is installed.
func (c *Catalog) packages(list func(known schema.Package, installed types.Value)) {
	list(schema.Package{Name: winnowSchema, Version: extensionVersion, Comment: extensionComment}, text(extensionVersion))
	for _, known := range schema.Packages {
		installed := slices.ContainsFunc(c.contents().extensions, func(e *schema.Extension) bool { return e.Name == known.Name })
		list(known, pick(installed, text(known.Version), null))
	}
}

func init() {
	define(extensionCatalog, "pg_extension", `oid oid, extname, extowner oid, extnamespace oid, extrelocatable bool, extversion text,
		extconfig oid[] = null, extcondition text[] = null`, func(l *listing) {
		l.add(num(winnowExtension), text(winnowSchema), num(schema.BootstrapRole), num(systemSchema(catalogSchema).OID), no, text(extensionVersion))
		for _, e := range l.contents().extensions {
			l.add(num(e.OID), text(e.Name), num(e.Owner()), num(l.namespaceOID(e.Schema)), yes, text(schema.PackageNamed(e.Name).Version))
		}
	})
	define(12081, "pg_available_extensions", "name, default_version text, installed_version text, comment text", func(l *listing) {
		l.packages(func(p schema.Package, installed types.Value) {
			l.add(text(p.Name), text(p.Version), installed, text(p.Comment))
		})
	})
	define(12085, "pg_available_extension_versions", `name, version text, installed bool, superuser bool = t, trusted bool,
		relocatable bool, schema, requires name[] = null, comment text`, func(l *listing) {
		l.packages(func(p schema.Package, installed types.Value) {
			isOurs := p.Name == winnowSchema
			l.add(text(p.Name), text(p.Version), flag(!installed.Null), flag(!isOurs), flag(!isOurs), pick(isOurs, text(catalogSchema), null), text(p.Comment))
		})
	})
	provideSet(func(c call) (rows [][]types.Value) {
		c.packages(func(p schema.Package, _ types.Value) {
			rows = append(rows, []types.Value{text(p.Name), text(p.Version), text(p.Comment)})
		})
		return rows
	}, "pg_available_extensions() record", output("name", types.NameOID), output("default_version", types.TextOID), output("comment", types.TextOID))

	// pg_dump restores any privilege on a system object that is not listed here.
	define(3394, "pg_init_privs", "objoid oid, classoid oid, objsubid int4 = 0, privtype char = i, initprivs aclitem[]", func(l *listing) {
		add := func(object schema.Owned, catalog types.OID) {
			if acl := l.acl(object); !acl.Null {
				l.add(num(object.ID()), num(catalog), acl)
			}
		}
		for _, namespace := range systemSchemas {
			add(namespace, namespaceCatalog)
		}
		for _, table := range systemRelations() {
			add(table, classCatalog)
		}
	})
}

func (l *listing) addExtensionMembers() {
	extension := address{catalog: extensionCatalog, oid: winnowExtension}
	l.depend(address{catalog: namespaceCatalog, oid: systemSchema(winnowSchema).OID}, extension, member)
	for _, server := range foreignServers {
		l.depend(address{catalog: wrapperCatalog, oid: server.wrapper}, extension, member)
		l.depend(address{catalog: serverCatalog, oid: server.oid}, extension, member)
	}
	for _, table := range systemRelations() {
		if table.Schema == winnowSchema {
			l.depend(class(table.OID), extension, member)
		}
	}
	for _, p := range procedures().all {
		if p.namespace == winnowSchema {
			l.depend(address{catalog: procCatalog, oid: p.oid}, extension, member)
		}
	}
}
