package lake

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// IndexIn names the location index in a table's folder.
func IndexIn(folder objstore.Ref) objstore.Ref { return folder.Join(indexFile) }

// VerifyIndex holds a location index against its checksum.
func VerifyIndex(ctx context.Context, index objstore.Ref) error {
	data, err := index.ReadAll(ctx)
	if err == nil {
		_, _, err = openIndex(data)
	}
	return err
}
