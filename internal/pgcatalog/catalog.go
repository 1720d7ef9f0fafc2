// Package pgcatalog adds the system's relations and functions to what a statement sees.
//
// A system relation is a virtual table: a definition, and a function that computes all its rows from
// the statement's snapshot. Queries bind, plan and run on them as on any table. A file adds its
// relations with define, and its functions with function.Register, when the package is initialized.
package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/expr"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/settings"
	"github.com/winnowdb/winnow/internal/stats"
	"github.com/winnowdb/winnow/internal/txn"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

// The system's schemas.
const (
	catalogSchema = "pg_catalog"
	winnowSchema  = "winnow"
)

// systemSchemas gives each the OID that it has in every database.
var systemSchemas = map[string]types.OID{catalogSchema: 11, "information_schema": 13000, winnowSchema: 15000}

// IsSystemSchema reports whether a schema is one that users cannot change.
func IsSystemSchema(name string) bool { return systemSchemas[name] != 0 }

// Session is what the system's relations and functions need of a connection. It is safe for concurrent use.
type Session interface {
	ProcessID() int32
	// Settings returns the values as they are now, which may be later than the statement's.
	Settings() *settings.Values
	// SetConfig is SET, or with local SET LOCAL.
	SetConfig(name, value string, local bool) error
}

// Catalog is all the relations of one statement. It is a schema.Catalog, and the types.Names of the statement's Env.
type Catalog struct {
	*txn.Statement
	Session Session
	// Statistics returns nil for a relation that has none.
	Statistics func(*schema.Table) *stats.Table

	// scan is the one for which a virtual table is being filled.
	scan *plan.Scan
}

// relation is a virtual table.
type relation struct {
	*schema.Table
	// fill appends all its rows.
	fill func(c *Catalog, rows *vector.Batch) error
}

var (
	relationsByName = map[schema.Name]*relation{}
	relationsByOID  = map[types.OID]*relation{}
)

type column struct {
	name string
	of   types.Type
}

// define adds a virtual table. Its OID is below schema.FirstUserOID and never changes, since views store it.
func define(oid types.OID, namespace, name string, columns []column, fill func(*Catalog, *vector.Batch) error) {
	r := &relation{&schema.Table{OID: oid, Schema: namespace, Name: name, Kind: schema.Virtual}, fill}
	for _, c := range columns {
		r.LastField++
		r.Columns = append(r.Columns, schema.Column{Field: r.LastField, Name: c.name, Type: c.of})
	}
	relationsByName[schema.Name{Schema: namespace, Name: name}], relationsByOID[oid] = r, r
}

// Lookup implements schema.Catalog. Only a temporary table hides a relation of pg_catalog.
func (c *Catalog) Lookup(name schema.Name) (*schema.Table, error) {
	table, err := c.Statement.Lookup(name)
	if err == nil && table.Temporary || pgerr.Is(err, pgerr.FeatureNotSupported) {
		return table, err
	}
	var path []string
	switch {
	case name.Schema != "":
		path = []string{name.Schema}
	case err != nil:
		path = slices.Concat([]string{catalogSchema}, c.Settings().SearchPath)
	default:
		path = []string{catalogSchema}
	}
	for _, namespace := range path {
		if r := relationsByName[schema.Name{Schema: namespace, Name: name.Name}]; r != nil {
			return r.Table, nil
		}
	}
	return table, err
}

// ByOID implements schema.Catalog.
func (c *Catalog) ByOID(oid types.OID) *schema.Table {
	if r := relationsByOID[oid]; r != nil {
		return r.Table
	}
	return c.Statement.ByOID(oid)
}

// Source returns the rows of a virtual table or a sequence.
func (c *Catalog) Source(table *schema.Table) plan.Source {
	return plan.NewMemorySource(func(scan *plan.Scan) (*vector.Batch, error) {
		rows := vector.NewBatch(table.Types())
		if table.Kind == schema.Virtual {
			scanned := *c
			scanned.scan = scan
			return rows, relationsByOID[table.OID].fill(&scanned, rows)
		}
		position, err := c.Sequences().Position(table.OID)
		rows.AppendRow(types.IntValue(position.Last), types.IntValue(0), types.BoolValue(position.Used))
		return rows, err
	})
}

// wants reports whether the scan being filled could keep a row with a text in any of the named columns.
// It lets a fill skip costly rows. The filters are still applied to those that it makes.
func (c *Catalog) wants(value string, columns ...string) bool {
	for _, filter := range c.scan.Filters {
		if filter.Op != expr.OpEq && filter.Op != expr.OpIn || filter.Args[0].Unwrap().Op != expr.OpColumn {
			continue
		}
		position := c.scan.Positions[expr.Position(c.scan.Columns, filter.Args[0].Unwrap().ID)]
		if position >= 0 && filter.Args[0].Type.Bytewise() && slices.Contains(columns, c.scan.Table.Columns[position].Name) &&
			!slices.ContainsFunc(filter.Args[1:], func(arg *expr.Expr) bool { return arg.Op != expr.OpConst || arg.Value.Bytes == value }) {
			return false
		}
	}
	return true
}

// Tables returns the tables that the session can read.
func (c *Catalog) Tables() (tables []*schema.Table) {
	for table := range c.Catalog().Relations(c.Database()) {
		if table.Kind == schema.Managed && (!table.Temporary || table.Schema == c.TempSchema()) {
			tables = append(tables, table)
		}
	}
	return tables
}

func text(s string) types.Value { return types.BytesValue(s) }

func textOrNull(s string) types.Value {
	if s == "" {
		return types.Null
	}
	return text(s)
}
