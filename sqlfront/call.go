package sqlfront

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

const maxArguments = 100

// arguments are those of a call as it is written.
type arguments struct {
	values []value
	// names are those of the last values, which are given as name => value.
	names []string
	// spread is set when the last value follows VARIADIC.
	spread bool
}

func (s *scope) arguments(n *pg.FuncCall) arguments {
	args := arguments{spread: n.FuncVariadic}
	for _, node := range n.Args {
		switch named := node.GetNamedArgExpr(); {
		case named != nil && slices.Contains(args.names, named.Name):
			s.fail(named.Location, pgerr.SyntaxError, "argument name %q used more than once", named.Name)
		case named != nil:
			args.names, node = append(args.names, named.Name), named.Arg
		case len(args.names) > 0:
			s.fail(location(node), pgerr.SyntaxError, "positional argument cannot follow named argument")
		}
		args.values = append(args.values, s.expr(node))
	}
	if n.AggWithinGroup {
		for _, key := range n.AggOrder {
			args.values = append(args.values, s.expr(key.GetSortBy().Node))
		}
	}
	if len(args.values) > maxArguments {
		s.fail(n.Location, pgerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	return args
}

// fit returns the signature that f has for the arguments, if their number and names suit it.
func (args arguments) fit(f *function.Function) (signature, bool) {
	count, declared := len(args.values), len(f.Args)
	switch {
	case args.spread && f.Variadic:
		spread := function.Spread(f)
		if spread == nil || count != declared {
			return signature{}, false
		}
		array := types.Of(types.AnyArrayOID)
		if t, ok := types.ArrayOf(f.Args[declared-1]); ok {
			array = t
		}
		return signature{Function: spread, params: append(slices.Clone(f.Args[:declared-1]), array)}, true
	case f.Variadic && count > declared && len(args.names) == 0:
		return signature{Function: f, params: slices.Concat(f.Args, slices.Repeat(f.Args[declared-1:], count-declared))}, true
	case count > declared || count < declared-len(f.Defaults):
		return signature{}, false
	case len(args.names) == 0:
		return signature{Function: f, params: f.Args[:count]}, true
	}
	places := make([]int, count)
	positional := count - len(args.names)
	for i := range places {
		if places[i] = i; i >= positional {
			if places[i] = slices.Index(f.ArgNames, args.names[i-positional]); places[i] < positional {
				return signature{}, false
			}
		}
	}
	for required := range declared - len(f.Defaults) {
		if !slices.Contains(places, required) {
			return signature{}, false
		}
	}
	return signature{Function: f, params: mapped(places, func(place int) types.Type { return f.Args[place] }), places: places}, true
}

// matches returns those of the functions that suit the arguments best, and whether they need no conversion.
func (args arguments) matches(functions []*function.Function) (best []signature, exact bool) {
	candidates := make([]signature, 0, len(functions))
	for _, f := range functions {
		if c, ok := args.fit(f); ok {
			candidates = append(candidates, c)
		}
	}
	given := typesOf(args.values)
	if match, ok := exactly(candidates, given); ok {
		return []signature{match}, true
	}
	return closest(candidates, given), false
}

func (args arguments) String() string {
	written := mapped(args.values, func(v value) string { return v.Type.WithMod(types.NoMod).String() })
	for i, name := range args.names {
		place := len(written) - len(args.names) + i
		written[place] = name + " => " + written[place]
	}
	return strings.Join(written, ", ")
}

func (b *binding) noMatch(name string, args arguments, ambiguous bool, at int32) value {
	if ambiguous {
		return b.report(at, pgerr.New(pgerr.AmbiguousFunction, "function %s(%s) is not unique", name, args).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts."))
	}
	return b.report(at, pgerr.New(pgerr.UndefinedFunction, "function %s(%s) does not exist", name, args).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts."))
}

// builtin calls a scalar function on the binder's own behalf.
func (b *binding) builtin(name string, values ...value) value {
	args := arguments{values: values}
	best, _ := args.matches(function.Lookup(name))
	if len(best) != 1 {
		return b.noMatch(name, args, len(best) > 1, nowhere)
	}
	return b.apply(best[0], values).scalar()
}

func (s *scope) funcCall(n *pg.FuncCall) value {
	before := s.mark()
	args := s.arguments(n)
	if s.failed() {
		return s.expr(nil)
	}
	name := objectName(n.Funcname)
	functions := s.functionsNamed(name, args.spread)
	if ranking := find(functions, (*function.Function).IsHypothetical); ranking != nil && n.AggWithinGroup {
		return s.hypotheticalCall(n, ranking.Window, args.values, before)
	}
	best, exact := args.matches(functions)
	// The name of a type serves as a cast to it.
	if !exact && len(n.Args) == 1 && len(args.names) == 0 && args.values[0].Type != types.Record {
		if to, isType := findType(s.Catalog, name); isType && canCast(args.values[0].Type, to, explicit) && !to.IsComposite() {
			s.requirePlainCall(n)
			if to.IsDefined() {
				s.noteName(n.Location, n.Funcname, types.RegTypeOID, to.OID())
			}
			return s.cast(args.values[0], to, n.Location)
		}
	}
	if len(best) != 1 {
		return s.noMatch(dotted(n.Funcname), args, len(best) > 1, n.Location)
	}
	match := best[0]
	switch {
	case match.OrderedSet:
		return s.orderedSetCall(n, match, args.values, before)
	case match.NewAccumulator == nil && !match.IsWindow():
		s.requirePlainCall(n)
	case match.IsWindow() && n.Over == nil:
		return s.fail(n.Location, pgerr.WrongObjectType, "window function %s requires an OVER clause", dotted(n.Funcname))
	case match.IsWindow() && n.AggWithinGroup:
		return s.fail(n.Location, pgerr.WrongObjectType, "window function %s cannot have WITHIN GROUP", dotted(n.Funcname))
	case n.AggWithinGroup:
		return s.fail(n.Location, pgerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", dotted(n.Funcname))
	case !match.IsWindow() && len(n.Args) == 0 && !n.AggStar:
		return s.fail(n.Location, pgerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", dotted(n.Funcname))
	}
	c := s.apply(match, args.values)
	for _, position := range c.Compares {
		s.requireOrder(c.args[position])
	}
	c = s.inCollatedOrder(c)
	switch {
	case c.Routine != 0 && !s.failed():
		return s.callRoutine(n, match, c)
	case n.Over != nil:
		return s.windowCall(n, c)
	case c.NewAccumulator != nil:
		return s.aggregateCall(n, c, before)
	case c.Expand != nil:
		return s.setCall(c, n.Location)
	default:
		return c.scalar()
	}
}

// requirePlainCall refuses the syntax that only aggregates and window functions take.
func (s *scope) requirePlainCall(n *pg.FuncCall) {
	name := dotted(n.Funcname)
	var syntax string
	switch {
	case n.AggStar:
		syntax = name + "(*)"
	case n.AggDistinct:
		syntax = "DISTINCT"
	case n.AggWithinGroup:
		syntax = "WITHIN GROUP"
	case len(n.AggOrder) > 0:
		syntax = "ORDER BY"
	case n.AggFilter != nil:
		syntax = "FILTER"
	case n.Over != nil:
		s.fail(n.Location, pgerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name)
		return
	default:
		return
	}
	s.fail(n.Location, pgerr.WrongObjectType, "%s specified, but %s is not an aggregate function", syntax, name)
}
