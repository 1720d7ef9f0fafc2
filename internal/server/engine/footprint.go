package engine

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

// Statements take memory by their own size, before they read a row. This file counts it.

// freeFootprint is how much of a session's statements goes uncounted, so that small ones run while the budget is full.
const freeFootprint = 1 << 20

// footprints is the memory of the statements that a session runs, or keeps as prepared statements and portals.
type footprints struct {
	bytes int64
	held  memory.Reservation
}

func (f *footprints) take(bytes int64) error {
	err := f.held.Resize(max(f.bytes+bytes-freeFootprint, 0))
	if err == nil {
		f.bytes += bytes
	}
	return err
}

func (f *footprints) giveBack(bytes int64) { _ = f.take(-bytes) } // shrinking cannot fail

// Memory implements backend.Handler.
func (e *Engine) Memory() *memory.Budget { return e.memory }

// parse parses SQL if there is room to. The caller must give back its footprint.
func (s *session) parse(sql string) (statements []sqlfront.Statement, footprint int64, err error) {
	if footprint, err = sqlfront.Footprint(sql); err == nil {
		err = s.footprints.take(footprint)
	}
	if err != nil {
		return nil, 0, err
	}
	statements, err = s.engine.recent.parse(sql, footprint)
	return statements, footprint, err
}

// handleBytes is about what a prepared statement or a portal takes by itself.
const handleBytes = 1 << 10

// footprint returns the memory of a command's tree.
func (c command) footprint() int64 {
	bytes, _ := sqlfront.Footprint(c.Text()) // the text that it is part of has passed
	return bytes
}

// footprint returns the memory of a portal.
func (p *portal) footprint() int64 {
	bytes := handleBytes + p.treeBytes
	for _, argument := range p.command.arguments {
		bytes += int64(len(argument.Bytes))
	}
	return bytes
}

const (
	// bytesPerOperator is a worker's vector of results for one operator, and a little for its operands.
	bytesPerOperator = 10 * vector.UsualBatchRows
	// freeOperators is how many of a query go uncounted.
	freeOperators = 500
	// maxOperators keeps planning to seconds.
	maxOperators = 50_000
)

// reserveOperators reserves the vectors of a query with very many operators, and returns how many workers can have them.
func (st *statement) reserveOperators(query *plan.Query) (workers int, _ error) {
	var operators operatorCount
	plan.Walk(query.Root, func(n plan.Node) {
		if _, onceEach := n.(*plan.Values); !onceEach {
			for _, e := range plan.Exprs(n) {
				operators.add(e)
			}
		}
	})
	workers, each := st.Settings().Workers, int64(operators)*bytesPerOperator
	switch {
	case operators <= freeOperators:
		return workers, nil
	case operators > maxOperators:
		return 0, pgerr.New(pgerr.StatementTooComplex, "a query can have at most %d operators that run for each row", maxOperators).
			WithHint("Use IN, or join a table or a VALUES list.")
	}
	workers = max(min(workers, int(st.env.Memory.Limit()/4/each)), 1)
	return workers, st.env.Memory.Reserve(int64(workers) * each)
}

type operatorCount int

// add counts the operators of an expression that run for each row, and reports whether its value varies by row.
func (n *operatorCount) add(e *expr.Expr) (varies bool) {
	for i, arg := range e.Args {
		// A run such as x = 1 OR x = 2 becomes one IN.
		if e.Op == expr.OpOr && i > 0 && equalsConstant(arg) && equalsConstant(e.Args[i-1]) && expr.Equal(arg.Args[0], e.Args[i-1].Args[0]) {
			continue
		}
		varies = n.add(arg) || varies
	}
	if varies || e.Op == expr.OpSubquery {
		*n++
		return true
	}
	return e.Op == expr.OpColumn || e.Op == expr.OpLocal
}

func equalsConstant(e *expr.Expr) bool { return e.Op == expr.OpEq && e.Args[1].Op == expr.OpConst }

// widest returns the most columns that one step of a plan reads, computes or writes.
func widest(n plan.Node) (columns int) {
	switch n := n.(type) {
	case *plan.Scan:
		columns = len(n.Columns)
	case *plan.Project:
		columns = len(n.Columns)
	}
	for _, input := range n.Inputs() {
		columns = max(columns, widest(input))
	}
	return columns
}
