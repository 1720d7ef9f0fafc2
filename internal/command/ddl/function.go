package ddl

import (
	"reflect"
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// What PostgreSQL assumes of a function.
const (
	defaultCost = 100
	defaultRows = 1000
	maxInputs   = 100
)

func errFunction(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidFunctionDefinition, format, args...)
}

// CreateFunction is CREATE FUNCTION.
func (r *Runner) CreateFunction(stmt *pg_query.CreateFunctionStmt) error {
	return r.createFunction(stmt, 0)
}

func (r *Runner) createFunction(stmt *pg_query.CreateFunctionStmt, extension types.OID) error {
	routine := &schema.Routine{Volatility: function.Volatile, Parallel: "unsafe", Cost: defaultCost, Extension: extension}
	err := r.readBody(routine, stmt)
	if err == nil {
		err = r.readSignature(routine, stmt)
	}
	if err == nil {
		err = r.setFunctionOptions(routine, stmt.Options)
	}
	if err != nil {
		return err
	}
	old, err := r.placeFunction(routine, stmt)
	if err != nil {
		return err
	}
	r.Define(routine.Clone()) // the body may call the function itself
	if err := r.settleBody(routine); err != nil {
		return err
	}
	if old != nil {
		if err := r.checkKeysSurvive(old, routine); err != nil {
			return err
		}
	}
	r.Define(routine)
	return r.keep(slices.DeleteFunc(routine.Dependencies(), func(oid types.OID) bool { return oid == routine.OID }))
}

func (r *Runner) readBody(routine *schema.Routine, stmt *pg_query.CreateFunctionStmt) error {
	var language string
	var quoted []*pg_query.Node
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "language":
			language = sqlfront.OptionText(option.Arg)
		case "as":
			quoted = option.Arg.GetList().GetItems()
		}
	}
	routine.Standard, routine.Returns = stmt.SqlBody != nil, stmt.SqlBody.GetReturnStmt() != nil
	switch {
	case stmt.IsProcedure:
		return pgerr.Unsupported("CREATE PROCEDURE")
	case language == "" && !routine.Standard:
		return errFunction("no language specified")
	case language != "" && language != "sql":
		return pgerr.Unsupported("a function in language %q", language).WithHint("Functions can be written in SQL.")
	case routine.Standard && quoted != nil:
		return errFunction("duplicate function body specified")
	case routine.Standard:
	case len(quoted) != 1:
		return errFunction("one function body must be specified")
	default:
		routine.Source = quoted[0].GetString_().GetSval()
	}
	return nil
}

var parameterModes = map[pg_query.FunctionParameterMode]schema.Mode{
	pg_query.FunctionParameterMode_FUNC_PARAM_DEFAULT: schema.In, pg_query.FunctionParameterMode_FUNC_PARAM_IN: schema.In,
	pg_query.FunctionParameterMode_FUNC_PARAM_OUT: schema.Out, pg_query.FunctionParameterMode_FUNC_PARAM_INOUT: schema.InOut,
	pg_query.FunctionParameterMode_FUNC_PARAM_VARIADIC: schema.Variadic, pg_query.FunctionParameterMode_FUNC_PARAM_TABLE: schema.TableOut,
}

func (r *Runner) readSignature(routine *schema.Routine, stmt *pg_query.CreateFunctionStmt) (err error) {
	for _, node := range stmt.Parameters {
		if err := r.addParameter(routine, node.GetFunctionParameter()); err != nil {
			return err
		}
	}
	var implied types.Type
	if outputs := routine.Outputs(); len(outputs) == 1 {
		implied = outputs[0].Type
	} else if len(outputs) > 1 {
		implied = types.Record
	}
	if routine.Result, routine.Set = implied, stmt.ReturnType.GetSetof(); stmt.ReturnType != nil {
		if routine.Result, err = r.ParameterType(stmt.ReturnType); err != nil {
			return err
		}
	}
	if routine.Set {
		routine.Rows = defaultRows
	}
	switch result, isPolymorphic := routine.Result, sqlfront.IsPolymorphic(routine); {
	case result == types.Type{}:
		return errFunction("function result type must be specified")
	case implied != types.Type{} && implied != result:
		return errFunction("function result type must be %s because of OUT parameters", implied)
	case isPseudo(result) && result.Base != types.RecordOID && result.OID() != types.VoidOID:
		return errFunction("SQL functions cannot return type %s", result)
	case !isPolymorphic && (sqlfront.IsPolymorphicType(result) || slices.ContainsFunc(routine.Outputs(), func(p schema.Parameter) bool { return sqlfront.IsPolymorphicType(p.Type) })):
		return errFunction("cannot determine result data type").WithDetail("A polymorphic result needs a polymorphic input.")
	case isPolymorphic && routine.Standard:
		return errFunction("SQL function with unquoted function body cannot have polymorphic arguments")
	case len(routine.Inputs()) > maxInputs:
		return pgerr.New(pgerr.TooManyArguments, "functions cannot have more than %d arguments", maxInputs)
	}
	return nil
}

// isPseudo reports whether no value has a type, not even in a given call.
func isPseudo(t types.Type) bool {
	category := t.Info().Category
	return (category == types.PseudoCategory || category == types.UnknownCategory) && !sqlfront.IsPolymorphicType(t)
}

func (r *Runner) addParameter(routine *schema.Routine, given *pg_query.FunctionParameter) (err error) {
	p := schema.Parameter{Name: given.Name, Mode: parameterModes[given.Mode]}
	if p.Type, err = r.ParameterType(given.ArgType); err != nil {
		return err
	}
	inputs := routine.Inputs()
	hasNamesake := func(others []schema.Parameter) bool {
		return p.Name != "" && slices.ContainsFunc(others, func(other schema.Parameter) bool { return other.Name == p.Name })
	}
	switch {
	case given.ArgType.Setof:
		return errFunction("functions cannot accept set arguments")
	case isPseudo(p.Type) && p.IsInput():
		return errFunction("SQL functions cannot have arguments of type %s", p.Type)
	case p.IsInput() && hasNamesake(inputs), p.Mode != schema.In && p.Mode != schema.Variadic && hasNamesake(routine.Outputs()):
		return errFunction(`parameter name "%s" used more than once`, p.Name)
	case p.Mode == schema.Variadic && sqlfront.VariadicElement(p.Type) == types.Type{}:
		return errFunction("VARIADIC parameter must be an array")
	case p.IsInput() && len(inputs) > 0 && inputs[len(inputs)-1].Mode == schema.Variadic:
		return errFunction("VARIADIC parameter must be the last input parameter")
	case given.Defexpr != nil && !p.IsInput():
		return errFunction("only input parameters can have default values")
	case given.Defexpr != nil:
		p.Default, err = r.storeDefaultArgument(given.Defexpr, p.Type)
	case p.IsInput() && len(inputs) > 0 && !inputs[len(inputs)-1].Default.IsZero():
		return errFunction("input parameters after one with a default value must also have defaults")
	}
	routine.Parameters = append(routine.Parameters, p)
	return err
}

func (r *Runner) storeDefaultArgument(node *pg_query.Node, t types.Type) (schema.StoredExpr, error) {
	if sqlfront.IsPolymorphicType(t) {
		t = types.Type{}
	}
	stored, _, err := r.store(node, nil, t, sqlfront.DefaultClause)
	if stored.IsZero() {
		stored.Text = "NULL"
	}
	return stored, err
}

var volatilities = map[string]function.Volatility{"immutable": function.Immutable, "stable": function.Stable, "volatile": function.Volatile}

// setFunctionOptions applies those of CREATE FUNCTION or ALTER FUNCTION.
func (r *Runner) setFunctionOptions(routine *schema.Routine, options []*pg_query.Node) (err error) {
	seen := map[string]bool{}
	for _, node := range options {
		option := node.GetDefElem()
		if seen[option.Defname] && option.Defname != "set" {
			return pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		seen[option.Defname] = true
		switch on := option.Arg.GetBoolean().GetBoolval(); option.Defname {
		case "language", "as":
		case "volatility":
			routine.Volatility = volatilities[sqlfront.OptionText(option.Arg)]
		case "strict":
			routine.Strict = on
		case "security":
			routine.SecurityDefiner = on
		case "leakproof":
			if routine.Leakproof = on; on {
				err = r.Rights().RequireSuperuser("define a leakproof function")
			}
		case "parallel":
			if routine.Parallel = sqlfront.OptionText(option.Arg); !slices.Contains([]string{"safe", "restricted", "unsafe"}, routine.Parallel) {
				err = pgerr.New(pgerr.SyntaxError, `parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`)
			}
		case "cost":
			routine.Cost, err = positive(option)
		case "rows":
			if routine.Rows, err = positive(option); !routine.Set {
				err = pgerr.New(pgerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
			}
		case "set":
			var value string
			if value, err = r.ValueOf(option.Arg.GetVariableSetStmt()); err == nil {
				routine.Settings, err = r.Roles().ChangeSettings(routine.Settings, 0, option.Arg.GetVariableSetStmt(), value)
			}
		default:
			err = pgerr.Unsupported("a function's option %s", option.Defname)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func positive(option *pg_query.DefElem) (float64, error) {
	number, err := strconv.ParseFloat(sqlfront.OptionText(option.Arg), 32)
	if err != nil || number <= 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "%s must be positive", option.Defname)
	}
	return number, nil
}

// placeFunction gives a function its name and its owner. It returns the one that it replaces, if any.
func (r *Runner) placeFunction(routine *schema.Routine, stmt *pg_query.CreateFunctionStmt) (*schema.Routine, error) {
	path, ownership, err := r.placeMember(stmt.Funcname, routine.Path().Space, schema.FunctionClass)
	routine.Database, routine.Schema, routine.Name = path.Database, path.Schema, path.Name
	if !stmt.Replace || !pgerr.Is(err, pgerr.DuplicateFunction) {
		routine.OID, routine.Ownership = r.NewOID(), ownership
		return nil, err
	}
	old := r.Catalog().Find(path).(*schema.Routine)
	if err := r.Rights().RequireOwner(old); err != nil {
		return nil, err
	}
	if err := r.Lock(old.OID, lock.AccessExclusive); err != nil {
		return nil, err
	}
	routine.OID, routine.Ownership, routine.Comment, routine.Extension = old.OID, old.Ownership, old.Comment, old.Extension
	was, now := old.Signature(), routine.Signature()
	if old.Result != routine.Result || old.Set != routine.Set || !slices.Equal(was.Columns, now.Columns) {
		return nil, errFunction("cannot change return type of existing function").WithHint("Use DROP FUNCTION first.")
	}
	if len(now.Defaults) < len(was.Defaults) {
		return nil, errFunction("cannot remove parameter defaults from existing function").WithHint("Use DROP FUNCTION first.")
	}
	for i, name := range was.ArgNames {
		if name != "" && name != now.ArgNames[i] {
			return nil, errFunction(`cannot change name of input parameter "%s"`, name).WithHint("Use DROP FUNCTION first.")
		}
	}
	return old, nil
}

// settleBody binds the body, as far as that can be done before a call.
func (r *Runner) settleBody(routine *schema.Routine) (err error) {
	switch {
	case routine.Standard:
		routine.Body, err = r.Binder.SettleBody(routine, r.tokens().StandardBody())
		return err
	case sqlfront.IsPolymorphic(routine), len(routine.Settings) > 0: // its own search_path may be another
		if _, err = sqlfront.Parse(routine.Source); err != nil {
			err = pgerr.From(err).Unplaced()
		}
	default:
		routine.Body, err = r.Binder.SettleBody(routine, routine.Source)
	}
	if !r.Settings().CheckFunctionBodies {
		return nil
	}
	return err
}

// checkKeysSurvive refuses to change what a function computes while stored keys depend on it, which would make scans skip the wrong rows.
func (r *Runner) checkKeysSurvive(old, changed *schema.Routine) error {
	if old.Body.Text == changed.Body.Text && old.Strict == changed.Strict && old.SecurityDefiner == changed.SecurityDefiner &&
		len(old.Settings) == len(changed.Settings) && reflect.DeepEqual(old.Parameters, changed.Parameters) {
		return nil
	}
	for table := range r.Catalog().Dependents(old.OID) {
		if slices.Contains(table.KeyUses(), old.OID) {
			return pgerr.New(pgerr.DependentObjectsStillExist, "cannot change %s because an index or the partitioning of %s depends on it", r.describe(old), r.describe(table)).
				WithHint("Drop the index first, and create it again afterwards.")
		}
	}
	return nil
}

// pinBodies makes a key that calls functions mean the same in every session, and depend on all that their bodies use.
func (r *Runner) pinBodies(key schema.StoredExpr, table *schema.Table, clause sqlfront.Clause) (schema.StoredExpr, error) {
	for i := 0; i < len(key.Uses); i++ {
		routine, ok := r.Member(key.Uses[i]).(*schema.Routine)
		if !ok {
			continue
		}
		if key.PinsBodies = true; routine.Volatility != function.Immutable {
			return key, pgerr.New(pgerr.InvalidObjectDefinition, "functions in a key expression must be marked IMMUTABLE")
		}
		for _, oid := range slices.Concat(routine.Body.Uses, routine.Dependencies()) {
			if !slices.Contains(key.Uses, oid) {
				key.Uses = append(key.Uses, oid)
			}
		}
	}
	if slices.Sort(key.Uses); !key.PinsBodies {
		return key, nil
	}
	inlined, err := r.Compiler.CompileExpr(key, table, table.NewColumns(), types.Type{})
	if err == nil && checkVolatility(inlined, clause) != nil {
		err = pgerr.New(pgerr.InvalidObjectDefinition, "a function in a key expression is marked IMMUTABLE, and is not").
			WithDetail("Its body uses something whose result may depend on the session or on other rows.")
	}
	return key, err
}

// AlterFunction is ALTER FUNCTION, for its options.
func (r *Runner) AlterFunction(stmt *pg_query.AlterFunctionStmt) error {
	old, err := r.LookupRoutine(stmt.Func)
	if err == nil {
		err = r.Rights().RequireOwner(old)
	}
	if err == nil {
		err = r.Lock(old.OID, lock.AccessExclusive)
	}
	if err != nil {
		return err
	}
	routine := old.Clone()
	if err := r.setFunctionOptions(routine, stmt.Actions); err != nil {
		return err
	}
	r.Define(routine)
	return r.checkKeysSurvive(old, routine)
}
