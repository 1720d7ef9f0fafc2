package function

import (
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Define registers a body under a signature, which reads like
//
//	lpad(text, int4, fill text = _) text
//	ceil ceiling(float8) float8
//	concat(any...) text stable nulls
//
// It may be called only while packages are initialized. Several names may share it. A default is in text form, with _ for a space. After the result may come
// the volatility, "nulls" for TakesNulls, and "infallible" for a body that does not show it.
func Define(signature string, body Function) {
	names, _, _ := strings.Cut(signature, "(")
	for name := range strings.FieldsSeq(names) {
		Register(declared(name, signature, body))
	}
}

func declared(name, signature string, body Function) *Function {
	if body.ASCII != nil {
		body.ASCII = declared(name, signature, *body.ASCII)
	}
	if body.WhenSorted != nil {
		body.WhenSorted = declared(name, signature, *body.WhenSorted)
	}
	_, rest, _ := strings.Cut(signature, "(")
	args, rest, _ := strings.Cut(rest, ")")
	for arg := range strings.SplitSeq(args, ",") {
		body.addArg(arg)
	}
	words := strings.Fields(rest)
	body.Result = TypeNamed(words[0])
	for _, word := range words[1:] {
		switch word {
		case "stable":
			body.Volatility = Stable
		case "volatile":
			body.Volatility = Volatile
		case "nulls":
			body.TakesNulls = true
		case "infallible":
			body.Infallible = true
		default:
			panic("unknown word in signature " + signature)
		}
	}
	return body.Named(name)
}

func (f *Function) addArg(arg string) {
	arg, initial, hasDefault := strings.Cut(arg, " = ")
	words := strings.Fields(arg)
	if len(words) == 0 {
		return
	}
	if len(words) == 2 {
		f.ArgNames = append(f.ArgNames, words[0])
	}
	var name string
	name, f.Variadic = strings.CutSuffix(words[len(words)-1], "...")
	t := TypeNamed(name)
	f.Args = append(f.Args, t)
	if hasDefault {
		value, err := types.ParseText(nil, t, strings.ReplaceAll(initial, "_", " "))
		if err != nil {
			panic(err)
		}
		f.Defaults = append(f.Defaults, value)
	}
}

// TypeNamed returns the type that a built-in declaration spells, such as int4 or text[]. It panics if there is none.
func TypeNamed(name string) types.Type {
	if element, ok := strings.CutSuffix(name, "[]"); ok {
		name = "_" + element
	}
	t, ok := types.ByName(name)
	if !ok {
		panic("unknown type in a declaration: " + name)
	}
	return t
}

// DefineFor is Define for each of some types, which stand in turn for $ in the signature.
func DefineFor(typeNames, signature string, body Function) {
	for name := range strings.FieldsSeq(typeNames) {
		Define(strings.ReplaceAll(signature, "$", name), body)
	}
}

// Guarded sets Guard.
func (f Function) Guarded(arg int, accepts func(types.Value) bool) Function {
	f.Guard = &Guard{Arg: arg, Accepts: accepts}
	return f
}

// AsInfallible sets Infallible.
func (f Function) AsInfallible() Function {
	f.Infallible = true
	return f
}

// AsStable makes the function Stable.
func (f Function) AsStable() Function {
	f.Volatility = Stable
	return f
}

// Named finishes a function that no signature declares.
func (f Function) Named(name string) *Function {
	f.Name = name
	return &f
}
