package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	wrapperCatalog types.OID = 2328
	serverCatalog  types.OID = 1417
)

// foreignServer is built in, and has a wrapper of the same name.
type foreignServer struct {
	name         string
	wrapper, oid types.OID
}

var foreignServers = []foreignServer{{schema.ParquetServer, 15101, 15102}, {schema.IcebergServer, 15103, 15104}}

func forEachServer(add func(*listing, foreignServer)) func(*listing) {
	return func(l *listing) {
		for _, server := range foreignServers {
			add(l, server)
		}
	}
}

// serverWhere returns the zero one if none passes the test.
func serverWhere(test func(foreignServer) bool) foreignServer {
	if i := slices.IndexFunc(foreignServers, test); i >= 0 {
		return foreignServers[i]
	}
	return foreignServer{}
}

func init() {
	define(wrapperCatalog, "pg_foreign_data_wrapper", `oid oid, fdwname, fdwowner oid = 10, fdwhandler oid = 0, fdwvalidator oid = 0,
		fdwacl aclitem[] = null, fdwoptions text[] = null`, forEachServer(func(l *listing, s foreignServer) { l.add(num(s.wrapper), text(s.name)) }))
	define(serverCatalog, "pg_foreign_server", `oid oid, srvname, srvowner oid = 10, srvfdw oid, srvtype text = null, srvversion text = null,
		srvacl aclitem[] = null, srvoptions text[] = null`, forEachServer(func(l *listing, s foreignServer) { l.add(num(s.oid), text(s.name), num(s.wrapper)) }))
	define(3118, "pg_foreign_table", "ftrelid oid, ftserver oid, ftoptions text[]", func(l *listing) {
		for _, table := range l.relations("ftrelid") {
			if table.Kind == schema.Foreign {
				server := serverWhere(func(s foreignServer) bool { return s.name == table.ServerName() })
				l.add(num(table.OID), num(server.oid), list(types.TextOID, each(tableOptions(table), func(o [2]string) types.Value { return text(o[0] + "=" + o[1]) })))
			}
		}
	})

	const wrapper = "foreign_data_wrapper_catalog, foreign_data_wrapper_name"
	define(12712, "information_schema.foreign_data_wrappers", wrapper+`, authorization_identifier, library_name varchar = null,
		foreign_data_wrapper_language varchar = c`, forEachServer(func(l *listing, s foreignServer) {
		l.add(text(l.databaseName()), text(s.name), text(l.roleName(schema.BootstrapRole)))
	}))
	define(12725, "information_schema.foreign_servers", "foreign_server_catalog, foreign_server_name, "+wrapper+
		", foreign_server_type varchar = null, foreign_server_version varchar = null, authorization_identifier", forEachServer(func(l *listing, s foreignServer) {
		l.add(text(l.databaseName()), text(s.name), text(l.databaseName()), text(s.name), text(l.roleName(schema.BootstrapRole)))
	}))

	const named = "foreign_table_catalog, foreign_table_schema, foreign_table_name, "
	forEachForeign := func(add func(*listing, *schema.Table)) func(*listing) {
		return forEachTable(func(l *listing, table *schema.Table) {
			if table.Kind == schema.Foreign {
				add(l, table)
			}
		})
	}
	define(13100, "information_schema.foreign_tables", named+"foreign_server_catalog, foreign_server_name",
		forEachForeign(func(l *listing, table *schema.Table) {
			l.addNamed(table, table.Name, text(l.databaseName()), text(table.ServerName()))
		}))
	define(13101, "information_schema.foreign_table_options", named+"option_name, option_value varchar",
		forEachForeign(func(l *listing, table *schema.Table) {
			for _, option := range tableOptions(table) {
				l.addNamed(table, table.Name, text(option[0]), text(option[1]))
			}
		}))
	define(13102, "information_schema.column_options", "table_catalog, table_schema, table_name, column_name, option_name = column_name, option_value varchar",
		forEachTable(func(l *listing, table *schema.Table) {
			for i := range table.Columns {
				if column := &table.Columns[i]; !columnOptions(table, column).Null {
					l.addNamed(table, table.Name, text(column.Name), text(column.StoredName))
				}
			}
		}))
}

// columnOptions returns the OPTIONS of a column, which has some only if the files know it by another name.
func columnOptions(table *schema.Table, column *schema.Column) types.Value {
	if table == nil || table.Kind != schema.Foreign || column.StoredName == column.Name {
		return null
	}
	return list(types.TextOID, []types.Value{text("column_name=" + column.StoredName)})
}

// tableOptions returns the names and values of the OPTIONS of a foreign table.
func tableOptions(table *schema.Table) [][2]string {
	options := [][2]string{{"path", table.Location}}
	if table.ManualRefresh {
		options = append(options, [2]string{"refresh", "manual"})
	}
	return options
}
