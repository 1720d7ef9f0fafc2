package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views of information_schema say which objects use which.
func init() {
	const (
		table    = "table_catalog, table_schema, table_name"
		specific = "specific_catalog, specific_schema, specific_name"
		routine  = specific + ", routine_catalog, routine_schema, routine_name"
	)
	define(12472, "information_schema.column_column_usage", table+", column_name, dependent_column", forEachTable(func(l *listing, t *schema.Table) {
		for _, column := range t.Columns {
			for _, source := range t.ColumnNames(column.Sources) {
				l.addNamed(t, t.Name, text(source), text(column.Name))
			}
		}
	}))
	define(12487, "information_schema.column_udt_usage", "udt_catalog, udt_schema, udt_name, "+table+", column_name", forEachTable(func(l *listing, t *schema.Table) {
		for _, column := range t.Columns {
			used := column.Type
			if used.IsDomain() {
				used = used.Over()
			}
			l.add(slices.Concat(l.typeFacts(used), l.fullName(t, t.Name), []types.Value{text(column.Name)})...)
		}
	}))
	define(12670, "information_schema.view_routine_usage", table+", "+specific, forEachTable(func(l *listing, t *schema.Table) {
		if t.View != nil {
			l.addRoutinesUsed(l.fullName(t, t.Name), t.View.Query)
		}
	}))
	define(12452, "information_schema.check_constraint_routine_usage", "constraint_catalog, constraint_schema, constraint_name, "+specific, func(l *listing) {
		forEachConstraint(func(l *listing, t *schema.Table, c *schema.Constraint) {
			if c.Kind == schema.Check {
				l.addRoutinesUsed(l.fullName(t, c.Name), c.Expr)
			}
		})(l)
		forEachDomain(func(l *listing, domain *schema.Type) {
			for _, check := range domain.Checks {
				l.addRoutinesUsed(l.memberName(domain, check.Name), check.Expr)
			}
		})(l)
	})
	define(12559, "information_schema.routine_routine_usage", routine, forEachBody(func(l *listing, r *schema.Routine, names []types.Value) {
		l.addRoutinesUsed(names[:3:3], r.Body)
	}))
	define(12564, "information_schema.routine_sequence_usage", routine+", sequence_catalog, sequence_schema, sequence_name",
		forEachBody(func(l *listing, r *schema.Routine, names []types.Value) {
			for _, used := range each(r.Body.Uses, l.ByOID) {
				if used != nil && used.Sequence != nil && l.Rights().Owns(used) {
					l.add(slices.Concat(names, l.fullName(used, used.Name))...)
				}
			}
		}))
	define(12569, "information_schema.routine_table_usage", routine+", "+table, forEachBody(func(l *listing, r *schema.Routine, names []types.Value) {
		for _, used := range l.ownTablesRead(r.Body) {
			l.add(slices.Concat(names, l.fullName(used, used.Name))...)
		}
	}))
	define(12545, "information_schema.routine_column_usage", routine+", "+table+", column_name", forEachBody(func(l *listing, r *schema.Routine, names []types.Value) {
		for _, used := range l.ownTablesRead(r.Body) {
			for _, column := range used.ColumnNames(fieldsRead(r.Body, used.OID)) {
				l.add(slices.Concat(names, l.fullName(used, used.Name), []types.Value{text(column)})...)
			}
		}
	}))
}

// forEachBody visits the functions whose bodies are bound to what they name.
func forEachBody(add func(l *listing, r *schema.Routine, names []types.Value)) func(*listing) {
	return func(l *listing) {
		for _, r := range l.contents().routines {
			if r.Standard {
				add(l, r, append(l.specificName(procedureOf(r)), l.memberName(r, r.Name)...))
			}
		}
	}
}

func (l *listing) addRoutinesUsed(user []types.Value, stored schema.StoredExpr) {
	for _, oid := range stored.Uses {
		if used, ok := l.Member(oid).(*schema.Routine); ok && l.Rights().Owns(used) {
			l.add(slices.Concat(user, l.specificName(procedureOf(used)))...)
		}
	}
}

func (c *Catalog) ownTablesRead(stored schema.StoredExpr) (tables []*schema.Table) {
	for _, read := range stored.Relations {
		if table := c.ByOID(read.OID); table != nil && c.Rights().Owns(table) {
			tables = append(tables, table)
		}
	}
	slices.SortFunc(tables, byOID)
	return slices.Compact(tables)
}
