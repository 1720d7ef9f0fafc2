package expr

import (
	"strconv"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Env is what evaluation needs besides its input.
type Env struct {
	*function.Env
	// Subquery returns a kernel for an OpSubquery, whose arguments are its Args. It is nil outside the executor.
	Subquery func(e *Expr, env *function.Env) function.Kernel
}

// argument returns the value of an OpParam, if it has one.
func (env *Env) argument(e *Expr) (types.Value, bool) {
	if number, _ := strconv.Atoi(e.Name[1:]); env.Env != nil && number <= len(env.Arguments) {
		return env.Arguments[number-1], true
	}
	return types.Null, false
}
