package sqlfront

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// standIns has the type that stands in for regconfig, and for each type of information_schema.
var standIns = map[string]string{
	"regconfig":                          "text",
	"information_schema.cardinal_number": "int4",
	"information_schema.character_data":  "varchar",
	"information_schema.sql_identifier":  "name",
	"information_schema.time_stamp":      "timestamptz",
	"information_schema.yes_or_no":       "varchar",
}

// ResolveType returns the type that a statement names.
func ResolveType(catalog schema.Types, name *pg.TypeName) (types.Type, error) {
	t, err := resolveType(catalog, name)
	if err != nil {
		return types.Unknown, pgerr.From(err).At(name.Location)
	}
	return t, nil
}

func resolveType(catalog schema.Types, name *pg.TypeName) (types.Type, error) {
	word := builtinName(name.Names)
	t, ok := findType(catalog, objectName(name.Names))
	if base, standsIn := standIns[word]; standsIn && !ok {
		t, ok = types.ByName(base)
	}
	switch {
	case name.Setof || name.PctType:
		return t, pgerr.Unsupported("SETOF or %%TYPE")
	case !ok && lackedOID(name) != 0:
		return t, pgerr.Unsupported("type %s", word)
	case ok && len(name.ArrayBounds) > 0:
		t, ok = types.ArrayOf(t)
	}
	if !ok {
		return t, pgerr.New(pgerr.UndefinedObject, "type %q does not exist", dotted(name.Names)+strings.Repeat("[]", min(len(name.ArrayBounds), 1)))
	}
	modifiers := make([]int, len(name.Typmods))
	for i, node := range name.Typmods {
		var text string
		switch c := node.GetAConst(); {
		case c.GetIval() != nil:
			text = strconv.Itoa(int(c.GetIval().Ival))
		case c != nil:
			text = c.GetFval().GetFval() + c.GetSval().GetSval()
		case len(node.GetColumnRef().GetFields()) == 1:
			text = dotted(node.GetColumnRef().Fields)
		default:
			return t, pgerr.New(pgerr.SyntaxError, "type modifiers must be simple constants or identifiers")
		}
		modifier, err := types.ParseText(nil, types.Int4, text)
		if err != nil {
			return t, err
		}
		modifiers[i] = int(modifier.Int)
	}
	return t.WithModifier(modifiers...)
}

// lackedOID returns that of a type of PostgreSQL's that Winnow has no values of, or zero.
func lackedOID(name *pg.TypeName) types.OID {
	info, _ := types.FindLacked(func(info types.Info) bool { return info.Name == builtinName(name.Names) })
	if len(name.ArrayBounds) > 0 {
		return info.Array
	}
	return info.OID
}

// TypeOID returns the OID of the type that a statement names, which may be one that Winnow lacks.
func TypeOID(catalog schema.Types, name *pg.TypeName) (types.OID, error) {
	if _, found := findType(catalog, objectName(name.Names)); !found && lackedOID(name) != 0 {
		return lackedOID(name), nil
	}
	t, err := ResolveType(catalog, name)
	return t.OID(), err
}

// ParseTypeName reads the name of a type, and keeps nothing else of the text.
func ParseTypeName(text string) (*pg.TypeName, error) {
	tree, err := parseStored("SELECT NULL::" + text)
	if err == nil {
		if targets := tree.GetSelectStmt().GetTargetList(); len(targets) == 1 && targets[0].GetResTarget().GetName() == "" {
			if cast := targets[0].GetResTarget().GetVal().GetTypeCast(); cast != nil {
				return cast.TypeName, nil
			}
		}
	}
	return nil, pgerr.New(pgerr.SyntaxError, "%q is not a type", text)
}

// ParseType returns the type that some text names.
func ParseType(catalog schema.Types, text string) (types.Type, error) {
	name, err := ParseTypeName(text)
	if err != nil {
		return types.Type{}, err
	}
	return ResolveType(catalog, name)
}

func findType(catalog schema.Types, name schema.Name) (types.Type, bool) {
	if oid, pinned := pinnedOID(name); pinned {
		t, err := catalog.TypeByOID(oid)
		return t, err == nil
	}
	return catalog.Type(name)
}
