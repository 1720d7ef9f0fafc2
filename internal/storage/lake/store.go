// Package lake finds the files of foreign tables, and keeps an index of them so that a query reads no footer that it can do without.
//
// A table's folder in the data directory holds the index and, after ANALYZE, the statistics of each file:
//
//	tables/OID/locations
//	tables/OID/summaries/ID.stats
//
// Both can be made again from the files. The index lies outside transactions, and is replaced whole, by a rename. It is a
// tree of folders, each as it was when last listed. A [Listing] trusts none of it: it looks at the folders that a scan
// cannot rule out by their names, and reads the footers of the files that differ. So any index gives the right answer, and
// statements need not agree on who stores one.
//
// A file's id is a hash of its path, size and time and of the table's columns, so a file keeps its statistics through any
// listing for as long as none of those changes.
//
// An Iceberg table has its own manifests in place of the index: see package icetable.
package lake

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/lake/icetable"
)

const (
	indexFile    = "locations"
	summariesDir = "summaries"
)

// Resolver returns what a user's path names, or refuses it.
type Resolver func(path string) (objstore.Ref, error)

// Store reaches the files of all foreign tables. It is safe for concurrent use.
type Store struct {
	files    objstore.Store
	resolve  Resolver
	cache    *columnstore.Cache
	icebergs *icetable.Finder

	// states maps the OID of a table to its *indexState.
	states sync.Map
}

type indexState struct {
	// writing admits one update at a time, so that the last to finish has seen the most.
	writing chan struct{}
	// writes tells apart versions of the index that the file system's clock does not.
	writes atomic.Int64
	// totals is kept for an Iceberg table, which has no index.
	totals atomic.Pointer[snapshot.Totals]
}

func (s *Store) stateOf(table *schema.Table) *indexState {
	state, _ := s.states.LoadOrStore(table.OID, &indexState{writing: make(chan struct{}, 1)})
	return state.(*indexState)
}

// NewStore returns a store that keeps its indexes among the files of tables.
func NewStore(files objstore.Store, resolve Resolver, cache *columnstore.Cache) *Store {
	return &Store{files: files, resolve: resolve, cache: cache, icebergs: icetable.NewFinder(resolve, cache)}
}

// Directory is the file or the tree that a foreign table reads.
type Directory struct {
	tree
	table      *schema.Table
	projection *columnstore.Projection
	// digest identifies all that the index depends on in the table's definition.
	digest uint64
	folder objstore.Ref
	state  *indexState
	notify pgerr.Notifier
}

// Open returns the directory of a table, if its path is allowed. It reads nothing. notify takes the warnings of its listings.
func (s *Store) Open(ctx context.Context, table *schema.Table, workers int, notify pgerr.Notifier) (*Directory, error) {
	t, err := s.tree(ctx, table.Location, workers)
	if err != nil {
		return nil, err
	}
	d := &Directory{tree: t, table: table, projection: projectionOf(table), state: s.stateOf(table), notify: notify}
	d.folder, d.keysOf = snapshot.TableFolder(s.files, table.OID), d.partitionKeys
	d.digest = xxh3.HashString(fmt.Sprint(table.OID, strconv.Quote(table.Location), table.PartitionFields, d.projection.Digest()))
	return d, nil
}

// Preload reads the indexes into the cache at startup, when the files of managed tables are read too.
// One that cannot be read is left to the first query, which rebuilds it or says why not.
func (s *Store) Preload(ctx context.Context, catalog snapshot.Catalog) {
	for object := range catalog.Objects() {
		if table, ok := object.(*schema.Table); ok && table.Kind == schema.Foreign && table.ServerName() == schema.ParquetServer {
			if d, err := s.Open(ctx, table, 1, nil); err == nil {
				_, _ = d.Indexed()
			}
		}
	}
}

func projectionOf(table *schema.Table) *columnstore.Projection {
	columns := make([]columnstore.Column, len(table.Columns))
	for i, c := range table.Columns {
		columns[i] = columnstore.Column{Name: c.StoredName, Field: int32(c.Field), Type: c.Type, Rounds: c.Rounds}
	}
	return columnstore.NewProjection(columns)
}

// index is what is known of a directory. It does not change.
type index struct {
	// top is nil if one statement has listed every folder for itself.
	top *folder
	// rows has the data files of all the folders.
	rows *snapshot.Table
}

func (d *Directory) emptyIndex() *index { return &index{d.newFolder(""), snapshot.Empty} }

// Indexed returns the files as the index has them. It fails if that is missing, damaged or of another definition.
func (d *Directory) Indexed() (*snapshot.Table, error) {
	stored, err := d.stored()
	if err != nil {
		return nil, err
	}
	return stored.rows, nil
}

func (d *Directory) stored() (*index, error) {
	return d.cached(func() (*index, int64, error) {
		data, err := IndexIn(d.folder).ReadAll(d.ctx)
		if err != nil {
			return nil, 0, err
		}
		return d.decode(data)
	})
}

// cached returns what the cache has for the index that is stored now, or else what load gives.
func (d *Directory) cached(load func() (*index, int64, error)) (*index, error) {
	writes := d.state.writes.Load()
	info, err := IndexIn(d.folder).Stat(d.ctx)
	if err != nil {
		return nil, err
	}
	return cache.Load(d.cache, cache.Key{Path: fmt.Sprint(info.Name(), "\x00", d.digest, writes), Size: info.Size, Version: info.Version}, load)
}

// store replaces the index. The caller holds indexState.writing.
func (d *Directory) store(now *index, durability objstore.Durability) error {
	err := IndexIn(d.folder).WriteBytes(d.ctx, durability, d.encode(now))
	if d.state.writes.Add(1); err == nil {
		_, err = d.cached(func() (*index, int64, error) { return now, d.sizeOf(now), nil })
	}
	return err
}

// Analyzed reports whether any of the files may have statistics.
func (d *Directory) Analyzed() bool { return exists(d.ctx, d.folder.Join(summariesDir)) }

func exists(ctx context.Context, ref objstore.Ref) bool {
	_, err := ref.Stat(ctx)
	return err == nil
}

// Update looks at the whole directory and replaces the index. Unless afresh is set, it reads only the footers of new and changed files.
func (d *Directory) Update(afresh bool) (*snapshot.Table, error) {
	select {
	case d.state.writing <- struct{}{}:
		defer func() { <-d.state.writing }()
	case <-d.ctx.Done():
		return nil, d.ctx.Err()
	}
	known, err := d.stored()
	if err != nil {
		known = d.emptyIndex()
	}
	holds := byTime // the stamps are left to the queries that read the files
	if afresh {
		holds = never
	} else if d.table.ManualRefresh {
		holds = byStamp
	}
	now, _, err := d.revise(known, scope{}, holds)
	if err == nil {
		err = d.store(now, objstore.Durable)
	}
	if err != nil {
		return nil, err
	}
	return now.rows, removeUnused(d.ctx, d.folder.Join(summariesDir), now.rows)
}

// removeUnused removes the statistics of files that are gone.
func removeUnused(ctx context.Context, folder objstore.Ref, rows *snapshot.Table) error {
	used := map[objstore.Ref]bool{}
	for f := range rows.Files() {
		used[f.Summary()] = true
	}
	summaries, err := folder.Walk(ctx)
	for _, summary := range summaries {
		if strings.HasSuffix(summary.Key, snapshot.SummarySuffix) && !used[summary.Ref] {
			err = errors.Join(err, summary.Delete(ctx))
		}
	}
	return err
}
