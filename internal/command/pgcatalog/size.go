package pgcatalog

import (
	"math/big"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	keys "github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	size := func(measure func(c call, table *schema.Table) int64, signatures ...string) {
		provideFact(func(c call) types.Value {
			if table := c.tableOf(c.oid(0)); table != nil {
				return num(measure(c, table))
			}
			return null
		}, signatures...)
	}
	own := func(c call, table *schema.Table) int64 {
		if table.OID != c.oid(0) {
			return c.indexBytes(table, c.oid(0))
		}
		return c.storedBytes(table)
	}
	indexes := func(c call, table *schema.Table) int64 { return pick(table.OID == c.oid(0), c.indexBytes(table, 0), 0) }
	size(own, "pg_relation_size pg_table_size(regclass) int8")
	size(func(c call, table *schema.Table) int64 { return pick(c.text(1) == "main", own(c, table), 0) }, "pg_relation_size(regclass, text) int8")
	size(indexes, "pg_indexes_size(regclass) int8")
	size(func(c call, table *schema.Table) int64 { return own(c, table) + indexes(c, table) }, "pg_total_relation_size(regclass) int8")
	provide(databaseSize, "pg_database_size(name) int8", "pg_database_size(oid) int8")
	provide(tablespaceSize, "pg_tablespace_size(name) int8", "pg_tablespace_size(oid) int8")
	provide(prettySize, "pg_size_pretty(int8) text", "pg_size_pretty(numeric) text")
}

// storedBytes leaves out the files of a foreign table, which are not the database's. Those of declared partitions count as theirs.
func (c *Catalog) storedBytes(table *schema.Table) int64 {
	if table.Kind == schema.Foreign || table.Tree != nil {
		return 0
	}
	return dataBytes(c.totals(table))
}

// indexBytes adds up the files of one index of a table, or with OID 0 of all its indexes. A file that is missing takes no room.
func (c *Catalog) indexBytes(table *schema.Table, only types.OID) int64 {
	if table.Tree != nil {
		return 0
	}
	return c.storedIndexBytes(table, only)
}

// storedIndexBytes is indexBytes that gives a table those of its declared partitions too.
func (c *Catalog) storedIndexBytes(table *schema.Table, only types.OID) (total int64) {
	if table.Kind == schema.Foreign {
		return c.Storage.ForeignIndexBytes(table, only)
	}
	rows, err := c.Rows(table.Stored(c.ByOID))
	if err != nil {
		return 0
	}
	for file := range rows.Files() {
		entries, _ := file.Indexes().List(c.Context)
		for _, entry := range entries {
			if only == 0 || keys.IsTagOf(entry.Base(), only) {
				total += entry.Size
			}
		}
	}
	return total
}

func databaseSize(c call) (_ types.Value, err error) {
	database := c.oid(0)
	if c.types[0].Base == types.NameOID {
		database, err = c.databaseByName(c.text(0))
	}
	return num(c.databaseBytes(database)), err
}

func (c *Catalog) databaseBytes(database types.OID) (total int64) {
	for table := range c.Catalog().Relations(database) {
		total += c.storedBytes(table) + c.indexBytes(table, 0)
	}
	return total
}

// The one tablespace holds every database.
const (
	tablespaceOID  types.OID = 1663
	tablespaceName           = "pg_default"
)

func tablespaceSize(c call) (types.Value, error) {
	switch byName := c.types[0].Base == types.NameOID; {
	case byName && c.text(0) != tablespaceName:
		return null, pgerr.New(pgerr.UndefinedObject, `tablespace "%s" does not exist`, c.text(0))
	case !byName && c.oid(0) != tablespaceOID:
		return null, nil
	}
	var total int64
	for database := range c.Catalog.Catalog().Databases() {
		total += c.databaseBytes(database.OID)
	}
	return num(total), nil
}

// prettySize uses the smallest unit in which the number is under 10,240.
func prettySize(c call) (types.Value, error) {
	spelled := types.Format(nil, c.types[0], c.args[0])
	size, ok := new(big.Rat).SetString(spelled)
	if !ok {
		return null, pgerr.New(pgerr.InvalidParameterValue, "%s is not a size", spelled)
	}
	unit := "bytes"
	for _, larger := range []string{"kB", "MB", "GB", "TB", "PB"} {
		if shown, _ := new(big.Rat).SetString(spelled); shown.Abs(shown).Cmp(big.NewRat(10240, 1)) < 0 {
			break
		}
		unit, spelled = larger, size.Quo(size, big.NewRat(1024, 1)).FloatString(0)
	}
	return text(spelled + " " + unit), nil
}
