package snapshot

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
)

// Foreign is what the files of a foreign table have in common. They belong to no Snapshot: package lake lists them.
type Foreign struct {
	// Top is the table's file or directory.
	Top        objstore.Ref
	Projection *columnstore.Projection
	// Summaries is the folder of the files' statistics. It does not exist before the first ANALYZE.
	Summaries objstore.Ref
	// Unbounded marks files from an index whose bounds could not be trusted. The next listing reads their footers again.
	Unbounded bool
}
