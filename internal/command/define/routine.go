package define

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// ParameterType returns the type of a function's parameter or result, which may be that of a column. It keeps no modifier.
func (s *Statement) ParameterType(name *pg_query.TypeName) (types.Type, error) {
	if !name.PctType {
		plain := proto.CloneOf(name)
		plain.Setof = false
		t, err := sqlfront.ResolveType(s.Binder.Catalog, plain)
		return t.Unmodified(), err
	}
	parts := sqlfront.Names(name.Names)
	relation, err := schema.NameOf(parts[:len(parts)-1])
	if err != nil {
		return types.Type{}, err
	}
	table, err := s.Binder.Catalog.Lookup(relation)
	if err != nil {
		return types.Type{}, err
	}
	position, err := table.ColumnPosition(parts[len(parts)-1])
	if err != nil {
		return types.Type{}, err
	}
	return table.Columns[position].Type.Unmodified(), nil
}

// LookupRoutine finds the function that a statement is about.
func (s *Statement) LookupRoutine(named *pg_query.ObjectWithArgs) (*schema.Routine, error) {
	name, err := schema.NameOf(sqlfront.Names(named.Objname))
	if err != nil {
		return nil, err
	}
	var inputs []types.Type
	var shown []string
	for _, node := range named.Objargs {
		t, err := s.ParameterType(node.GetTypeName())
		if err != nil {
			return nil, pgerr.From(err).Unplaced()
		}
		inputs, shown = append(inputs, t), append(shown, t.String())
	}
	takes := func(given []types.Type) bool {
		return named.ArgsUnspecified || slices.EqualFunc(given, inputs, types.Type.Is)
	}
	for _, builtIn := range s.Functions(name) {
		if takes(builtIn.Args) {
			return nil, errBuiltIn("function " + name.Name)
		}
	}
	switch found := slices.DeleteFunc(s.Routines(name), func(r *schema.Routine) bool { return !takes(r.InputTypes()) }); len(found) {
	case 0:
		return nil, pgerr.New(pgerr.UndefinedFunction, "function %s(%s) does not exist", strings.Join(sqlfront.Names(named.Objname), "."), strings.Join(shown, ", "))
	case 1:
		return found[0], nil
	}
	return nil, pgerr.New(pgerr.AmbiguousFunction, `function name "%s" is not unique`, name.Name).WithHint("Specify the argument list to select the function unambiguously.")
}

// LookupExtension finds one that has been created in the database.
func (s *Statement) LookupExtension(name string) (*schema.Extension, error) {
	for member := range s.Catalog().Members(s.Database()) {
		if extension, ok := member.(*schema.Extension); ok && extension.Name == name {
			return extension, nil
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `extension "%s" does not exist`, name)
}
