package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// This file shows the types that users define.

func init() {
	define(3501, "pg_enum", "oid oid, enumtypid oid, enumsortorder float4, enumlabel", func(l *listing) {
		for _, enum := range l.definedTypes("enumtypid") {
			for i, label := range enum.Labels {
				l.add(num(label.OID), num(enum.OID), types.FloatValue(float64(i+1)), text(label.Name))
			}
		}
	})
	define(13031, "information_schema.domains", `domain_catalog, domain_schema, domain_name, data_type varchar, character_maximum_length int4,
		character_octet_length int4, character_set_catalog = null, character_set_schema = null, character_set_name = null, collation_catalog,
		collation_schema, collation_name, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
		interval_type varchar, interval_precision int4 = null, domain_default varchar, udt_catalog, udt_schema, udt_name, scope_catalog = null,
		scope_schema = null, scope_name = null, maximum_cardinality int4 = null, dtd_identifier = 1`, forEachDomain(func(l *listing, d *schema.Type) {
		over := pick(d.Over.IsDefined(), types.Type{}, d.Over) // the standard looks no further down
		l.add(slices.Concat(l.memberName(d, d.Name), []types.Value{text(pick(d.Over.IsDefined(), userDefined, d.Over.Bare().String()))}, lengthFacts(over), l.collationFacts(&d.Subject().Columns[0]),
			numericFacts(over), timeFacts(over), []types.Value{l.domainDefault(d)}, l.typeFacts(d.Over))...)
	}))
	define(13041, "information_schema.domain_constraints", `constraint_catalog, constraint_schema, constraint_name, domain_catalog, domain_schema,
		domain_name, is_deferrable varchar = NO, initially_deferred varchar = NO`, forEachDomain(func(l *listing, d *schema.Type) {
		for _, check := range d.Checks {
			l.add(append(l.memberName(d, check.Name), l.memberName(d, d.Name)...)...)
		}
	}))
	define(13042, "information_schema.domain_udt_usage", "udt_catalog, udt_schema, udt_name, domain_catalog, domain_schema, domain_name",
		forEachDomain(func(l *listing, d *schema.Type) { l.add(append(l.typeFacts(d.Over), l.memberName(d, d.Name)...)...) }))
	define(13043, "information_schema.column_domain_usage", "domain_catalog, domain_schema, domain_name, table_catalog, table_schema, table_name, column_name",
		forEachTable(func(l *listing, table *schema.Table) {
			for _, column := range table.Columns {
				if column.Type.IsDomain() {
					l.add(slices.Concat(l.typeFacts(column.Type), l.fullName(table, table.Name), []types.Value{text(column.Name)})...)
				}
			}
		}))
}

// definedTypes returns the enums and domains whose rows the scan could keep. The named columns hold the OID of one.
func (l *listing) definedTypes(columns ...string) (defined []*schema.Type) {
	oids, confined := l.only(columns...)
	for _, t := range l.contents().types {
		if !confined || slices.Contains(oids, num(t.OID)) {
			defined = append(defined, t)
		}
	}
	return defined
}

// forEachDomain fills a relation from the domains that the user may know of.
func forEachDomain(add func(*listing, *schema.Type)) func(*listing) {
	return func(l *listing) {
		for _, t := range l.contents().types {
			if t.IsDomain() && (l.Rights().Owns(t) || l.Rights().Has(t, schema.Usage)) {
				add(l, t)
			}
		}
	}
}

// memberName is fullName for any member.
func (c *Catalog) memberName(member schema.Member, name string) []types.Value {
	return []types.Value{text(c.databaseName()), text(member.Path().Schema), text(name)}
}

// typeFacts returns the database, schema and name of a type.
func (c *Catalog) typeFacts(t types.Type) []types.Value {
	if member := c.Member(t.Named().OID()); member != nil {
		return c.memberName(member, t.Info().Name)
	}
	return []types.Value{text(c.databaseName()), text(catalogSchema), text(t.Info().Name)}
}

func (c *Catalog) domainDefault(domain *schema.Type) types.Value {
	if domain.Default.IsZero() {
		return null
	}
	shown, _ := c.showExpression(&schema.Table{}, domain.Default, domain.Over.OID(), false)
	return text(shown)
}

// isVisibleType reports whether the search path finds a type by its bare name.
func (c *Catalog) isVisibleType(t types.Type) bool {
	found, _ := c.Type(schema.Name{Name: t.Named().Info().Name})
	return found.OID() == t.Named().OID()
}

// definedTypeName returns the name of a type that is not built in, with its schema if it needs one.
func (c *Catalog) definedTypeName(oid types.OID) (string, bool) {
	t := c.typeOrNone(oid)
	member := c.Member(t.Named().OID())
	if member == nil {
		return "", false
	}
	path := member.Path()
	return pick(c.isVisibleType(t), c.quote(path.Name), c.qualified(path.Schema, path.Name)) + pick(member.ID() == oid, "", "[]"), true
}

// domainCheckByOID returns a nil check if there is none.
func (c *Catalog) domainCheckByOID(oid types.OID) (*schema.Type, *schema.Constraint) {
	for _, domain := range c.contents().types {
		for i := range domain.Checks {
			if domain.Checks[i].OID == oid {
				return domain, &domain.Checks[i]
			}
		}
	}
	return nil, nil
}

func (c *Catalog) showDomainCheck(domain *schema.Type, check *schema.Constraint, pretty bool) string {
	condition, _ := c.showExpression(domain.Subject(), check.Expr, types.BoolOID, pretty)
	return "(" + sqlfront.WithKeywordValue(condition) + ")"
}

// dependOnTypes records the types that are not built in.
func (l *listing) dependOnTypes(from address, used ...types.Type) {
	for _, t := range used {
		if t.IsDefined() {
			l.depend(from, address{catalog: typeCatalog, oid: t.OID()}, normal)
		}
	}
}

func (l *listing) addTypeDependencies() {
	for _, member := range l.contents().members {
		own := address{catalog: typeCatalog, oid: member.ID()}
		namespace := address{catalog: namespaceCatalog, oid: l.namespaceOID(member.Path().Schema)}
		switch member := member.(type) {
		case *schema.Collation:
			l.depend(address{catalog: collationCatalog, oid: member.OID}, namespace, normal)
			continue
		case *schema.Type:
			l.depend(own, namespace, normal)
			l.dependOnTypes(own, member.Over)
			l.dependOnNamed(own, append(schema.CollationsUsed(member.Collation), member.Default.Uses...))
			for _, check := range member.Checks {
				l.depend(address{catalog: constraintCatalog, oid: check.OID}, own, automatic)
				l.dependOnNamed(address{catalog: constraintCatalog, oid: check.OID}, check.Expr.Uses)
			}
		case *schema.Table:
			switch member.Kind {
			case schema.Sequence:
				continue
			case schema.Composite:
				l.depend(own, namespace, normal)
				l.depend(class(member.OID), own, internal)
			default:
				l.depend(own, class(member.OID), internal)
			}
			for _, column := range member.Columns {
				l.dependOnTypes(address{classCatalog, member.OID, column.Field}, column.Type)
				l.dependOnNamed(address{classCatalog, member.OID, column.Field}, schema.CollationsUsed(column.Collation))
			}
		default:
			continue
		}
		l.depend(address{catalog: typeCatalog, oid: member.ID() + types.ArrayOffset}, own, internal)
	}
}

// eachMemberComment visits the comments on the members of schemas that are not relations, and on the checks of domains.
func (c *Catalog) eachMemberComment(note func(on address, comment string)) {
	for _, t := range c.contents().types {
		note(address{catalog: typeCatalog, oid: t.OID}, t.Comment)
		for _, check := range t.Checks {
			note(address{catalog: constraintCatalog, oid: check.OID}, check.Comment)
		}
	}
	for _, routine := range c.contents().routines {
		note(address{catalog: procCatalog, oid: routine.OID}, routine.Comment)
	}
	for _, extension := range c.contents().extensions {
		note(address{catalog: extensionCatalog, oid: extension.OID}, extension.Comment)
	}
	for _, collation := range c.contents().collations {
		note(address{catalog: collationCatalog, oid: collation.OID}, collation.Comment)
	}
}
