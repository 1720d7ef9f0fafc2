package rows

import (
	"sync"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/storage/write"
)

// Statistics returns those of a table as the statement sees it, or nil if it has none.
func (a *Access) Statistics(table *schema.Table) *stats.Table {
	if !table.HasFiles() {
		return nil
	}
	return a.SourceOf(table).Statistics()
}

func (a *Access) statisticsOf(table *schema.Table, rows *snapshot.Table) *stats.Table {
	return a.Stats.Table(a.Env.Context, table, rows, a.Statement.Settings())
}

// Room returns where the statement's summaries wait to be stored.
func (a *Access) Room() stats.Room {
	return stats.Room{Memory: a.Env.Memory, TempDir: a.Statement.DB().TempDir()}
}

// summarizer returns what summarises the files of one write, which either adds rows or stores some again.
func (a *Access) summarizer(table *schema.Table, adds bool) func(*snapshot.File) write.Observer {
	load := sync.OnceValue(func() *stats.Load {
		var rows int64
		if known := a.Statistics(table); known != nil {
			rows = known.Rows()
		}
		return a.Stats.NewLoad(a.Env.Context, table, rows, adds, a.Statement.Settings(), a.Room())
	})
	return func(file *snapshot.File) write.Observer { return load().Observe(file) }
}

// ScanWhole opens a scan of every row of a file, deleted ones too: all columns and then the row id.
func (a *Access) ScanWhole(table *schema.Table, partition *snapshot.Partition, file *snapshot.File) (plan.Morsels, error) {
	whole := *file
	whole.Deleted = nil
	rows := RowsOf(&snapshot.Partition{Key: partition.Key, Name: partition.Name, Values: partition.Values, Files: []*snapshot.File{&whole}})
	return a.Scan(NewScan(table, append(table.Positions(table.Fields()), schema.RowID)...), rows)
}
