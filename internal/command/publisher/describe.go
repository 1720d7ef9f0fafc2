package publisher

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// Catalog is some of the publisher's tables, and their types.
type Catalog struct {
	Tables []*Table
	// At is the end of the log once they had been read.
	At    pglogrepl.LSN
	byOID map[uint32]*Table
	types map[uint32]*Type
}

// Table is a table as it is now.
type Table struct {
	schema.Source
	// All has the columns that are sent, and the generated ones that can be computed from them.
	All []Column
	// Key is empty unless all the columns of the primary key are sent.
	Key           []string
	KeyDeferrable bool
	Leaves        []Leaf
	Ancestors     []uint32
	// RootLeaves counts the partitions of its Root that hold rows.
	RootLeaves int
	// refilled says that ALTER TABLE seems to have written the rows of its file. That is looked into only if NeedsRowTest is set.
	refilled, NeedsRowTest bool
}

// Column is a column as it is now.
type Column struct {
	schema.SourceColumn
	// Formula is the expression of a generated one.
	Formula string
	Sent    bool
	// Missing has each value, or nil, that a leaf records for its rows from before the column. A rewrite erases the record.
	Missing []*string
}

// Leaf is the table, or one of its partitions, that holds rows.
type Leaf struct {
	OID, File uint32
	Empty     bool
	// Rewritten says that it has another file than the transaction's snapshot knows of, and would seem empty to it.
	Rewritten bool
	// Identity is pg_class.relreplident, or n where that names no index.
	Identity string
}

// ByOID returns nil if there is no such table.
func (c *Catalog) ByOID(oid uint32) *Table { return c.byOID[oid] }

// Label spells the table's name.
func (t *Table) Label() string { return Qualified(t.Schema, t.Name) }

// describeTables follows a query of oid, listed (NULL for all columns), sends_generated, filter, inserts, whole and publications.
const describeTables = `,
roots AS MATERIALIZED (
	SELECT r.oid, json_build_object('Schema', n.nspname, 'Name', r.relname) AS name, (SELECT count(*) FROM pg_partition_tree(r.oid) WHERE isleaf) AS leaves
	FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace WHERE r.oid IN (SELECT pg_partition_root(oid) FROM chosen)),
placed AS MATERIALIZED (
	SELECT chosen.*, ARRAY(SELECT relid::oid FROM pg_partition_ancestors(chosen.oid)) || chosen.oid AS line,
		ARRAY(SELECT relid::oid FROM pg_partition_tree(chosen.oid) WHERE isleaf UNION SELECT oid FROM pg_class WHERE oid = chosen.oid AND relkind = 'r') AS leaves
	FROM chosen)
SELECT json_build_object('oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname, 'width', c.relnatts, 'partitioned', c.relkind = 'p',
	'filter', t.filter, 'inserts', t.inserts, 'whole', t.whole, 'root', roots.name, 'RootLeaves', roots.leaves,
	'Ancestors', array_remove(t.line, c.oid)::int8[], 'listings', (SELECT json_agg(oid::int8 ORDER BY oid) FROM (%s) listing),
	'stamps', (SELECT json_agg(stamp ORDER BY kind, subject) FROM (` + stamps + `) stamp (kind, subject, value)),
	'NeedsRowTest', ` + needsRowTest + `,
	'KeyDeferrable', k.condeferrable,
	'Key', (SELECT json_agg(attname ORDER BY array_position(k.conkey, attnum)) FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (k.conkey)),
	'Leaves', (SELECT json_agg(json_build_object('OID', l.oid::int8, 'File', l.relfilenode::int8, 'Empty', c.relkind = 'p' AND pg_relation_size(l.oid) = 0,
			'Rewritten', l.relfilenode <> pg_relation_filenode(l.oid),
			'Identity', CASE WHEN l.relreplident <> 'd' OR EXISTS (SELECT FROM pg_index WHERE indrelid = l.oid AND indisprimary AND indimmediate)
				THEN l.relreplident::text ELSE 'n' END))
		FROM pg_class l WHERE l.oid = ANY (t.leaves)),
	'All', (SELECT json_agg(json_build_object('number', a.attnum, 'name', a.attname, 'type', a.atttypid::int8, 'mod', a.atttypmod,
			'not_null', a.attnotnull, 'stamp', a.xmin::text,
			'Sent', coalesce(t.listed ? a.attname::text, true) AND (a.attgenerated = '' OR t.sends_generated),
			'Formula', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE a.attgenerated <> '' AND adrelid = c.oid AND adnum = a.attnum),
			'Missing', (SELECT json_agg(DISTINCT array_to_string(m.attmissingval, '')) FROM pg_attribute m
				WHERE m.attrelid = ANY (t.leaves) AND m.attname = a.attname)) ORDER BY a.attnum)
		FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped))
FROM placed t JOIN pg_class c ON c.oid = t.oid JOIN pg_namespace n ON n.oid = c.relnamespace
	LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
	LEFT JOIN roots ON c.relispartition AND roots.oid = pg_partition_root(c.oid)
ORDER BY n.nspname, c.relname`

const (
	listings = `SELECT oid FROM pg_publication WHERE puballtables AND oid = ANY (t.publications)
		UNION ALL SELECT oid FROM pg_publication_rel WHERE prpubid = ANY (t.publications) AND prrelid = ANY (t.line)`
	schemaListings = ` UNION ALL SELECT oid FROM pg_publication_namespace
		WHERE pnpubid = ANY (t.publications) AND pnnspid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (t.line))`
)

// Published describes the tables of a subscription's publications. After 55P03 it is worth another try.
func (c *Conn) Published(ctx context.Context, s *schema.Subscription) (*Catalog, error) {
	// Through jsonb, the columns that came with PostgreSQL 15 are NULL before it.
	seen, err := c.describe(ctx, fmt.Sprintf(`
		SELECT c.oid, nullif((array_agg(j->'attnames'))[1], 'null') AS listed, %t AS sends_generated,
			CASE WHEN bool_and(j->>'rowfilter' IS NOT NULL) THEN string_agg(DISTINCT '(' || (j->>'rowfilter') || ')', ' OR ') END AS filter,
			bool_or(pubinsert) AS inserts, bool_or(pubinsert) AND bool_or(pubupdate) AND bool_or(pubdelete) AND bool_or(pubtruncate) AS whole,
			array_agg(p.oid) AS publications
		FROM pg_publication_tables t JOIN pg_publication p USING (pubname) JOIN pg_namespace n ON n.nspname = t.schemaname
			JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename, to_jsonb(t) j
		WHERE pubname IN (%s) GROUP BY c.oid`, c.Version >= 18, Joined(s.Publications, Literal)))
	if err != nil {
		return nil, err
	}
	return seen, c.findRefilled(ctx, seen, s.Tables)
}

// Described describes the tables that meet a condition over pg_class c and pg_namespace n. All their columns count as sent.
func (c *Conn) Described(ctx context.Context, condition string) (*Catalog, error) {
	return c.describe(ctx, `
		SELECT c.oid, NULL::jsonb AS listed, true AS sends_generated, NULL::text AS filter, true AS inserts, true AS whole, NULL::oid[] AS publications
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p') AND (`+condition+`)`)
}

func (c *Conn) describe(ctx context.Context, chosen string) (_ *Catalog, err error) {
	listed := listings
	if c.Version >= 15 {
		listed += schemaListings
	}
	catalog := &Catalog{byOID: map[uint32]*Table{}}
	tables, err := queryJSON[Table](ctx, c, "WITH chosen AS MATERIALIZED ("+chosen+")"+fmt.Sprintf(describeTables, listed))
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		catalog.byOID[t.OID] = t
	}
	for _, t := range tables {
		// The rows of a partition come under the name of the highest table that is chosen.
		if slices.ContainsFunc(t.Ancestors, func(oid uint32) bool { return catalog.byOID[oid] != nil }) {
			delete(catalog.byOID, t.OID)
		} else {
			t.derive()
			catalog.Tables = append(catalog.Tables, t)
		}
	}
	if err := catalog.describeTypes(ctx, c); err != nil {
		return nil, err
	}
	catalog.At, err = c.EndOfLog(ctx)
	return catalog, err
}

func queryJSON[T any](ctx context.Context, c *Conn, sql string) ([]*T, error) {
	rows, err := c.Query(ctx, sql)
	items := make([]*T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		items[i] = new(T)
		err = json.Unmarshal([]byte(rows[i][0]), items[i])
	}
	return items, err
}

// derive fills in what the query does not give.
func (t *Table) derive() {
	if slices.ContainsFunc(t.All, func(c Column) bool { return !c.Sent && c.Formula == "" }) {
		t.All = slices.DeleteFunc(t.All, func(c Column) bool { return !c.Sent })
	}
	var sent []string
	for _, c := range t.All {
		if c.Sent {
			t.Columns, sent = append(t.Columns, c.SourceColumn), append(sent, c.Name)
		} else {
			t.Generated = append(t.Generated, c.Name)
		}
	}
	if slices.ContainsFunc(t.Key, func(name string) bool { return !slices.Contains(sent, name) }) {
		t.Key = nil
	}
	t.Files = map[uint32]uint32{}
	identities := map[string]bool{}
	for _, leaf := range t.Leaves {
		t.Files[leaf.OID], identities[leaf.Identity] = leaf.File, true
	}
	// A partition logs old rows by its own replica identity, whatever that of the table under whose name they come.
	switch {
	case !t.Partitioned || identities["i"]:
	case t.Key != nil && !t.KeyDeferrable:
		t.Identity = t.Key
	case !identities["d"]:
		t.Identity = sent
	}
}

// EndOfLog returns how far the server's log can be read.
func (c *Conn) EndOfLog(ctx context.Context) (pglogrepl.LSN, error) {
	rows, err := c.Query(ctx, `SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END`)
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(rows[0][0])
}

// Hold keeps tables, which the connection's transaction has described, from being rewritten until it ends.
// It fails with 40001 if one has been since the snapshot.
func (c *Conn) Hold(ctx context.Context, tables []*Table) error {
	if len(tables) == 0 {
		return nil
	}
	// Unlike LOCK, a query needs no right to the columns that are not sent.
	for _, t := range tables {
		if _, err := c.Query(ctx, t.selection()+" LIMIT 0"); err != nil {
			return err
		}
	}
	now, err := c.Described(ctx, "c.oid IN ("+Joined(tables, func(t *Table) string { return fmt.Sprint(t.OID) })+")")
	if err != nil {
		return err
	}
	for _, t := range now.Tables {
		if slices.ContainsFunc(t.Leaves, func(leaf Leaf) bool { return leaf.Rewritten }) {
			return pgerr.New(pgerr.SerializationFailure, "table %s was truncated or rewritten just as its copy began", t.Label())
		}
	}
	return nil
}
