package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/durable"
	"github.com/winnowdb/winnow/internal/base/task"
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
	report, err := Unpack(archive, dir, durable.Disk())
	archive.CloseWithError(err)
	_ = sending.Wait() // its error came through the pipe
	return report, err
}

// Unpack is Save for an archive that is read to its end.
func Unpack(archive io.Reader, dir string, sync durable.Syncer) (Report, error) {
	if err := sync.MakeDir(dir); err != nil {
		return Report{}, err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return Report{}, err
	} else if len(entries) > 0 {
		return Report{}, fmt.Errorf("%s is not empty", dir)
	}
	// Of two backups into one folder, only the first gets past this.
	if err := os.Mkdir(filepath.Join(dir, durable.TablesDir), 0o700); err != nil {
		return Report{}, err
	}
	u := unpacker{dir: dir, sync: sync}
	if err := u.unpack(archive); err != nil {
		return Report{}, errors.Join(err, u.undo())
	}
	return u.report, nil
}

type unpacker struct {
	dir    string
	sync   durable.Syncer
	report Report
}

func (u *unpacker) unpack(archive io.Reader) error {
	if err := u.sync.SyncDir(u.dir); err != nil {
		return err
	}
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
		path := filepath.Join(u.dir, header.Name)
		if err := u.sync.MakeDir(filepath.Dir(path)); err != nil {
			return err
		}
		err = u.sync.Write(path, func(out io.Writer) error {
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
func (u *unpacker) undo() error {
	err := os.RemoveAll(filepath.Join(u.dir, metastore.IdentityFile))
	entries, listErr := os.ReadDir(u.dir)
	for _, entry := range entries {
		if err == nil && entry.Name() != durable.TablesDir {
			err = os.RemoveAll(filepath.Join(u.dir, entry.Name()))
		}
	}
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(u.dir, durable.TablesDir))
}
