package bucket

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/diskcache"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
)

// Owned is a place that only its owner changes. It lists the objects once, so Stat and List cost no request.
//
// No object in use is ever written over, since a request that was given up, or sent by a process that was killed, may still arrive.
// The owner puts only numbers from [Owned.FirstNumber] on in new keys, and a key that is written again, or may be, gets
// an object with a generation in its name, as in 12~1000000007.stats. The highest counts.
//
// Delete takes effect at once, and the object goes later, when it has no reader and the service can be reached.
type Owned struct {
	remote   s3.Store
	service  s3.Config
	cache    *diskcache.Cache
	isReused func(key string) bool
	// claim is nil in a store that is only read.
	claim      *claim
	mayBeNewer bool
	first      int64
	generation atomic.Int64
	remover    *remover

	mutex sync.RWMutex
	top   node
}

// object is the contents of a key. The store's mutex guards it.
type object struct {
	// Entry has the object's own name for its key.
	objstore.Entry
	generation int64
	readers    int
	isDropped  bool
}

// put makes an object the contents of a key, unless a later one is.
func (o *Owned) put(key string, added *object) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	at := o.top.make(key)
	if at.object == nil || at.object.generation <= added.generation {
		at.object, added = added, at.object
	}
	if added != nil && added.Key != at.object.Key {
		o.drop(added)
	}
}

// drop has an object removed once it has no reader. The mutex is held.
func (o *Owned) drop(unused *object) {
	if unused.isDropped = true; unused.readers == 0 && o.remover != nil {
		o.cache.File(o.remote, unused.Object).Forget()
		o.remover.add(unused.Key)
	}
}

func (o *Owned) describe(key string, at *node) objstore.Entry {
	entry := objstore.Entry{Folder: true}
	if at.object != nil {
		entry = at.object.Entry
	}
	entry.Ref = objstore.Ref{Store: o, Key: key}
	return entry
}

// current returns the object of a key, as the bucket knows it.
func (o *Owned) current(key string) (objstore.Object, bool) {
	o.mutex.RLock()
	defer o.mutex.RUnlock()
	if at := o.top.find(key); at != nil && at.object != nil {
		return at.object.Object, true
	}
	return objstore.Object{Ref: objstore.Ref{Store: o.remote, Key: key}}, false
}

// Name implements objstore.Store. It is the URL of the key's present object.
func (o *Owned) Name(key string) string {
	file, _ := o.current(key)
	return file.Name()
}

// look calls use with a key's node, under the mutex.
func (o *Owned) look(ctx context.Context, key string, use func(*node)) error {
	o.mutex.RLock()
	defer o.mutex.RUnlock()
	at := o.top.find(key)
	if at == nil {
		return cmp.Or(ctx.Err(), s3.Missing(o.remote.Name(key)))
	}
	use(at)
	return ctx.Err()
}

// Stat implements objstore.Store.
func (o *Owned) Stat(ctx context.Context, key string) (entry objstore.Entry, err error) {
	err = o.look(ctx, key, func(at *node) { entry = o.describe(key, at) })
	return entry, err
}

// List implements objstore.Store.
func (o *Owned) List(ctx context.Context, folder string) (entries []objstore.Entry, err error) {
	err = o.look(ctx, folder, func(at *node) {
		for key, child := range at.within(folder) {
			entries = append(entries, o.describe(key, child))
		}
	})
	return entries, err
}

// Walk implements objstore.Remote.
func (o *Owned) Walk(ctx context.Context, folder string) (files []objstore.Entry, _ error) {
	_ = o.look(ctx, folder, func(at *node) { // a folder that is missing has no files
		at.walk(folder, func(key string, file *node) { files = append(files, o.describe(key, file)) })
	})
	return files, ctx.Err()
}
