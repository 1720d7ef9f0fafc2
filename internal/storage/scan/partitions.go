package scan

import (
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// excluder rules out partitions by one condition. It has Partitions for automatic ones, and otherwise declared.
type excluder struct {
	*prune.Partitions
	declared prune.Declared
	skipper  string
}

func (e excluder) Excludes(values []types.Value) bool {
	if e.Partitions == nil {
		return e.declared.Excludes(values)
	}
	return e.Partitions.Excludes(values)
}

// partitionExcluders compiles the conditions that read a column of the partition expressions.
func (s *scan) partitionExcluders() (excluders []excluder, _ error) {
	if !s.Settings.PartitionPruning || len(s.conditions) == 0 || len(s.Table.PartitionBy) == 0 {
		return nil, nil
	}
	columns := s.request.Scan.TableColumns()
	keys, declared, err := s.partitionKeys(columns)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		// Folding makes the constants look as they do in the conditions. It would tie a stable expression to this session.
		if key.Volatility() == function.Immutable {
			keys[i], _ = expr.Simplify(s.env(), key)
		}
	}
	used := expr.Used(keys...)
	add := func(condition *expr.Expr, over []expr.Column, skipper string) {
		switch {
		case !used.Touches(condition):
		case declared != nil:
			excluders = append(excluders, excluder{declared: prune.JudgeDeclared(s.env(), condition, declared, keys, over), skipper: skipper})
		default:
			excluders = append(excluders, excluder{Partitions: prune.CompilePartitions(s.env(), condition, keys, over), skipper: skipper})
		}
	}
	for _, written := range s.request.Scan.Written {
		if expr.SetOf(columns).Covers(written) {
			add(written, columns, byPartition)
		}
	}
	for _, c := range s.conditions {
		skipper := byPartition
		if c.optional {
			skipper = c.skipper
		}
		add(c.expr, s.request.Scan.Columns, skipper)
	}
	return excluders, nil
}

// partitionKeys returns the expressions that the table is partitioned by, and the top of its tree if it has one.
func (s *scan) partitionKeys(columns []expr.Column) (keys []*expr.Expr, _ *partition.Level, err error) {
	if s.Table.Tree != nil {
		router, err := partition.NewRouter(s.Table, s.Compiler, columns)
		return router.Keys, router.Top, err
	}
	keys = make([]*expr.Expr, len(s.Table.PartitionBy))
	for i := 0; i < len(keys) && err == nil; i++ {
		keys[i], err = s.Compiler.CompileExpr(s.Table.PartitionBy[i], s.Table, columns, types.Type{})
	}
	return keys, nil, err
}
