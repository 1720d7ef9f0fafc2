package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// cteState says how far a common table expression has been bound, and so what a reference to it means.
type cteState uint8

const (
	declared cteState = iota
	// inBody is within a definition that is not a UNION, and inSeed and inStep within the two sides of one that is.
	inBody
	inSeed
	inStep
	defined
)

type cte struct {
	*plan.CTE
	syntax *pg.CommonTableExpr
	list   *cteList
	state  cteState
	// relation is the definition, and while inStep the seed.
	relation
	// working is what the step reads. It is nil unless the query refers to itself.
	working *plan.CTE
	// traversal is set if it has a SEARCH or CYCLE clause.
	traversal *traversal
	read      bool
}

func (c *cte) writes() bool { return c.syntax.Ctequery.GetSelectStmt() == nil }

// cteList is one WITH clause.
type cteList struct {
	owner *scope
	// open are the definitions being bound, innermost last. done are the others, each after those that it reads.
	open, done []*cte
}

func (s *scope) with(clause *pg.WithClause) *cteList {
	if clause == nil {
		return nil
	}
	list := &cteList{owner: s}
	named := map[string]*cte{}
	all := mapped(clause.Ctes, func(node *pg.Node) *cte {
		n := node.GetCommonTableExpr()
		if named[n.Ctename] != nil {
			s.fail(n.Location, pgerr.DuplicateAlias, "WITH query name %q specified more than once", n.Ctename)
		}
		named[n.Ctename] = &cte{CTE: &plan.CTE{Name: n.Ctename, Materialized: n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways}, syntax: n, list: list}
		return named[n.Ctename]
	})
	if len(all) > maxDepth {
		s.report(nowhere, errTooDeep)
	}
	if s.ctes = map[string]*cte{}; clause.Recursive {
		s.ctes = named
	}
	for _, c := range all {
		if c.state == declared {
			list.define(c, clause.Recursive)
		}
		s.ctes[c.Name] = c
	}
	return list
}

// wrap makes the definitions that matter known within a plan.
func (list *cteList) wrap(r relation) relation {
	if list == nil {
		return r
	}
	for _, c := range slices.Backward(list.done) {
		if c.read || c.writes() {
			r.node = &plan.With{CTE: c.CTE, Definition: c.node, Input: r.node}
		}
	}
	return r
}

func (list *cteList) define(c *cte, recursive bool) {
	s, n := list.owner, c.syntax
	if n.Ctequery.GetMergeStmt() != nil {
		s.fail(n.Location, pgerr.FeatureNotSupported, "MERGE not supported in WITH query")
	}
	if c.writes() && s.depth > 1 {
		s.fail(n.Location, pgerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	list.open, c.state = append(list.open, c), inBody
	var r relation
	if stmt := n.Ctequery.GetSelectStmt(); recursive && stmt.GetOp() == pg.SetOperation_SETOP_UNION {
		r = s.child().recursiveUnion(c, stmt)
	} else {
		r = s.statement(n.Ctequery)
	}
	if hasTraversal(n) && c.working == nil {
		s.fail(n.Location, pgerr.SyntaxError, "WITH query is not recursive")
	}
	c.setRelation(r)
	c.Materialized = c.Materialized || c.writes()
	list.open, list.done, c.state = list.open[:len(list.open)-1], append(list.done, c), defined
}

func (c *cte) setRelation(r relation) {
	names := Names(c.syntax.Aliascolnames)
	if len(names) > len(r.columns) {
		c.list.owner.fail(c.syntax.Location, pgerr.InvalidColumnReference,
			"WITH query %q has %d columns available but %d columns specified", c.Name, len(r.columns), len(names))
	}
	c.relation = relation{node: r.node, columns: renamed(r.columns, names)}
}

// recursiveUnion binds a UNION under WITH RECURSIVE, which is an ordinary one unless its right side reads c.
func (s *scope) recursiveUnion(c *cte, stmt *pg.SelectStmt) relation {
	s.forbidLocks(mapped(stmt.LockingClause, (*pg.Node).GetLockingClause))
	s.barrier = "a subquery"
	ctes := s.with(stmt.WithClause)
	s.barrier, c.state = "", inSeed
	seed := s.branch(stmt.Larg)
	c.setRelation(seed)
	if hasTraversal(c.syntax) {
		c.traversal = s.traversal(c.syntax, c.columns)
		seed = c.traversal.extendSeed(seed)
		c.setRelation(seed)
	}
	c.state = inStep
	step := s.branch(stmt.Rarg)
	if c.traversal != nil && c.working == nil {
		return noRelation()
	}
	if c.traversal != nil {
		step = c.traversal.extendStep(step)
	}
	s.barrier = "a subquery"
	if c.working == nil {
		return ctes.wrap(s.finishSetOperation(stmt, s.combine(stmt, seed, step)))
	}
	switch {
	case len(stmt.SortClause) > 0:
		s.fail(location(stmt.SortClause[0]), pgerr.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case stmt.LimitOffset != nil:
		s.fail(location(stmt.LimitOffset), pgerr.FeatureNotSupported, "OFFSET in a recursive query is not implemented")
	case stmt.LimitCount != nil:
		s.fail(location(stmt.LimitCount), pgerr.FeatureNotSupported, "LIMIT in a recursive query is not implemented")
	}
	sides, columns := s.align(stmt, seed, step)
	for i, overall := range columns {
		if first := seed.columns[i]; first.Type != overall.Type {
			s.report(first.at(), pgerr.New(pgerr.DatatypeMismatch, "recursive query %q column %d has type %s in non-recursive term but type %s overall",
				c.Name, i+1, first.Type, overall.Type).WithHint("Cast the output of the non-recursive term to the correct type."))
		} else if own, all := first.collated().name, overall.collated().name; own != all {
			s.report(first.at(), pgerr.New(pgerr.CollationMismatch, "recursive query %q column %d has collation %q in non-recursive term but collation %q overall",
				c.Name, i+1, own, all).WithHint("Use the COLLATE clause to set the collation of the non-recursive term."))
		}
	}
	if !stmt.All {
		s.refuseLoose("a recursive UNION", valuesOf(columns)...)
	}
	node := &plan.Recursive{Working: c.working, Seed: sides[0], Step: sides[1], Columns: heldColumns(columns), Distinct: !stmt.All}
	return ctes.wrap(relation{node: node, columns: columns})
}

func (s *scope) findCTE(name string) *cte {
	for level := s; level != nil; level = level.parent {
		if c := level.ctes[name]; c != nil {
			return c
		}
	}
	return nil
}

func (s *scope) readCTE(c *cte, at int32) relation {
	if c.state == declared {
		c.list.define(c, true)
	}
	scan := &plan.CTEScan{CTE: c.CTE}
	switch {
	case c.state != defined:
		s.checkRecursion(c, at)
		c.working = &plan.CTE{Name: c.Name}
		scan.CTE, s.recurses = c.working, true
	case c.writes() && len(c.columns) == 0:
		s.fail(at, pgerr.FeatureNotSupported, "WITH query %q does not have a RETURNING clause", c.Name)
	default:
		c.read = true
	}
	columns := mapped(c.columns, func(defined *column) *column {
		output := expr.NewColumn(defined.name, defined.Type)
		scan.Columns = append(scan.Columns, output)
		return &column{name: defined.name, value: defined.heldIn(output)}
	})
	if c.state == inStep && c.traversal != nil {
		return c.traversal.feed(s, relation{node: scan, columns: columns})
	}
	return relation{node: scan, columns: columns}
}

// checkRecursion refuses a query's reference to itself anywhere but once in its step, where more input cannot remove a row.
func (s *scope) checkRecursion(c *cte, at int32) {
	switch innermost := c.list.open[len(c.list.open)-1]; {
	case innermost != c:
		s.fail(c.syntax.Location, pgerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	case c.writes():
		s.fail(c.syntax.Location, pgerr.InvalidRecursion, "recursive query %q must not contain data-modifying statements", c.Name)
	case c.syntax.Ctequery.GetSelectStmt().Op != pg.SetOperation_SETOP_UNION:
		s.fail(c.syntax.Location, pgerr.InvalidRecursion, "recursive query %q does not have the form non-recursive-term UNION [ALL] recursive-term", c.Name)
	}
	barrier := ""
	for level := s; level != c.list.owner && barrier == ""; level = level.parent {
		barrier = level.barrier
	}
	if barrier == "" && c.state == inSeed {
		barrier = "its non-recursive term"
	}
	switch {
	case barrier != "":
		s.fail(at, pgerr.InvalidRecursion, "recursive reference to query %q must not appear within %s", c.Name, barrier)
	case c.working != nil:
		s.fail(at, pgerr.InvalidRecursion, "recursive reference to query %q must not appear more than once", c.Name)
	}
}
