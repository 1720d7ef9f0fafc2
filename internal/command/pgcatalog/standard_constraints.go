package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	const constraintName, tableName = "constraint_catalog, constraint_schema, constraint_name, ", "table_catalog, table_schema, table_name, "
	define(13020, "information_schema.table_constraints", constraintName+tableName+`constraint_type varchar, is_deferrable varchar,
		initially_deferred varchar, enforced varchar, nulls_distinct varchar`, forEachConstraint(func(l *listing, table *schema.Table, c *schema.Constraint) {
		l.addNamed(table, c.Name, append(l.fullName(table, table.Name), text(strings.ToUpper(string(c.Kind))),
			yesOrNo(c.Rules.Deferrable), yesOrNo(c.Rules.Deferred), yesOrNo(true), pick(c.Kind == schema.Unique, yesOrNo(!c.NullsNotDistinct), null))...)
	}))
	define(13021, "information_schema.key_column_usage", constraintName+tableName+"column_name, ordinal_position int4, position_in_unique_constraint int4",
		forEachConstraint(addKeyColumns))
	define(13022, "information_schema.referential_constraints", constraintName+`unique_constraint_catalog, unique_constraint_schema,
		unique_constraint_name, match_option varchar, update_rule varchar, delete_rule varchar`,
		forEachConstraint(func(l *listing, table *schema.Table, c *schema.Constraint) {
			if key := l.keyBehind(c); key != nil && key != c {
				l.addNamed(table, c.Name, append(pick(key.FromIndex, []types.Value{null, null, null}, l.fullName(l.ByOID(c.References), key.Name)),
					text(pick(c.Rules.MatchFull, "FULL", "NONE")), text(cmp.Or(string(c.Rules.OnUpdate), "NO ACTION")), text(cmp.Or(string(c.Rules.OnDelete), "NO ACTION")))...)
			}
		}))
	define(13023, "information_schema.check_constraints", constraintName+"check_clause varchar", fillCheckConstraints)
	define(13025, "information_schema.constraint_table_usage", tableName+"constraint_catalog, constraint_schema, constraint_name", func(l *listing) {
		for _, table := range l.contents().relations {
			for _, c := range constraintsOf(table) {
				if used := l.ByOID(cmp.Or(c.References, table.OID)); c.Kind != schema.Check && l.maySee(used) {
					l.addNamed(used, used.Name, l.fullName(table, c.Name)...)
				}
			}
		}
	})
	// Here table_name is that of the referenced table, so forEachTable must not narrow by it.
	define(13024, "information_schema.constraint_column_usage", tableName+"column_name, constraint_catalog, constraint_schema, constraint_name", func(l *listing) {
		for _, table := range l.contents().relations {
			for _, c := range constraintsOf(table) {
				used, fields := table, c.Fields
				if c.Kind == schema.ForeignKey {
					used, fields = l.ByOID(c.References), c.ReferencedFields
				}
				for _, column := range pick(l.maySee(used), used.ColumnNames(fields), nil) {
					l.addNamed(used, used.Name, append([]types.Value{text(column)}, l.fullName(table, c.Name)...)...)
				}
			}
		}
	})
}

// forEachConstraint includes a CHECK without an OID for each NOT NULL, as the standard has it.
func forEachConstraint(add func(*listing, *schema.Table, *schema.Constraint)) func(*listing) {
	return forEachTable(func(l *listing, table *schema.Table) {
		for _, constraint := range constraintsOf(table) {
			add(l, table, constraint)
		}
		for _, column := range table.Columns {
			if column.NotNull {
				name := fmt.Sprintf("%d_%d_%d_not_null", l.namespaceOID(table.Schema), table.OID, column.Field)
				add(l, table, &schema.Constraint{Name: name, Kind: schema.Check, Expr: schema.StoredExpr{Text: column.Name + " IS NOT NULL"}})
			}
		}
	})
}

func addKeyColumns(l *listing, table *schema.Table, c *schema.Constraint) {
	key := l.keyBehind(c)
	if key == nil {
		return
	}
	for i, column := range table.ColumnNames(c.Fields) {
		inKey := null
		if key != c {
			inKey = num(slices.Index(key.Fields, c.ReferencedFields[i]) + 1)
		}
		l.addNamed(table, c.Name, append(l.fullName(table, table.Name), text(column), num(i+1), inKey)...)
	}
}

func fillCheckConstraints(l *listing) {
	forEachConstraint(func(l *listing, table *schema.Table, c *schema.Constraint) {
		if c.OID == 0 {
			l.addNamed(table, c.Name, text(c.Expr.Text))
		} else if c.Kind == schema.Check {
			condition, _ := l.showExpression(table, c.Expr, types.BoolOID, false)
			l.addNamed(table, c.Name, text("("+condition+")"))
		}
	})(l)
	forEachDomain(func(l *listing, domain *schema.Type) {
		for _, check := range domain.Checks {
			l.add(append(l.memberName(domain, check.Name), text(l.showDomainCheck(domain, &check, false)))...)
		}
	})(l)
}
