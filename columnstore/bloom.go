package columnstore

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// MayContain asks the bloom filter that another writer left in the file. It is false only if no row of the
// row group equals any of the values.
func (r *Reader) MayContain(f *File, group, column int, values []types.Value) (bool, error) {
	c, stored := &f.groups[group].chunks[column], f.leaves[column].form
	if c.bloomOffset == 0 || !stored.HasOneSpelling() {
		return true, nil
	}
	bits := c.bloom.Get()
	if bits == nil {
		read, err := r.readBloom(f, c.bloomOffset)
		if err != nil {
			return true, f.describe(err)
		}
		bits = c.bloom.Put(f.cache, &read, int64(cap(read)))
	}
	filter, probe := bloom.MakeSplitBlockFilter(*bits), &vector.Vector{}
	return slices.ContainsFunc(values, func(value types.Value) bool {
		if value.Null {
			return false
		}
		err := stored.Store(probe, vector.FromValues(stored.Type, value))
		return err != nil || filter.Check(bloom.XXH64{}.Sum64(encoding.EncodeOne(stored, probe)))
	}), nil
}

func (r *Reader) readBloom(f *File, offset int64) ([]byte, error) {
	const headerBytes = 64
	data, err := r.readMetadata(f, extent{offset, min(headerBytes, f.location.Size-offset)})
	if err != nil {
		return nil, err
	}
	var header meta.BloomHeader
	n, err := meta.Decode(data, &header, nil)
	if err != nil || header.Bytes <= 0 || header.Bytes%bloom.BlockSize != 0 {
		return nil, errors.New("a bloom filter has an invalid header")
	}
	return r.readMetadata(f, extent{offset + int64(n), int64(header.Bytes)})
}
