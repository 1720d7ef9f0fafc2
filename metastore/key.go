package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
)

const (
	keyFile  = "winnow.key"
	keyBytes = 32
)

var keyFormat = frame.Format{Kind: 'k', Version: 1}

// SigningKey returns a secret that outlives restarts, and lies in neither the metastore nor a backup.
// One that is missing or damaged is made anew, which only voids what it has signed.
func (s *Store) SigningKey(ctx context.Context) ([]byte, error) {
	s.keying.Lock()
	defer s.keying.Unlock()
	if s.key != nil {
		return s.key, nil
	}
	data, err := s.dir.At(keyFile).ReadAll(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if r, err := keyFormat.Open(data); err == nil && r.Len() == keyBytes {
		s.key = r.Rest()
		return s.key, nil
	}
	key := make([]byte, keyBytes)
	rand.Read(key)
	if err := s.dir.At(keyFile).WriteBytes(ctx, objstore.Durable, frame.Seal(append(keyFormat.Start(), key...))); err != nil {
		return nil, err
	}
	s.key = key
	return key, nil
}
