package publisher

import (
	"context"
	"fmt"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// A table without a TOAST table has no stamp for SET UNLOGGED and back. Its new file could as well come from
// TRUNCATE or VACUUM FULL, which lose no change. Its first row tells them apart: ALTER TABLE writes the rows anew
// just before it changes pg_class, VACUUM FULL leaves them older than relfrozenxid, and those after TRUNCATE are newer than pg_class.
//
// Neither holds if a transaction was open during VACUUM FULL, or if pg_class has changed again since TRUNCATE. But all three rebuild
// the indexes, so one that was rebuilt before the row was written, or together with pg_class and not with the row, clears the table.
// A new owner or name also changes both rows of pg_class, but unlike those it changes pg_type too.
const firstRowIsRefilled = `
	SELECT CASE WHEN r.xmin = c.xmin THEN r.cmin::text::int8 <= c.cmin::text::int8 ELSE age(r.xmin) BETWEEN age(c.xmin) AND age(c.relfrozenxid) END
		AND NOT EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND i.relfilenode <> i.oid
			AND CASE WHEN r.xmin = i.xmin THEN r.cmin::text::int8 > i.cmin::text::int8
				ELSE age(i.xmin) > age(r.xmin) OR i.xmin = c.xmin AND NOT c.xmin = (SELECT xmin FROM pg_type WHERE oid = c.reltype) END)
	FROM (SELECT xmin, cmin FROM ONLY %s.%s LIMIT 1) r, pg_class c WHERE c.oid = %d`

// needsRowTest is a part of describeTables. PostgreSQL refuses SET UNLOGGED of a table that a publication names.
const needsRowTest = `c.relkind = 'r' AND c.reltoastrelid = 0 AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid)
	AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)`

// rowTest is what the first row of one of a table's files has shown.
type rowTest struct {
	file     uint32
	refilled bool
}

// findRefilled sets refilled in the followed tables that have a new file. It reads from each such file once.
func (c *Conn) findRefilled(ctx context.Context, seen *Catalog, followed []schema.Followed) error {
	for _, was := range followed {
		t := seen.ByOID(was.Source.OID)
		if t == nil || !t.NeedsRowTest || t.Files[t.OID] == was.Source.Files[t.OID] {
			continue
		}
		if c.rowTests[t.OID].file != t.Files[t.OID] {
			rows, err := c.Query(ctx, fmt.Sprintf(firstRowIsRefilled, Identifier(t.Schema), Identifier(t.Name), t.OID))
			if pgerr.Is(err, pgerr.UndefinedTable) {
				return pgerr.New(pgerr.LockNotAvailable, "table %s was dropped or renamed just as it was read", t.Label())
			} else if err != nil {
				return err
			}
			c.rowTests[t.OID] = rowTest{t.Files[t.OID], len(rows) == 1 && rows[0][0] == "t"}
		}
		t.refilled = c.rowTests[t.OID].refilled
	}
	return nil
}

// Refilled is Unannounced for what only the table's rows show.
func (t *Table) Refilled(was *schema.Source) string {
	if t.refilled && t.Leaves[0].File != was.Files[t.OID] {
		return mayHaveBeenUnlogged
	}
	return ""
}
