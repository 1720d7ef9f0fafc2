package metastore

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

const (
	reserveFile = "winnow.reserve"
	// Deleting rows writes to the log at most the pages that are in use, and seldom all: long values are only unlinked.
	minReserve, maxReserve = 512 << 10, 256 << 20
	// reserveStep is how much may be added to the metastore before it is measured again.
	reserveStep = 128 << 10
	// startingRoom is for the index of SQLite's log, which a start makes anew.
	startingRoom = 128 << 10
)

// reserve is a file that holds room on the disk for writes that add nothing, such as that of DROP TABLE.
type reserve struct {
	file         objstore.Mutable
	size, wanted int64
	// unmeasured is what has been added to the metastore since wanted was set.
	unmeasured int64
}

// openReserve gives up the room that SQLite needs to open its files, until the next fill.
func openReserve(ctx context.Context, dir *objstore.Local) (*reserve, error) {
	file, err := dir.OpenMutable(reserveFile)
	if err != nil {
		return nil, err
	}
	info, err := dir.Stat(ctx, reserveFile)
	r := &reserve{file: file, size: info.Size, wanted: info.Size}
	if err == nil {
		err = r.cut(max(0, r.size-startingRoom))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (r *reserve) cut(size int64) error {
	err := r.file.Truncate(size)
	if err == nil {
		r.size = size
	}
	return err
}

// release syncs, since some file systems give out freed blocks only after that.
func (r *reserve) release() error {
	if err := r.cut(0); err != nil {
		return err
	}
	return r.file.Sync()
}

// measure decides how large the reserve should be.
func (r *reserve) measure(db querier) error {
	const inUse = `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	var used int64
	err := db.QueryRowContext(context.Background(), inUse).Scan(&used)
	if err != nil {
		return err
	}
	r.wanted, r.unmeasured = min(minReserve+used+used/8, maxReserve), 0
	if r.size > 2*r.wanted {
		return r.cut(r.wanted)
	}
	return nil
}

// cover fails unless there is room to delete all that a transaction leaves in the metastore.
func (r *reserve) cover(w *writer) error {
	// A reserve that is short may be short of a size that it no longer needs.
	if r.unmeasured += w.added; r.unmeasured > reserveStep || r.size < r.wanted {
		if err := r.measure(w.tx); err != nil {
			return err
		}
	}
	if err := r.fill(); isFull(err) {
		return err
	}
	return nil // a limit on the size of one file is no reason to refuse the write
}

// fill takes as much of the wanted room as there is. The bytes are random, so that no file system can compress them.
func (r *reserve) fill() error {
	for r.size < r.wanted {
		chunk := make([]byte, 64<<10)
		rand.Read(chunk)
		n, err := r.file.WriteAt(chunk, r.size)
		if r.size += int64(n); err != nil {
			return err
		}
	}
	return nil
}
