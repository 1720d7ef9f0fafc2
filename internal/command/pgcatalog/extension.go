package pgcatalog

import (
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

func init() {
	define(extensionCatalog, "pg_extension", `oid oid, extname, extowner oid = 10, extnamespace oid = 11, extrelocatable bool = f, extversion text,
		extconfig oid[] = null, extcondition text[] = null`, func(l *listing) { l.add(num(winnowExtension), text(winnowSchema), text(extensionVersion)) })
	define(12081, "pg_available_extensions", "name, default_version text, installed_version text, comment text", func(l *listing) {
		l.add(text(winnowSchema), text(extensionVersion), text(extensionVersion), text(extensionComment))
	})
	define(12085, "pg_available_extension_versions", `name, version text, installed bool = t, superuser bool = t, trusted bool = f,
		relocatable bool = f, schema = pg_catalog, requires name[] = null, comment text`, func(l *listing) {
		l.add(text(winnowSchema), text(extensionVersion), text(extensionComment))
	})
	provideSet(func(call) [][]types.Value {
		return [][]types.Value{{text(winnowSchema), text(extensionVersion), text(extensionComment)}}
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
	l.depend(address{catalog: wrapperCatalog, oid: parquetWrapper}, extension, member)
	l.depend(address{catalog: serverCatalog, oid: parquetServer}, extension, member)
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
