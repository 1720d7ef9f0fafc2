package sqlfront

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
)

// The functions that stand for files in FROM. Their columns depend on their arguments, so no signature describes them.
const (
	ReadParquet = "read_parquet"
	ReadCSV     = "read_csv"
)

// Files makes tables of the files that a statement names.
type Files interface {
	// Define completes the table of a call from its files, if the role may read them.
	Define(FileCall) error
	// Recall readies the table of a call in a view, which is complete. It reads nothing, since rights are yet to be checked.
	Recall(FileCall) error
}

// FileCall is a call of [ReadParquet] or [ReadCSV].
type FileCall struct {
	// Table is transient, and has the function's name. Before it is defined, it has the columns that the call lists.
	Table *schema.Table
	// Path and Options read no column, and are not volatile.
	Path    *expr.Expr
	Options []FileOption
}

// FileOption is an argument given as name => value.
type FileOption struct {
	Name  string
	Value *expr.Expr
}

func readsFiles(call *pg.FuncCall) bool {
	name := builtinName(call.GetFuncname())
	return name == ReadParquet || name == ReadCSV
}

// fileCalls returns those within a query, in the order of its text.
func fileCalls(query *pg.Node) (calls []*pg.FuncCall) {
	walk(query.ProtoReflect(), func(node protoreflect.Message) {
		if call, ok := node.Interface().(*pg.FuncCall); ok && readsFiles(call) {
			calls = append(calls, call)
		}
	})
	slices.SortFunc(calls, func(a, b *pg.FuncCall) int { return cmp.Compare(a.Location, b.Location) })
	return calls
}

// recallFiles gives the calls in a view's query the tables that they had when it was made.
func (b *binding) recallFiles(query *pg.Node, tables []*schema.Table) {
	if len(tables) == 0 {
		return
	}
	for i, call := range fileCalls(query) {
		if i < len(tables) {
			b.noteFiles(call, tables[i])
		}
	}
}

func (b *binding) noteFiles(call *pg.FuncCall, table *schema.Table) {
	if b.fileTables == nil {
		b.fileTables = map[*pg.FuncCall]*schema.Table{}
	}
	b.fileTables[call] = table
}

// fileTable binds a FROM item that is such a call.
func (s *scope) fileTable(n *pg.RangeFunction, f tableFunction) source {
	node := f.call.GetFuncCall()
	call := s.fileCall(node, f.definitions)
	isOpen := func(e *expr.Expr) bool { return e.Has(expr.OpParam) }
	var err error
	switch known := s.fileTables[node]; {
	case s.failed():
	case known != nil && s.Files == nil:
		call.Table = known
	case known != nil && s.currentView() != nil:
		call.Table = known
		err = s.Files.Recall(call)
	case s.Files == nil:
		err = pgerr.Unsupported("%s here", call.Table.Name)
	case !isOpen(call.Path) && !slices.ContainsFunc(call.Options, func(o FileOption) bool { return isOpen(o.Value) }):
		err = s.Files.Define(call)
	case f.definitions == nil:
		err = pgerr.New(pgerr.FeatureNotSupported, "the columns of %s cannot be known before its parameters are", call.Table.Name).
			WithHint("Write its arguments as constants, or list the columns, as in %s($1) AS t(id bigint).", call.Table.Name)
	}
	if err != nil {
		s.report(node.Location, err)
	}
	if s.failed() {
		return source{node: oneRow()}
	}
	s.noteFiles(node, call.Table)
	s.access(call.Table, plan.Reads)
	scan := plan.NewScan(call.Table)
	scan.Alias, scan.Concealed = n.Alias.GetAliasname(), s.behindBarrier()
	return s.add(scan, &item{name: call.Table.Name, kind: "a function", columns: columnsOf(scan.Columns), leftOut: call.Table.LeftOut}, n.Alias)
}

func (s *scope) fileCall(n *pg.FuncCall, definitions []*pg.Node) FileCall {
	s.requirePlainCall(n)
	table := &schema.Table{Name: builtinName(n.Funcname), Kind: schema.Foreign}
	call, args := FileCall{Table: table}, s.arguments(n)
	names := slices.Concat(make([]string, len(args.values)-len(args.names)), args.names)
	for i, v := range args.values {
		switch e := s.fileArgument(table.Name, v); {
		case call.Path == nil && (names[i] == "" || names[i] == "path") && e.Type.IsString():
			call.Path = e
		case names[i] == "" || names[i] == "path":
			call.Path = nil
			s.undefinedFileCall(n, args)
		default:
			call.Options = append(call.Options, FileOption{names[i], e})
		}
	}
	if call.Path == nil || args.spread {
		s.undefinedFileCall(n, args)
	}
	for _, node := range definitions {
		def := node.GetColumnDef()
		if _, taken := table.Position(def.Colname); taken {
			s.fail(def.Location, pgerr.DuplicateColumn, "column name %q specified more than once", def.Colname)
		}
		t := s.typeName(def.TypeName)
		switch {
		case s.failed():
		case !t.Info().Storable:
			s.refuse(def.Location, "reading column %q from a file as type %s", def.Colname, t)
		case def.CollClause != nil:
			s.refuse(def.Location, "COLLATE in the columns of %s", table.Name)
		case len(table.Columns) == schema.MaxColumns:
			s.fail(nowhere, pgerr.TooManyColumns, "column definition lists can have at most %d entries", schema.MaxColumns)
		}
		table.LastField++
		table.Columns = append(table.Columns, schema.Column{Field: table.LastField, Name: def.Colname, StoredName: def.Colname, Type: t})
	}
	return call
}

func (s *scope) undefinedFileCall(n *pg.FuncCall, args arguments) {
	s.report(n.Location, pgerr.New(pgerr.UndefinedFunction, "function %s(%s) does not exist", dotted(n.Funcname), args).
		WithHint("It takes the path of one file or folder as text, and any options as name => value."))
}

// fileArgument refuses what cannot be computed while the query is bound. In a view, it must not be up to the reader either.
func (s *scope) fileArgument(name string, v value) *expr.Expr {
	e := s.resolved(v).Expr
	switch {
	case len(s.sets) > 0 || e.IsVolatile() || e.Has(expr.OpColumn) || e.Has(expr.OpOuter) || e.Has(expr.OpSubquery):
		s.refuse(v.at(), "an argument of %s that is not the same throughout the statement", name)
	case s.definesView && e.Volatility() != function.Immutable:
		s.refuse(v.at(), "in a view, an argument of %s that is not constant", name)
	}
	return e
}
