package function

import (
	"cmp"
	"strings"
	"sync"

	"golang.org/x/text/language"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Properties is what the planner and the scan may assume of a function. They never go by its name, which another
// function may share. The zero value promises nothing, and is always right.
type Properties struct {
	// Trend says how the result of a strict function follows the argument at a position, among finite values.
	// args holds the other arguments, which are constant.
	Trend func(position int, args []types.Value) Trend
	// Floors returns the unit to which a call rounds its second argument down, if that is a timestamp and the session's zone
	// is UTC, or else NoUnit. An argument that is not constant is NULL.
	Floors func(args []types.Value) types.Unit
	// OneToOne says that while the other arguments are constant, unequal values of one give unequal results, and NULL gives NULL.
	OneToOne bool
	// FailsOnlyIfHuge reports whether a call on numerics fails only if its result has more digits than a numeric holds,
	// and gives no more digits than its arguments have together. An argument that is not constant is NULL.
	FailsOnlyIfHuge func(args []types.Value) bool
	// Pattern is set for a test of the first argument against a pattern, which is the second.
	Pattern *Pattern
	// Encloses is set for a test of whether one argument lies in the other, which is a stretch of the former's order.
	Encloses *Enclosure
	// MakesRange marks the constructor of a range: of its bounds, and perhaps of what [RangeEnds] reads.
	MakesRange bool
	// Signs is set for the sum or the difference of two integers, and has the sign that each takes.
	Signs []int
	// Searches marks the match of a tsvector with a tsquery, in either order, which a text index can serve.
	Searches bool
	Access   Access
	// Revised reports whether a call may give another result than it did when format 1 was written, so that the keys
	// stored then prove nothing about it. An argument that is not constant is NULL. Set it whenever a result changes.
	Revised func(args []types.Value) bool

	// Rows returns the size of the set that some arguments give, none of them NULL.
	Rows func(argTypes []types.Type, args []types.Value) float64

	// Computes is set for an aggregate whose result a table's metadata may hold.
	Computes Summary
	// FromSketches is set for an approximate aggregate of its first argument. It gets the others, none of them NULL,
	// and declines if the sketches do.
	FromSketches func(s Sketches, args []types.Value, result types.Type) (_ types.Value, ok bool, _ error)
	// ZeroIfEmpty says that the aggregate of no rows is 0. That of any other is NULL.
	ZeroIfEmpty bool
	// IgnoresRepeats says that DISTINCT does not change the aggregate.
	IgnoresRepeats bool
	// Combiner returns the aggregate that gives this one's result from its results for parts of the rows, or nil.
	Combiner func(partial types.Type) *Function
	// Adds marks a sum, which grows with the rows in a group.
	Adds bool
	// MeanOf is set for an aggregate that is exactly that sum divided, as a numeric, by the count.
	MeanOf *Function
}

// Trend says what a function does as one argument rises.
type Trend uint8

// The trends. Each promises more than the one before.
const (
	Erratic  Trend = iota
	Monotone       // it never rises and then falls, or falls and then rises
	Rising         // it never falls
)

// Pattern describes a test such as LIKE.
type Pattern struct {
	// Negated marks a test that is true where the pattern does not match.
	Negated bool
	// Prefix, if set, returns the bytes that every match starts with, and whether all that start so match.
	Prefix func(pattern string) (prefix string, suffices bool)
}

// Enclosure describes a test such as range @> element.
type Enclosure struct {
	// Set is the position of the argument that encloses the other.
	Set int
	// Members returns just the values that pass the test with a set, unless it declines.
	Members func(t types.Type, set types.Value) (types.Range, bool)
}

// Enclosing sets Encloses.
func (f Function) Enclosing(set int, members func(t types.Type, set types.Value) (types.Range, bool)) Function {
	f.Encloses = &Enclosure{Set: set, Members: members}
	return f
}

// Summary is a fact about a column that metadata can hold.
type Summary uint8

// The summaries. Without an argument, Count counts rows.
const (
	NoSummary Summary = iota
	Count
	Minimum
	Maximum
)

// Sketches describes some values, at least one and none of them NULL. A method declines if it cannot keep to the error that it states.
type Sketches interface {
	// Distinct has the error of a sketches.Distinct.
	Distinct() float64
	// Quantile returns a value whose rank is within QuantileError of a share.
	Quantile(share float64) (types.Value, bool)
	// Top returns the most frequent values, as many as there are up to k, by counts with the error of a sketch of TopMapSize.
	Top(k int) ([]types.Value, bool)
}

// The precision of Sketches.
const (
	QuantileError = 0.01
	TopMapSize    = 8192
	// MaxTop is within what a histogram keeps, whose values make up the number where none stands out.
	MaxTop = 500
)

// Trending promises a trend in one argument, for the calls whose other arguments pass a test. A nil test passes all.
func (f Function) Trending(trend Trend, position int, test func(args []types.Value) bool) Function {
	f.Trend = func(varying int, args []types.Value) Trend {
		if varying == position && (test == nil || test(args)) {
			return trend
		}
		return Erratic
	}
	return f
}

// AsRising promises that the result never falls as the first argument rises.
func (f Function) AsRising() Function { return f.Trending(Rising, 0, nil) }

// AsMonotone promises that trend in each argument.
func (f Function) AsMonotone() Function {
	f.Trend = func(int, []types.Value) Trend { return Monotone }
	return f
}

// TakingWide sets TakesWide.
func (f Function) TakingWide() Function {
	f.TakesWide = true
	return f
}

// AsOneToOne sets OneToOne.
func (f Function) AsOneToOne() Function {
	f.OneToOne = true
	return f
}

// asPolynomial sets FailsOnlyIfHuge for every call.
func (f Function) asPolynomial() Function {
	f.FailsOnlyIfHuge = func([]types.Value) bool { return true }
	return f
}

// asQuotient sets FailsOnlyIfHuge for the calls whose second argument is a constant other than zero.
func (f Function) asQuotient() Function {
	f.FailsOnlyIfHuge = func(args []types.Value) bool { return !args[1].Null && strings.Trim(args[1].Bytes, "-0.") != "" }
	return f
}

// Testing sets Pattern.
func (f Function) Testing(pattern Pattern) Function {
	f.Pattern = &pattern
	return f
}

// adding sets Signs.
func (f Function) adding(signs ...int) Function {
	f.Signs = signs
	return f
}

// AsSearch sets Searches.
func (f Function) AsSearch() Function {
	f.Searches = true
	return f
}

// AsRevised says that any call may give another result than under format 1.
func (f Function) AsRevised() Function {
	f.Revised = func([]types.Value) bool { return true }
	return f
}

// takingZone says that the argument at a position may name a time zone. Format 1 had one offset for most abbreviations.
func (f Function) takingZone(position int) Function {
	f.Revised = func(args []types.Value) bool {
		return args[position].Null || types.IsShiftingAbbreviation(args[position].Bytes)
	}
	return f
}

// flooring sets Floors.
func (f Function) flooring(unit func(args []types.Value) types.Unit) Function {
	f.Floors = unit
	return f
}

// inUTC returns a unit if a zone is named UTC, and otherwise NoUnit.
func inUTC(zone types.Value, unit types.Unit) types.Unit {
	if !strings.EqualFold(zone.Bytes, "UTC") {
		return types.NoUnit
	}
	return unit
}

// CombinedBy names the built-in aggregate that combines partial results.
func (f Function) CombinedBy(name string) Function {
	f.Combiner = func(partial types.Type) *Function { return Exact(name, partial) }
	return f
}

// Collated marks a function that treats letters as its collation does. Its body learns that from Env.ascii.
func (f Function) Collated() Function {
	f.ASCII = f.under(func(env *Env) { env.ascii = true })
	return f
}

func (f Function) under(change func(*Env)) *Function {
	changed := func(env *Env) *Env {
		copied := *cmp.Or(env, &Env{})
		change(&copied)
		return &copied
	}
	twin := f
	if f.Expand != nil {
		twin.Expand = func(env *Env, argTypes []types.Type, args []types.Value) (RowSet, error) {
			return f.Expand(changed(env), argTypes, args)
		}
	} else {
		twin.NewKernel = func(env *Env) Kernel { return f.NewKernel(changed(env)) }
	}
	return &twin
}

// inLanguages keeps one form of a function for each language, since expressions compare their functions by address.
var inLanguages sync.Map

// InLanguage returns the form of a Collated function that changes case as a language does.
func (f *Function) InLanguage(tag language.Tag) *Function {
	type form struct {
		of   *Function
		base language.Base
	}
	base, _, _ := tag.Raw()
	stored, _ := inLanguages.LoadOrStore(form{f, base}, f.under(func(env *Env) { env.language = &tag }))
	return stored.(*Function)
}
