package txn

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/snapshot"
)

func (db *DB) locate(f *snapshot.File, _ *roaring64.Bitmap) (*roaring.Bitmap, error) {
	return nil, pgerr.Unsupported("changing rows of the rewritten file %s", f.Path)
}

func (db *DB) identify(f *snapshot.File, _ *roaring.Bitmap) (*roaring64.Bitmap, error) {
	return nil, pgerr.Unsupported("changing rows of the rewritten file %s", f.Path)
}
