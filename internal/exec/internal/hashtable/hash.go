package hashtable

import (
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Hasher hashes keys by their values, so that equal keys agree in every goroutine. It belongs to one.
type Hasher struct {
	Types []types.Type
	Seed  uint64

	hashes    []uint64
	canonical []vector.Vector
	// known has for each column the hashes of the entries of a small dictionary.
	known []dictionaryHashes
}

type dictionaryHashes struct {
	dict   *vector.Vector
	hashes []uint64
}

// Hash returns a hash of each row's key, valid until the next call.
func (h *Hasher) Hash(columns []*vector.Vector, rows int) []uint64 {
	h.hashes = vector.Resized(h.hashes, rows)
	for i := range h.hashes {
		h.hashes[i] = h.Seed
	}
	if h.canonical == nil {
		h.canonical, h.known = make([]vector.Vector, len(columns)), make([]dictionaryHashes, len(columns))
	}
	for c, column := range columns {
		h.add(vector.Canonical(h.Types[c], column, &h.canonical[c]), &h.known[c])
	}
	return h.hashes
}

func (h *Hasher) add(keys *vector.Vector, known *dictionaryHashes) {
	hashes, seed := h.hashes, h.Seed
	if keys.Kind == types.Int && !keys.HasNulls() {
		for i, key := range keys.Ints[:len(hashes)] {
			hashes[i] = mix(mix(hashes[i]+uint64(key)) ^ seed)
		}
		return
	}
	if keys.Dict != nil && keys.Dict != known.dict && keys.Dict.Len() <= len(hashes) {
		known.dict, known.hashes = keys.Dict, vector.Resized(known.hashes, keys.Dict.Len())
		for code := range known.hashes {
			known.hashes[code] = xxh3.Hash(keys.Dict.Bytes(code))
		}
	}
	coded := keys.Dict != nil && keys.Dict == known.dict
	for i, hash := range hashes {
		switch {
		case keys.IsNull(i):
			hash += nullHash
		case keys.Kind == types.Int:
			hash += uint64(keys.Ints[i])
		case coded:
			hash += known.hashes[keys.Codes[i]]
		default:
			hash += xxh3.Hash(keys.Bytes(i))
		}
		hashes[i] = mix(mix(hash) ^ seed)
	}
}
