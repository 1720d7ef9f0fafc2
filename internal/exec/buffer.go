package exec

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
)

// buffer implements plan.Buffer.
type buffer struct {
	*spill.Buffer
	store *spill.Store
}

// NewBuffer returns an empty buffer, which must be closed.
func NewBuffer(columnTypes []types.Type, budget *memory.Budget, tempDir string) plan.Buffer {
	store := spill.NewStore(budget, tempDir)
	return buffer{store.NewBuffer(columnTypes), store}
}

func (b buffer) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	if err := b.Flush(); err != nil {
		return nil, err
	}
	return plan.ApplyScan(request, b.Morsels()), nil
}

func (b buffer) Close() { b.store.Close() }
