package txn

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// ShareRows gives a table that the transaction has just defined some rows of another, under the same ids. It links their files,
// with the statistics and the indexes, so that from then on each table keeps and removes its own.
func (s *Statement) ShareRows(ctx context.Context, table *schema.Table, rows *snapshot.Table) error {
	db, tags := s.txn.db, index.Tags(table)
	var added []*snapshot.Partition
	var links []link
	for p := range rows.Partitions() {
		shared := *p
		shared.Files = nil
		for _, f := range p.Files {
			own, named := *f, snapshot.NewFile(db.TableFolder(table.OID), f.ID)
			own.Folder, own.Path = named.Folder, named.Path
			db.versions.Expect(&own)
			s.txn.created, shared.Files = append(s.txn.created, &own), append(shared.Files, &own)
			links = append(links, link{from: f.Path, to: own.Path}, link{f.Summary().Key, own.Summary().Key, true})
			for _, tag := range tags {
				links = append(links, link{f.Index(tag).Key, own.Index(tag).Key, true})
			}
		}
		added = append(added, &shared)
	}
	if len(added) == 0 {
		return nil
	}
	linked := make([]string, len(links))
	if err := task.Each(ctx, concurrentLinks, len(links), func(i int) error {
		err := db.Files().Link(ctx, links[i].from, links[i].to)
		if links[i].isOptional && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if links[i].isOptional {
			linked[i] = links[i].to // the commit syncs the data files
		}
		return err
	}); err != nil {
		return err
	}
	s.Target(table).ReserveRows(rows.LastRowID())
	s.Append(table, added)
	return db.Files().Sync(ctx, slices.DeleteFunc(linked, func(key string) bool { return key == "" })...)
}

// concurrentLinks is for a bucket, in which each is a copy.
const concurrentLinks = 16

type link struct {
	from, to string
	// isOptional marks a file that a table can do without, as the original may be doing.
	isOptional bool
}

// ShareSequence starts a sequence that the transaction has just defined where another stands.
func (s *Statement) ShareSequence(copied, original *schema.Table) {
	s.txn.db.sequences.Copy(copied, original, s.SavedPosition(original.OID))
	s.SaveAtCommit(copied.OID)
}
