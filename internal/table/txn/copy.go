package txn

import (
	"context"
	"errors"
	"io/fs"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// ShareRows gives a table that the transaction has just defined some rows of another, under the same ids. It links their files,
// with the statistics and the indexes, so that from then on each table keeps and removes its own.
func (s *Statement) ShareRows(ctx context.Context, table *schema.Table, rows *snapshot.Table) error {
	db, tags := s.txn.db, index.Tags(table)
	var added []*snapshot.Partition
	var linked []string
	for p := range rows.Partitions() {
		shared := *p
		shared.Files = nil
		for _, f := range p.Files {
			own, named := *f, snapshot.NewFile(db.TableFolder(table.OID), f.ID)
			own.Folder, own.Path = named.Folder, named.Path
			db.versions.Expect(&own)
			s.txn.created, shared.Files = append(s.txn.created, &own), append(shared.Files, &own)
			if err := db.Files().Link(ctx, f.Path, own.Path); err != nil {
				return err
			}
			beside := map[string]string{f.Summary().Key: own.Summary().Key}
			for _, tag := range tags {
				beside[f.Index(tag).Key] = own.Index(tag).Key
			}
			for from, to := range beside {
				// A table can do without these, and the original may be doing so.
				if err := db.Files().Link(ctx, from, to); err == nil {
					linked = append(linked, to)
				} else if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		added = append(added, &shared)
	}
	if len(added) == 0 {
		return nil
	}
	s.Target(table).ReserveRows(rows.LastRowID())
	s.Append(table, added)
	return db.Files().Sync(ctx, linked...)
}

// ShareSequence starts a sequence that the transaction has just defined where another stands.
func (s *Statement) ShareSequence(copied, original *schema.Table) {
	s.txn.db.sequences.Copy(copied, original, s.SavedPosition(original.OID))
	s.SaveAtCommit(copied.OID)
}
