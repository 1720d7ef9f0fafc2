package ddl

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// lookupTemplate finds the database that a new one is to be a copy of, or nil for one of the two that are always empty.
// The statement then sees all that has been committed there, and no session can enter.
func (r *Runner) lookupTemplate(name string) (*schema.Database, error) {
	template := r.Catalog().Database(name)
	switch {
	case template == nil && (name == "template0" || name == "template1"):
		return nil, nil
	case template == nil:
		return nil, pgerr.New(pgerr.InvalidCatalogName, `template database "%s" does not exist`, name)
	case !r.Rights().Owns(template):
		return nil, auth.Denied(`permission denied to copy database "%s"`, name)
	case template.OID == r.Database():
		return template, nil // it cannot be locked, and the snapshot is enough
	}
	err := r.LockObject(r.Context, template.OID, lock.AccessExclusive, departure)
	if pgerr.Is(err, pgerr.LockNotAvailable) {
		return nil, pgerr.New(pgerr.ObjectInUse, `source database "%s" is being accessed by other users`, name)
	}
	r.Refresh()
	return template, err
}

// copyDatabase defines a database with a copy of all that a template holds.
func (r *Runner) copyDatabase(database, template *schema.Database) error {
	n := &renumbering{catalog: r.Catalog(), oids: map[types.OID]types.OID{template.OID: database.OID}, copies: map[types.OID]schema.Object{}}
	var originals []schema.Object
	for object := range n.catalog.Objects() {
		// A subscription stays behind, since two cannot share a slot.
		if object.Path().Database == template.OID && object.Durable() && n.catalog.Subscription(object.ID()) == nil {
			// The new OIDs are in the order of the old, so lists that are in order stay so.
			originals, n.oids[object.ID()] = append(originals, object), r.NewOID()
		}
	}
	database.Defaults = template.Defaults
	r.Define(database)
	for _, object := range originals {
		r.Define(n.object(object.ID()))
	}
	for _, object := range originals {
		if original, ok := object.(*schema.Table); ok {
			if err := r.copyContents(r.Catalog().Relation(n.oids[original.OID]), original, n); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) copyContents(copied, original *schema.Table, n *renumbering) error {
	if original.Kind == schema.Sequence {
		r.ShareSequence(copied, original)
	}
	if original.Kind != schema.Managed {
		return nil
	}
	rows, err := r.Rows(original)
	if err != nil {
		return err
	}
	if original.Tree != nil {
		rows = n.leaves(rows)
	}
	return r.ShareRows(r.Context, copied, rows)
}

// renumbering copies the objects of a database under new OIDs. Constraints, indexes and labels keep theirs, which need be
// unique only within a database, and by which files are named.
//
// It goes through definitions by reflection, so that no reference is missed when one gains a field.
type renumbering struct {
	catalog snapshot.Catalog
	oids    map[types.OID]types.OID
	copies  map[types.OID]schema.Object
}

func (n *renumbering) oid(old types.OID) types.OID {
	if renewed, ok := n.oids[old&^types.ArrayOffset]; ok {
		return renewed | old&types.ArrayOffset
	}
	return old
}

func (n *renumbering) object(oid types.OID) schema.Object {
	if n.copies[oid] == nil {
		n.copies[oid] = n.copy(reflect.ValueOf(n.catalog.Object(oid))).Interface().(schema.Object)
	}
	return n.copies[oid]
}

// leaves returns the rows of declared partitions under the new OIDs of those.
func (n *renumbering) leaves(rows *snapshot.Table) *snapshot.Table {
	renewed := snapshot.Empty
	for p := range rows.Partitions() {
		leaf, oid := *p, n.oid(types.OID(p.Values[0].Int))
		leaf.Name = strings.TrimSuffix(p.Name, strconv.FormatInt(p.Values[0].Int, 10)) + strconv.Itoa(int(oid))
		leaf.Values = []types.Value{types.IntValue(int64(oid))}
		leaf.Key = snapshot.PartitionKey([]types.Type{types.ObjectID}, leaf.Values)
		renewed = renewed.With(&leaf)
	}
	return renewed
}

func (n *renumbering) typeOf(old types.Type) types.Type {
	if old == (types.Type{}) || !old.IsDefined() || n.oid(old.OID()) == old.OID() {
		return old
	}
	renewed, _ := schema.TypeOf(n.object(old.Named().OID()))
	if old.Named() != old {
		renewed, _ = types.ArrayOf(renewed)
	}
	return renewed
}

func (n *renumbering) copy(value reflect.Value) reflect.Value {
	switch old := value.Interface().(type) {
	case types.OID:
		return reflect.ValueOf(n.oid(old))
	case types.Type:
		return reflect.ValueOf(n.typeOf(old))
	case types.Collation:
		if _, renewed := n.oids[old.Defined()]; renewed {
			return reflect.ValueOf(n.object(old.Defined()).(*schema.Collation).Value())
		}
	case schema.StoredExpr:
		value = reflect.ValueOf(sqlfront.Renumbered(old, n.oid))
	}
	copied := reflect.New(value.Type()).Elem()
	switch copied.Set(value); {
	case value.IsZero():
	case value.Kind() == reflect.Pointer:
		copied.Set(reflect.New(value.Type().Elem()))
		copied.Elem().Set(n.copy(value.Elem()))
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			if copied.Field(i).CanSet() {
				copied.Field(i).Set(n.copy(value.Field(i)))
			}
		}
	case value.Kind() == reflect.Slice:
		copied.Set(reflect.MakeSlice(value.Type(), value.Len(), value.Len()))
		for i := range value.Len() {
			copied.Index(i).Set(n.copy(value.Index(i)))
		}
	case value.Kind() == reflect.Map:
		copied.Set(reflect.MakeMap(value.Type()))
		for key, element := range value.Seq2() {
			copied.SetMapIndex(n.copy(key), n.copy(element))
		}
	}
	return copied
}
