package publisher

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// stamps is a part of describeTables. A subject includes whatever else would change its value, and is harmless.
//
// ALTER TABLE gives a table that it rewrites a new TOAST table, which VACUUM FULL, CLUSTER and TRUNCATE do not.
// If no column has changed, that is the catalogs' one trace of SET UNLOGGED and SET LOGGED.
const stamps = `
	SELECT 'publication', concat_ws(' ', oid, pubowner, pubname), xmin::text FROM pg_publication WHERE oid = ANY (t.publications) AND t.whole
	UNION ALL SELECT 'schema', objid || ' ' || refobjid, xmin::text FROM pg_depend
		WHERE classid = 'pg_class'::regclass AND objid = ANY (t.line) AND objsubid = 0 AND refclassid = 'pg_namespace'::regclass
	UNION ALL SELECT 'partition', inhrelid::text, xmin::text FROM pg_inherits
		WHERE (c.relispartition OR c.relkind = 'p') AND inhrelid = ANY (t.line || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
	UNION ALL SELECT 'rewrite', md5(string_agg(xmin::text, ' ' ORDER BY attnum)), c.reltoastrelid::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
	UNION ALL SELECT 'formula', attname::text, md5(adbin::text) FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid = c.oid AND attgenerated <> ''
	UNION ALL SELECT 'fields', a.attnum::text, string_agg(f.attnum::text, ' ' ORDER BY f.attnum) FROM pg_attribute a JOIN pg_type y ON y.oid = a.atttypid
		JOIN pg_type e ON e.oid = ANY (ARRAY[y.oid, y.typelem, y.typbasetype]) JOIN pg_attribute f ON f.attrelid = e.typrelid AND f.attnum > 0 AND NOT f.attisdropped
		WHERE a.attrelid = c.oid AND a.attnum > 0 AND coalesce(t.listed ? a.attname::text, true) GROUP BY a.attnum`

const mayHaveBeenUnlogged = "it has been rewritten, and may have been unlogged meanwhile"

var stampMeanings = map[string]string{
	"publication": "its publication has been altered, and may have left out changes meanwhile",
	"schema":      "it has been in another schema meanwhile",
	"partition":   "a partition has been detached and attached again",
	"rewrite":     mayHaveBeenUnlogged,
	"fields":      "the fields of a composite type have changed",
}

// Unannounced returns what may have changed the table's rows without a message since it was as given, or nothing.
func (t *Table) Unannounced(was *schema.Source) string {
	values := make(map[[2]string]string, len(was.Stamps))
	for _, stamp := range was.Stamps {
		values[[2]string{stamp.Kind, stamp.Subject}] = stamp.Value
	}
	for _, stamp := range t.Stamps {
		if value, known := values[[2]string{stamp.Kind, stamp.Subject}]; known && value != stamp.Value && stampMeanings[stamp.Kind] != "" {
			return stampMeanings[stamp.Kind]
		}
	}
	return ""
}

// KeepsFormula reports whether a column that was generated still is, and in the same way.
func (t *Table) KeepsFormula(was *schema.Source, column string) bool {
	at := slices.IndexFunc(was.Stamps, func(s schema.Stamp) bool { return s.Kind == "formula" && s.Subject == column })
	return at < 0 || slices.Contains(t.Stamps, was.Stamps[at])
}
