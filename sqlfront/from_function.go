package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// tableFunction is one function of a FROM item, with the column definitions written after it.
type tableFunction struct {
	call        *pg.Node
	definitions []*pg.Node
}

func (s *scope) tableFunctions(n *pg.RangeFunction) (functions []tableFunction) {
	for _, node := range n.Functions {
		pair := node.GetList().Items
		f := tableFunction{call: pair[0], definitions: pair[1].GetList().GetItems()}
		call := f.call.GetFuncCall()
		if len(call.GetArgs()) < 2 || dotted(call.Funcname) != "unnest" || f.definitions != nil {
			functions = append(functions, f)
			continue
		}
		s.requirePlainCall(call)
		// This form is syntax, which always means the built-in function.
		builtIn := []*pg.Node{pg.MakeStrNode(schema.SystemSchema), call.Funcname[0]}
		for _, arg := range call.Args {
			functions = append(functions, tableFunction{call: pg.MakeFuncCallNode(builtIn, []*pg.Node{arg}, call.Location)})
		}
	}
	if len(n.Coldeflist) > 0 {
		switch at := location(n.Coldeflist[0]); {
		case len(functions) > 1:
			s.fail(at, pgerr.SyntaxError, "ROWS FROM() with multiple functions cannot have a column definition list")
		case n.Ordinality:
			s.fail(at, pgerr.SyntaxError, "WITH ORDINALITY cannot be used with a column definition list")
		case functions[0].definitions != nil:
			s.fail(at, pgerr.SyntaxError, "multiple column definition lists are not allowed for the same function")
		}
		functions[0].definitions = n.Coldeflist
	}
	return functions
}

func (s *scope) functionTable(n *pg.RangeFunction) source {
	defer s.laterally(true, fromFunctionClause)()
	functions := s.tableFunctions(n)
	if i := slices.IndexFunc(functions, func(f tableFunction) bool { return readsFiles(f.call.GetFuncCall()) }); i >= 0 {
		if len(functions) > 1 || n.Ordinality {
			s.refuse(location(functions[i].call), "%s with WITH ORDINALITY, or beside another function in ROWS FROM,", s.columnName(functions[i].call))
		}
		return s.fileTable(n, functions[i])
	}
	node := &plan.Expand{Input: oneRow()}
	it := &item{kind: "a function"}
	for i, f := range functions {
		call, result := s.tableCall(f.call)
		name := s.columnName(f.call)
		if i == 0 {
			it.name = name
		}
		if result.Type.Base == types.RecordOID {
			columns := s.recordColumns(result, f.definitions)
			if f.definitions != nil && call.Call.Func != nil && call.Call.Func.FillsRecord && !s.failed() {
				call.Call = withDefinitions(call.Call, columns)
			}
			it.columns = append(it.columns, columns...)
		} else {
			if f.definitions != nil {
				s.fail(location(f.definitions[0]), pgerr.SyntaxError, "a column definition list is only allowed for functions returning \"record\"")
			}
			switch {
			case call.Columns[0].Name != "":
				name = call.Columns[0].Name
			case s.invoked[call.Call.Func].outputName() != "":
				name = s.invoked[call.Call.Func].outputName()
			case len(functions) == 1 && n.Alias != nil:
				name = n.Alias.Aliasname
			}
			call.Columns[0].Name, result.Name = name, name
			it.columns, it.scalar = append(it.columns, &column{name: name, value: result}), len(functions) == 1 && !n.Ordinality
		}
		node.Calls = append(node.Calls, call)
	}
	if n.Ordinality {
		node.Ordinality = new(expr.NewColumn("ordinality", types.Int8))
		it.columns = append(it.columns, columnsOf([]expr.Column{*node.Ordinality})...)
	}
	return s.add(s.inlineTable(node, it), it, n.Alias)
}

// tableCall binds a function in FROM. It returns the call, and its result in terms of the call's columns.
func (s *scope) tableCall(node *pg.Node) (plan.SetCall, value) {
	result := s.resolved(s.expr(node))
	sets := s.sets
	s.sets, s.derived = nil, nil
	if len(sets) == 1 && sets[0].result.Expr == result.Expr {
		return sets[0].SetCall, result
	}
	if len(sets) > 0 {
		s.fail(sets[0].at, pgerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	}
	output := expr.NewColumn("", result.Type)
	return plan.SetCall{Call: result.Expr, Columns: []expr.Column{output}}, result.heldIn(output)
}

// recordColumns returns a column for each field of a function's result.
func (s *scope) recordColumns(result value, definitions []*pg.Node) (columns []*column) {
	if definitions == nil && result.shape == nil {
		s.fail(result.at(), pgerr.SyntaxError, "a column definition list is required for functions returning \"record\"")
	}
	if definitions != nil {
		if result.Op != expr.OpColumn {
			s.fail(location(definitions[0]), pgerr.SyntaxError, "a column definition list is redundant for a function with OUT parameters")
			return nil
		}
		if result.Type.IsComposite() {
			s.fail(location(definitions[0]), pgerr.SyntaxError, "a column definition list is redundant for a function returning a named composite type")
		}
		result.shape = nil
		for _, node := range definitions {
			def := node.GetColumnDef()
			if slices.ContainsFunc(result.shape, func(f field) bool { return f.name == def.Colname }) {
				s.fail(nowhere, pgerr.DuplicateColumn, "column name %q specified more than once", def.Colname)
			}
			t := s.typeName(def.TypeName)
			result.shape = append(result.shape, field{name: def.Colname, t: t, shape: shapeOf(t)})
		}
	}
	for i, f := range result.shape {
		columns = append(columns, &column{name: f.name, value: fieldAt(result, i)})
	}
	return columns
}
