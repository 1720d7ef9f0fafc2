package bucket

import (
	"context"
	"errors"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
)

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
