package rows

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// BuildIndexes builds, for the files that a table has, each index that wanted accepts. With onlyMissing it leaves alone those that exist.
func (a *Access) BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error {
	definitions := slices.DeleteFunc(index.Definitions(table), func(d index.Definition) bool { return !wanted(d) })
	if len(definitions) == 0 {
		return nil
	}
	builders, err := index.Access{Table: table, Compiler: a.Compiler, Env: a.Env, Cache: a.Cache}.NewBuilders(definitions, a.Statement.DB().TempDir())
	if err != nil {
		return err
	}
	rows, err := a.Rows(table)
	if err != nil {
		return err
	}
	for p := range rows.Partitions() {
		if err := builders.CheckIntraday(p.Batches); err != nil {
			return err
		}
	}
	return builders.Rebuild(rows, a.Statement.Settings().Workers, onlyMissing)
}

// UsableIndexes names the indexes that a scan may ask. Whether it pays to is decided for each file as it runs.
func (a *Access) UsableIndexes(scan *plan.Scan) []string {
	if scan.Table.Kind != schema.Managed || !a.Statement.Settings().IndexPruning {
		return nil
	}
	// A key that does not compile fails the scan itself.
	lookup, _ := index.Access{Table: scan.Table, Compiler: a.Compiler, Env: a.Env}.NewLookup(slices.Concat(scan.Filters, scan.Written), scan.TableColumns())
	if lookup == nil {
		return nil
	}
	defer lookup.Close()
	return lookup.Indexes
}
