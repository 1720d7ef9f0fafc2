package icetable

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// equalityKey is some fields by whose values rows are deleted. They need not be columns of the foreign table, nor of the current schema.
type equalityKey struct {
	fields []iceberg.Field
	types  []types.Type
	// nested marks the fields that lie within structs.
	nested []bool
	// ofData gives the fields their defaults, and ofDeletes does not. The field id of each is its place, from 1.
	ofData, ofDeletes *columnstore.Projection
}

func (t *Table) newEqualityKey(ids []int32) (*equalityKey, error) {
	k := &equalityKey{}
	var ofData, ofDeletes []columnstore.Identified
	for i, id := range ids {
		path := t.PathTo(id)
		if path == nil {
			return nil, pgerr.Unsupported("an equality delete on field %d, which no schema in %q has outside lists and maps,", id, t.file.Name())
		}
		field := path[len(path)-1]
		own, known := field.Type.SQL()
		if !known || !field.Type.IsComparable() {
			return nil, pgerr.Unsupported("an equality delete on the field %q of type %s", field.Name, field.Type)
		}
		column := columnstore.Identified{Column: columnstore.Column{Name: field.Name, Field: int32(i + 1), Type: own}}
		// The structs on the way need only the one field.
		for j := len(path) - 2; j >= 0; j-- {
			path[j].Type.Fields, column.Path = path[j+1:j+2], slices.Insert(column.Path, 0, path[j+1].Name)
		}
		value, err := field.Default()
		if err == nil {
			column.Stored, err = path[0].Declared(t.mapping)
		}
		if err != nil {
			return nil, err
		}
		if ofDeletes = append(ofDeletes, column); !value.Null {
			if len(path) > 1 {
				return nil, pgerr.Unsupported("an equality delete on the nested field %q, which has a default,", field.Name)
			}
			column.Default = &value
		}
		ofData, k.fields, k.types, k.nested = append(ofData, column), append(k.fields, field), append(k.types, own), append(k.nested, len(path) > 1)
	}
	k.ofData, k.ofDeletes = columnstore.NewProjectionByID(ofData, t.mapping != nil), columnstore.NewProjectionByID(ofDeletes, t.mapping != nil)
	return k, nil
}

// boundsIn returns those of each field in a file.
func (k *equalityKey) boundsIn(e *iceberg.Entry) []columnstore.Bounds {
	bounds := make([]columnstore.Bounds, len(k.fields))
	for i, field := range k.fields {
		if m := e.MetricsOf(field.ID); k.nested[i] {
			bounds[i] = m.NestedBounds(field.Type, e.Rows)
		} else {
			bounds[i] = m.Bounds(field.Type, e.Rows)
		}
	}
	return bounds
}

// mayMatch reports whether two files may have rows with the same key.
func (k *equalityKey) mayMatch(a, b []columnstore.Bounds) bool {
	for i, t := range k.types {
		aLow, aHigh, aKnown := a[i].Range()
		bLow, bHigh, bKnown := b[i].Range()
		switch {
		case a[i].MayHaveNull() && b[i].MayHaveNull(), !aKnown || !bKnown:
		case aLow.Null || bLow.Null || types.Compare(t, aLow, bHigh) > 0 || types.Compare(t, bLow, aHigh) > 0:
			return false
		}
	}
	return true
}

// equalityGroup is the delete files with one key in one partition, or the global ones, from the latest. Those that apply to a
// data file are the first so many, so each has what is known of it and those before it together.
type equalityGroup struct {
	key     *equalityKey
	files   []*deleteFile
	bounds  [][]columnstore.Bounds
	hulls   [][]columnstore.Bounds
	digests []uint64
}

// addEqualities takes the files from the latest.
func (t *Table) addEqualities(x *deleteIndex, d *deleteFile, keys map[string]*equalityKey) (err error) {
	ids := slices.Compact(slices.Sorted(slices.Values(d.EqualityIDs)))
	name := fmt.Sprint(ids)
	if keys[name] == nil {
		if keys[name], err = t.newEqualityKey(ids); err != nil {
			return err
		}
	}
	groups := x.equalities[d.partition]
	if d.isGlobal {
		groups = x.global
	}
	i := slices.IndexFunc(groups, func(g *equalityGroup) bool { return g.key == keys[name] })
	if i < 0 {
		i, groups = len(groups), append(groups, &equalityGroup{key: keys[name]})
	}
	if groups[i].add(d); d.isGlobal {
		x.global = groups
	} else {
		x.equalities[d.partition] = groups
	}
	x.keys += d.Rows
	return nil
}

func (g *equalityGroup) add(d *deleteFile) {
	own := g.key.boundsIn(d.Entry)
	hull, digest := slices.Clone(own), d.id
	if last := len(g.files) - 1; last >= 0 {
		for i, t := range g.key.types {
			hull[i].Merge(t, &g.hulls[last][i])
		}
		digest = joinIDs(g.digests[last], d.id)
	}
	g.files, g.bounds, g.hulls, g.digests = append(g.files, d), append(g.bounds, own), append(g.hulls, hull), append(g.digests, digest)
}

// appliedEqualities is the first so many files of a group.
type appliedEqualities struct {
	*equalityGroup
	count int
}

// maxJudgedApart is up to how many delete files are each held against the bounds of a data file. More are judged together.
const maxJudgedApart = 64

// equalitiesFor returns those that are later than a file, unless bounds show that they delete nothing from it.
func (x *deleteIndex) equalitiesFor(f *dataFile) (applied []appliedEqualities) {
	for _, g := range slices.Concat(x.equalities[f.in.key], x.global) {
		count := sort.Search(len(g.files), func(i int) bool { return g.files[i].Sequence <= f.entry.Sequence })
		if count == 0 {
			continue
		}
		own := g.key.boundsIn(f.entry)
		matches := func(other []columnstore.Bounds) bool { return g.key.mayMatch(own, other) }
		if matches(g.hulls[count-1]) && (count > maxJudgedApart || slices.ContainsFunc(g.bounds[:count], matches)) {
			applied = append(applied, appliedEqualities{g, count})
		}
	}
	return applied
}

// appendKey appends bytes that are the same for two rows just if their values are, with NULL equal to NULL.
func appendKey(dst []byte, values []*vector.Vector, row int) []byte {
	for _, v := range values {
		switch {
		case v.IsNull(row):
			dst = append(dst, 0)
		case v.Type.Base == types.NumericOID:
			key := types.AppendKey(nil, v.Type, v.Value(row))
			dst = append(binary.AppendUvarint(dst, uint64(1+len(key))), key...)
		case v.Kind == types.Int:
			dst = binary.AppendVarint(append(dst, 1), v.Ints[row])
		case v.Kind == types.Float && math.IsNaN(v.Floats[row]):
			dst = append(dst, 2)
		case v.Kind == types.Float:
			dst = binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(v.Floats[row]))
		default:
			dst = append(binary.AppendUvarint(dst, uint64(1+len(v.Bytes(row)))), v.Bytes(row)...)
		}
	}
	return dst
}

// readKeys returns the keys of all a group's files, so that one set serves data files of every age.
func (t *Table) readKeys(g *equalityGroup) (*keySet, error) {
	key := keyOfID("keys "+g.key.ofDeletes.Digest(), g.digests[len(g.files)-1])
	return once(t, fmt.Sprint(key), func() (*keySet, error) {
		return cache.Load(t.cache, key, func() (*keySet, int64, error) {
			columns := make([]int, len(g.key.fields))
			for i := range columns {
				columns[i] = i
			}
			footers := make([]*columnstore.File, len(g.files))
			err := t.each(len(footers), func(i int) (err error) {
				footers[i], _, err = t.openDeletes(g.files[i], g.key.ofDeletes, len(columns))
				return err
			})
			reserved := t.cache.Budget().NewReservation()
			defer reserved.Release()
			set := &keySet{}
			var key []byte
			for i := 0; i < len(footers) && err == nil; i++ {
				err = t.eachStretch(footers[i], columns, func(_ int64, rows int, values []*vector.Vector) error {
					for row := range rows {
						key = appendKey(key[:0], values, row)
						if err := set.add(key, i, &reserved); err != nil {
							return pgerr.From(err).WithWhere("reading the equality deletes of %q", t.file.Name()).
								WithHint("Raise the server's memory limit, or have the table's writer compact it.")
						}
					}
					return nil
				})
			}
			return set, set.size(), err
		})
	})
}

// deletedByEquality reads the keys of a data file, and returns the positions of those that are deleted.
func (t *Table) deletedByEquality(applied appliedEqualities, f *dataFile) (*roaring.Bitmap, error) {
	file, err := t.findData(f)
	if err != nil {
		return nil, err
	}
	k := applied.key
	return cache.Load(t.cache, keyOf("matches", file, fmt.Sprint(applied.digests[applied.count-1], f.ID, k.ofData.Digest())), func() (*roaring.Bitmap, int64, error) {
		set, err := t.readKeys(applied.equalityGroup)
		if err != nil {
			return nil, 0, err
		}
		footer, err := columnstore.Open(t.ctx, t.cache, columnstore.Location{Object: file, As: k.ofData})
		if err != nil {
			return nil, 0, err
		}
		// A field that is not read has one value in all rows.
		var stored, places []int
		constants, all := make([]types.Value, len(k.fields)), make([]*vector.Vector, len(k.fields))
		for i := range k.fields {
			value, isConstant, err := constantOf(f.in.spec, &k.fields[i], f.entry)
			if err != nil {
				return nil, 0, err
			}
			if column := footer.Find(int32(i + 1)); column >= 0 && !isConstant {
				stored, places = append(stored, column), append(places, i)
			} else if constants[i], all[i] = types.Null, &(vector.Vector{}); isConstant {
				constants[i] = value
			}
		}
		matched := roaring.New()
		var key []byte
		err = t.eachStretch(footer, stored, func(first int64, rows int, values []*vector.Vector) error {
			for i := range all {
				if at := slices.Index(places, i); at >= 0 {
					all[i] = values[at]
				} else {
					all[i].Fill(k.types[i], constants[i], rows)
				}
			}
			for row := range rows {
				key = appendKey(key[:0], all, row)
				if latest, found := set.find(key); found && latest < applied.count {
					matched.Add(uint32(first) + uint32(row))
				}
			}
			return t.ctx.Err()
		})
		matched.RunOptimize()
		return matched, bitmapBytes + int64(matched.GetSizeInBytes()), err
	})
}
