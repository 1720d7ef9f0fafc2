package icetable

import (
	"fmt"
	"math"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Table is a version read as a foreign table, for one statement. It is safe for concurrent use.
type Table struct {
	*Version
	columns    []column
	mapping    iceberg.NameMapping
	projection *columnstore.Projection
	summaries  objstore.Ref
	// digest identifies all that decides what a file of the table reads as.
	digest uint64

	manifests func() ([]iceberg.Manifest, error)
	deletes   func() (*deleteIndex, error)
	// shared maps a key to the function that loads something once for the statement.
	shared sync.Map
}

// column is one of the foreign table's.
type column struct {
	*schema.Column
	// field is what it reads, and own the type of that. They are not set if there is a failure.
	field   *iceberg.Field
	own     types.Type
	failure error
	// shapeOf is set if the column is nested, and read in its own type.
	shapeOf func(boundsOf func(id int32) columnstore.Bounds) *shred.Shape
}

// Table matches the columns of a definition with the version's. summaries is the folder of its files' statistics.
func (v *Version) Table(definition *schema.Table, summaries objstore.Ref) (_ *Table, err error) {
	t := &Table{Version: v, summaries: summaries, columns: make([]column, len(definition.Columns))}
	if t.mapping, err = v.NameMapping(); err != nil {
		return nil, v.describe(err, "metadata file", v.file.Ref)
	}
	var identified []columnstore.Identified
	hash := xxh3.New()
	for i := range t.columns {
		c := &t.columns[i]
		c.Column = &definition.Columns[i]
		var found columnstore.Identified
		if found, c.failure = t.bind(c, definition.Name); c.failure != nil {
			*c = column{Column: c.Column, failure: c.failure}
			_, _ = fmt.Fprint(hash, c.Field, " fails,") // hashing cannot fail
			continue
		}
		if _, _ = fmt.Fprint(hash, c.Field, " ", c.field.Type, ","); !found.Stored.IsVoid() {
			identified = append(identified, found)
		}
	}
	t.projection = columnstore.NewProjectionByID(identified, t.mapping != nil)
	_, _ = fmt.Fprint(hash, definition.OID, " ", v.UUID, " ", t.projection.Digest())
	t.digest = hash.Sum64()
	t.manifests, t.deletes = sync.OnceValues(t.readManifestList), sync.OnceValues(t.indexDeletes)
	return t, nil
}

func (t *Table) bind(c *column, table string) (found columnstore.Identified, err error) {
	if c.field = t.Column(c.StoredName); c.field == nil {
		return found, pgerr.New(pgerr.UndefinedColumn, "the Iceberg table of %q has no column %q", table, c.StoredName).
			WithHint("If its writer has dropped the column, drop it here too, with ALTER FOREIGN TABLE.")
	}
	if c.own, err = c.field.ReadAs(); err != nil {
		return found, err
	}
	found.Column = columnstore.Column{Name: c.StoredName, Field: int32(c.Field), Type: c.Type, Rounds: c.Rounds}
	if found.Stored, err = c.field.Declared(t.mapping); err != nil {
		return found, err
	}
	if c.Type == c.own && (c.field.Type.IsNested() || c.field.Type.Kind == iceberg.Variant) {
		c.shapeOf = columnstore.DeclaredShapes(found.Stored, c.own)
	}
	value, err := c.field.Default()
	if err == nil && !value.Null {
		value, err = c.recast(value)
		found.Default = &value
	}
	return found, err
}

// recast returns a value of the field as the column would read it from a file.
func (c *column) recast(value types.Value) (types.Value, error) {
	value, err := columnstore.Recast(c.own, c.Type, value, c.Rounds)
	if err != nil {
		return value, pgerr.From(err).WithWhere("reading column %q", c.Name)
	}
	return value, nil
}

// keepsValues reports whether the column has the field's values just as they are, or fails to read them.
func (c *column) keepsValues() bool {
	_, ownScale, _ := c.own.PrecisionScale()
	_, scale, scaled := c.Type.PrecisionScale()
	switch from, to := c.own, c.Type; to.Base {
	case types.Int2OID, types.Int4OID, types.Int8OID:
		return from.IsInteger()
	case types.Float8OID:
		return from.Kind() == types.Float
	case types.NumericOID:
		return from.Base == types.NumericOID && (!scaled || scale == ownScale)
	case types.TimestampOID, types.TimestampTZOID:
		return (from == types.Timestamp || from == types.TimestampTZ) && to.Mod == types.NoMod
	case types.VarcharOID:
		return from == types.Text && to.Mod == types.NoMod
	}
	return c.own == c.Type
}

var greatestIntegers = map[types.OID]int64{types.Int2OID: math.MaxInt16, types.Int4OID: math.MaxInt32}

// adopt returns what the bounds of the field prove of the column.
func (c *column) adopt(b columnstore.Bounds) columnstore.Bounds {
	greatest, isNarrow := greatestIntegers[c.Type.Base]
	switch {
	case b.AllNull():
	case !c.keepsValues():
		b.Forget(columnstore.Enclosure | columnstore.NaNCount)
	case isNarrow && (b.Min.Int < -greatest-1 || b.Max.Int > greatest):
		b.Forget(columnstore.Enclosure)
	}
	if c.Type.Kind() != types.Float {
		b.Known, b.NaNs = b.Known|columnstore.NaNCount, 0
	}
	return b
}

// once returns what load gives, which it calls only once for a key and a statement.
func once[T any](t *Table, key string, load func() (*T, error)) (*T, error) {
	shared, _ := t.shared.LoadOrStore(key, sync.OnceValues(load))
	return shared.(func() (*T, error))()
}
