package pgcatalog

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/types"
)

// utf8Encoding is PostgreSQL's number for the only encoding that Winnow has.
const utf8Encoding = 6

func init() {
	provideFact(func(c call) types.Value { return text(c.databaseName()) }, "current_database() name")
	provideFact(currentSchema, "current_schema() name")
	provideFact(currentSchemas, "current_schemas(bool) name[]")
	provideFact(func(c call) types.Value { return num(c.Session.ProcessID()) }, "pg_backend_pid() int4")
	provideFact(func(c call) types.Value { return num(c.namespaceOID(c.TempSchema())) }, "pg_my_temp_schema() oid")
	provideFact(func(c call) types.Value {
		namespace := c.namespaceByOID(c.oid(0))
		return flag(namespace != nil && namespace.Temporary && namespace.Name != c.TempSchema())
	}, "pg_is_other_temp_schema(oid) bool")
	provideFact(func(c call) types.Value { return text(c.ExportSnapshot()) }, "pg_export_snapshot() text volatile")

	provideConstant(text("PostgreSQL "+settings.ServerVersion+" (Winnow) on "+runtime.GOARCH+"-"+runtime.GOOS+", compiled by "+runtime.Version()), "version() text")
	provideConstant(timeOrNull(time.Now()), "pg_postmaster_start_time() timestamptz")
	provideConstant(text("UTF8"), "pg_client_encoding getdatabaseencoding() name")
	provideFact(func(c call) types.Value { return text(pick(c.args[0].Int == utf8Encoding, "UTF8", "")) }, "pg_encoding_to_char(int4) name")
	provideFact(func(c call) types.Value {
		return num(pick(strings.EqualFold(strings.ReplaceAll(c.text(0), "-", ""), "UTF8"), utf8Encoding, -1))
	}, "pg_char_to_encoding(name) int4")

	provideSet(func(call) [][]types.Value { return keywords() }, "pg_get_keywords() record", output("word", types.TextOID),
		output("catcode", types.SingleCharOID), output("barelabel", types.BoolOID), output("catdesc", types.TextOID), output("baredesc", types.TextOID))
	provideSet(func(c call) [][]types.Value {
		return each(types.UnpackArray(c.types[0], c.text(0)).Elements, func(option types.Value) []types.Value {
			name, value, hasValue := strings.Cut(option.Bytes, "=")
			return []types.Value{text(name), pick(hasValue, text(value), null)}
		})
	}, "pg_options_to_table(text[]) record", output("option_name", types.TextOID), output("option_value", types.TextOID))
}

func currentSchema(c call) types.Value {
	if path := c.SearchPath(); len(path) > 0 {
		return text(path[0])
	}
	return null
}

func currentSchemas(c call) types.Value {
	path := c.SearchPath()
	if withImplicit := c.option(0); withImplicit {
		path = slices.Insert(path, 0, catalogSchema)
		if temp := c.TempSchema(); c.Catalog.Catalog().Namespace(c.Database(), temp) != nil && !slices.Contains(path, temp) {
			path = slices.Insert(path, 0, temp)
		}
	}
	return types.PackArray(types.Of(types.NameArrayOID), each(path, text)...)
}
