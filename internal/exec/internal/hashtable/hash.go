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
	canonical vector.Vector
}

// Hash returns a hash of each row's key, valid until the next call.
func (h *Hasher) Hash(columns []*vector.Vector, rows int) []uint64 {
	h.hashes = vector.Resized(h.hashes, rows)
	for i := range h.hashes {
		h.hashes[i] = h.Seed
	}
	for c, column := range columns {
		keys := vector.Canonical(h.Types[c], column, &h.canonical)
		for i, hash := range h.hashes {
			switch {
			case keys.IsNull(i):
				hash += nullHash
			case keys.Kind == types.Int:
				hash += uint64(keys.Ints[i])
			default:
				hash += xxh3.Hash(keys.Bytes(i))
			}
			h.hashes[i] = mix(mix(hash) ^ h.Seed)
		}
	}
	return h.hashes
}
