package snapshot

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Foreign is what the files of a foreign table have in common. They belong to no Snapshot: package lake lists them.
type Foreign struct {
	// Top is where the files' paths count from.
	Top        objstore.Ref
	Projection *columnstore.Projection
	// Summaries is the folder of the files' statistics. It does not exist before the first ANALYZE.
	Summaries objstore.Ref
	// Unbounded marks files from an index whose bounds could not be trusted. The next listing reads their footers again.
	Unbounded bool
}

// Sieve tells whoever lists files for a scan what that has no use for. It belongs to one goroutine.
type Sieve interface {
	// Reads reports whether the scan needs a column, or a part of it. Any goroutine may ask.
	Reads(field schema.FieldID) bool
	// Admits reports whether a row could match, given the bounds of some columns.
	Admits(bounds []FileColumn) bool
	// Excludes reports whether no row can match in the partitions with some keys, of which any may be nil for unknown.
	Excludes(keys []*types.Value) bool
	// Values returns some lists, each of which has the column's value in every row that matches.
	Values(field schema.FieldID) [][]types.Value
}

// Lister knows the files of a table that other programs change.
type Lister interface {
	// Sift returns the files as they are now. It may leave out those that the sieve rules out, or give them as they once were.
	Sift(Sieve) (*Sifted, error)
}

// Sifted is the files that a Lister gives one scan.
type Sifted struct {
	Rows *Table
	// The rest is set where only manifests have told of the files. Open then returns one that can be read, with its deleted rows.
	Open func(*File) (*File, error)
	// Prepare is told of files that will soon be opened.
	Prepare func([]*File)

	Manifests, ManifestsRead int64
	// These count what is left out. The partitions of manifests that were not read are not known.
	SkippedPartitions, SkippedFiles, SkippedRows int64
}
