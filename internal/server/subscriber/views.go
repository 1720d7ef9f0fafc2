package subscriber

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Unless a publication says otherwise, a partitioned table is published as its partitions. Each is then a table here,
// and the whole is a view of them.

// viewComment marks the views that subscriptions may replace.
const viewComment = "The partitions that a subscription follows."

// adopts reports whether a table is followed without a REFRESH, because the view of its root would be wrong without it.
func (k *keeper) adopts(now *publisher.Table) bool {
	return now.Root != schema.Name{} && slices.ContainsFunc(k.definition.Tables, func(t schema.Followed) bool { return t.Source.Root == now.Root })
}

// keepViews makes the view of each partitioned table cover just the partitions that are published.
func (k *keeper) keepViews(seen *publisher.Catalog) error {
	var roots []schema.Name
	parts, leaves := map[schema.Name][]*schema.Table{}, map[schema.Name]int{}
	first := map[schema.Name]*schema.Source{}
	for i, t := range k.definition.Tables {
		now, local, root := seen.ByOID(t.Source.OID), k.local.Catalog().Relation(t.Local), t.Source.Root
		if root == (schema.Name{}) || now == nil || local == nil || now.Root != root {
			continue
		}
		if parts[root] == nil {
			roots, first[root] = append(roots, root), &k.definition.Tables[i].Source
		}
		parts[root], leaves[root] = append(parts[root], local), leaves[root]+len(now.Leaves)
	}
	for _, root := range roots {
		existing := k.find(root.Schema, root.Name)
		view, _ := existing.(*schema.Table)
		if isWhole := leaves[root] == seen.ByOID(first[root].OID).RootLeaves; existing == nil && isWhole || view != nil && view.Kind == schema.View && view.Comment == viewComment {
			if err := k.keepView(root, view, parts[root]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *keeper) keepView(root schema.Name, view *schema.Table, parts []*schema.Table) error {
	var columns []string
	for _, column := range parts[0].Columns {
		if !slices.ContainsFunc(parts, func(part *schema.Table) bool { _, has := part.Position(column.Name); return !has }) {
			columns = append(columns, column.Name)
		}
	}
	if view != nil {
		// The columns that it has keep their places.
		shown := view.ColumnNames(view.Fields())
		added := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return slices.Contains(shown, name) })
		columns = append(slices.DeleteFunc(slices.Clone(shown), func(name string) bool { return !slices.Contains(columns, name) }), added...)
		reads := view.Reads()
		if slices.Equal(shown, columns) && len(reads) == len(parts) && !slices.ContainsFunc(parts, func(part *schema.Table) bool { return !slices.Contains(reads, part.OID) }) {
			return nil
		}
	}
	if err := (&publisher.Builder{Target: k.local}).NeedSchema(k.ctx, root.Schema); err != nil {
		return err
	}
	name := publisher.Qualified(root.Schema, root.Name)
	if err := k.exec("CREATE OR REPLACE VIEW %s AS %s", name, unionOf(parts, publisher.Joined(columns, types.QuoteIdentifier))); err != nil {
		return pgerr.From(err).WithWhere("while making view %s of its partitions", name).WithHint("Drop the view, and it is made anew.")
	}
	return k.exec("COMMENT ON VIEW %s IS %s", name, publisher.Literal(viewComment))
}

// unionOf nests by halves, since a long chain of unions is too deep for the parser.
func unionOf(parts []*schema.Table, columns string) string {
	if len(parts) == 1 {
		return "SELECT " + columns + " FROM " + localLabel(parts[0])
	}
	return "(" + strings.Join([]string{unionOf(parts[:len(parts)/2], columns), unionOf(parts[len(parts)/2:], columns)}, " UNION ALL ") + ")"
}
