package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Size returns how many rows a virtual table has, for the planner. One that takes long to list is sized by what it describes.
func (c *Catalog) Size(table *schema.Table) int {
	r := relationsByOID[table.OID]
	switch {
	case r.fill == nil:
		return 0
	case slices.Contains(quickToList, r.Name):
		if rows, err := (virtualSource{c, r}).rows(&plan.ScanRequest{Scan: plan.NewScan(table)}); err == nil {
			return rows.Rows
		}
	case r.Name == "pg_collation":
		return len(builtInCollations()) + len(c.contents().collations)
	case r.Name == "pg_class":
		return c.contents().parts().classes.Rows
	case r.Name == "pg_type":
		return len(slices.Collect(types.BuiltIns())) + len(types.Lacked()) + 2*len(c.contents().members)
	case r.Name == "pg_proc":
		return len(procedures().all)
	case slices.Contains(byColumn, r.Name):
		return c.contents().parts().columns
	}
	return len(c.contents().relations)
}

var (
	quickToList = []string{"pg_namespace", "pg_roles", "pg_database", "pg_am", "pg_opclass", "pg_tablespace", "pg_language"}
	byColumn    = []string{"pg_attribute", "columns", "pg_stats", "column_stats"}
)
