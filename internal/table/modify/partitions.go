package modify

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// eachDemanding visits the partitions, below a table or confined root, that have rules of their own.
func eachDemanding(table *schema.Table, visit func(*schema.Branch) error) (err error) {
	tree := table.Tree
	if table.Only != nil && table.Only.Partition != 0 {
		path := tree.Path(table.Only.Partition)
		tree = path[len(path)-1].Below
	}
	tree.Walk(func(branch *schema.Branch) {
		if err == nil && len(branch.NotNull)+len(branch.Constraints) > 0 {
			err = visit(branch)
		}
	})
	return err
}

// checkPartitions tests rows that were written through a table by the rules of the partitions that they went to.
func (s *sink) checkPartitions(added *snapshot.Table) error {
	return eachDemanding(s.table, func(branch *schema.Branch) error {
		written := added.Within(&schema.Confinement{Leaves: branch.Leaves()})
		if written.PartitionCount() == 0 {
			return nil
		}
		confined := s.table.Confined([]*schema.Branch{branch})
		for _, position := range confined.Positions(branch.NotNull) {
			if err := validateNotNull(s.env, confined, written, position); pgerr.Is(err, pgerr.NotNullViolation) {
				return NullViolation(confined, position)
			} else if err != nil {
				return err
			}
		}
		for _, c := range branch.Constraints {
			if err := s.checkOwnRule(confined, c, written); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sink) checkOwnRule(confined *schema.Table, c schema.Constraint, written *snapshot.Table) error {
	switch {
	case s.env.testsLater(confined, c):
		s.env.Changes.AddUnchecked(confined, c, written.RowIDs(), roaring64.New())
	case c.IsKey():
		return checkKey(s.env, confined, c, written)
	case c.Kind == schema.Check:
		err := validateCheck(s.env, confined, written, c)
		if pgerr.Is(err, pgerr.CheckViolation) {
			return violation(confined, c.Name, pgerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, confined.Name, c.Name)
		}
		return err
	}
	return nil
}

// allConstraints returns those of a table, and of the partitions below it.
func allConstraints(table *schema.Table) []schema.Constraint {
	all := slices.Clip(table.Constraints)
	_ = eachDemanding(table, func(branch *schema.Branch) error {
		all = append(all, branch.Constraints...)
		return nil
	})
	return all
}

// RequirePlaced refuses a default partition that has rows which now belong to another.
func RequirePlaced(env *Env, confined *schema.Table) error {
	stored, err := env.Storage.Rows(confined)
	if err != nil || stored.Totals().Rows == 0 {
		return err
	}
	node := plan.NewScan(confined)
	router, err := partition.NewRouter(confined, env.Compiler, node.Columns)
	if err != nil {
		return err
	}
	operands := []*expr.Expr{router.Leaf()}
	for _, leaf := range confined.Only.Leaves {
		operands = append(operands, expr.Const(types.ObjectID, types.IntValue(int64(leaf))))
	}
	node.Filters = []*expr.Expr{expr.Not(expr.Coalesce(types.Bool, expr.Predicate(expr.OpIn, operands...), expr.False))}
	return refuseAny(env, node, stored,
		violation(confined, "", pgerr.CheckViolation, `updated partition constraint for default partition "%s" would be violated by some row`, confined.Name))
}
