package pgcatalog

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(constraintCatalog, "pg_constraint", `oid oid, conname, connamespace oid, contype char, condeferrable bool, condeferred bool,
		convalidated bool, conrelid oid, contypid oid, conindid oid, conparentid oid, confrelid oid, confupdtype char, confdeltype char,
		confmatchtype char, conislocal bool, coninhcount int2, connoinherit bool, conkey int2[], confkey int2[], conpfeqop oid[] = null,
		conppeqop oid[] = null, conffeqop oid[] = null, confdelsetcols int2[], conexclop oid[] = null, conbin pg_node_tree`, fillConstraints)
	provideFact(getConstraintDefinition, "pg_get_constraintdef(oid) text", "pg_get_constraintdef(oid, bool) text")
}

// constraintsOf leaves out the keys that show only as indexes.
func constraintsOf(table *schema.Table) (constraints []*schema.Constraint) {
	for i := range table.Constraints {
		if !table.Constraints[i].FromIndex {
			constraints = append(constraints, &table.Constraints[i])
		}
	}
	return constraints
}

// keyBehind returns a key itself, or the key that a foreign key refers to, or nil.
func (c *Catalog) keyBehind(constraint *schema.Constraint) *schema.Constraint {
	if constraint.IsKey() {
		return constraint
	}
	if other := c.ByOID(constraint.References); other != nil {
		for i, key := range other.Constraints {
			if key.Serves(constraint.ReferencedFields) {
				return &other.Constraints[i]
			}
		}
	}
	return nil
}

func fillConstraints(l *listing) {
	for _, domain := range l.definedTypes("contypid") {
		for i := range domain.Checks {
			l.addConstraint(&domain.Checks[i], domain.Schema, 0, domain.OID)
		}
	}
	tables := l.relations("conrelid", "oid")
	referenced, onlyReferring := l.only("confrelid")
	for _, table := range tables {
		for _, constraint := range constraintsOf(table) {
			if onlyReferring && !slices.Contains(referenced, num(constraint.References)) {
				continue
			}
			l.addConstraint(constraint, table.Schema, table.OID, 0)
		}
	}
}

// addConstraint adds one of a table, or of a domain.
func (l *listing) addConstraint(constraint *schema.Constraint, namespace string, table, domain types.OID) {
	var index types.OID
	if key := l.keyBehind(constraint); key != nil {
		index = key.OID
	}
	condition := null
	if constraint.Kind == schema.Check {
		condition = nodeTree(types.BoolOID, constraint.Expr)
	}
	rules, update, remove, match := constraint.Rules, num(' '), num(' '), num(' ')
	if constraint.Kind == schema.ForeignKey {
		update, remove, match = actionLetter(rules.OnUpdate), actionLetter(rules.OnDelete), num(pick(rules.MatchFull, 'f', 's'))
	}
	l.add(num(constraint.OID), text(constraint.Name), num(l.namespaceOID(namespace)), num(constraint.Kind[0]),
		flag(rules.Deferrable), flag(rules.Deferred), flag(!rules.NotValid), num(table), num(domain), num(index),
		num(pick(constraint.Kind == schema.Check, 0, constraint.Inherits)), num(constraint.References), update, remove, match,
		flag(constraint.Inherits == 0), num(pick(constraint.Inherits == 0, 0, 1)), flag(constraint.Kind != schema.Check && constraint.Inherits == 0),
		fieldList(constraint.Fields), fieldList(constraint.ReferencedFields), fieldList(rules.SetOnDelete), condition)
}

func getConstraintDefinition(c call) types.Value {
	table, constraint := c.constraintByOID(c.oid(0))
	if constraint == nil {
		if domain, check := c.domainCheckByOID(c.oid(0)); check != nil {
			return text("CHECK " + c.showDomainCheck(domain, check, c.option(1)) + pick(check.Rules.NotValid, " NOT VALID", ""))
		}
		return null
	}
	definition := strings.ToUpper(string(constraint.Kind)) + pick(constraint.NullsNotDistinct, " NULLS NOT DISTINCT ", " ")
	switch constraint.Kind {
	case schema.Check:
		condition, _ := c.showExpression(table, constraint.Expr, types.BoolOID, c.option(1))
		return text(definition + "(" + condition + ")" + c.spellRules(table, constraint.Rules))
	case schema.ForeignKey:
		other := c.ByOID(constraint.References)
		return text(definition + c.columnList(table, constraint.Fields) + " REFERENCES " + c.relationName(other) +
			c.columnList(other, constraint.ReferencedFields) + c.spellRules(table, constraint.Rules))
	default:
		return text(definition + c.columnList(table, constraint.Fields) + c.spellIncluded(table, constraint.Declared) + c.spellRules(table, constraint.Rules))
	}
}

func actionLetter(action schema.Action) types.Value {
	for letter, spelled := range schema.ForeignActions {
		if spelled == action {
			return num(letter[0])
		}
	}
	return null
}

func (c *Catalog) spellRules(table *schema.Table, r schema.Rules) string {
	return pick(r.MatchFull, " MATCH FULL", "") + pick(r.OnUpdate != "", " ON UPDATE "+string(r.OnUpdate), "") + pick(r.OnDelete != "", " ON DELETE "+string(r.OnDelete), "") +
		pick(len(r.SetOnDelete) > 0, " "+c.columnList(table, r.SetOnDelete), "") +
		pick(r.Deferrable, " DEFERRABLE", "") + pick(r.Deferred, " INITIALLY DEFERRED", "") + pick(r.NotValid, " NOT VALID", "")
}

func (c *Catalog) columnList(table *schema.Table, fields []schema.FieldID) string {
	return "(" + strings.Join(each(table.ColumnNames(fields), c.quote), ", ") + ")"
}
