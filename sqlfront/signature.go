package sqlfront

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// signature is a function as one call would use it.
type signature struct {
	*function.Function
	// params has the declared type for each argument of the call.
	params []types.Type
	// places has the position of each argument among the function's own. It is nil if they are given in order.
	places []int
}

// exactly returns the signature that takes the very types given. One that repeats its last argument comes second.
func exactly(candidates []signature, given []types.Type) (best signature, ok bool) {
	for _, c := range candidates {
		if slices.EqualFunc(c.params, given, types.Type.Is) && (!ok || best.Variadic) {
			best, ok = c, true
		}
	}
	return best, ok
}

// closest returns the signatures that suit the given types best, as the manual's chapter on type conversion ranks them.
// More than one means that the call is ambiguous.
func closest(candidates []signature, given []types.Type) []signature {
	candidates = filtered(candidates, func(c signature) bool { return c.accepts(given) })
	given = mapped(given, types.Type.Plain)
	candidates = highest(candidates, given, types.Type.Is)
	candidates = highest(candidates, given, func(param, t types.Type) bool {
		return param.Is(t) || param.Info().Preferred && param.Info().Category == t.Info().Category
	})
	if len(candidates) > 1 && slices.Contains(given, types.Unknown) {
		candidates = byUnknownCategories(candidates, given)
	}
	if len(candidates) > 1 && slices.Contains(given, types.Unknown) {
		candidates = byKnownType(candidates, given)
	}
	if len(candidates) == 2 && slices.Equal(candidates[0].params, candidates[1].params) {
		if fixed := filtered(candidates, func(c signature) bool { return !c.Variadic }); len(fixed) == 1 {
			return fixed
		}
	}
	return candidates
}

func filtered(candidates []signature, keep func(signature) bool) (kept []signature) {
	for _, c := range candidates {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// highest keeps the candidates for which most arguments of known type pass the test.
func highest(candidates []signature, given []types.Type, test func(param, t types.Type) bool) []signature {
	if len(candidates) < 2 {
		return candidates
	}
	var best []signature
	bestScore := 0
	for _, c := range candidates {
		score := 0
		for i, t := range given {
			if t != types.Unknown && test(c.params[i], t) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = best[:0], score
		}
		if score == bestScore {
			best = append(best, c)
		}
	}
	return best
}

// byUnknownCategories settles each unknown argument on the string category, or on the only one that is offered,
// and then on its preferred type.
func byUnknownCategories(candidates []signature, given []types.Type) []signature {
	kept := candidates
	for i, t := range given {
		if t != types.Unknown {
			continue
		}
		info := func(c signature) types.Info { return c.params[i].Info() }
		category := types.StringCategory
		inCategory := func(c signature) bool { return info(c).Category == category }
		if !slices.ContainsFunc(candidates, inCategory) {
			if category = info(candidates[0]).Category; len(filtered(candidates, inCategory)) < len(candidates) {
				return candidates
			}
		}
		preferred := slices.ContainsFunc(candidates, func(c signature) bool { return inCategory(c) && info(c).Preferred })
		kept = filtered(kept, func(c signature) bool { return inCategory(c) && (info(c).Preferred || !preferred) })
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// byKnownType supposes that the unknown arguments have the type that all the others share.
func byKnownType(candidates []signature, given []types.Type) []signature {
	known := types.Unknown
	for _, t := range given {
		switch {
		case t == types.Unknown:
		case known == types.Unknown:
			known = t
		case !known.Is(t):
			return candidates
		}
	}
	supposed := slices.Repeat([]types.Type{known}, len(given))
	if kept := filtered(candidates, func(c signature) bool { return c.accepts(supposed) }); len(kept) == 1 {
		return kept
	}
	return candidates
}

func isPolymorphic(t types.Type) bool {
	switch t.OID() {
	case types.AnyElementOID, types.AnyEnumOID, types.AnyNonArrayOID, types.AnyArrayOID, types.AnyCompatibleOID, types.AnyCompatibleArrayOID:
		return true
	}
	return false
}

func (c signature) accepts(given []types.Type) bool {
	for i, param := range c.params {
		if param.OID() != types.AnyOID && !isPolymorphic(param) && !canCast(given[i], param, implicit) {
			return false
		}
	}
	_, ok := c.instantiate(given)
	return ok
}

// instance says what the polymorphic types of a signature stand for in one call. What is undetermined is unknown.
type instance struct {
	element, array, compatible types.Type
}

func (c signature) instantiate(given []types.Type) (in instance, ok bool) {
	in = instance{element: types.Unknown, array: types.Unknown, compatible: types.Text}
	var compatible []types.Type
	for i, param := range c.params {
		t := given[i].Bare()
		if t == types.Unknown || !isPolymorphic(param) {
			continue
		}
		switch oid := param.OID(); {
		case oid == types.AnyEnumOID && (!t.IsEnum() || given[i].IsDomain()):
			return in, false
		case given[i].IsDomain() && oid != types.AnyArrayOID && oid != types.AnyCompatibleArrayOID:
			t = given[i]
		}
		if param.OID() == types.AnyArrayOID || param.OID() == types.AnyCompatibleArrayOID {
			if !t.IsArray() || param.OID() == types.AnyArrayOID && !agree(&in.array, t) {
				return in, false
			}
			t = t.Element()
		}
		if param.OID() == types.AnyCompatibleOID || param.OID() == types.AnyCompatibleArrayOID {
			compatible = append(compatible, t)
		} else if !agree(&in.element, t) {
			return in, false
		}
	}
	if slices.Contains(c.params, types.Of(types.AnyNonArrayOID)) && in.element.IsArray() {
		return in, false
	}
	if slices.Contains(c.params, types.Of(types.AnyEnumOID)) && !in.element.IsEnum() {
		return in, false
	}
	in.compatible, ok = convergentType(compatible)
	return in, ok
}

func agree(settled *types.Type, t types.Type) bool {
	if *settled == types.Unknown {
		*settled = t
	}
	return settled.Is(t)
}

// concrete returns the type that a declared one stands for.
func (b *binding) concrete(in instance, declared types.Type) types.Type {
	t := in.element
	switch {
	case !isPolymorphic(declared):
		return declared
	case declared.OID() == types.AnyCompatibleOID:
		return in.compatible
	case declared.OID() == types.AnyCompatibleArrayOID:
		return b.arrayOf(in.compatible, nowhere)
	case t == types.Unknown:
		b.fail(nowhere, pgerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	case declared.OID() == types.AnyArrayOID && in.array != types.Unknown:
		return in.array
	case declared.OID() == types.AnyArrayOID:
		return b.arrayOf(t, nowhere)
	}
	return t
}

func (b *binding) arrayOf(element types.Type, at int32) types.Type {
	array, ok := types.ArrayOf(element)
	if ok {
		return array
	}
	b.fail(at, pgerr.UndefinedObject, "could not find array type for data type %s", element.Bare())
	return types.Of(types.TextArrayOID)
}

// call is a function with its arguments converted and in order.
type call struct {
	*function.Function
	args   []value
	result types.Type
	// shape is that of a result that is a record or an array of them.
	shape []field
	// collation is that of the arguments.
	collation collation
	// ofKey, unless zero, says that the function gives the sort key of the call's value, which is of this type.
	ofKey types.Type
}

func (b *binding) apply(c signature, args []value) call {
	in, _ := c.instantiate(typesOf(args))
	applied := call{Function: c.Function, args: make([]value, max(len(args), len(c.Args))), result: b.concrete(in, c.Result)}
	for i, arg := range args {
		switch param := c.params[i]; {
		case param.OID() != types.AnyOID:
			arg = arg.with(b.coerce(arg, b.concrete(in, param), implicit))
		case arg.Op != expr.OpParam && !c.TakesUnknown:
			arg = b.resolved(arg)
		}
		if c.Result.IsJSON() || c.FillsRecord {
			arg = withFieldNames(arg)
		}
		if isPolymorphic(c.params[i]) && isPolymorphic(c.Result) && applied.shape == nil {
			applied.shape = arg.shape
		}
		if c.places != nil {
			i = c.places[i]
		}
		applied.args[i] = arg
	}
	for i, arg := range applied.args {
		if arg.Expr == nil {
			applied.args[i].Expr = expr.Const(c.Args[i], c.Defaults[i-len(c.Args)+len(c.Defaults)])
		}
	}
	applied.collation = b.commonCollation(applied.args...)
	b.checkLooseCall(applied)
	if c.Equates || c.Computes == function.Minimum || c.Computes == function.Maximum {
		b.requireEquality(value{Expr: applied.args[0].Expr})
	}
	applied.Function = b.under(applied.collation, applied.Function)
	if applied.result.IsDefined() && c.Columns == nil {
		applied.shape = shapeOf(applied.result)
	}
	for _, output := range c.Columns {
		applied.shape = append(applied.shape, field{name: output.Name, t: b.concrete(in, output.Type)})
	}
	return applied
}

func (c call) scalar() value { return c.resultIn(expr.Call(c.Function, c.result, exprsOf(c.args)...)) }

// resultIn returns the call's result, which e computes or refers to.
func (c call) resultIn(e *expr.Expr) value {
	if c.ofKey != (types.Type{}) {
		e = textOfKey(e, c.ofKey)
	}
	return value{Expr: e, shape: c.shape, collation: c.collation.within(e.Type)}
}
