package expr

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Searched takes apart a condition that looks for a constant, other than NULL, within a document or an array.
// "constant <@ subject" comes back as Contains. So does "constant = ANY (subject)", which differs only where it is not true.
func (e *Expr) Searched() (access function.Access, subject, constant *Expr) {
	switch {
	case e.Op == OpAny && e.Args[1].Op == OpEq:
		element, sought := e.Args[1].Args[0], e.Args[1].Args[1]
		array, isArray := types.ArrayOf(sought.Type.Bare())
		if isArray && element.Op == OpLocal && element.ID == e.ID && isConst(sought) && !sought.Value.Null && shareKeys(element.Type, sought.Type) {
			return function.Contains, e.Args[0], Const(array, types.PackArray(array, sought.Value))
		}
	case e.Op == OpCall && e.Func.Access >= function.Contains && len(e.Args) == 2:
		access, subject, constant = e.Func.Access, e.Args[0], e.Args[1]
		if access == function.IsContained || access == function.Overlaps && isConst(subject) {
			subject, constant = constant, subject
		}
		if access == function.IsContained {
			access = function.Contains
		}
		if isConst(constant) && !constant.Value.Null {
			return access, subject, constant
		}
	}
	return function.NoAccess, nil, nil
}

// WithoutRelabel drops a cast from a domain over jsonb, or between arrays whose elements keep their keys.
func (e *Expr) WithoutRelabel() *Expr {
	bare := e.Unwrap()
	if bare.Type.Base == types.JSONBOID || bare.Type.IsArray() && e.Type.IsArray() && shareKeys(bare.Type.Element(), e.Type.Element()) {
		return bare
	}
	return e
}

func shareKeys(a, b types.Type) bool {
	return a.Is(b) || a.IsInteger() && b.IsInteger() || a.Bytewise() && b.Bytewise()
}
