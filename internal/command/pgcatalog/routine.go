package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// This file describes the functions that users have made.

const (
	internalLanguage types.OID = 12
	sqlLanguage      types.OID = 14
)

func init() {
	describe := func(describe func(call, *schema.Routine) types.Value, signature string) {
		provideFact(func(c call) types.Value {
			if routine, ok := c.Member(c.oid(0)).(*schema.Routine); ok {
				return describe(c, routine)
			}
			return null
		}, signature)
	}
	describe(func(c call, r *schema.Routine) types.Value { return text(c.routineDefinition(r)) }, "pg_get_functiondef(oid) text")
	describe(func(c call, r *schema.Routine) types.Value { return textOrNull(c.standardBody(r)) }, "pg_get_function_sqlbody(oid) text")
	describe(func(c call, r *schema.Routine) types.Value {
		if n := c.args[1].Int; n >= 1 && n <= int64(len(r.Parameters)) {
			return textOrNull(c.defaultArgument(r.Parameters[n-1]))
		}
		return null
	}, "pg_get_function_arg_default(oid, int4) text")
}

func procedureOf(routine *schema.Routine) procedure {
	return procedure{Function: routine.Signature(), oid: routine.OID, namespace: routine.Schema, name: routine.Name, routine: routine}
}

func (l *listing) addRoutine(r *schema.Routine) {
	var variadic types.OID
	var defaults []schema.StoredExpr
	var allTypes, modes, names []types.Value
	plain, named := true, false
	for _, p := range r.Parameters {
		allTypes, modes, names = append(allTypes, typeOID(p.Type)), append(modes, num(p.Mode[0])), append(names, text(p.Name))
		plain, named = plain && p.Mode == schema.In, named || p.Name != ""
		if p.Mode == schema.Variadic {
			variadic = pick(p.Type.IsArray(), p.Type.Element().OID(), types.AnyElementOID)
		}
		if !p.Default.IsZero() {
			defaults = append(defaults, p.Default)
		}
	}
	inputs := each(r.InputTypes(), typeOID)
	config := each(r.Settings, func(s schema.Setting) types.Value { return text(s.Name + "=" + s.Value) })
	l.add(num(r.OID), text(r.Name), num(l.namespaceOID(r.Schema)), num(r.Owner()), num(sqlLanguage), types.FloatValue(r.Cost), types.FloatValue(r.Rows), num(variadic),
		num('f'), flag(r.SecurityDefiner), flag(r.Leakproof), flag(r.Strict), flag(r.Set), num("isv"[r.Volatility]), num(r.Parallel[0]), num(len(inputs)), num(len(defaults)),
		typeOID(r.Result), catalogVector(types.OIDVectorOID, inputs), pick(plain, null, list(types.ObjectIDOID, allTypes)), pick(plain, null, list(types.SingleCharOID, modes)),
		pick(named, list(types.TextOID, names), null), nodeTree(0, defaults...), text(r.Source), pick(r.Standard, nodeTree(0, r.Body), null), list(types.TextOID, config), l.acl(r))
}

var modeWords = map[schema.Mode]string{schema.Out: "OUT", schema.InOut: "INOUT", schema.Variadic: "VARIADIC"}

func (c *Catalog) spellParameters(r *schema.Routine, ofTable, withDefaults bool) string {
	var spelled []string
	for _, p := range r.Parameters {
		if (p.Mode == schema.TableOut) != ofTable {
			continue
		}
		words := []string{modeWords[p.Mode], pick(p.Name == "", "", c.quote(p.Name)), c.binder().Env.TypeName(p.Type)}
		if withDefaults && !p.Default.IsZero() {
			words = append(words, "DEFAULT", c.defaultArgument(p))
		}
		spelled = append(spelled, joinWords(words...))
	}
	return strings.Join(spelled, ", ")
}

func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (c *Catalog) defaultArgument(p schema.Parameter) string {
	if p.Default.IsZero() {
		return ""
	}
	isPolymorphic := p.Type.Info().Category == types.PseudoCategory
	if isPolymorphic && bareLiteral.MatchString(p.Default.Text) {
		return p.Default.Text // it takes its type from each call
	}
	shown, _ := c.showExpression(&schema.Table{}, p.Default, pick(isPolymorphic, 0, p.Type.OID()), false)
	return shown
}

func (c *Catalog) spellResult(r *schema.Routine) string {
	if columns := c.spellParameters(r, true, false); columns != "" {
		return "TABLE(" + columns + ")"
	}
	return pick(r.Set, "SETOF ", "") + c.binder().Env.TypeName(r.Result)
}

// standardBody returns "" for a body that was given as a string.
func (c *Catalog) standardBody(r *schema.Routine) string {
	switch {
	case !r.Standard:
		return ""
	case r.Body.IsZero():
		return "BEGIN ATOMIC\nEND"
	}
	body := c.spellQuery(c.binder().ShowBody(r), func(query string) *schema.StoredExpr {
		bound, err := c.binder().SettleBody(r, query)
		return pick(err == nil, &bound, nil)
	})
	return pick(r.Returns, "RETURN"+strings.TrimPrefix(body, "SELECT"), "BEGIN ATOMIC\n "+body+";\nEND")
}

func (c *Catalog) routineDefinition(r *schema.Routine) string {
	const defaultCost = 100
	lines := []string{
		"CREATE OR REPLACE FUNCTION " + c.qualified(r.Schema, r.Name) + "(" + c.spellParameters(r, false, true) + ")", " RETURNS " + c.spellResult(r), " LANGUAGE sql",
	}
	options := joinWords(map[function.Volatility]string{function.Immutable: "IMMUTABLE", function.Stable: "STABLE"}[r.Volatility],
		pick(r.Parallel == "unsafe", "", "PARALLEL "+strings.ToUpper(r.Parallel)), pick(r.Strict, "STRICT", ""), pick(r.SecurityDefiner, "SECURITY DEFINER", ""),
		pick(r.Leakproof, "LEAKPROOF", ""), pick(r.Cost == defaultCost, "", fmt.Sprint("COST ", r.Cost)), pick(r.Rows == 0 || r.Rows == assumedSetRows, "", fmt.Sprint("ROWS ", r.Rows)))
	if options != "" {
		lines = append(lines, " "+options)
	}
	for _, setting := range r.Settings {
		values := []string{setting.Value}
		if settings.Key(setting.Name) == "search_path" {
			values, _ = types.SplitIdentifiers(setting.Value, ',')
		}
		quoted := each(values, func(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" })
		lines = append(lines, " SET "+c.quote(setting.Name)+" TO "+pick(len(quoted) == 0, "''", strings.Join(quoted, ", ")))
	}
	quote := "$function"
	for strings.Contains(r.Source, quote) {
		quote += "x"
	}
	return strings.Join(append(lines, pick(r.Standard, c.standardBody(r), "AS "+quote+"$"+r.Source+quote+"$")), "\n") + "\n"
}

func (l *listing) addRoutineDependencies() {
	for _, member := range l.contents().members {
		from, namespace := address{catalog: catalogOf(member), oid: member.ID()}, address{catalog: namespaceCatalog, oid: l.namespaceOID(member.Path().Schema)}
		switch member.(type) {
		case *schema.Routine, *schema.Extension:
			l.depend(from, namespace, normal)
			l.dependOnKeys(from, schema.QueryOf(member))
			l.dependOnNamed(from, slices.DeleteFunc(member.Dependencies(), func(oid types.OID) bool { return oid == member.ID() }))
		}
	}
}

// proceduresNamed returns the functions that a name can mean.
func (c *Catalog) proceduresNamed(name schema.Name) []procedure {
	named := each(c.Routines(name), procedureOf)
	for _, p := range procedures().all {
		if p.name == name.Name && p.namespace == cmp.Or(name.Schema, catalogSchema) {
			named = append(named, p)
		}
	}
	return named
}

func (c *Catalog) procedureByName(name schema.Name) (types.OID, error) {
	switch named := c.proceduresNamed(name); len(named) {
	case 0:
		return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, name.Name)
	case 1:
		return named[0].oid, nil
	}
	return 0, pgerr.New(pgerr.AmbiguousFunction, `more than one function named "%s"`, name.Name)
}

// procedureBySignature finds a function by its name and the types of its arguments.
func (c *Catalog) procedureBySignature(signature string) (types.OID, error) {
	statements, err := sqlfront.Parse("DROP FUNCTION " + signature)
	if err != nil || !strings.Contains(signature, "(") || len(statements) != 1 || len(statements[0].Node.GetDropStmt().GetObjects()) != 1 {
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, "expected a function's name and the types of its arguments")
	}
	named := statements[0].Node.GetDropStmt().Objects[0].GetObjectWithArgs()
	parsed, err := schema.NameOf(sqlfront.Names(named.Objname))
	inputs := make([]types.OID, len(named.Objargs))
	for i := 0; i < len(inputs) && err == nil; i++ {
		inputs[i], err = sqlfront.TypeOID(c, named.Objargs[i].GetTypeName())
	}
	if err != nil {
		return 0, pgerr.From(err).Unplaced()
	}
	for _, p := range c.proceduresNamed(parsed) {
		if slices.Equal(each(p.Args, types.Type.OID), inputs) {
			return p.oid, nil
		}
	}
	return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, signature)
}
