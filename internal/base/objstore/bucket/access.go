// Package bucket opens places in object storage as stores, which read through one disk cache:
//
//	Shared  holds other programs' files, which may change. Each Stat and List asks the service
//	Owned   holds the files of one data directory, and of no other
//
// Both are an [objstore.Remote].
package bucket

import (
	"cmp"
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/diskcache"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
)

// DefaultCacheBytes is the size of a cache for which none is given.
const DefaultCacheBytes = 10 << 30

// Config says how to reach object storage.
type Config struct {
	S3         s3.Config
	CacheDir   string
	CacheBytes int64
}

// Access is a server's way to buckets. It touches neither disk nor network until one is opened, and must be closed.
type Access struct {
	config  Config
	tempDir string
	log     zerolog.Logger

	mutex  sync.Mutex
	cache  *diskcache.Cache
	client *s3.Client
}

// NewAccess returns an access whose uploads wait in tempDir.
func NewAccess(config Config, tempDir string, log zerolog.Logger) *Access {
	return &Access{config: config, tempDir: tempDir, log: log}
}

// Close ends all work. No store may be in use.
func (a *Access) Close() {
	if a.cache != nil {
		a.cache.Close()
	}
	if a.client != nil {
		a.client.Close()
	}
}

// connect returns the client and its settings, and sees to it that the cache is open. If the settings name no
// service, the first call chooses it for all: lastUsed, unless that is empty too.
func (a *Access) connect(lastUsed string) (_ *s3.Client, _ s3.Config, err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.client == nil {
		if a.config.S3.Endpoint == s3.Amazon {
			a.config.S3.Endpoint = cmp.Or(lastUsed, s3.Amazon)
		}
		a.client, err = s3.NewClient(a.config.S3, a.tempDir)
	}
	if err == nil && a.cache == nil {
		var warning error
		if a.cache, warning, err = diskcache.Open(a.config.CacheDir, cmp.Or(a.config.CacheBytes, DefaultCacheBytes)); warning != nil {
			a.log.Warn().Err(warning).Msg("the disk cache cannot be used, so every read of a bucket is a request")
		}
	}
	return a.client, a.config.S3, err
}

// Shared returns the store at s3://BUCKET/PREFIX. It makes no request. It must come after [Access.Own], which may know the service.
func (a *Access) Shared(url string) (objstore.Remote, error) {
	place, err := s3.ParsePlace(url)
	if err != nil {
		return nil, err
	}
	client, _, err := a.connect("")
	if err != nil {
		return nil, err
	}
	return shared{client.Store(place), a.cache}, nil
}

// CheckPaths refuses the paths that a sandbox would, and opens nothing.
func CheckPaths(paths []string) error {
	_, err := objstore.NewSandbox(paths, func(url string) (objstore.Remote, error) {
		_, err := s3.ParsePlace(url)
		return nil, err
	})
	return err
}

// shared is an s3.Store that reads through the cache.
type shared struct {
	s3.Store
	cache *diskcache.Cache
}

func (s shared) adopt(entries []objstore.Entry, err error) ([]objstore.Entry, error) {
	for i := range entries {
		entries[i].Store = s
	}
	return entries, err
}

func (s shared) Stat(ctx context.Context, key string) (objstore.Entry, error) {
	entry, err := s.Store.Stat(ctx, key)
	entry.Store = s
	return entry, err
}

func (s shared) List(ctx context.Context, folder string) ([]objstore.Entry, error) {
	return s.adopt(s.Store.List(ctx, folder))
}

func (s shared) Walk(ctx context.Context, folder string) ([]objstore.Entry, error) {
	return s.adopt(s.Store.Walk(ctx, folder))
}

// Open makes no request. What is cached of a version stays readable when the object has changed.
func (s shared) Open(ctx context.Context, file objstore.Object) (objstore.Reader, error) {
	return s.cache.File(s.Store, file).Open(ctx)
}

func (s shared) Holds(file objstore.Object, span objstore.Span) bool {
	return s.cache.File(s.Store, file).Holds(span)
}

func (s shared) Fetch(ctx context.Context, file objstore.Object, spans ...objstore.Span) {
	s.cache.File(s.Store, file).Fetch(ctx, spans...)
}

func (s shared) Room() int64 { return s.cache.Room() }
