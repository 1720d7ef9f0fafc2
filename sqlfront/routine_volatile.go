package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// In PostgreSQL a volatile function sees what its caller has changed so far. An inlined one sees the statement's snapshot.

func (b *binding) noteVolatileReads(routine *schema.Routine, accesses []plan.Access) {
	if routine.Volatility == function.Volatile {
		b.volatileReads = append(b.volatileReads, accesses...)
	}
}

// checkVolatileReads refuses a statement in which a function could be counting on seeing those changes.
func (b *binding) checkVolatileReads(node *pg.Node) {
	if len(b.volatileReads) == 0 {
		return
	}
	source := node.GetInsertStmt().GetSelectStmt()
	addsSeveral, changedByCalls := source != nil && len(source.GetSelectStmt().ValuesLists) != 1, b.tablesChangedByCalls()
	for _, read := range b.volatileReads {
		changes := func(a plan.Access) bool {
			return a.Table.OID == read.Table.OID && (a.Right == plan.Inserts && addsSeveral || a.Right == plan.Updates && shareColumns(a, read))
		}
		if changedByCalls[read.Table.OID] || slices.ContainsFunc(b.accesses, changes) {
			b.report(nowhere, pgerr.Unsupported("a volatile function that reads %q while its statement changes that table", read.Table.Name).
				WithHint("Declare the function STABLE, to have it see the table as the statement found it."))
		}
	}
}

func shareColumns(a, b plan.Access) bool {
	return a.Columns != nil && b.Columns != nil &&
		slices.ContainsFunc(a.Columns(), func(field schema.FieldID) bool { return slices.Contains(b.Columns(), field) })
}

// tablesChangedByCalls returns those that the bodies of the invoked functions write to, or those of the functions that they name.
func (b *binding) tablesChangedByCalls() map[types.OID]bool {
	changed, seen := map[types.OID]bool{}, map[*schema.Routine]bool{}
	var follow func(*schema.Routine)
	follow = func(routine *schema.Routine) {
		if seen[routine] {
			return
		}
		seen[routine] = true
		statements, _ := parseStoredAll(b.bodyOf(routine).Text) // one that does not parse fails when it is called
		for _, statement := range statements {
			walk(statement.Node.ProtoReflect(), func(node protoreflect.Message) {
				switch n := node.Interface().(type) {
				case *pg.FuncCall:
					for _, called := range b.Catalog.Routines(schema.Name{Name: objectName(n.Funcname).Name}) {
						follow(called)
					}
				case interface{ GetRelation() *pg.RangeVar }:
					if n.GetRelation() == nil {
						return
					}
					if table, err := b.Catalog.Lookup(RelationName(n.GetRelation())); err == nil {
						changed[table.OID] = true
					}
				}
			})
		}
	}
	for _, call := range b.invoked {
		follow(call.Routine)
	}
	return changed
}
