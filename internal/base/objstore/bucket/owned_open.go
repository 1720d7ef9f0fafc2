package bucket

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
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
