package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

func init() {
	define(15001, winnowSchema, "locations", []column{
		{"schema_name", types.Text}, {"table_name", types.Text}, {"partition", types.Text}, {"path", types.Text},
		{"row_count", types.Int8}, {"bytes", types.Int8}, {"deleted_count", types.Int8},
	}, fillLocations)
}

// fillLocations lists the data files. row_count leaves out the deleted rows, which are still in the file.
func fillLocations(c *Catalog, out *vector.Batch) error {
	for _, table := range c.Tables() {
		rows, err := c.Rows(table)
		if err != nil {
			return err
		}
		for p := range rows.Partitions() {
			for _, f := range p.Files {
				out.AppendRow(text(table.Schema), text(table.Name), textOrNull(p.Name), text(f.Path),
					types.IntValue(f.LiveRows()), types.IntValue(f.Bytes), types.IntValue(f.Rows-f.LiveRows()))
			}
		}
	}
	return nil
}
