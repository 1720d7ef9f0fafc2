package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/diskcache"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/task"
)

// Owner is a data directory that keeps its files in a bucket.
type Owner struct {
	Dir *objstore.Local
	// ID is that of its store.
	ID string
	// URL names the place, and Endpoint the service at which that was last found. It is used if the settings name none.
	URL, Endpoint string
	// IsNew says that it has had no place so far. Adopt lets a copy of the owner take the place over.
	IsNew, Adopt bool
	// LastNumber is the highest that it knows to be in a key.
	LastNumber int64
	// IsReused reports whether a key may have had other contents before.
	IsReused func(key string) bool
}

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

func (a *Access) newOwned(owner Owner) (*Owned, *s3.Client, error) {
	place, err := s3.ParsePlace(owner.URL)
	if err != nil {
		return nil, nil, err
	}
	client, service, err := a.connect(owner.Endpoint)
	if err != nil {
		return nil, nil, err
	}
	return &Owned{remote: client.Store(place), service: service, cache: a.cache, isReused: owner.IsReused}, client, nil
}

// Own takes a place for its owner, whose directory the caller has locked. The store must be closed.
func (a *Access) Own(ctx context.Context, owner Owner) (*Owned, error) {
	o, client, err := a.newOwned(owner)
	if err != nil {
		return nil, err
	}
	if o.claim, err = takeClaim(ctx, o.remote, owner); err != nil {
		return nil, err
	}
	o.mayBeNewer = o.claim.deed.InDoubt
	o.first, o.remover = o.claim.marker.FirstNumber, newRemover(o.remote, o.claim, client.Patience(), a.log)
	isOurs, err := o.load(ctx)
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	if err := o.remote.AbortUploads(ctx, isOurs); err != nil {
		a.log.Warn().Err(err).Msg("could not look for unfinished uploads")
	}
	return o, nil
}

// Inspect opens an owner's place only to read it, and changes nothing.
func (a *Access) Inspect(ctx context.Context, owner Owner) (*Owned, error) {
	o, _, err := a.newOwned(owner)
	if err == nil {
		_, _, err = readOwnMarker(ctx, o.remote, owner)
	}
	if err == nil {
		_, err = o.load(ctx)
	}
	return o, err
}

// load lists the objects. It returns a test for the keys that lie under no other marker.
func (o *Owned) load(ctx context.Context) (isOurs func(key string) bool, _ error) {
	found, err := o.remote.Walk(ctx, "")
	var nested []string
	for _, entry := range found {
		if folder, name := path.Split(entry.Key); name == MarkerKey && folder != "" {
			nested = append(nested, folder)
		}
	}
	isOurs = func(key string) bool {
		for _, folder := range nested {
			if strings.HasPrefix(key, folder) {
				return false
			}
		}
		return key != MarkerKey
	}
	last := o.first
	for _, entry := range found {
		if entry.Err == nil && isOurs(entry.Key) && err == nil {
			key, generation := splitGeneration(entry.Key)
			last = max(last, generation)
			o.put(key, &object{Entry: entry, generation: generation})
		}
	}
	o.generation.Store(last)
	return isOurs, err
}

// Close gives what is being removed a moment to go. The next start finds the rest.
func (o *Owned) Close() error {
	if o.claim == nil {
		return nil
	}
	o.remover.close()
	return o.claim.close()
}

// Place returns where the objects lie.
func (o *Owned) Place() s3.Place { return o.remote.Place }

// Service returns the endpoint and the region.
func (o *Owned) Service() (endpoint, region string) {
	return o.service.Endpoint, cmp.Or(o.service.Region, s3.DefaultRegion)
}

// FirstNumber is above every number that an earlier run may have put in a key.
func (o *Owned) FirstNumber() int64 { return o.first }

// MayBeNewer reports whether the objects may be newer than the directory, as after a crash or [Owner.Adopt]. Each start
// says so until one has called [Owned.Reconciled].
func (o *Owned) MayBeNewer() bool { return o.mayBeNewer }

// Reconciled notes that no object is left that the directory does not know.
func (o *Owned) Reconciled() error {
	if !o.mayBeNewer {
		return nil
	}
	return o.claim.dispelDoubt()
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

// Holds implements objstore.Remote.
func (o *Owned) Holds(file objstore.Object, span objstore.Span) bool {
	file, _ = o.current(file.Key)
	return o.cache.File(o.remote, file).Holds(span)
}

// Fetch implements objstore.Remote. Spans may run past the end of the file.
func (o *Owned) Fetch(ctx context.Context, file objstore.Object, spans ...objstore.Span) {
	file, _ = o.current(file.Key)
	within := make([]objstore.Span, len(spans))
	for i, span := range spans {
		within[i] = objstore.Span{Offset: span.Offset, Length: min(span.Length, file.Size-span.Offset)}
	}
	o.cache.File(o.remote, file).Fetch(ctx, within...)
}

// Room implements objstore.Remote.
func (o *Owned) Room() int64 { return o.cache.Room() }

// hold keeps a key's object until it is released.
func (o *Owned) hold(key string) (*object, objstore.Object, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	at := o.top.find(key)
	if at == nil || at.object == nil {
		return nil, objstore.Object{}, s3.Missing(o.remote.Name(key))
	}
	at.object.readers++
	return at.object, at.object.Object, nil
}

func (o *Owned) release(held *object) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if held.readers--; held.isDropped {
		o.drop(held)
	}
}

// Open implements objstore.Store.
func (o *Owned) Open(ctx context.Context, wanted objstore.Object) (objstore.Reader, error) {
	held, file, err := o.hold(wanted.Key)
	if err != nil && wanted.Size > 0 && wanted.Version == 0 && !o.needsGeneration(wanted.Key) {
		// The caller knows of it, so it was lost, and may have been put back since the listing.
		var found objstore.Entry
		if found, err = o.remote.StatFile(ctx, wanted.Key); err == nil {
			o.put(wanted.Key, &object{Entry: found})
			held, file, err = o.hold(wanted.Key)
		}
	}
	if err != nil {
		return nil, err
	}
	r := &ownedReader{store: o, held: held}
	if wanted.Version != 0 && (wanted.Version != file.Version || wanted.Size != file.Size) {
		err = objstore.Changed(file.Name())
	} else {
		r.Reader, err = o.cache.File(o.remote, file).Open(ctx)
	}
	if err != nil {
		o.release(held)
		return nil, err
	}
	return r, nil
}

// refresh asks the service what an object is now.
func (o *Owned) refresh(ctx context.Context, held *object) (objstore.Entry, error) {
	o.mutex.RLock()
	name := held.Key
	o.mutex.RUnlock()
	found, err := o.remote.StatFile(ctx, name)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if err == nil && found.Stamp != held.Stamp {
		held.Entry = found
	}
	return found, err
}

// StatAfresh is Stat for one who verifies a file. An [Owned] store then asks the service, and from then on reads nothing that it has cached of other contents.
func StatAfresh(ctx context.Context, file objstore.Ref) (objstore.Entry, error) {
	if o, ok := file.Store.(*Owned); ok {
		held, _, err := o.hold(file.Key)
		if err == nil {
			_, err = o.refresh(ctx, held)
			o.release(held)
		}
		if err != nil {
			return objstore.Entry{}, err
		}
	}
	return file.Stat(ctx)
}

type ownedReader struct {
	objstore.Reader
	store *Owned
	held  *object
}

// ReadAt follows an object that someone has replaced, as with a sound copy of a damaged one. Its own checksums then decide.
func (r *ownedReader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	o, err := r.store, r.Reader.ReadAt(ctx, data, offset)
	if !errors.Is(err, objstore.ErrChanged) {
		return err
	}
	found, err := o.refresh(ctx, r.held)
	if err != nil {
		return err
	}
	again, err := o.cache.File(o.remote, found.Object).Open(ctx)
	if err != nil {
		return err
	}
	defer again.Close()
	return again.ReadAt(ctx, data, offset)
}

func (r *ownedReader) Close() {
	r.Reader.Close()
	r.store.release(r.held)
}

func (o *Owned) needsGeneration(key string) bool {
	_, exists := o.current(key)
	return exists || o.isReused(key) || o.remover != nil && o.remover.has(key)
}

var errOnlyRead = fmt.Errorf("the store is open only to be read: %w", fs.ErrPermission)

// newName returns the name of an object for a key, which has never been used.
func (o *Owned) newName(key string) (name string, generation int64, _ error) {
	switch {
	case o.claim == nil:
		return "", 0, errOnlyRead
	case !o.needsGeneration(key):
		return key, 0, nil
	}
	generation = o.generation.Add(1)
	return withGeneration(key, generation), generation, nil
}

// Create implements objstore.Store. What is written goes to the cache as well.
func (o *Owned) Create(ctx context.Context, key string, _ objstore.Durability) (objstore.Writer, error) {
	name, generation, err := o.newName(key)
	if err != nil {
		return nil, err
	}
	upload, err := o.remote.Upload(ctx, name)
	if err != nil {
		return nil, err
	}
	return &ownedWriter{ctx: ctx, store: o, key: key, name: name, generation: generation, upload: upload, filler: o.cache.NewFiller()}, nil
}

type ownedWriter struct {
	ctx        context.Context
	store      *Owned
	key, name  string
	generation int64
	upload     *s3.Upload
	filler     *diskcache.Filler
}

func (w *ownedWriter) Write(data []byte) (int, error) {
	n, err := w.upload.Write(data)
	w.filler.Add(data[:n])
	return n, err
}

func (w *ownedWriter) Finish() error {
	defer w.Abort()
	o := w.store
	if err := o.claim.confirm(w.ctx); err != nil {
		return err
	}
	if err := w.upload.Finish(); err != nil {
		o.remover.add(w.name) // it may have arrived
		return err
	}
	w.filler.Keep(o.cache.File(o.remote, w.upload.Finished.Object))
	o.put(w.key, &object{Entry: w.upload.Finished, generation: w.generation})
	return nil
}

func (w *ownedWriter) Abort() {
	w.upload.Abort()
	w.filler.Drop()
}

// Sync implements objstore.Store. An object is safe once it is there.
func (*Owned) Sync(context.Context, ...string) error { return nil }

// Link implements objstore.Store. The service makes a copy.
func (o *Owned) Link(ctx context.Context, from, to string) error {
	name, generation, err := o.newName(to)
	if err != nil {
		return err
	}
	held, file, err := o.hold(from)
	if err != nil {
		return err
	}
	defer o.release(held)
	if err := o.claim.confirm(ctx); err != nil {
		return err
	}
	copied, err := o.remote.Copy(ctx, file, name)
	if err != nil {
		o.remover.add(name)
		return err
	}
	o.put(to, &object{Entry: copied, generation: generation})
	return nil
}

// Move implements objstore.Store, an object at a time.
func (o *Owned) Move(ctx context.Context, from, to string) error {
	if _, err := o.Stat(ctx, from); err != nil {
		return err
	}
	files, err := o.Walk(ctx, from)
	if err != nil {
		return err
	}
	return task.Each(ctx, concurrentChanges, len(files), func(i int) error {
		if err := o.Link(ctx, files[i].Key, to+files[i].Key[len(from):]); err != nil {
			return err
		}
		return o.Delete(ctx, files[i].Key)
	})
}

// Delete implements objstore.Store. It does not wait for the service.
func (o *Owned) Delete(_ context.Context, key string) error {
	if o.claim == nil {
		return errOnlyRead
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if at := o.top.cut(key); at != nil {
		at.walk(key, func(_ string, file *node) { o.drop(file.object) })
	}
	return nil
}

// Disregard has the next write of a key go over its object, of which no use has been made, and so keep its plain name.
// Deleting that first would be worse: a removal that arrives late takes the new one.
func (o *Owned) Disregard(key string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if at := o.top.find(key); at != nil && at.object != nil && at.object.Key == key {
		o.top.cut(key)
	}
}
