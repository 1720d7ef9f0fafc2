// Package pgcatalog adds the system's relations and functions to what a statement sees.
//
// A system relation is a virtual table: a list of columns, and a function that computes its rows from
// the statement's snapshot. Queries bind, plan and run on them as on any table. A file adds its
// relations with define, and its functions with provide, when the package is initialized.
//
// An OID is unique within one catalog only. A key and its index share one, as do a view and its rule.
package pgcatalog

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/sequence"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The system's schemas.
const (
	catalogSchema  = "pg_catalog"
	standardSchema = "information_schema"
	winnowSchema   = "winnow"
)

// systemSchemas have the same OIDs in every database.
var systemSchemas = []*schema.Namespace{
	{OID: 11, Name: catalogSchema, Comment: "system catalog schema"},
	{OID: 13000, Name: standardSchema},
	{OID: 15000, Name: winnowSchema, Comment: "statistics and storage"},
}

func systemSchema(name string) *schema.Namespace {
	if i := slices.IndexFunc(systemSchemas, func(n *schema.Namespace) bool { return n.Name == name }); i >= 0 {
		return systemSchemas[i]
	}
	return nil
}

// IsSystemSchema reports whether a schema is one that users cannot change.
func IsSystemSchema(name string) bool { return systemSchema(name) != nil }

// Session is what the system's relations and functions need of a connection. It is safe for concurrent use.
type Session interface {
	ProcessID() int32
	// Settings returns the values as they are now, which may be later than the statement's.
	Settings() *settings.Values
	// SetConfig is SET, or with local SET LOCAL.
	SetConfig(name, value string, local bool) error
	// Activities describes every session of the server, in order of process id.
	Activities() []Activity
	// Following says how a subscription is doing.
	Following(subscription types.OID) Following
	// PreparedStatements and Cursors list the session's own, in order of name.
	PreparedStatements() []PreparedStatement
	Cursors() []Cursor
}

// Catalog is all the relations of one statement. It is a schema.Catalog, and the types.Names of the statement's Env.
type Catalog struct {
	resolve.Resolver
	Context context.Context
	Statement
	Session Session
	// Directories, Usage and Activity are shared by all the statements of a server. Tally is the session's.
	Directories *Directories
	Usage       *usage.Statements
	Activity    *usage.Activity
	Tally       *usage.Tally
	// Access is what advice reads tables with.
	Access *rows.Access
	// Statistics returns nil for a relation that has none.
	Statistics func(*schema.Table) *stats.Table
	Storage    Storage
	Sequences  *sequence.Functions
	// Blockers returns the process ids of the sessions that a session is waiting for.
	Blockers func(processID int32) []int32
	Notify   pgerr.Notifier

	mu sync.Mutex
	// listed keeps the rows of the relations that have been read whole, since a subquery may read them for each row.
	listed    map[*relation]*vector.Batch
	directory atomic.Pointer[directory]
}

// Lookup implements schema.Catalog. Only a temporary table hides a relation of pg_catalog.
func (c *Catalog) Lookup(name schema.Name) (*schema.Table, error) {
	table, err := c.Resolver.Lookup(name)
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
	return c.Resolver.ByOID(oid)
}

// Tables returns the tables that the session can read.
func (c *Catalog) Tables() []*schema.Table { return c.TablesWhere(c.Rights().MayRead) }

// TablesWhere returns the tables that pass a test, apart from the temporary ones of other sessions.
func (c *Catalog) TablesWhere(test func(*schema.Table) bool) (tables []*schema.Table) {
	for _, table := range c.contents().relations {
		if table.HasFiles() && !c.isOthersTemporary(table) && test(table) {
			tables = append(tables, table)
		}
	}
	return tables
}

func (c *Catalog) isOthersTemporary(table *schema.Table) bool {
	return table.Temporary && table.Schema != c.TempSchema()
}

func (c *Catalog) databaseName() string { return c.Catalog().Object(c.Database()).Path().Name }
