package stats

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
	"github.com/winnowdb/winnow/sketches"
)

// Store reaches the statistics of all tables. It is safe for concurrent use.
type Store struct {
	metastore *metastore.Store
	log       zerolog.Logger
	budget    *memory.Budget
	// refreshing lets one Refresh run at a time.
	refreshing chan struct{}

	mutex  sync.Mutex
	tuned  map[metastore.ColumnID]int
	tables map[types.OID]tableState
	// damaged holds the files whose summaries could not be read.
	damaged map[int64]bool
	cache   map[cacheKey]cached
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

// Open returns the statistics of a store, whose cache draws on budget.
func Open(ctx context.Context, meta *metastore.Store, budget *memory.Budget, log zerolog.Logger) (*Store, error) {
	tuned, err := meta.TunedSizes(ctx)
	return &Store{
		metastore: meta, log: log, budget: budget.Child(), refreshing: make(chan struct{}, 1),
		tuned: tuned, tables: map[types.OID]tableState{}, damaged: map[int64]bool{}, cache: map[cacheKey]cached{},
	}, err
}

func (s *Store) state(table types.OID) tableState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tables[table]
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
	fileSummaryEntry
	fileSampleEntry
	storedEntry
	uncoveredEntry
	intradayEntry
	sampleEntry
	sampleColumnEntry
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
	bytes   int64
}

const (
	// cacheShare is the inverse of the share of memory that cached statistics may take, up to maxCacheBytes.
	cacheShare    = 16
	maxCacheBytes = 512 << 20
)

func lookup[T sized](s *Store, key cacheKey, version uint64) (value T, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if entry, found := s.cache[key]; found && entry.version == version {
		return entry.value.(T), true
	}
	return value, false
}

func (s *Store) keep(key cacheKey, version uint64, value sized) {
	bytes := value.size()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.budget.Release(s.cache[key].bytes)
	delete(s.cache, key)
	// A map is visited in random order, so this evicts at random.
	for victim, entry := range s.cache {
		if s.budget.Used()+bytes <= min(maxCacheBytes, s.budget.Limit()/cacheShare) {
			break
		}
		s.budget.Release(entry.bytes)
		delete(s.cache, victim)
	}
	if s.budget.TryReserve(bytes) {
		s.cache[key] = cached{version, value, bytes}
	}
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
