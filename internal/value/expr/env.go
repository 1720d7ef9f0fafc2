package expr

import "github.com/winnowdb/winnow/internal/value/function"

// Env is what evaluation needs besides its input.
type Env struct {
	*function.Env
	// Subquery returns a kernel for an OpSubquery, whose arguments are its Args. It is nil outside the executor.
	Subquery func(e *Expr, env *function.Env) function.Kernel
}
