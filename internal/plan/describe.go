package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// description is what EXPLAIN says of a node itself.
type description struct {
	// kind is the Node Type of JSON, and title the start of the node's line in text.
	kind, title string
	// identity is what the title says besides the kind, so only JSON lists it.
	identity, details []property
}

// property is a name and a text or, if isNumber, a number.
type property struct {
	name, value string
	isNumber    bool
}

func (d *description) identify(name, value string) {
	d.identity = append(d.identity, property{name: name, value: value})
}

func (d *description) add(name, value string) {
	if value != "" {
		d.details = append(d.details, property{name: name, value: value})
	}
}

func (d *description) addConditions(name string, conditions []*expr.Expr) {
	if len(conditions) > 0 {
		d.add(name, expr.Format(expr.And(conditions...)))
	}
}

func (d *description) addList(name string, exprs []*expr.Expr) {
	d.add(name, expr.FormatList(exprs, ", "))
}

var (
	joinKindNames   = [...]string{"Inner", "Left", "Full", "Semi", "Anti", "Mark", "Single"}
	modifyKindNames = [...]string{"Insert", "Update", "Delete", "LockRows", "Merge"}
)

func describe(node Node) description {
	var d description
	switch n := node.(type) {
	case *Scan:
		d.scan(n)
	case *Values:
		if d.kind = "Values Scan"; len(n.Rows) <= 1 {
			d.kind = "Result"
		}
	case *Filter:
		d.kind = "Filter"
		d.addConditions("Filter", n.Conditions)
	case *Project:
		d.kind = "Project"
	case *Barrier:
		d.kind, d.title = "Subquery Scan", "Security Barrier"
	case *Expand:
		d.kind = "ProjectSet"
		if d.addList("Function Call", Exprs(n)); n.KeepsEmpty {
			d.add("Join Type", "Left")
		}
	case *Union:
		d.kind = "Append"
	case *Sort:
		d.kind = "Sort"
		d.add("Sort Key", formatKeys(n.Keys))
		if n.Top > 0 {
			d.add("Top", strconv.FormatInt(n.Top, 10))
		}
	case *Limit:
		d.kind = "Limit"
	case *DistinctOn:
		d.kind = "Unique"
		d.addList("Unique Key", n.Keys)
	case *Join:
		d.join(n)
	case *Lateral:
		d.kind, d.title = "Nested Loop", "Lateral "+joinKindNames[n.Kind]+" Join"
		d.identify("Join Type", joinKindNames[n.Kind])
		d.addConditions("Join Filter", n.Conditions)
	case *Aggregate:
		if d.kind = "Aggregate"; len(n.Keys) > 0 {
			d.title = "HashAggregate"
		}
		d.addList("Group Key", n.KeyExprs)
	case *Window:
		d.kind = "WindowAgg"
		d.addList("Partition Key", n.PartitionBy)
		d.add("Sort Key", formatKeys(n.OrderBy))
	case *With:
		d.kind, d.title = "CTE", "CTE "+n.CTE.Name
		d.identify("CTE Name", n.CTE.Name)
		if n.Recomputed {
			d.add("Computed", "for each reader")
		}
	case *CTEScan:
		d.kind, d.title = "CTE Scan", "CTE Scan on "+n.CTE.Name
		d.identify("CTE Name", n.CTE.Name)
	case *Recursive:
		d.kind = "Recursive Union"
	case *Modify:
		d.kind, d.title = "ModifyTable", modifyKindNames[n.Kind]+" on "+n.Table.Name
		d.identify("Operation", modifyKindNames[n.Kind])
		d.identify("Relation Name", n.Table.Name)
	default:
		panic(fmt.Sprintf("no description of %T", node))
	}
	if d.title == "" {
		d.title = d.kind
	}
	return d
}

func (d *description) scan(n *Scan) {
	if d.kind = "Seq Scan"; n.Sample != nil {
		d.kind = "Sample Scan"
	}
	d.title = d.kind + " on " + n.Table.Name
	d.identify("Relation Name", n.Table.Name)
	if n.Alias != "" && n.Alias != n.Table.Name {
		d.title += " " + n.Alias
		d.identify("Alias", n.Alias)
	}
	d.addConditions("Filter", n.Filters)
}

func (d *description) join(n *Join) {
	kind := joinKindNames[n.Kind]
	d.identify("Join Type", kind)
	switch {
	case len(n.Keys) == 0 && n.Kind == InnerJoin:
		d.kind = "Nested Loop"
	case len(n.Keys) == 0:
		d.kind, d.title = "Nested Loop", "Nested Loop "+kind+" Join"
	case n.Kind == InnerJoin:
		d.kind = "Hash Join"
	default:
		d.kind, d.title = "Hash Join", "Hash "+kind+" Join"
	}
	var equalities, filtered []*expr.Expr
	for _, key := range n.Keys {
		equalities = append(equalities, key.Condition())
		if key.FiltersProbe && n.BuildLeft {
			filtered = append(filtered, key.Right)
		} else if key.FiltersProbe {
			filtered = append(filtered, key.Left)
		}
	}
	d.addConditions("Hash Cond", equalities)
	d.addConditions("Join Filter", n.Conditions)
	if n.BuildLeft {
		d.add("Build Side", "first")
	}
	d.addList("Runtime Filter", filtered)
	if first := n.First; first != nil {
		d.add("Matches Needed", strings.TrimSuffix(fmt.Sprintf("first %d by %s", first.Count, formatKeys(first.Order)), " by "))
	}
}

func formatKeys(keys []SortKey) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = expr.Format(key.Expr)
		if key.Descending {
			parts[i] += " DESC"
		}
		if key.NullsFirst && !key.Descending {
			parts[i] += " NULLS FIRST"
		} else if key.Descending && !key.NullsFirst {
			parts[i] += " NULLS LAST"
		}
	}
	return strings.Join(parts, ", ")
}
