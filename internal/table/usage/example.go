package usage

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Example is one scan, as far as it can be run again without its statement. It never changes.
// Its constants are the business of its Role, and are shown to nobody.
type Example struct {
	// Table is the definition that it read.
	Table *schema.Table
	Role  types.OID
	// Columns has each column and leaf that the conditions name.
	Columns map[expr.ColumnID]*schema.Column
	// Filters are conjuncts, with those that a join gave. Written is as in [plan.Shredding].
	Filters, Written []*expr.Expr
	// Threshold, unless nil, is the last condition of a top-N.
	Threshold *expr.Expr
	// Partial says that some conditions could not be kept, and CountsOnly that the scan gave out no column.
	Partial, CountsOnly bool

	// Pages is zero, as the counts below are, if it ran in parts.
	Pages                                  plan.FunnelLevel
	RowsExamined, RowsPassed, PagesMatched int64
	Stopped                                bool

	bytes int64
}

// sighting is the conditions of a scan that has just ended.
type sighting struct {
	*plan.ScanRequest
	filters   []*expr.Expr
	threshold *expr.Expr
}

func sight(request *plan.ScanRequest) sighting {
	s := sighting{ScanRequest: request, filters: request.Scan.Filters[request.PartFilters:]}
	if request.Threshold != nil {
		s.threshold = request.Threshold()
	}
	return s
}

func (s *sighting) hasConditions() bool {
	return len(s.filters)+len(s.RuntimeFilters) > 0 || s.threshold != nil
}

// definition returns nil for the row id, and for a column that is not the table's.
func (s *sighting) definition(id expr.ColumnID) *schema.Column {
	if i := expr.Position(s.Scan.Columns, id); i >= 0 && s.Scan.Positions[i] != schema.RowID {
		return s.Scan.Definition(s.Scan.Positions[i])
	}
	if position := expr.Position(s.Scan.Wholes, id); position >= 0 {
		return &s.Scan.Table.Columns[position]
	}
	return nil
}

// pattern hashes the conditions, whatever their order, their constants and the functions that they call.
func (s *sighting) pattern() (sum uint64) {
	for _, conditions := range [...][]*expr.Expr{s.filters, s.RuntimeFilters} {
		for _, e := range conditions {
			sum += s.hash(e)
		}
	}
	if s.threshold != nil {
		sum += mix(s.hash(s.threshold), 1)
	}
	return mix(sum, uint64(min(1, len(s.Scan.Output()))))
}

func mix(hash, with uint64) uint64 {
	hash = (hash ^ with + 1) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func (s *sighting) hash(e *expr.Expr) uint64 {
	hash := mix(0, uint64(e.Op))
	if e.Op == expr.OpColumn {
		if column := s.definition(e.ID); column != nil && column.Leaf != nil && column.Leaf.Form == shred.Holds {
			hash = mix(hash, uint64(column.Leaf.Whole.Field)) // its own field depends on a constant
		} else if column != nil {
			hash = mix(hash, uint64(column.Field))
		}
	}
	var previous uint64
	for _, arg := range e.Args {
		// A list has one pattern whatever its length.
		if own := s.hash(arg); own != previous {
			hash, previous = mix(hash, own), own
		}
	}
	return hash
}

// These are about the sizes in memory.
const (
	exampleBytes    = 512
	nodeBytes       = 160
	definitionBytes = 256
)

func (s *sighting) example(funnel *plan.Funnel, role types.OID) *Example {
	e := &Example{Table: s.Scan.Table, Role: role, Columns: map[expr.ColumnID]*schema.Column{}, CountsOnly: len(s.Scan.Output()) == 0, bytes: exampleBytes}
	if work := &funnel.Work; !s.Part {
		e.Pages, e.RowsExamined, e.RowsPassed, e.PagesMatched, e.Stopped = funnel.Pages, work.RowsExamined, work.RowsPassed, work.PagesMatched, work.Stopped
	}
	if e.Table.Only != nil {
		e.bytes += definitionBytes * int64(len(e.Table.Columns)) // it is the statement's own copy
	}
	// A call among a join's conditions holds on to its keys.
	joined := slices.DeleteFunc(slices.Clone(s.RuntimeFilters), func(filter *expr.Expr) bool { return filter.Has(expr.OpCall) })
	e.Partial = len(joined) < len(s.RuntimeFilters)
	e.Filters, e.Written = s.keep(e, slices.Concat(s.filters, joined)), s.keep(e, s.Scan.Written)
	if s.threshold != nil {
		if kept := s.keep(e, []*expr.Expr{s.threshold}); len(kept) == 1 {
			e.Threshold = kept[0]
		}
	}
	return e
}

// keep returns copies of the conjuncts that mean the same outside their statement, and that fit.
func (s *sighting) keep(e *Example, conditions []*expr.Expr) (kept []*expr.Expr) {
	for _, condition := range expr.And(conditions...).Conjuncts() {
		var bytes int64
		isTied := condition.Contains(func(part *expr.Expr) bool {
			bytes += nodeBytes + int64(len(part.Value.Bytes))
			return part.Op == expr.OpSubquery || part.Op == expr.OpOuter || part.Op == expr.OpParam || part.Func != nil && part.Func.Routine != 0 ||
				part.Op == expr.OpColumn && s.definition(part.ID) == nil
		})
		if isTied || condition.IsVolatile() || e.bytes+bytes > maxPatternBytes {
			e.Partial = true
			continue
		}
		e.bytes += bytes
		kept = append(kept, condition.Rewrite(func(part *expr.Expr) *expr.Expr {
			if part.Op == expr.OpColumn {
				e.Columns[part.ID] = s.definition(part.ID)
			}
			if part.Op != expr.OpConst || part.Value.Bytes == "" {
				return part
			}
			value := part.Value
			value.Bytes = strings.Clone(value.Bytes) // it may be a piece of a long text
			return expr.Const(part.Type, value)
		}))
	}
	return kept
}
