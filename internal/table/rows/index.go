package rows

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/types"
)

// BuildIndexes builds, for the files that a table has, each index that wanted accepts. With onlyMissing it leaves alone those that exist.
// It first brings the record of a foreign table's files up to date, and with onlyMissing only warns of one that it cannot index.
func (a *Access) BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error {
	definitions := slices.DeleteFunc(index.Definitions(table), func(d index.Definition) bool { return !wanted(d) })
	if len(definitions) == 0 {
		return nil
	}
	builders, err := index.Access{Table: table, Compiler: a.Compiler, Env: a.Env, Cache: a.Cache}.NewBuilders(definitions, a.Statement.DB().TempDir())
	if err != nil {
		return err
	}
	if table.Kind == schema.Foreign {
		return a.buildForeignIndexes(table, builders, onlyMissing)
	}
	rows, err := a.Rows(table)
	if err != nil {
		return err
	}
	for p := range rows.Partitions() {
		if err := builders.In(p).CheckIntraday(p.Batches); err != nil {
			return err
		}
	}
	return builders.Rebuild(rows, a.Statement.Settings().Workers, onlyMissing)
}

func (a *Access) buildForeignIndexes(table *schema.Table, builders *index.Builders, onlyMissing bool) error {
	rows, err := a.UpdateLocations(table, false)
	if err != nil {
		return err
	}
	var skipped []error
	build := index.ForeignBuild{Files: a.Statement.DB().Files(), Workers: a.Statement.Settings().Workers}
	// Under a definition that may yet be rolled back, the indexes of the committed one look unused.
	build.KeepsUnused = a.Statement.DB().Catalog().Relation(table.OID) != table
	if onlyMissing {
		build.Skip = func(err error) { skipped = append(skipped, err) }
	}
	restamped, err := builders.RebuildForeign(rows, build)
	if len(skipped) > 0 {
		first := pgerr.From(skipped[0])
		a.NotifierFor(table)(pgerr.Warning, pgerr.New(first.Code, "a file of %q cannot be indexed, and is read without: %s", table.Name, first.Message).
			WithDetail("Such files: %d.", len(skipped)).WithWhere("%s", first.Where))
	}
	if err == nil && restamped && table.ManualRefresh {
		// It was listed just after it was written. No query will record the stamp that it has had since.
		_, err = a.UpdateLocations(table, false)
	}
	return err
}

// UsableIndexes names the indexes that a scan may ask. Whether it pays to is decided for each file as it runs.
// One that only some of a foreign table's files have says how many.
func (a *Access) UsableIndexes(scan *plan.Scan) []string {
	if !scan.Table.HasFiles() || !a.Statement.Settings().IndexPruning {
		return nil
	}
	// A key that does not compile fails the scan itself.
	lookup, _ := index.Access{Table: scan.Table, Compiler: a.Compiler, Env: a.Env}.NewLookup(slices.Concat(scan.Filters, scan.Written), scan.TableColumns())
	if lookup == nil {
		return nil
	}
	defer lookup.Close()
	if scan.Table.Kind == schema.Foreign {
		return a.withCoverage(scan.Table, lookup)
	}
	return lookup.Indexes
}

// withCoverage leaves it to the scan to report what cannot be listed.
func (a *Access) withCoverage(table *schema.Table, lookup *index.Lookup) []string {
	rows, err := a.Listed(table)
	if err != nil {
		return lookup.Indexes
	}
	indexed, files, _ := lookup.Coverage(rows, a.Statement.DB().Files())
	names := slices.Clone(lookup.Indexes)
	for i, count := range indexed {
		if count < files {
			names[i] += fmt.Sprintf(" (%d of %d files)", count, files)
		}
	}
	return names
}

// ForeignIndexBytes adds up the files of one index of a foreign table, or with OID 0 of all its indexes.
func (a *Access) ForeignIndexBytes(table *schema.Table, only types.OID) int64 {
	return index.ForeignBytes(a.Env.Context, a.Statement.DB().TableFolder(table.OID), index.Tags(table), only)
}
