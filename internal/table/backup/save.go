package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/metastore"
)

// Report says what a backup holds.
type Report struct {
	Files, Bytes int64
}

// Save makes dir, which must be missing or empty, a durable copy of the server's store. After an error dir is empty.
// It copies the archive to watcher as it arrives.
func Save(ctx context.Context, conn *pgconn.PgConn, dir string, watcher io.Writer) (Report, error) {
	archive, sender := io.Pipe()
	var sending task.Group
	sending.Go(func() error {
		return sender.CloseWithError(task.Do(func() error {
			_, err := conn.CopyTo(ctx, io.MultiWriter(sender, watcher), Statement)
			return err
		}))
	})
	report, err := Unpack(ctx, archive, dir)
	archive.CloseWithError(err)
	_ = sending.Wait() // its error came through the pipe
	return report, err
}

// Unpack is Save for an archive that is read to its end.
func Unpack(ctx context.Context, archive io.Reader, dir string) (Report, error) {
	target, err := objstore.NewLocal(dir)
	if err != nil {
		return Report{}, err
	}
	if err := target.MakeFolder(ctx, ""); err != nil {
		return Report{}, err
	}
	if entries, err := target.List(ctx, ""); err != nil {
		return Report{}, err
	} else if len(entries) > 0 {
		return Report{}, fmt.Errorf("%s is not empty", dir)
	}
	// Of two backups into one folder, only the first gets past this.
	if err := target.Claim(snapshot.TablesFolder); err != nil {
		return Report{}, err
	}
	u := unpacker{dir: target}
	if err := u.unpack(ctx, archive); err != nil {
		return Report{}, errors.Join(err, u.undo(context.WithoutCancel(ctx)))
	}
	return u.report, nil
}

type unpacker struct {
	dir    *objstore.Local
	report Report
}

func (u *unpacker) unpack(ctx context.Context, archive io.Reader) error {
	for members := tar.NewReader(archive); ; {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("the backup ended early")
		case err != nil:
			return err
		case header.Typeflag == tar.TypeDir:
			continue
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name):
			return fmt.Errorf("the backup holds %q, which is no file of a data directory", header.Name)
		}
		last := header.Name == metastore.IdentityFile
		err = u.dir.At(header.Name).Write(ctx, objstore.Durable, func(out io.Writer) error {
			_, err := io.Copy(out, members)
			if err == nil && last {
				_, err = io.Copy(io.Discard, archive) // the server has yet to say that all went well
			}
			return err
		})
		u.report.Files, u.report.Bytes = u.report.Files+1, u.report.Bytes+header.Size
		if err != nil || last {
			return err
		}
	}
}

// undo empties the folder. At no moment does it look like a whole backup, or like a new store with something in it.
func (u *unpacker) undo(ctx context.Context) error {
	err := u.dir.Delete(ctx, metastore.IdentityFile)
	entries, listErr := u.dir.List(ctx, "")
	for _, entry := range entries {
		if err == nil && entry.Key != snapshot.TablesFolder {
			err = entry.Delete(ctx)
		}
	}
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	return u.dir.Delete(ctx, snapshot.TablesFolder)
}
