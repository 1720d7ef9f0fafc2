package engine

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/publish"
	"github.com/winnowdb/winnow/internal/value/types"
)

// This file has what the Iceberg catalog asks of the engine. It decides by itself who may ask.

// Definitions returns the newest committed ones.
func (e *Engine) Definitions() snapshot.Catalog { return e.db.Catalog() }

// LoadPublished is [publish.Publisher.Load].
func (e *Engine) LoadPublished(ctx context.Context, table types.OID) (*publish.Loaded, error) {
	return e.publisher.Load(ctx, table)
}

// SigningKey is [metastore.Store.SigningKey].
func (e *Engine) SigningKey(ctx context.Context) ([]byte, error) {
	return e.db.Metastore().SigningKey(ctx)
}

// Files returns the store that holds the files of tables.
func (e *Engine) Files() objstore.Store { return e.db.Files() }
