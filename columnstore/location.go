package columnstore

import (
	"context"
	"errors"
	"io/fs"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Location says which file to read, and how. What is cached is found again by all of it.
type Location struct {
	objstore.Object
	// As, unless nil, chooses the file's columns and their types.
	As *Projection
	// Own says that Winnow wrote the file. Otherwise only its footer can say so, which damage may prevent.
	Own bool
}

func (l Location) key() cache.Key {
	key := cache.Key{Path: l.Name(), Size: l.Size, Version: l.Version}
	if l.Stamp != 0 {
		key.Path += "\x00" + strconv.FormatUint(l.Stamp, 16)
	}
	if l.As != nil {
		key.Path += "\x00" + l.As.digest
	}
	return key
}

// Check returns the error that opening the file would give. A reader that finds all it needs in the cache opens nothing.
func (l Location) Check(ctx context.Context) error {
	file, err := l.open(ctx)
	if err == nil {
		file.Close()
	}
	return err
}

func (l Location) open(ctx context.Context) (objstore.Reader, error) {
	file, err := l.Open(ctx)
	return file, l.Outdated(err)
}

// Outdated explains an error, which may be nil, that says that another writer's file is not as it was listed.
func (l Location) Outdated(err error) error {
	const relist = "Run the statement again. If the table has refresh 'manual', first run ANALYZE on it, or winnow.update_locations."
	switch {
	case l.As != nil && errors.Is(err, fs.ErrNotExist):
		return pgerr.New(pgerr.UndefinedFile, "file %q has gone missing since it was listed: %w", l.Name(), fs.ErrNotExist).WithHint(relist)
	case l.As != nil && errors.Is(err, objstore.ErrChanged):
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "file %q %w since it was listed", l.Name(), objstore.ErrChanged).WithHint(relist)
	}
	return err
}
