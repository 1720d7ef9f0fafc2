package function

import (
	"context"

	"github.com/winnowdb/winnow/internal/memory"
	"github.com/winnowdb/winnow/internal/types"
)

// Env is what a function may depend on besides its arguments. One serves a whole statement, in all its goroutines.
type Env struct {
	types.Env
	// Context ends when the statement is canceled. A kernel that can run long checks it.
	Context context.Context
	Memory  *memory.Budget
}
