package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The columns of information_schema have the types beneath PostgreSQL's domains.
func init() {
	define(13010, "information_schema.schemata", `catalog_name, schema_name, schema_owner, default_character_set_catalog = null,
		default_character_set_schema = null, default_character_set_name = null, sql_path varchar = null`, func(l *listing) {
		for _, namespace := range l.contents().namespaces {
			if l.Rights().Owns(namespace) || l.Rights().Has(namespace, schema.Usage|schema.Create) {
				l.add(text(l.databaseName()), text(namespace.Name), l.ownerName(namespace))
			}
		}
	})
	define(13011, "information_schema.character_sets", `character_set_catalog = null, character_set_schema = null, character_set_name = UTF8,
		character_repertoire = UCS, form_of_use = UTF8, default_collate_catalog, default_collate_schema = null, default_collate_name = null`,
		func(l *listing) { l.add(text(l.databaseName())) })
	define(13012, "information_schema.tables", `table_catalog, table_schema, table_name, table_type varchar, self_referencing_column_name = null,
		reference_generation varchar = null, user_defined_type_catalog = null, user_defined_type_schema = null, user_defined_type_name = null,
		is_insertable_into varchar, is_typed varchar = NO, commit_action varchar = null`, forEachTable(func(l *listing, table *schema.Table) {
		l.addNamed(table, table.Name, text(pick(table.Temporary, "LOCAL TEMPORARY", tableTypes[relkind(table)])), yesOrNo(l.isUpdatable(table)))
	}))
	define(13013, "information_schema.columns", `table_catalog, table_schema, table_name, column_name, ordinal_position int4, column_default varchar,
		is_nullable varchar, data_type varchar, character_maximum_length int4, character_octet_length int4, numeric_precision int4,
		numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, interval_type varchar, interval_precision int4 = null,
		character_set_catalog = null, character_set_schema = null, character_set_name = null, collation_catalog, collation_schema,
		collation_name, domain_catalog, domain_schema, domain_name, udt_catalog, udt_schema, udt_name,
		scope_catalog = null, scope_schema = null, scope_name = null, maximum_cardinality int4 = null, dtd_identifier, is_self_referencing varchar = NO,
		is_identity varchar, identity_generation varchar, identity_start varchar, identity_increment varchar, identity_maximum varchar,
		identity_minimum varchar, identity_cycle varchar, is_generated varchar, generation_expression varchar, is_updatable varchar`,
		forEachTable(addColumns))
	define(13032, "information_schema.element_types", `object_catalog, object_schema, object_name, object_type varchar = TABLE,
		collection_type_identifier, data_type varchar, character_maximum_length int4 = null, character_octet_length int4 = null,
		character_set_catalog = null, character_set_schema = null, character_set_name = null, collation_catalog, collation_schema, collation_name,
		numeric_precision int4 = null, numeric_precision_radix int4 = null, numeric_scale int4 = null, datetime_precision int4 = null,
		interval_type varchar = null, interval_precision int4 = null, domain_default varchar = null, udt_catalog, udt_schema, udt_name,
		scope_catalog = null, scope_schema = null, scope_name = null, maximum_cardinality int4 = null, dtd_identifier`, forEachTable(addElementTypes))
	define(13014, "information_schema.views", `table_catalog, table_schema, table_name, view_definition varchar, check_option varchar,
		is_updatable varchar, is_insertable_into varchar, is_trigger_updatable varchar = NO, is_trigger_deletable varchar = NO,
		is_trigger_insertable_into varchar = NO`, forEachTable(func(l *listing, table *schema.Table) {
		if relkind(table) == 'v' {
			updatable, option := yesOrNo(l.isUpdatable(table)), "NONE"
			if table.View != nil && table.View.CheckOption != "" {
				option = strings.ToUpper(string(table.View.CheckOption))
			}
			l.addNamed(table, table.Name, l.viewDefinition(table), text(option), updatable, updatable)
		}
	}))
	define(13015, "information_schema.view_table_usage", "view_catalog, view_schema, view_name, table_catalog, table_schema, table_name", func(l *listing) {
		for _, view := range l.relationsOfKind('v', "view_name") {
			for _, table := range each(view.Reads(), l.ByOID) {
				if l.maySee(table) {
					l.addNamed(view, view.Name, l.fullName(table, table.Name)...)
				}
			}
		}
	})
	define(13018, "information_schema.view_column_usage", "view_catalog, view_schema, view_name, table_catalog, table_schema, table_name, column_name",
		func(l *listing) {
			for _, view := range l.relationsOfKind('v', "view_name") {
				for _, table := range each(view.Reads(), l.ByOID) {
					for _, column := range pick(l.maySee(table), table.ColumnNames(fieldsRead(view.View.Query, table.OID)), nil) {
						l.addNamed(view, view.Name, append(l.fullName(table, table.Name), text(column))...)
					}
				}
			}
		})
	define(13019, "information_schema.information_schema_catalog_name", "catalog_name", func(l *listing) { l.add(text(l.databaseName())) })
	define(12467, "information_schema.collation_character_set_applicability", `collation_catalog, collation_schema, collation_name,
		character_set_catalog = null, character_set_schema = null, character_set_name = UTF8`,
		forEachCollation(func(l *listing, c *schema.Collation) { l.add(l.memberName(c, c.Name)...) }))
	define(13016, "information_schema.sequences", `sequence_catalog, sequence_schema, sequence_name, data_type varchar, numeric_precision int4,
		numeric_precision_radix int4, numeric_scale int4, start_value varchar, minimum_value varchar, maximum_value varchar, increment varchar,
		cycle_option varchar`, func(l *listing) {
		for _, table := range l.relationsOfKind('S', "sequence_name") {
			if _, owner := l.sequenceOwner(table); l.maySee(table) && !l.isOthersTemporary(table) && (owner == nil || owner.Identity == "") {
				s, t := table.Sequence, types.Of(table.Sequence.Type)
				l.addNamed(table, table.Name, slices.Concat([]types.Value{text(t.String())}, numericFacts(t),
					[]types.Value{digits(s.Start), digits(s.Min), digits(s.Max), digits(s.Increment), yesOrNo(s.Cycle)})...)
			}
		}
	})

	ofType := func(name string, facts func(types.Type) []types.Value, which int) {
		provideFact(func(c call) types.Value { return facts(c.typeAt(0).WithMod(int32(c.args[1].Int)))[which] },
			"information_schema._pg_"+name+"(oid, int4) int4")
	}
	ofType("char_max_length", lengthFacts, 0)
	ofType("char_octet_length", lengthFacts, 1)
	ofType("numeric_precision", numericFacts, 0)
	ofType("numeric_precision_radix", numericFacts, 1)
	ofType("numeric_scale", numericFacts, 2)
	ofType("datetime_precision", timeFacts, 0)
	provideSet(func(c call) (rows [][]types.Value) {
		for i, element := range types.UnpackArray(c.types[0], c.text(0)).Elements {
			rows = append(rows, []types.Value{element, num(i + 1)})
		}
		return rows
	}, "information_schema._pg_expandarray(anyarray) record", output("x", types.AnyElementOID), output("n", types.Int4OID))
}

var tableTypes = map[byte]string{'r': "BASE TABLE", 'p': "BASE TABLE", 'v': "VIEW", 'f': "FOREIGN"}

func yesOrNo(b bool) types.Value { return text(pick(b, "YES", "NO")) }
func digits(n int64) types.Value { return text(strconv.FormatInt(n, 10)) }

// forEachTable fills a relation from the tables and views that the user may know of.
func forEachTable(add func(*listing, *schema.Table)) func(*listing) {
	return func(l *listing) {
		for _, table := range l.contents().relations {
			if tableTypes[relkind(table)] != "" && !l.isOthersTemporary(table) && l.wants(table.Name, "table_name") &&
				l.wants(table.Schema, "table_schema") && l.maySee(table) {
				add(l, table)
			}
		}
	}
}

// fullName returns the database, schema and name of a table or of something within it.
func (c *Catalog) fullName(table *schema.Table, name string) []types.Value {
	return []types.Value{text(c.databaseName()), text(table.Schema), text(name)}
}

// addNamed adds a row that starts with a full name.
func (l *listing) addNamed(table *schema.Table, name string, rest ...types.Value) {
	l.add(append(l.fullName(table, name), rest...)...)
}

func addColumns(l *listing, table *schema.Table) {
	_, updatable := l.binder().Updatable(table)
	for i := range table.Columns {
		column := &table.Columns[i]
		if rights := l.Rights(); !rights.Owns(table) && !rights.HasOnColumns(table, []schema.FieldID{column.Field}, auth.ColumnPrivileges) {
			continue
		}
		t, initial := column.Type, null
		if hasDefault(column) {
			shown, _ := l.showExpression(table, column.Default, t.OID(), false)
			initial = text(shown)
		}
		domain, notNull := []types.Value{null, null, null}, column.NotNull
		if t.IsDomain() {
			domain, notNull, t = l.typeFacts(t), notNull || l.Member(t.OID()).(*schema.Type).NotNull, t.Over()
		}
		l.addNamed(table, table.Name, slices.Concat(
			[]types.Value{text(column.Name), num(column.Field), pick(column.Generated, null, initial), yesOrNo(!notNull), standardType(t)},
			lengthFacts(t), numericFacts(t), timeFacts(t), l.collationFacts(column),
			domain, l.typeFacts(t), []types.Value{digits(int64(column.Field))},
			l.identityFacts(table, column),
			[]types.Value{text(pick(column.Generated, "ALWAYS", "NEVER")), pick(column.Generated, initial, null), yesOrNo(updatable[i])})...)
	}
}

// addElementTypes describes the elements of the columns that are arrays.
func addElementTypes(l *listing, table *schema.Table) {
	for _, column := range table.Columns {
		if element := column.Type.Element(); column.Type.IsArray() {
			number := strconv.Itoa(int(column.Field))
			l.addNamed(table, table.Name, slices.Concat([]types.Value{text(number), standardType(element)}, l.collationFacts(&column),
				l.typeFacts(element), []types.Value{text("a" + number)})...)
		}
	}
}

const userDefined = "USER-DEFINED"

func standardType(t types.Type) types.Value {
	return text(pick(t.IsArray(), "ARRAY", pick(t.IsDefined(), userDefined, t.Bare().String())))
}

const (
	maxCharacterBytes = 4
	maxTextBytes      = 1 << 30
	fullTimePrecision = 6
)

// lengthFacts returns a type's greatest length in characters, and in bytes.
func lengthFacts(t types.Type) []types.Value {
	if t.IsBits() && t.Mod >= 0 {
		return []types.Value{num(t.Mod), null}
	}
	if !t.IsString() || t.Base == types.NameOID {
		return []types.Value{null, null}
	}
	if length, ok := t.MaxLength(); ok {
		return []types.Value{num(length), num(length * maxCharacterBytes)}
	}
	return []types.Value{null, num(maxTextBytes)}
}

// numericFacts returns a type's precision, radix and scale.
func numericFacts(t types.Type) []types.Value {
	switch precision, scale, declared := t.PrecisionScale(); {
	case t.IsInteger():
		return []types.Value{num(t.Info().Length * 8), num(2), num(0)}
	case t.Kind() == types.Float:
		return []types.Value{num(pick(t.Base == types.Float4OID, 24, 53)), num(2), null}
	case t.Base == types.NumericOID:
		return []types.Value{pick(declared, num(precision), null), num(10), pick(declared, num(scale), null)}
	}
	return []types.Value{null, null, null}
}

// timeFacts returns a type's digits after the second, and the fields of an interval.
func timeFacts(t types.Type) []types.Value {
	switch t.Base {
	case types.DateOID:
		return []types.Value{num(0), null}
	case types.TimeOID, types.TimestampOID, types.TimestampTZOID:
		return []types.Value{num(pick(t.Mod < 0, fullTimePrecision, t.Mod)), null}
	case types.IntervalOID:
		_, fields, _ := strings.Cut(t.String(), " ")
		return []types.Value{num(min(t.Mod&0xffff, fullTimePrecision)), textOrNull(strings.ToUpper(fields))}
	}
	return []types.Value{null, null}
}

func (c *Catalog) identityFacts(table *schema.Table, column *schema.Column) []types.Value {
	if column.Identity == "" {
		return []types.Value{yesOrNo(false), null, null, null, null, null, yesOrNo(false)}
	}
	s := c.ownedSequence(table, column).Sequence
	return []types.Value{yesOrNo(true), text(strings.ToUpper(string(column.Identity))), digits(s.Start), digits(s.Increment), digits(s.Max), digits(s.Min), yesOrNo(s.Cycle)}
}
