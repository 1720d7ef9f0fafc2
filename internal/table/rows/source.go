package rows

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/stats"
)

// Source is where the rows of one table come from, as one statement sees them. It is safe for concurrent use.
type Source interface {
	// Scan returns the rows for a plan to scan, and the size of the files that they lie in.
	Scan() (source plan.Source, fileBytes int64, _ error)
	// Statistics returns nil if the table cannot be read, as a scan of it will then say.
	Statistics() *stats.Table
}

// fileSource is a Source that keeps a record of its files. There is one for each kind of table that has files.
type fileSource interface {
	Source
	// rows returns the record, and totals adds it up, or gives zero sooner than list anything.
	rows() (*snapshot.Table, error)
	totals() snapshot.Totals
	// readable returns the files as a scan would now find them, each ready to be opened.
	readable() (*snapshot.Table, error)
	// listed is rows, for a caller that will open no file and need not know of every deleted row.
	listed() (*snapshot.Table, error)
	// define readies the record for a new definition, and fails if the files do not fit that.
	define() error
	// update brings the record in line with the files. Unless afresh is set, it reads only those that are new or changed.
	update(afresh bool) (*snapshot.Table, error)
	// validate compares the two, and changes neither.
	validate() ([]lake.Problem, error)
}

func (a *Access) filesOf(table *schema.Table) fileSource {
	if table.Kind != schema.Foreign {
		return managed{a, table}
	}
	source, ok := a.folders.Load(table)
	if !ok {
		source, _ = a.folders.LoadOrStore(table, a.newForeignSource(table))
	}
	return source.(fileSource)
}

func (a *Access) newForeignSource(table *schema.Table) fileSource {
	if table.ServerName() == schema.IcebergServer {
		return newIcebergTable(a, table)
	}
	return newParquetFolder(a, table, nil)
}

// SourceOf returns the source of a table that has files.
func (a *Access) SourceOf(table *schema.Table) Source {
	if source, ok := a.attached.Load(table); ok {
		return source.(Source)
	}
	return a.filesOf(table)
}

// Attach gives a source to a table that only this statement knows.
func (a *Access) Attach(table *schema.Table, source Source) { a.attached.Store(table, source) }

// AttachSurveyed has a transient table of Parquet read the very files that gave it its columns.
func (a *Access) AttachSurveyed(table *schema.Table, survey *lake.Survey) {
	a.Attach(table, newParquetFolder(a, table, survey))
}

// Rows returns the rows of a table as the statement sees them. For a foreign table they are those that its index records.
func (a *Access) Rows(table *schema.Table) (*snapshot.Table, error) { return a.filesOf(table).rows() }

// ReadableRows is Rows for a caller that opens the files itself. It may look at every file of a foreign table.
func (a *Access) ReadableRows(table *schema.Table) (*snapshot.Table, error) {
	return a.filesOf(table).readable()
}

// Listed is Rows for those who ask only which files there are, and of their bounds. It reads no data file to find deleted rows.
func (a *Access) Listed(table *schema.Table) (*snapshot.Table, error) {
	return a.filesOf(table).listed()
}

// Totals adds up the rows. It lists no directory, and is zero for what cannot be read.
func (a *Access) Totals(table *schema.Table) snapshot.Totals { return a.filesOf(table).totals() }

// DefineLocations readies the record of a table's files for its new definition.
func (a *Access) DefineLocations(table *schema.Table) error { return a.filesOf(table).define() }

// UpdateLocations returns the files of a table, having brought its record of them up to date.
// Unless afresh is set, it reads only the footers of new and changed files.
func (a *Access) UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error) {
	return a.filesOf(table).update(afresh)
}

// ValidateLocations returns how a table's files differ from those that it records.
func (a *Access) ValidateLocations(table *schema.Table) ([]lake.Problem, error) {
	return a.filesOf(table).validate()
}
