package schema

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Routine is the definition of a function that is written in SQL.
type Routine struct {
	Header
	Parameters []Parameter `json:"parameters,omitempty"`
	// Result is record if there are several outputs.
	Result types.Type `json:"result"`
	Set    bool       `json:"set,omitempty"`

	// Source is a body that was given as a string, whose names mean what they do to each caller.
	Source string `json:"source,omitempty"`
	// Body has its names pinned, and SELECT in place of RETURN. Unless Standard is set, it is what Source meant
	// when the function was made, or zero if that did not bind, and serves only the keys of indexes and partitions.
	Body     StoredExpr `json:"body,omitzero"`
	Standard bool       `json:"standard,omitempty"`
	// Returns says that the body was written as one RETURN.
	Returns bool `json:"returns,omitempty"`

	Volatility      function.Volatility `json:"volatility"`
	Strict          bool                `json:"strict,omitempty"`
	SecurityDefiner bool                `json:"security_definer,omitempty"`
	Settings        []Setting           `json:"settings,omitempty"`
	// Leakproof, Parallel, Cost and Rows are only recorded.
	Leakproof bool    `json:"leakproof,omitempty"`
	Parallel  string  `json:"parallel"`
	Cost      float64 `json:"cost"`
	Rows      float64 `json:"rows,omitempty"`
	// Extension is the one that made it, or zero.
	Extension types.OID `json:"extension,omitempty"`
}

// Mode says which way a parameter goes, by its letter in pg_proc.
type Mode string

// The modes. TableOut is a column of RETURNS TABLE.
const (
	In       Mode = "i"
	Out      Mode = "o"
	InOut    Mode = "b"
	Variadic Mode = "v"
	TableOut Mode = "t"
)

// Parameter is an input or an output of a Routine.
type Parameter struct {
	Name    string     `json:"name,omitempty"`
	Type    types.Type `json:"type"`
	Mode    Mode       `json:"mode"`
	Default StoredExpr `json:"default,omitzero"`
}

// IsInput reports whether a call gives it.
func (p Parameter) IsInput() bool { return p.Mode != Out && p.Mode != TableOut }

// Inputs returns the parameters that a call gives.
func (r *Routine) Inputs() []Parameter {
	return slices.DeleteFunc(slices.Clone(r.Parameters), func(p Parameter) bool { return !p.IsInput() })
}

// InputTypes returns their types.
func (r *Routine) InputTypes() (inputs []types.Type) {
	for _, p := range r.Inputs() {
		inputs = append(inputs, p.Type)
	}
	return inputs
}

// Outputs returns the parameters that make up the result.
func (r *Routine) Outputs() []Parameter {
	return slices.DeleteFunc(slices.Clone(r.Parameters), func(p Parameter) bool { return p.Mode == In || p.Mode == Variadic })
}

// RoutineSpace returns the Path.Space of the functions that take some types.
func RoutineSpace(inputs []types.Type) string {
	space := "function"
	for _, t := range inputs {
		space += fmt.Sprint(" ", t.OID())
	}
	return space
}

// Signature returns the function as calls are matched against it. It cannot be run.
func (r *Routine) Signature() *function.Function {
	f := &function.Function{Name: r.Name, Result: r.Result, Volatility: r.Volatility, TakesNulls: !r.Strict, Routine: r.OID}
	for _, p := range r.Inputs() {
		f.Args, f.ArgNames = append(f.Args, p.Type), append(f.ArgNames, p.Name)
		if !p.Default.IsZero() {
			f.Defaults = append(f.Defaults, types.Null)
		}
	}
	if outputs := r.Outputs(); len(outputs) > 1 {
		for i, p := range outputs {
			if p.Name == "" {
				p.Name = fmt.Sprint("column", i+1)
			}
			f.Columns = append(f.Columns, function.Column{Name: p.Name, Type: p.Type})
		}
	}
	return f
}

// Clone returns a copy whose own fields, parameters and settings may be changed.
func (r *Routine) Clone() *Routine {
	clone := *r
	clone.Parameters, clone.Settings = slices.Clone(r.Parameters), slices.Clone(r.Settings)
	return &clone
}

// Path implements Object.
func (r *Routine) Path() Path { return r.pathIn(RoutineSpace(r.InputTypes())) }

// Class implements Owned.
func (r *Routine) Class() Class { return FunctionClass }

// WithOwnership implements Owned.
func (r *Routine) WithOwnership(o Ownership) Owned { return withOwnership(r, o) }

// Noun implements Member.
func (r *Routine) Noun() string { return "function" }

// Prerequisites implements Member.
func (r *Routine) Prerequisites() []types.OID {
	oids := TypesUsed(r.Result)
	for _, p := range r.Parameters {
		oids = slices.Concat(oids, TypesUsed(p.Type), p.Default.Uses)
	}
	if r.Standard {
		oids = append(oids, r.Body.Dependencies()...)
	}
	if r.Extension != 0 {
		oids = append(oids, r.Extension)
	}
	return sortedSet(oids)
}

// Dependencies implements Member.
func (r *Routine) Dependencies() []types.OID { return r.Prerequisites() }

// Moved implements Member.
func (r *Routine) Moved(namespace, name string) Member { return moved(r, namespace, name) }

// WithTypes implements Member.
func (r *Routine) WithTypes(follow func(types.Type) types.Type) Member {
	changed := r.Clone()
	changed.Result = follow(r.Result)
	same := changed.Result == r.Result
	for i, p := range r.Parameters {
		changed.Parameters[i].Type = follow(p.Type)
		same = same && changed.Parameters[i].Type == p.Type
	}
	if same {
		return r
	}
	return changed
}
