package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views of information_schema show composite types, and where types are described.
func init() {
	const characterSet = "character_set_catalog = null, character_set_schema = null, character_set_name = null, "
	define(12660, "information_schema.user_defined_types", `user_defined_type_catalog, user_defined_type_schema, user_defined_type_name,
		user_defined_type_category varchar = STRUCTURED, is_instantiable varchar = YES, is_final varchar = null, ordering_form varchar = null,
		ordering_category varchar = null, ordering_routine_catalog = null, ordering_routine_schema = null, ordering_routine_name = null,
		reference_type varchar = null, data_type varchar = null, character_maximum_length int4 = null, character_octet_length int4 = null, `+
		characterSet+`collation_catalog = null, collation_schema = null, collation_name = null, numeric_precision int4 = null,
		numeric_precision_radix int4 = null, numeric_scale int4 = null, datetime_precision int4 = null, interval_type varchar = null,
		interval_precision int4 = null, source_dtd_identifier = null, ref_dtd_identifier = null`,
		forEachComposite(func(l *listing, t *schema.Table) { l.addNamed(t, t.Name) }))
	define(12442, "information_schema.attributes", `udt_catalog, udt_schema, udt_name, attribute_name, ordinal_position int4,
		attribute_default varchar = null, is_nullable varchar = YES, data_type varchar, character_maximum_length int4, character_octet_length int4, `+
		characterSet+`collation_catalog, collation_schema, collation_name, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
		datetime_precision int4, interval_type varchar, interval_precision int4 = null, attribute_udt_catalog, attribute_udt_schema,
		attribute_udt_name, scope_catalog = null, scope_schema = null, scope_name = null, maximum_cardinality int4 = null, dtd_identifier,
		is_derived_reference_attribute varchar = NO`, forEachComposite(func(l *listing, composite *schema.Table) {
		for _, column := range composite.Columns {
			t := column.Type
			l.addNamed(composite, composite.Name, slices.Concat([]types.Value{text(column.Name), num(column.Field), standardType(t)}, lengthFacts(t),
				l.collationFacts(&column), numericFacts(t), timeFacts(t), l.typeFacts(t), []types.Value{digits(int64(column.Field))})...)
		}
	}))
	define(12685, "information_schema.data_type_privileges", "object_catalog, object_schema, object_name, object_type varchar, dtd_identifier", func(l *listing) {
		addColumnsAs := func(kind string) func(*listing, *schema.Table) {
			return func(l *listing, t *schema.Table) {
				for _, column := range t.Columns {
					l.addNamed(t, t.Name, text(kind), digits(int64(column.Field)))
				}
			}
		}
		forEachComposite(addColumnsAs("USER-DEFINED TYPE"))(l)
		forEachTable(addColumnsAs("TABLE"))(l)
		forEachDomain(func(l *listing, d *schema.Type) { l.add(append(l.memberName(d, d.Name), text("DOMAIN"), digits(1))...) })(l)
		for _, r := range l.contents().routines {
			for position := range int64(len(r.Parameters) + 1) {
				l.add(append(l.specificName(procedureOf(r)), text("ROUTINE"), digits(position))...)
			}
		}
	})
}

func forEachComposite(add func(*listing, *schema.Table)) func(*listing) {
	return func(l *listing) {
		for _, t := range l.contents().relations {
			if t.Kind == schema.Composite && (l.Rights().Owns(t) || l.Rights().Has(t, schema.Usage)) {
				add(l, t)
			}
		}
	}
}
