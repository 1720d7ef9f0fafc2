// Package exec runs plans.
//
// Opening a node gives its rows as morsels, which workers pull through the streaming operators above it. An operator
// that needs all its input, such as a sort or the built side of a join, reads it in parallel while it is being opened.
// That is why a join can hand what it has learned to the scans of its other side. Package flow holds the plumbing.
package exec

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/exec/internal/keyset"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Env is what a statement runs against. Source and Sink may be called from several goroutines.
type Env struct {
	Function *function.Env
	// Workers is how many goroutines may work at once.
	Workers int
	// TempDir takes the spills.
	TempDir string
	Source  func(*schema.Table) (plan.Source, error)
	// Sink gets the environment in which to evaluate the expressions of ON CONFLICT.
	Sink func(*plan.Modify, *expr.Env) (plan.Sink, error)
	// Profile, unless nil, records what each node does.
	Profile *plan.Profile
	// Summarized, unless nil, is told of a scan that metadata has made needless.
	Summarized func(*plan.Scan)
}

// Outcome is what a statement did besides giving rows.
type Outcome struct {
	// RowsChanged is the count of the Modify that is Counted.
	RowsChanged int64
}

// Run runs a plan, and gives its rows to emit in order, on the caller's goroutine. emit must not keep a batch.
// No goroutine of the plan outlives the call.
func Run(env *Env, root plan.Node, emit func(*vector.Batch) error) (outcome Outcome, err error) {
	defer pgerr.Recover(&err)
	st := &statement{Env: env, root: root}
	s := newScope(st, flow.Workers{Context: env.Function.Context, Count: max(1, env.Workers), Memory: env.Function.Memory}, nil, nil)
	defer st.subqueries.close()
	defer s.close()
	rows, err := s.open(root, demand{})
	if err == nil {
		err = s.workers.InOrder(s.plainNumerics(rows, root.Output())).Each(emit)
	}
	return Outcome{RowsChanged: st.rowsChanged.Load()}, err
}

// statement is what all the scopes of one run share.
type statement struct {
	*Env
	rowsChanged atomic.Int64
	subqueries  subqueryCache
	root        plan.Node
	findSharing sync.Once
	sharesState bool
}

// scope is where a node is opened: with values for the parameters, and rows for the CTEs, that it can name.
type scope struct {
	*statement
	// Function is the statement's, but for a node that is profiled, whose memory is counted apart.
	Function *function.Env
	workers  flow.Workers
	outer    expr.Substitution
	ctes     *cteBinding
	exprEnv  *expr.Env
	// local holds the subqueries that read a CTE of this scope.
	local subqueryCache
	// kernels is nil unless the scope is repeated.
	kernels *memory.Budget
	// part is nil unless the scope is for some of the rows of one scan.
	part *part
	// interleaved is nil unless the scope is for a node whose calls must be made a row at a time.
	interleaved plan.Node
}

func newScope(st *statement, workers flow.Workers, outer expr.Substitution, ctes *cteBinding) *scope {
	s := &scope{statement: st, Function: st.Function, workers: workers, outer: outer, ctes: ctes}
	s.exprEnv = &expr.Env{Env: st.Function, Subquery: s.subqueryKernel}
	return s
}

// repeated gives a scope that is one of very many a budget of its own for its kernels, which never release what they reserve.
func (s *scope) repeated() *scope {
	env := *s.Function
	env.Memory = env.Memory.Child()
	s.exprEnv.Env, s.kernels = &env, env.Memory
	return s
}

// close frees what the scope's subqueries and kernels keep, once nothing that it has opened is open.
func (s *scope) close() {
	s.local.close()
	s.kernels.Close()
}

func (s *scope) newStore() *spill.Store { return spill.NewStore(s.Function.Memory, s.TempDir) }

func (s *scope) newKeySet(keyTypes []types.Type) *keyset.Set {
	return keyset.New(s.workers.Context, keyTypes, s.Function.Memory, s.TempDir)
}

// demand is what a consumer says about the rows that it wants.
type demand struct {
	// drained promises that every row will be read, so reading ahead is harmless.
	drained bool
	// filters are over the node's output. The rows that they reject are of no use.
	filters []*expr.Expr
	// top, unless nil, is the top-N sort that the rows are for.
	top *topDemand
}

var allRows = demand{drained: true}

// plain returns the demand without what it says about columns.
func (d demand) plain() demand { return demand{drained: d.drained} }

// each calls use for the rows of a node, in order.
func (s *scope) each(n plan.Node, use func(*vector.Batch) error) error {
	rows, err := s.iterate(n, demand{})
	if err != nil {
		return err
	}
	return rows.Each(use)
}

func (s *scope) iterate(n plan.Node, d demand) (*flow.Iterator, error) {
	morsels, err := s.open(n, d)
	return s.workers.InOrder(morsels), err
}

// iterateLast is iterate for a scope that ends with the rows.
func (s *scope) iterateLast(n plan.Node) (*flow.Iterator, error) {
	morsels, err := s.open(n, demand{})
	if err != nil {
		s.close()
		return nil, err
	}
	return s.workers.InOrder(flow.OnClose(morsels, s.close)), nil
}

func (s *scope) open(n plan.Node, d demand) (rows plan.Morsels, err error) {
	if s.Profile != nil {
		rows, err = s.profile(n, d)
	} else {
		rows, err = s.openVolatile(n, d)
	}
	if err == nil && s.interleaved != nil && slices.Contains(s.interleaved.Inputs(), n) {
		return s.singly(n, rows), nil
	}
	return rows, err
}

// openVolatile runs a node that calls volatile functions on one worker, so that they see its rows in order.
func (s *scope) openVolatile(n plan.Node, d demand) (plan.Morsels, error) {
	if !slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).IsVolatile) {
		return s.openNode(n, d)
	}
	interleaves := s.interleaves(n)
	if s.workers.Count == 1 && !interleaves {
		return s.openNode(n, d.plain())
	}
	alone := newScope(s.statement, s.workers.Alone(), s.outer, s.ctes)
	if interleaves {
		alone.interleaved = n
	}
	morsels, err := alone.openNode(n, d.plain())
	if err != nil {
		alone.close()
		return nil, err
	}
	rows := alone.workers.InOrder(flow.OnClose(morsels, alone.close))
	return s.stream(rows.Next, rows.Close, d), nil
}

// stream returns rows that come from one goroutine, as several morsels if that can help.
func (s *scope) stream(next flow.Next, release func(), d demand) plan.Morsels {
	if d.drained && s.workers.Count > 1 {
		return flow.Rechunk(next, release)
	}
	return flow.Serial(next, release)
}

func (s *scope) openNode(node plan.Node, d demand) (plan.Morsels, error) {
	if parts, ok := s.inParts(node, d); ok {
		return parts, nil
	}
	switch n := node.(type) {
	case *plan.Scan:
		return s.scan(n, d)
	case *plan.Values:
		return s.values(n)
	case *plan.Filter:
		return s.filter(n, d)
	case *plan.Project:
		return s.openProjected(n.Input, n.Exprs, d.through(n.Columns, n.Exprs))
	case *plan.Barrier:
		return s.open(n.Input, d)
	case *plan.Expand:
		return s.expand(n, d)
	case *plan.Union:
		return s.union(n, d), nil
	case *plan.Sort:
		return s.sort(n, d)
	case *plan.Limit:
		return s.limit(n)
	case *plan.DistinctOn:
		return s.distinctOn(n, d)
	case *plan.Join:
		return s.join(n, d)
	case *plan.Lateral:
		return s.lateral(n, d)
	case *plan.Aggregate:
		return s.aggregate(n, d)
	case *plan.Window:
		return s.window(n, d)
	case *plan.With:
		return s.with(n, d)
	case *plan.CTEScan:
		return s.cteScan(n, d)
	case *plan.Recursive:
		return s.recursive(n)
	case *plan.Modify:
		return s.modify(n)
	}
	return nil, fmt.Errorf("cannot run a %T", node)
}
