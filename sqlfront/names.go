package sqlfront

import (
	"iter"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// sighting is an item as a name finds it.
type sighting struct {
	*item
	owner *scope
	// side is set for a lateral reference.
	side *leftSide
}

// visible yields the items of this one level that a name can find.
func (s *scope) visible() iter.Seq[sighting] {
	return func(yield func(sighting) bool) {
		for _, it := range s.items {
			if !yield(sighting{item: it, owner: s}) {
				return
			}
		}
		for _, side := range s.leftSides {
			for _, it := range side.items {
				if s.lateral && !yield(sighting{item: it, owner: s, side: side}) {
					return
				}
			}
		}
	}
}

// use returns a value of the item as s sees it.
func (s *scope) use(found sighting, v value, node *pg.Node) value {
	own := *v.Expr // a copy, by which an error finds this use among the references
	v.Expr, v.node, v.collation = &own, node, v.collation.asColumn()
	if !found.isParameters {
		s.references = append(s.references, reference{Expr: v.Expr, node: node, owner: found.owner, user: s})
	}
	if found.side != nil {
		if found.side.forbidden {
			return s.report(v.at(), pgerr.New(pgerr.InvalidColumnReference, "invalid reference to FROM-clause entry for table %q", found.name).
				WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
		}
		v.Expr = s.take(&found.side.capture, v.Expr)
	}
	v.Expr = s.carry(found.owner, v.Expr)
	return v
}

func (s *scope) useColumn(found sighting, c *column, node *pg.Node) value {
	c.used = true
	return s.use(found, c.value, node)
}

func (s *scope) columnRef(node *pg.Node) value {
	ref := node.GetColumnRef()
	if s.clause == DefaultClause {
		return s.fail(ref.Location, pgerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if s.clause == BoundClause {
		return s.fail(ref.Location, pgerr.FeatureNotSupported, "cannot use column reference in partition bound expression")
	}
	last := len(ref.Fields) - 1
	name := ref.Fields[last].GetString_().GetSval()
	if last == 0 && name != "" {
		return s.unqualified(name, node)
	}
	if field, ok := s.parameterField(node); ok {
		return field
	}
	found, ok := s.qualifier(ref)
	if !ok {
		return s.fail(ref.Location, pgerr.SyntaxError, "improper use of \"*\"")
	}
	if endsWithStar(ref.Fields) {
		return s.wholeRow(found, node)
	}
	if c := s.columnOf(found.item, name, ref.Location); c != nil {
		return s.useColumn(found, c, node)
	}
	return s.report(ref.Location, s.withSuggestion(pgerr.New(pgerr.UndefinedColumn, "column %s.%s does not exist", lastWord(ref.Fields[:last]), name), name))
}

func (s *scope) unqualified(name string, node *pg.Node) value {
	at := node.GetColumnRef().Location
	for level := s; level != nil; level = level.parent {
		if found, c := level.findColumn(name, at); c != nil {
			return s.useColumn(found, c, node)
		}
	}
	if found, ok := s.findItem(schema.Name{Name: name}, at); ok && !found.anyName {
		return s.wholeRow(found, node)
	}
	return s.report(at, s.withSuggestion(pgerr.New(pgerr.UndefinedColumn, "column %q does not exist", name), name))
}

// findColumn looks for an unqualified name at this one level.
func (s *scope) findColumn(name string, at int32) (found sighting, match *column) {
	for candidate := range s.visible() {
		if candidate.hidesColumns {
			continue
		}
		if c := s.columnOf(candidate.item, name, at); c != nil {
			if match != nil {
				s.ambiguousColumn(name, at)
			}
			found, match = candidate, c
		}
	}
	return found, match
}

func (s *scope) ambiguousColumn(name string, at int32) {
	s.fail(at, pgerr.AmbiguousColumn, "column reference %q is ambiguous", name)
}

// columnOf returns the item's column of that name, or nil.
func (s *scope) columnOf(it *item, name string, at int32) (match *column) {
	for _, c := range it.columns {
		if c.name == name {
			if match != nil {
				s.ambiguousColumn(name, at)
			}
			match = c
		}
	}
	if match != nil || it.table == nil || it.table.Kind == schema.View {
		return match
	}
	switch name {
	case "tableoid":
		return &column{name: name, value: value{Expr: it.unlessPadded(s.tableOID(it))}}
	case "ctid":
		s.access(it.table, plan.Reads)
		return &column{name: name, value: value{Expr: expr.Cast(function.TidOfRow, types.Of(types.TidOID), s.rowID(it, at).Ref())}}
	case "xmin", "xmax", "cmin", "cmax":
		return &column{name: name, value: s.refuse(at, "the system column %q", name)}
	}
	return nil
}

// rowID returns the column that identifies the item's rows, which its scan reads from now on.
func (s *scope) rowID(it *item, at int32) expr.Column {
	if it.rowID != nil {
		return *it.rowID
	}
	it.rowID = new(expr.NewColumn("ctid", types.Int8))
	if it.scan == nil || !it.table.IsWritten() {
		s.refuse(at, "\"ctid\" of %q in this place", it.name)
	} else {
		it.scan.Columns, it.scan.Positions = append(it.scan.Columns, *it.rowID), append(it.scan.Positions, schema.RowID)
	}
	return *it.rowID
}

// qualifier returns the item that a column reference names before its last part.
func (s *scope) qualifier(ref *pg.ColumnRef) (sighting, bool) {
	var name schema.Name
	switch parts := Names(ref.Fields[:len(ref.Fields)-1]); len(parts) {
	case 0:
		return sighting{}, false
	case 1:
		name = schema.Name{Name: parts[0]}
	case 2:
		name = schema.Name{Schema: parts[0], Name: parts[1]}
	case 3:
		name = schema.Name{Database: parts[0], Schema: parts[1], Name: parts[2]}
	default:
		s.fail(ref.Location, pgerr.SyntaxError, "improper qualified name (too many dotted names): %s", dotted(ref.Fields))
		return sighting{}, false
	}
	found, ok := s.findItem(name, ref.Location)
	if !ok {
		s.report(ref.Location, s.missingItem(name.Name))
	}
	return found, ok
}

func (s *scope) findItem(name schema.Name, at int32) (found sighting, ok bool) {
	matches := func(it *item) bool { return it.name == name.Name || it.anyName }
	if name.Schema != "" {
		matches = func(it *item) bool {
			return it.table != nil && !it.aliased && it.name == name.Name &&
				(it.table.Schema == name.Schema || it.table.Temporary && name.Schema == "pg_temp" || s.currentView() != nil)
		}
	}
	if name.Database != "" && s.currentView() == nil {
		if _, err := s.Catalog.Lookup(name); pgerr.Is(err, pgerr.FeatureNotSupported) {
			s.report(at, err)
		}
	}
	for level := s; level != nil && !ok; level = level.parent {
		for candidate := range level.visible() {
			if matches(candidate.item) {
				if ok {
					s.fail(at, pgerr.AmbiguousAlias, "table reference %q is ambiguous", name.Name)
				}
				found, ok = candidate, true
			}
		}
	}
	return found, ok
}

func (s *scope) missingItem(name string) error {
	invalid := pgerr.New(pgerr.UndefinedTable, "invalid reference to FROM-clause entry for table %q", name)
	for level := s; level != nil; level = level.parent {
		for _, it := range level.known {
			switch {
			case it.name == name:
				return invalid.WithDetail("There is an entry for table %q, but it cannot be referenced from this part of the query.", name)
			case it.table != nil && it.table.Name == name:
				return invalid.WithHint("Perhaps you meant to reference the table alias %q.", it.name)
			}
		}
	}
	return pgerr.New(pgerr.UndefinedTable, "missing FROM-clause entry for table %q", name)
}

// withSuggestion adds to the error for a missing column the name that the user most likely meant.
func (s *scope) withSuggestion(err *pgerr.Error, name string) *pgerr.Error {
	const maxTypos = 3
	fewest := min(maxTypos, len(name)/2) + 1
	for level := s; level != nil; level = level.parent {
		for _, it := range level.known {
			if it.leftOut[name] != "" {
				return pgerr.New(pgerr.FeatureNotSupported, "%s", it.leftOut[name]).
					WithHint("That was so when the table was defined. ALTER FOREIGN TABLE ... ADD COLUMN tries the column again.")
			}
			for _, c := range it.columns {
				if typos := editDistance(name, c.name); typos < fewest && it.name != "" {
					fewest, err = typos, err.WithHint("Perhaps you meant to reference the column \"%s.%s\".", it.name, c.name)
				}
			}
		}
	}
	return err
}

// editDistance counts the bytes that must be added, dropped or changed to make b of a.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			diagonal, row[j+1] = row[j+1], min(row[j]+1, row[j+1]+1, diagonal+int(types.BoolInt(a[i] != b[j])))
		}
	}
	return row[len(b)]
}

func (s *scope) wholeRow(found sighting, node *pg.Node) value {
	if found.scalar {
		return s.useColumn(found, found.columns[0], node)
	}
	for _, c := range found.columns {
		c.used = true
	}
	row := s.record(found.columns)
	if t, ok := rowTypeOf(found.item); ok {
		row.Expr, row.shape = expr.Call(function.MakeRecord, t, row.Args...), shapeOf(t)
	}
	return s.use(found, row.with(found.unlessPadded(row.Expr)), node)
}

// expandStar returns the columns that an expression such as t.* or (f(x)).* stands for in a list.
func (s *scope) expandStar(node *pg.Node) (columns []*column, isStar bool) {
	add := func(found sighting) {
		if len(found.columns) == 0 && len(found.leftOut) > 0 {
			s.fail(nowhere, pgerr.FeatureNotSupported, "%s", strings.Join(slices.Sorted(maps.Values(found.leftOut)), "; "))
		}
		held := make([]column, len(found.columns))
		columns, s.references = slices.Grow(columns, len(held)), slices.Grow(s.references, len(held))
		for i, c := range found.columns {
			if !c.unlisted {
				held[i] = column{name: c.name, value: s.useColumn(found, c, node)}
				columns = append(columns, &held[i])
			}
		}
	}
	switch ref, indirection := node.GetColumnRef(), node.GetAIndirection(); {
	case endsWithStar(indirection.GetIndirection()):
		return s.expandRecord(indirection), true
	case !endsWithStar(ref.GetFields()):
		return nil, false
	case len(ref.Fields) > 1:
		if found, ok := s.qualifier(ref); ok {
			add(found)
		}
	case len(s.items) == 0:
		s.fail(ref.Location, pgerr.SyntaxError, "SELECT * with no tables specified is not valid")
	default:
		for found := range s.visible() {
			if !found.hidesColumns {
				add(found)
			}
		}
	}
	return columns, true
}

// exprList binds a list of expressions in which a star expands.
func (s *scope) exprList(nodes []*pg.Node) []value { return s.listOf(nodes, s.expr) }

func (s *scope) listOf(nodes []*pg.Node, bind func(*pg.Node) value) []value {
	values := make([]value, 0, len(nodes))
	for _, node := range nodes {
		if columns, isStar := s.expandStar(node); isStar {
			values = append(values, valuesOf(columns)...)
		} else {
			values = append(values, bind(node))
		}
	}
	return slices.Clip(values)
}
