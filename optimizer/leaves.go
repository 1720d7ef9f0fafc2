package optimizer

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/optimizer/internal/leaves"
)

func asksPaths(n surveyed) bool { return slices.ContainsFunc(n.exprs, leaves.MayRead) }

// readLeaves passes over a concealed scan, since the leaves that a plan reads tell which types its rows have.
func (o *Options) readLeaves(root plan.Node) plan.Node {
	return leaves.Read(o.Env, root, func(scan *plan.Scan) *stats.Table {
		if o.Stats == nil || scan.Source != nil || scan.Concealed && (o.MayRead == nil || !o.MayRead(scan.Table)) {
			return nil
		}
		return o.Stats(scan.Table)
	})
}
