// Package backup copies a running store into a data directory of its own.
//
// The server writes a tar archive of one committed moment, with [Write], and a client unpacks it, with [Save]. So the
// server needs no path to write to, and the copy may lie on another machine. In the archive:
//
//	tables/         comes first: a server refuses a folder that has this and lacks winnow.json
//	tables/OID/...  the data files, with their statistics and indexes
//	metastore.db    always SQLite, wherever the original is kept
//	winnow.witness  names its last commit
//	winnow.json     comes last, so no part of an archive can pass for the whole
package backup

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/txn"
)

// Statement asks a server for an archive.
const Statement = "COPY winnow.backup TO STDOUT"

// messageBytes is the size of the writes in which an archive leaves.
const messageBytes = 256 << 10

// The start of a file in a bucket is fetched so many files before its turn.
const membersAhead, fetchedBytes = 16, 1 << 20

// member is a file to archive.
type member struct {
	file objstore.Ref
	// name is its key in the copy.
	name string
	// needed is false for a file that a store can rebuild.
	needed bool
	// data is set for a data file, whose damage must not reach a backup unnoticed.
	data *snapshot.File
}

func memberAt(file objstore.Ref) member { return member{file: file, name: file.Key} }

// Write writes an archive of all that is committed now, and returns how many files it holds. It makes no one wait.
func Write(ctx context.Context, db *txn.DB, out io.Writer, task *progress.Task) (files int64, err error) {
	staging := db.Temp().Join("backup-" + rand.Text())
	defer func() { _ = staging.Delete(context.WithoutCancel(ctx)) }() // failing that, the next start empties the folder
	err = db.ExportStore(ctx, staging.Name(), func(state *snapshot.Snapshot, names []string) (err error) {
		members := tableFiles(state)
		members = append(members, foreignFiles(ctx, db, state)...)
		for _, name := range names {
			info, err := staging.Join(name).Stat(ctx)
			if err != nil {
				return err
			}
			members = append(members, member{file: info.Ref, name: name, needed: true})
		}
		for _, m := range members {
			if info, err := m.file.Stat(ctx); err == nil {
				task.TotalBytes.Add(info.Size)
			}
		}
		task.Enter("streaming database files")
		files, err = archive(ctx, members, task.CountWrites(out))
		return err
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return files, err
}

func tableFiles(state *snapshot.Snapshot) (members []member) {
	for oid, rows := range state.Tables.All() {
		table := state.Catalog.Relation(oid)
		if table == nil || !table.Durable() {
			continue
		}
		tags := index.Tags(table)
		for f := range rows.Files() {
			members = append(members, member{f.Data().Ref, f.Path, true, f}, memberAt(f.Summary()))
			for _, tag := range tags {
				members = append(members, memberAt(f.Index(tag)))
			}
		}
	}
	return members
}

// foreignFiles lists the location indexes, statistics and indexes of foreign tables, whose data lies elsewhere.
func foreignFiles(ctx context.Context, db *txn.DB, state *snapshot.Snapshot) (members []member) {
	for object := range state.Catalog.Objects() {
		if table, ok := object.(*schema.Table); ok && table.Kind == schema.Foreign {
			// All of them can be rebuilt, and they come and go meanwhile, so what cannot be listed is left out.
			files, _ := db.TableFolder(table.OID).Walk(ctx)
			for _, file := range files {
				if !file.Unfinished() {
					members = append(members, memberAt(file.Ref))
				}
			}
		}
	}
	return members
}

func archive(ctx context.Context, members []member, out io.Writer) (files int64, _ error) {
	buffered := bufio.NewWriterSize(out, messageBytes)
	w := tar.NewWriter(buffered)
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: snapshot.TablesFolder + "/", Mode: 0o700}); err != nil {
		return 0, err
	}
	for i, m := range members {
		if ahead := i + membersAhead; ahead < len(members) {
			objstore.Object{Ref: members[ahead].file}.Fetch(ctx, objstore.Span{Length: fetchedBytes})
		}
		switch err := m.addTo(ctx, w); {
		case err == nil:
			files++
		case m.needed || !errors.Is(err, fs.ErrNotExist):
			return 0, err
		}
	}
	if err := w.Close(); err != nil {
		return 0, err
	}
	return files, buffered.Flush()
}

// addTo goes by the open file, since statistics and indexes are replaced when they are rebuilt.
func (m member) addTo(ctx context.Context, w *tar.Writer) error {
	if m.data != nil {
		if err := check.DataFile(ctx, m.data); err != nil {
			return err
		}
	}
	file, err := m.file.Stream(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := w.WriteHeader(&tar.Header{Name: m.name, Size: file.Size, Mode: 0o600, ModTime: file.Modified}); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}
