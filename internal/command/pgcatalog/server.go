package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views describe the server as a whole.
func init() {
	define(12130, "pg_config", "name text, setting text", func(l *listing) { l.add(text("VERSION"), text("PostgreSQL "+settings.ServerVersion)) })
	define(12593, "information_schema.sql_implementation_info", `implementation_info_id varchar, implementation_info_name varchar, integer_value int4,
		character_value varchar, comments varchar = null`, func(l *listing) {
		l.add(text("2"), text("DATA SOURCE NAME"), null, text(l.databaseName()))
		l.add(text("17"), text("DBMS NAME"), null, text("Winnow"))
		l.add(text("18"), text("DBMS VERSION"), null, text(settings.ServerVersion))
		l.add(text("10003"), text("CATALOG NAME"), null, text("Y"))
	})
	define(12603, "information_schema.sql_sizing", "sizing_id int4, sizing_name varchar, supported_value int4, comments varchar = null", func(l *listing) {
		longest := num(types.Name.Info().Length - 1)
		l.add(num(30), text("MAXIMUM COLUMN NAME LENGTH"), longest)
		l.add(num(31), text("MAXIMUM CURSOR NAME LENGTH"), longest)
		l.add(num(32), text("MAXIMUM SCHEMA NAME LENGTH"), longest)
		l.add(num(34), text("MAXIMUM CATALOG NAME LENGTH"), longest)
		l.add(num(35), text("MAXIMUM TABLE NAME LENGTH"), longest)
		l.add(num(107), text("MAXIMUM USER NAME LENGTH"), longest)
		l.add(num(10005), text("MAXIMUM IDENTIFIER LENGTH"), longest)
	})
}
