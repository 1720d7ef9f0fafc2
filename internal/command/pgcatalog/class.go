package pgcatalog

import (
	"fmt"
	"math"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The OIDs of the catalogs that other catalogs refer to.
const (
	typeCatalog       types.OID = 1247
	procCatalog       types.OID = 1255
	classCatalog      types.OID = 1259
	databaseCatalog   types.OID = 1262
	attrdefCatalog    types.OID = 2604
	constraintCatalog types.OID = 2606
	namespaceCatalog  types.OID = 2615
	rewriteCatalog    types.OID = 2618
	collationCatalog  types.OID = 3456
	// firstSystemView is the lowest OID of a system relation that is a view in PostgreSQL.
	firstSystemView types.OID = 12000
)

// pageBytes is the unit of relpages, and of the blocks in PostgreSQL's views.
const pageBytes = 8192

func init() {
	define(databaseCatalog, "pg_database", `oid oid, datname, datdba oid, encoding int4 = 6, datlocprovider char = c, datistemplate bool = f,
		datallowconn bool = t, datconnlimit int4 = -1, datfrozenxid xid = 0, datminmxid xid = 0, dattablespace oid = 1663, datcollate text = C,
		datctype text = C.UTF-8, daticulocale text = null, daticurules text = null, datcollversion text = null, datacl aclitem[]`, func(l *listing) {
		for database := range l.Catalog.Catalog().Databases() {
			l.add(num(database.OID), text(database.Name), num(database.Owner()), l.acl(database))
		}
	})
	define(1213, "pg_tablespace", "oid oid, spcname, spcowner oid = 10, spcacl aclitem[] = null, spcoptions text[] = null",
		func(l *listing) { l.add(num(tablespaceOID), text(tablespaceName)) })
	define(namespaceCatalog, "pg_namespace", "oid oid, nspname, nspowner oid, nspacl aclitem[]", func(l *listing) {
		for _, namespace := range l.contents().namespaces {
			l.add(num(namespace.OID), text(namespace.Name), num(namespace.Owner()), l.acl(namespace))
		}
	})
	define(classCatalog, "pg_class", `oid oid, relname, relnamespace oid, reltype oid, reloftype oid = 0, relowner oid, relam oid,
		relfilenode oid = 0, reltablespace oid = 0, relpages int4, reltuples float4, relallvisible int4 = 0, reltoastrelid oid = 0, relhasindex bool,
		relisshared bool = f, relpersistence char, relkind char, relnatts int2, relchecks int2, relhasrules bool, relhastriggers bool,
		relhassubclass bool, relrowsecurity bool = f, relforcerowsecurity bool = f, relispopulated bool, relreplident char,
		relispartition bool, relrewrite oid = 0, relfrozenxid xid = 0, relminmxid xid = 0, relacl aclitem[], reloptions text[],
		relpartbound pg_node_tree`, fillClasses)
	define(1249, "pg_attribute", `attrelid oid, attname, atttypid oid, attlen int2, attnum int2, attcacheoff int4 = -1, atttypmod int4,
		attndims int2, attbyval bool, attalign char, attstorage char, attcompression char = '', attnotnull bool, atthasdef bool,
		atthasmissing bool = f, attidentity char, attgenerated char, attisdropped bool, attislocal bool, attinhcount int2,
		attstattarget int2 = -1, attcollation oid, attacl aclitem[], attoptions text[], attfdwoptions text[],
		attmissingval text[] = null`, fillAttributes).listedBy("attrelid", "attnum")
	define(attrdefCatalog, "pg_attrdef", "oid oid, adrelid oid, adnum int2, adbin pg_node_tree", func(l *listing) {
		for _, table := range l.relations("adrelid") {
			for i := range table.Columns {
				if column := &table.Columns[i]; hasDefault(column) {
					l.add(num(defaultOID(table, column)), num(table.OID), num(column.Field), nodeTree(column.Type.OID(), column.Default))
				}
			}
		}
	})
	define(2224, "pg_sequence", `seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8 = 1,
		seqcycle bool`, func(l *listing) {
		for _, table := range l.relations("seqrelid") {
			if s := table.Sequence; s != nil {
				l.add(num(table.OID), num(s.Type), num(s.Start), num(s.Increment), num(s.Max), num(s.Min), flag(s.Cycle))
			}
		}
	})
	define(rewriteCatalog, "pg_rewrite", `oid oid, rulename = _RETURN, ev_class oid, ev_type char = 1, ev_enabled char = O, is_instead bool = t,
		ev_qual pg_node_tree = null, ev_action pg_node_tree = null`, func(l *listing) {
		for _, table := range l.relations("oid", "ev_class") {
			if table.View != nil {
				l.add(num(table.OID), num(table.OID))
			}
		}
	})
}

// relkind returns pg_class's letter for a relation.
func relkind(table *schema.Table) byte {
	switch {
	case table.Kind == schema.Foreign:
		return 'f'
	case table.Kind == schema.Composite:
		return 'c'
	case table.Kind == schema.Sequence:
		return 'S'
	case table.Kind == schema.View, table.Kind == schema.Virtual && table.OID >= firstSystemView:
		return 'v'
	case table.View != nil:
		return 'm'
	case table.Tree != nil:
		return 'p'
	}
	return 'r'
}

func fillClasses(l *listing) {
	contents, referenced := l.contents(), l.referencedTables()
	for _, table := range l.classes() {
		namespace, owner := num(contents.namespaceOIDs[table.Schema]), num(table.Owner())
		persistence := num(pick(table.Temporary, 't', 'p'))
		kind, totals, indexes := relkind(table), l.totals(table), indexesOf(table)
		isHeap, hasPartitions := kind == 'r' || kind == 'm', kind == 'p' && len(l.Catalog.Catalog().Partitions(table.OID)) > 0
		rows := types.FloatValue(pick(table.HasFiles() || table.IsWritten(), float64(float32(totals.Rows)), -1))
		// In PostgreSQL both ends of a foreign key have triggers, and psql looks for none without.
		checks, triggers := 0, referenced[table.OID]
		for _, constraint := range table.Constraints {
			checks += pick(constraint.Kind == schema.Check, 1, 0)
			triggers = triggers || constraint.Kind == schema.ForeignKey
		}
		rowType := num(pick(kind == 'S' || table.Kind == schema.Virtual, 0, table.OID))
		l.add(num(table.OID), text(table.Name), namespace, rowType, owner, num(pick(isHeap, heapMethod, 0)), num(l.pages(table, totals)), rows,
			flag(len(indexes) > 0), persistence, num(kind), num(table.LastField), num(checks), flag(kind == 'v' || kind == 'm'), flag(triggers),
			flag(hasPartitions), flag(table.View == nil || !table.View.Unpopulated), num(pick(table.IsWritten(), 'd', 'n')), flag(table.PartitionOf != nil),
			pick(kind == 'c', null, l.acl(table)), l.tableLayout(table), boundTree(table))
		for _, index := range indexes {
			l.add(num(index.OID), text(index.Name), namespace, num(0), owner, num(methodOIDs[index.Method]), num(0), rows,
				no, persistence, num(pick(kind == 'p', 'I', 'i')), num(index.columnCount()), num(0), no, no, flag(hasPartitions), yes, num('n'), flag(index.Inherits != 0),
				null, list(types.TextOID, each(index.options(), text)), null)
		}
	}
}

// referencedTables returns those that a foreign key points to.
func (c *Catalog) referencedTables() map[types.OID]bool { return c.contents().parts().referenced }

// totals is zero for a relation that stores no rows, or whose rows the snapshot cannot read.
func (c *Catalog) totals(table *schema.Table) snapshot.Totals {
	if !table.HasFiles() && !table.IsWritten() {
		return snapshot.Totals{}
	}
	return c.Storage.Totals(table.Stored(c.ByOID))
}

// pages returns relpages. That of a table with ctids is the number of their blocks.
func (c *Catalog) pages(table *schema.Table, totals snapshot.Totals) int64 {
	if table.IsWritten() && totals.Rows > 0 {
		if rows, err := c.Storage.Rows(table.Stored(c.ByOID)); err == nil {
			return min((rows.LastRowID()+function.RowsPerBlock-1)/function.RowsPerBlock, math.MaxInt32)
		}
	}
	return dataBytes(totals) / pageBytes
}

// dataBytes rounds up to whole pages, since a client takes a table of no pages to be empty.
func dataBytes(totals snapshot.Totals) int64 {
	return (totals.FileBytes + totals.IntradayBytes + pageBytes - 1) / pageBytes * pageBytes
}

func fillAttributes(l *listing) {
	for _, table := range l.relations("attrelid") {
		// Numbers must have no gaps, so a dropped column keeps a row.
		columns := table.Columns
		for field := schema.FieldID(1); field <= table.LastField; field++ {
			if len(columns) > 0 && columns[0].Field == field {
				l.addAttribute(table.OID, &columns[0])
				columns = columns[1:]
			} else {
				l.addAttribute(table.OID, &schema.Column{Field: field, Name: fmt.Sprintf("........pg.dropped.%d........", field), Type: types.Type{Mod: types.NoMod}})
			}
		}
		for _, index := range indexesOf(table) {
			for i, key := range append(l.indexKeys(index), index.columns(index.Declared.Included)...) {
				stored := pick(index.Method == schema.TextIndex, types.Text, key.Type) // a text index holds words
				l.addAttribute(index.OID, &schema.Column{Field: schema.FieldID(i + 1), Name: key.Name, Type: stored, Collation: key.Collation})
			}
		}
	}
}

var identityLetters = map[schema.Identity]byte{schema.IdentityAlways: 'a', schema.IdentityByDefault: 'd'}

func (l *listing) addAttribute(class types.OID, column *schema.Column) {
	info, table := column.Type.Info(), l.ByOID(class)
	inherited := table != nil && table.PartitionOf != nil && info.OID != 0
	l.add(num(class), text(column.Name), num(info.OID), num(info.Length), num(column.Field), num(column.Type.DeclaredMod()),
		num(pick(column.Type.IsArray() && !column.Type.IsDomain(), 1, 0)), flag(byValue(info)), num(alignment(column.Type)), num(storage(column.Type)),
		flag(column.NotNull), flag(hasDefault(column)), num(identityLetters[column.Identity]),
		num(pick(column.Generated, 's', 0)),
		flag(info.OID == 0), flag(!inherited), num(pick(inherited, 1, 0)), num(collationOID(column.EffectiveCollation())), pick(len(column.ACL) == 0, null, l.aclItems(column.ACL)),
		l.columnLayout(column), pick(info.OID == 0, null, columnOptions(table, column)))
}

func hasDefault(column *schema.Column) bool { return !column.Default.IsZero() && column.Identity == "" }

// defaultOID makes up an OID for a default, from its table's and from the column's number, which fits 11 bits.
func defaultOID(table *schema.Table, column *schema.Column) types.OID {
	return table.OID<<11 | types.OID(column.Field)
}
