// Package cast converts values between types, and says where a conversion may go unwritten.
package cast

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Context says where a cast may be applied without being written.
type Context uint8

// The contexts, from the most freely applied.
const (
	Implicit Context = iota
	Assignment
	Explicit
)

type castEntry struct {
	convert *function.Function
	context Context
}

var casts = map[[2]types.OID]castEntry{}

// relabel is the body of a cast that leaves the value as it is.
var relabel function.Function

// define adds the casts from each of some types to each of some others.
func define(sources, targets string, context Context, body function.Function) {
	for source := range strings.FieldsSeq(sources) {
		for target := range strings.FieldsSeq(targets) {
			from, to, entry := function.TypeNamed(source), function.TypeNamed(target), castEntry{context: context}
			if body.NewKernel != nil {
				body.Args, body.Result = []types.Type{from}, to
				entry.convert = body.Named(target)
			}
			casts[[2]types.OID{from.OID(), to.OID()}] = entry
		}
	}
}

// Lookup returns the cast between two types. Its function is nil when the value stays as it is.
// No cast applies a modifier, which Fit does, or the constraints of a domain.
func Lookup(source, target types.Type) (f *function.Function, context Context, ok bool) {
	source, target = source.Plain(), target.Plain()
	if entry, ok := casts[[2]types.OID{source.OID(), target.OID()}]; ok || source.Is(target) {
		return entry.convert, entry.context, true
	}
	switch from, to := source.Base, target.Base; {
	case source.IsArray() && target.IsArray() && to != types.Int2VectorOID && to != types.OIDVectorOID:
		element, context, ok := Lookup(source.Element(), target.Element())
		return arrayCast(element), context, ok
	case source.IsComposite() && target.Is(types.Record):
		return nil, Implicit, true
	case to == types.NameOID:
		return castToName, Assignment, true
	case target.IsString():
		return castToText[types.BoolInt(printsBySettings(source))], Assignment, true
	case source.IsString():
		return castFromText[types.BoolInt(readsBySettings(target))], Explicit, true
	case from == types.UnknownOID:
		return castFromText[types.BoolInt(readsBySettings(target))], Implicit, true
	}
	return nil, Explicit, false
}

// Cast is a conversion between two built-in types. Its Function is nil if the value stays as it is.
type Cast struct {
	Source, Target types.Type
	Function       *function.Function
	Context        Context
}

// All lists those that have an entry of their own, in order of OIDs. The others go through text or element by element.
func All() []Cast {
	var all []Cast
	for _, pair := range slices.SortedFunc(maps.Keys(casts), func(a, b [2]types.OID) int { return slices.Compare(a[:], b[:]) }) {
		all = append(all, Cast{types.Of(pair[0]), types.Of(pair[1]), casts[pair].convert, casts[pair].context})
	}
	return all
}

// arrayCasts keeps one function for each cast of elements, since expressions compare their functions by address.
var arrayCasts sync.Map

func arrayCast(element *function.Function) *function.Function {
	if element == nil {
		return nil
	}
	stored, _ := arrayCasts.LoadOrStore(element, &function.Function{
		Name: element.Name, Volatility: element.Volatility, Infallible: element.Infallible,
		NewKernel: func(env *function.Env) function.Kernel { return eachElement(env, element.NewKernel(env)) },
	})
	return stored.(*function.Function)
}

// eachElement makes a strict kernel of one argument apply to the elements of arrays.
func eachElement(env *function.Env, kernel function.Kernel) function.Kernel {
	var present, results vector.Vector
	return func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			array := types.UnpackArray(args[0].Type, args[0].Bytes(row))
			present.Reset(args[0].Type.Element())
			results.Reset(out.Type.Element())
			for _, element := range array.Elements {
				if !element.Null {
					present.AppendValue(element)
				}
			}
			if present.Len() > 0 {
				if err := kernel([]*vector.Vector{&present}, present.Len(), &results); err != nil {
					return err
				}
			}
			next := 0
			for i, element := range array.Elements {
				if !element.Null {
					array.Elements[i] = results.Value(next)
					next++
				}
			}
			if out.AppendValue(array.Pack(out.Type)); env.IsFull(out, rows) {
				return function.ErrBatchFull
			}
		}
		return nil
	}
}
