package pgcatalog

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// firstProcedureOID starts the numbering of the built-in functions. Nothing stores these OIDs, so they may change between versions.
const firstProcedureOID = 7000

// procedure is a built-in function or operator, or one of the types' routines, which only the catalog has.
type procedure struct {
	*function.Function
	oid             types.OID
	namespace, name string
	isOperator      bool
	// routine is set for a function that a user has made.
	routine *schema.Routine
}

type procedureTable struct {
	all []procedure
	// byName has the first of each name.
	byName map[string]types.OID
	// overloaded has the names of several.
	overloaded map[string]bool
	oids       map[*function.Function]types.OID
}

// procedures is computed on first use, when every package has registered its functions.
var procedures = sync.OnceValue(func() procedureTable {
	table := procedureTable{byName: map[string]types.OID{}, overloaded: map[string]bool{}, oids: map[*function.Function]types.OID{}}
	add := func(f *function.Function) {
		p := procedure{Function: f, oid: types.OID(firstProcedureOID + len(table.all)), namespace: catalogSchema, name: f.Name}
		if namespace, name, ok := strings.Cut(f.Name, "."); ok {
			p.namespace, p.name = namespace, name
		}
		p.isOperator = !strings.ContainsFunc(f.Name, unicode.IsLetter)
		if table.all = append(table.all, p); table.byName[f.Name] == 0 {
			table.byName[f.Name] = p.oid
		} else {
			table.overloaded[f.Name] = true
		}
		table.oids[f] = p.oid
	}
	for f := range function.All() {
		add(f)
	}
	for _, f := range sqlfront.Comparisons() {
		add(f)
	}
	for _, c := range listedCasts() {
		if c.Function != nil {
			add(c.Function)
		}
	}
	for t := range types.BuiltIns() {
		info := t.Info()
		for _, job := range ioJobs {
			if name := ioRoutine(t, job); name != "" && table.byName[name] == 0 {
				add(ioSignature(name, job, pick(info.Name[0] == '_', types.Of(types.AnyArrayOID), t)))
			}
		}
	}
	for _, name := range []string{"enum_in", "enum_out", "enum_recv", "enum_send", "domain_in", "domain_recv"} {
		family, job, _ := strings.Cut(name, "_")
		add(ioSignature(name, job, pick(family == "enum", types.Of(types.AnyEnumOID), types.Any)))
	}
	return table
})

func ioSignature(name, job string, of types.Type) *function.Function {
	form := pick(job == "in" || job == "out", types.Text, types.Bytea)
	if job == "in" || job == "recv" {
		return &function.Function{Name: name, Args: []types.Type{form}, Result: of}
	}
	return &function.Function{Name: name, Args: []types.Type{of}, Result: form}
}

func (c *Catalog) procedureByOID(oid types.OID) *procedure {
	if routine, ok := c.Member(oid).(*schema.Routine); ok {
		return new(procedureOf(routine))
	}
	if all := procedures().all; oid >= firstProcedureOID && int(oid-firstProcedureOID) < len(all) {
		return &all[oid-firstProcedureOID]
	}
	return nil
}

func init() {
	define(procCatalog, "pg_proc", `oid oid, proname, pronamespace oid, proowner oid, prolang oid, procost float4, prorows float4,
		provariadic oid, prosupport regproc = 0, prokind char, prosecdef bool, proleakproof bool, proisstrict bool, proretset bool,
		provolatile char, proparallel char, pronargs int2, pronargdefaults int2, prorettype oid, proargtypes oidvector,
		proallargtypes oid[], proargmodes char[], proargnames text[], proargdefaults pg_node_tree, protrftypes oid[] = null,
		prosrc text, probin text = null, prosqlbody pg_node_tree, proconfig text[], proacl aclitem[]`, fillProcedures)
	define(2617, "pg_operator", `oid oid, oprname, oprnamespace oid = 11, oprowner oid = 10, oprkind char, oprcanmerge bool = f, oprcanhash bool = f,
		oprleft oid, oprright oid, oprresult oid, oprcom oid = 0, oprnegate oid = 0, oprcode regproc = 0, oprrest regproc = 0, oprjoin regproc = 0`,
		func(l *listing) {
			for _, p := range procedures().all {
				if binary := len(p.Args) == 2; p.isOperator {
					l.add(num(p.oid), text(p.name), num(pick(binary, 'b', 'l')), num(pick(binary, p.Args[0].OID(), 0)), num(p.Args[len(p.Args)-1].OID()), typeOID(p.Result))
				}
			}
		})
	// An aggregate is one routine, so it has no functions for its steps, and no state of a type other than its result's.
	define(2600, "pg_aggregate", `aggfnoid regproc, aggkind char, aggnumdirectargs int2, aggtransfn regproc = 0, aggfinalfn regproc = 0,
		aggcombinefn regproc = 0, aggserialfn regproc = 0, aggdeserialfn regproc = 0, aggmtransfn regproc = 0, aggminvtransfn regproc = 0,
		aggmfinalfn regproc = 0, aggfinalextra bool = f, aggmfinalextra bool = f, aggfinalmodify char = r, aggmfinalmodify char = r, aggsortop oid,
		aggtranstype oid, aggtransspace int4 = 0, aggmtranstype oid = 0, aggmtransspace int4 = 0, agginitval text, aggminitval text = null`, fillAggregates)
	define(2612, "pg_language", `oid oid, lanname, lanowner oid = 10, lanispl bool = f, lanpltrusted bool, lanplcallfoid oid = 0,
		laninline oid = 0, lanvalidator oid = 0, lanacl aclitem[] = null`, func(l *listing) {
		l.add(num(internalLanguage), text("internal"), no)
		l.add(num(sqlLanguage), text("sql"), yes)
	})

	describe := func(describe func(call, *procedure) types.Value, signature string) {
		provideFact(func(c call) types.Value {
			if p := c.procedureByOID(c.oid(0)); p != nil {
				return describe(c, p)
			}
			return null
		}, signature)
	}
	describe(func(c call, p *procedure) types.Value {
		return flag(c.isOnPath(p))
	}, "pg_function_is_visible pg_operator_is_visible(oid) bool")
	describe(func(c call, p *procedure) types.Value {
		if p.routine != nil {
			return text(c.spellResult(p.routine))
		}
		return text(pick(p.Expand != nil, "SETOF ", "") + p.Result.String())
	}, "pg_get_function_result(oid) text")
	describe(func(c call, p *procedure) types.Value { return text(c.arguments(p, true)) }, "pg_get_function_arguments(oid) text")
	describe(func(c call, p *procedure) types.Value { return text(c.arguments(p, false)) }, "pg_get_function_identity_arguments(oid) text")

	provideFact(func(c call) types.Value {
		return text(strings.Join(each(types.UnpackArray(c.types[0], c.text(0)).Elements, func(v types.Value) string { return c.typeOrNone(oidOf(v)).String() }), ", "))
	}, "oidvectortypes(oidvector) text")
}

// assumedSetRows is what PostgreSQL assumes of a function that returns a set.
const assumedSetRows = 1000

func fillProcedures(l *listing) {
	for _, p := range procedures().all {
		if p.isOperator {
			continue
		}
		var variadic types.OID
		if p.Variadic {
			variadic = p.Args[len(p.Args)-1].OID()
		}
		kind, isSet := pick(p.IsWindow(), 'w', pick(p.NewAccumulator != nil, 'a', 'f')), p.Expand != nil
		l.add(num(p.oid), text(p.name), num(systemSchema(p.namespace).OID), num(schema.BootstrapRole), num(internalLanguage), types.FloatValue(1),
			types.FloatValue(pick[float64](isSet, assumedSetRows, 0)), num(variadic),
			num(kind), no, no, flag(!p.TakesNulls), flag(isSet), num("isv"[p.Volatility]), num('s'), num(len(p.Args)), num(len(p.Defaults)), typeOID(p.Result),
			catalogVector(types.OIDVectorOID, each(p.Args, typeOID)), null, null, pick(len(p.ArgNames) == len(p.Args), list(types.TextOID, each(p.ArgNames, text)), null), null,
			text(p.name), null, null, null)
	}
	for _, routine := range l.contents().routines {
		l.addRoutine(routine)
	}
}

var sortOperators = map[function.Summary]string{function.Minimum: "<", function.Maximum: ">"}

func fillAggregates(l *listing) {
	for _, p := range procedures().all {
		if p.NewAccumulator != nil {
			l.add(num(p.oid), num(pick(p.OrderedSet, 'o', 'n')), num(p.DirectArgs), num(comparisonOID(sortOperators[p.Computes], p.Result)),
				typeOID(p.Result), pick(p.ZeroIfEmpty, text("0"), null))
		}
	}
}

// comparisonOID returns that of the operator between two values of a type, or zero.
func comparisonOID(symbol string, t types.Type) types.OID {
	for _, p := range procedures().all {
		if p.isOperator && p.name == symbol && slices.Equal(p.Args, []types.Type{t, t}) {
			return p.oid
		}
	}
	return 0
}

// isOnPath reports whether a function's bare name finds it.
func (c *Catalog) isOnPath(p *procedure) bool {
	if p.routine == nil {
		return p.namespace == catalogSchema || slices.Contains(c.Settings().SearchPath, p.namespace)
	}
	name := schema.Name{Name: p.name}
	hides := func(builtIn *function.Function) bool { return slices.Equal(builtIn.Args, p.Args) }
	return slices.Contains(c.Routines(name), p.routine) && !slices.ContainsFunc(c.Functions(name), hides)
}

func (c *Catalog) arguments(p *procedure, withDefaults bool) string {
	if p.routine != nil {
		return c.spellParameters(p.routine, false, withDefaults)
	}
	args := make([]string, len(p.Args))
	for i, t := range p.Args {
		fromEnd := len(p.Args) - i
		if args[i] = t.String(); fromEnd <= len(p.ArgNames) {
			args[i] = p.ArgNames[len(p.ArgNames)-fromEnd] + " " + args[i]
		}
		if p.Variadic && fromEnd == 1 {
			args[i] = "VARIADIC " + args[i]
		}
		if withDefaults && fromEnd <= len(p.Defaults) {
			args[i] += " DEFAULT " + literal(nil, t, p.Defaults[len(p.Defaults)-fromEnd])
		}
	}
	return strings.Join(args, ", ")
}
