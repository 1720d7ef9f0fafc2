package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// SchemaElements returns the statements inside a CREATE SCHEMA of some name, in an order in which each finds what it needs.
func (s Statement) SchemaElements(name string) ([]Statement, error) {
	nodes, tokens := s.Node.GetCreateSchemaStmt().SchemaElts, s.Tokens().list
	var elements []Statement
	for i := 1; i < len(tokens) && len(elements) < len(nodes); i++ {
		// Both words are reserved, and otherwise come only in a list of privileges, in WITH GRANT OPTION, or as a label.
		kind, before := tokens[i].kind, tokens[i-1].kind
		if kind != pg.Token_CREATE && kind != pg.Token_GRANT || slices.Contains([]pg.Token{pg.Token_GRANT, pg.Token_WITH, pg.Token_AS, ',', '.'}, before) {
			continue
		}
		if len(elements) > 0 {
			elements[len(elements)-1].End = tokens[i-1].end()
		}
		elements = append(elements, Statement{Node: nodes[len(elements)], Source: s.Source, Start: tokens[i].start, End: s.End})
	}
	for _, element := range elements {
		if _, made := elementOf(element.Node); made.GetSchemaname() != "" && made.Schemaname != name {
			return nil, pgerr.New(pgerr.InvalidSchemaDefinition, "CREATE specifies a schema (%s) different from the one being created (%s)", made.Schemaname, name)
		}
	}
	slices.SortStableFunc(elements, func(a, b Statement) int {
		first, _ := elementOf(a.Node)
		second, _ := elementOf(b.Node)
		return first - second
	})
	return elements, nil
}

// elementOf returns the turn of a statement inside CREATE SCHEMA, and the relation that it names there, if any.
func elementOf(node *pg.Node) (turn int, _ *pg.RangeVar) {
	named := []*pg.RangeVar{node.GetCreateSeqStmt().GetSequence(), node.GetCreateStmt().GetRelation(), node.GetViewStmt().GetView(), node.GetIndexStmt().GetRelation()}
	if turn = slices.IndexFunc(named, func(relation *pg.RangeVar) bool { return relation != nil }); turn >= 0 {
		return turn, named[turn]
	}
	return len(named), nil
}
