package stats

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
	"github.com/winnowdb/winnow/sketches"
)

// Store reaches the statistics of all tables. It is safe for concurrent use.
type Store struct {
	metastore *metastore.Store
	log       zerolog.Logger
	cache     *cache.Map[cacheKey, cached]
	// files keeps the footers and pages that are glimpsed.
	files *cache.Cache
	// refreshing lets one Refresh run at a time.
	refreshing chan struct{}

	mutex  sync.Mutex
	tuned  map[metastore.ColumnID]int
	tables map[types.OID]tableState
	// damaged holds the files whose summaries could not be read.
	damaged map[int64]bool
}

// tableState says which of a table's cached entries are current.
type tableState struct {
	// rebuilds counts changes to the summaries of files, and saves those to the merged ones.
	rebuilds, saves uint64
	// rebuilding is the file whose summary is being replaced, or 0.
	rebuilding int64
	// refreshed is the fingerprint that the table had when it was last found fresh.
	refreshed uint64
}

// Open returns the statistics of a store.
func Open(ctx context.Context, meta *metastore.Store, kept *cache.Cache, log zerolog.Logger) (*Store, error) {
	tuned, err := meta.TunedSizes(ctx)
	return &Store{
		metastore: meta, log: log, cache: cache.NewMap[cacheKey, cached](kept), refreshing: make(chan struct{}, 1),
		files: kept, tuned: tuned, tables: map[types.OID]tableState{}, damaged: map[int64]bool{},
	}, err
}

func (s *Store) state(table types.OID) tableState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tables[table]
}

func (s *Store) isDamaged(file *snapshot.File) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.damaged[file.ID]
}

func (s *Store) changeState(table types.OID, change func(*tableState)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := s.tables[table]
	change(&state)
	s.tables[table] = state
}

// mapSize returns the size that a column's frequent-items sketches should have.
func (s *Store) mapSize(table *schema.Table, column *schema.Column, values *settings.Values) int {
	if column.Leaf != nil {
		column = column.Leaf.Whole
	}
	if column.MaxMapSize > 0 {
		return column.MaxMapSize
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if tuned := s.tuned[metastore.ColumnID{Table: table.OID, Field: column.Field}]; tuned > 0 && targetError(column, values) > 0 {
		return tuned
	}
	return values.MaxMapSize
}

// ErrorType returns the way in which the settings let a list of frequent items err.
func ErrorType(values *settings.Values) sketches.ErrorType {
	if values.NoFalseNegatives {
		return sketches.NoFalseNegatives
	}
	return sketches.NoFalsePositives
}

type entryKind uint8

const (
	sidecarEntry entryKind = iota
	glimpseEntry
	fileSummaryEntry
	fileSampleEntry
	storedEntry
	uncoveredEntry
	intradayEntry
	sampleEntry
	sampleColumnEntry
	numberingEntry
	jointNumberingEntry
	shapeEntry
	batchShapeEntry
)

// cacheKey names a slot. Each holds one version, so what a write outdates does not pile up.
type cacheKey struct {
	kind      entryKind
	table     types.OID
	field     schema.FieldID
	file      int64
	partition string
}

type sized interface {
	size() int64
}

type cached struct {
	version uint64
	value   sized
}

func lookup[T sized](s *Store, key cacheKey, version uint64) (value T, ok bool) {
	if entry, found := s.cache.Get(key); found && entry.version == version {
		return entry.value.(T), true
	}
	return value, false
}

func (s *Store) keep(key cacheKey, version uint64, value sized) {
	s.cache.Put(key, cached{version, value}, value.size())
}

// load returns the cached value of a version, or else what compute makes.
func load[T sized](s *Store, key cacheKey, version uint64, compute func() (T, error)) (T, error) {
	if value, ok := lookup[T](s, key, version); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		s.keep(key, version, value)
	}
	return value, err
}
