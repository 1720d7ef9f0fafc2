package pgcatalog

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(13033, "information_schema.routines", `specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema,
		routine_name, routine_type varchar, module_catalog = null, module_schema = null, module_name = null, udt_catalog = null,
		udt_schema = null, udt_name = null, data_type varchar, character_maximum_length int4 = null, character_octet_length int4 = null,
		character_set_catalog = null, character_set_schema = null, character_set_name = null, collation_catalog = null, collation_schema = null,
		collation_name = null, numeric_precision int4 = null, numeric_precision_radix int4 = null, numeric_scale int4 = null,
		datetime_precision int4 = null, interval_type varchar = null, interval_precision int4 = null, type_udt_catalog,
		type_udt_schema, type_udt_name, scope_catalog = null, scope_schema = null, scope_name = null,
		maximum_cardinality int4 = null, dtd_identifier = 0, routine_body varchar, routine_definition varchar,
		external_name varchar = null, external_language varchar, parameter_style varchar = GENERAL, is_deterministic varchar,
		sql_data_access varchar = MODIFIES, is_null_call varchar, sql_path varchar = null, schema_level_routine varchar = YES,
		max_dynamic_result_sets int4 = 0, is_user_defined_cast varchar = null, is_implicitly_invocable varchar = null,
		security_type varchar, to_sql_specific_catalog = null, to_sql_specific_schema = null, to_sql_specific_name = null,
		as_locator varchar = NO, created timestamptz = null, last_altered timestamptz = null, new_savepoint_level varchar = null,
		is_udt_dependent varchar = NO, result_cast_from_data_type varchar = null, result_cast_as_locator varchar = null,
		result_cast_char_max_length int4 = null, result_cast_char_octet_length int4 = null, result_cast_char_set_catalog = null,
		result_cast_char_set_schema = null, result_cast_char_set_name = null, result_cast_collation_catalog = null,
		result_cast_collation_schema = null, result_cast_collation_name = null, result_cast_numeric_precision int4 = null,
		result_cast_numeric_precision_radix int4 = null, result_cast_numeric_scale int4 = null, result_cast_datetime_precision int4 = null,
		result_cast_interval_type varchar = null, result_cast_interval_precision int4 = null, result_cast_type_udt_catalog = null,
		result_cast_type_udt_schema = null, result_cast_type_udt_name = null, result_cast_scope_catalog = null, result_cast_scope_schema = null,
		result_cast_scope_name = null, result_cast_maximum_cardinality int4 = null, result_cast_dtd_identifier = null`,
		forEachRoutine(func(l *listing, p procedure) {
			kind, isSQL := pick(p.IsWindow() || p.NewAccumulator != nil, null, text("FUNCTION")), p.routine != nil
			source := null
			if isSQL && l.Rights().Owns(p.routine) {
				source = text(p.routine.Source)
			}
			l.add(slices.Concat(l.specificName(p), []types.Value{text(l.databaseName()), text(p.namespace), text(p.name), kind, standardType(p.Result)},
				l.typeFacts(p.Result), []types.Value{text(pick(isSQL, "SQL", "EXTERNAL")), source, text(pick(isSQL, "SQL", "INTERNAL")),
					yesOrNo(p.Volatility == function.Immutable), yesOrNo(!p.TakesNulls), text(pick(isSQL && p.routine.SecurityDefiner, "DEFINER", "INVOKER"))})...)
		}))
	define(13034, "information_schema.parameters", `specific_catalog, specific_schema, specific_name, ordinal_position int4,
		parameter_mode varchar, is_result varchar = NO, as_locator varchar = NO, parameter_name, data_type varchar,
		character_maximum_length int4 = null, character_octet_length int4 = null, character_set_catalog = null, character_set_schema = null,
		character_set_name = null, collation_catalog = null, collation_schema = null, collation_name = null, numeric_precision int4 = null,
		numeric_precision_radix int4 = null, numeric_scale int4 = null, datetime_precision int4 = null, interval_type varchar = null,
		interval_precision int4 = null, udt_catalog, udt_schema, udt_name, scope_catalog = null, scope_schema = null,
		scope_name = null, maximum_cardinality int4 = null, dtd_identifier = null, parameter_default varchar`,
		forEachRoutine(func(l *listing, p procedure) {
			parameters := each(p.Args, func(t types.Type) schema.Parameter { return schema.Parameter{Type: t, Mode: schema.In} })
			if p.routine != nil {
				parameters = p.routine.Parameters
			}
			for i, one := range parameters {
				mode := pick(one.Mode == schema.InOut, "INOUT", pick(one.IsInput(), "IN", "OUT"))
				l.add(slices.Concat(l.specificName(p), []types.Value{num(i + 1), text(mode), textOrNull(one.Name), standardType(one.Type)},
					l.typeFacts(one.Type), []types.Value{textOrNull(l.defaultArgument(one))})...)
			}
		}))
}

func forEachRoutine(add func(l *listing, p procedure)) func(*listing) {
	return func(l *listing) {
		for _, p := range slices.Concat(procedures().all, each(l.contents().routines, procedureOf)) {
			if !p.isOperator && l.wants(p.namespace, "specific_schema", "routine_schema") {
				add(l, p)
			}
		}
	}
}

// specificName returns a full name that no other function has.
func (c *Catalog) specificName(p procedure) []types.Value {
	return []types.Value{text(c.databaseName()), text(p.namespace), text(fmt.Sprintf("%s_%d", p.name, p.oid))}
}
