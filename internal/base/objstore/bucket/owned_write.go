package bucket

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/diskcache"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/task"
)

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
