package modify

import (
	"bytes"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// groupOverhead is about the bytes that remembering a group takes, apart from its values.
const groupOverhead = 256

// checkGroups refuses rows that the transaction has added if they leave a value of a group_by column
// under two values of the column before it, within one partition. A NULL is under any.
func checkGroups(env *Env, table *schema.Table, added []*snapshot.Partition) error {
	for level := 1; level < len(table.Options.GroupBy); level++ {
		for _, p := range added {
			if err := newLevel(env, table, level, p).check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// level is the groups that some added rows of one partition have in one column, with their parents.
type level struct {
	env   *Env
	added *snapshot.Partition
	// node reads the child and then the parent.
	node              *plan.Scan
	children, parents *keyEncoder
	groups            map[string]group
	memory            memory.Reservation
}

type group struct {
	child, parent types.Value
	parentKey     string
}

func newLevel(env *Env, table *schema.Table, depth int, added *snapshot.Partition) *level {
	fields := table.Options.GroupBy
	node := rows.NewScan(table, table.FieldPosition(fields[depth]), table.FieldPosition(fields[depth-1]))
	return &level{
		env: env, added: added, node: node, groups: map[string]group{}, memory: env.Exprs.Memory.NewReservation(),
		children: newKeyEncoder(expr.Types(node.Columns[:1])), parents: newKeyEncoder(expr.Types(node.Columns[1:])),
	}
}

func (l *level) check() error {
	defer l.memory.Release()
	if err := l.compare(l.added, true); err != nil || len(l.groups) == 0 {
		return err
	}
	table := l.node.Table
	seed := xxh3.HashString(strconv.Itoa(l.node.Positions[0]) + " " + l.added.Key)
	pledges := make(map[uint64]uint64, len(l.groups))
	for childKey, g := range l.groups {
		pledges[xxh3.HashStringSeed(childKey, seed)] = xxh3.HashString(g.parentKey)
	}
	if err := l.env.Locks.PledgeParents(l.env.Exprs.Context, table, pledges); err != nil {
		return err
	}
	return l.env.Changes.WithNewestRows(table, func(newest *snapshot.Table) error {
		whole := newest.Partition(l.added.Key)
		if whole.Totals().Rows == l.added.Totals().Rows {
			return nil
		}
		l.node.Filters = l.suspects()
		return l.compare(whole, false)
	})
}

// suspects returns filters that pass at least the rows that have one of the groups under another parent.
func (l *level) suspects() []*expr.Expr {
	if len(l.groups) > fewKeys {
		return nil
	}
	children, parents := valueSet{of: l.node.Columns[0].Ref()}, valueSet{of: l.node.Columns[1].Ref()}
	for _, g := range l.groups {
		children.add(g.child)
		parents.add(g.parent)
	}
	filters := []*expr.Expr{children.filter()}
	if parent := parents.of; len(parents.seen) == 1 && len(parents.values) == 1 {
		filters = append(filters, expr.Or(expr.IsNull(parent), expr.Predicate(expr.OpNe, parent, parents.values[0])))
	}
	return filters
}

// compare tests rows against the groups, and with learn adds the groups that are new.
func (l *level) compare(partition *snapshot.Partition, learn bool) error {
	var lastChild, lastParent []byte
	return l.env.each(l.node, rows.RowsOf(partition), func(batch *vector.Batch) error {
		l.children.load(batch.Columns[:1])
		l.parents.load(batch.Columns[1:])
		for row := range batch.Rows {
			child, isNull := l.children.key(row)
			parent, _ := l.parents.key(row)
			if isNull || bytes.Equal(child, lastChild) && bytes.Equal(parent, lastParent) {
				continue
			}
			lastChild, lastParent = append(lastChild[:0], child...), append(lastParent[:0], parent...)
			switch g, known := l.groups[string(child)]; {
			case known && g.parentKey != string(parent):
				return l.secondParent(g, batch.Columns[1].Value(row))
			case !known && learn:
				if err := l.memory.Grow(int64(2*(len(child)+len(parent)) + groupOverhead)); err != nil {
					return err
				}
				l.groups[string(child)] = group{batch.Columns[0].Value(row), batch.Columns[1].Value(row), string(parent)}
			}
		}
		return nil
	})
}

func (l *level) secondParent(g group, other types.Value) error {
	table, child, parent := l.node.Table, l.node.Columns[0], l.node.Columns[1]
	show := func(column expr.Column, value types.Value) string {
		return column.Name + "=" + showValue(l.env.Exprs, column.Type, value)
	}
	where := ""
	if l.added.Name != "" {
		where = " in partition " + l.added.Name
	}
	// Values go in the detail, which a role that may not read the table is not shown.
	failure := violation(table, "", pgerr.CheckViolation, `a value of column "%s" of relation "%s" cannot be under two values of "%s"`, child.Name, table.Name, parent.Name).
		WithDetail("Group %s would be under both %s and %s%s.", show(child, g.child), show(parent, other), show(parent, g.parent), where)
	return l.env.discreet(table, failure.WithHint("Each value of a group_by column must have one value of the column before it. Move all its rows in one statement."))
}
