package snapshot

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/winnowdb/winnow/internal/base/persistent"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Snapshot is everything that a store holds. It is small, and copied to be changed.
type Snapshot struct {
	Catalog Catalog
	// Tables holds the rows of each table that has had any.
	Tables persistent.Map[types.OID, *Table]
	// Sequences also holds the counters of subscriptions and of their tables.
	Sequences persistent.Map[types.OID, SequencePosition]
	// LastOID and LastFileID are at least as high as any that the store has ever held.
	LastOID    types.OID
	LastFileID int64
}

// SequencePosition is how far a generation of a sequence has come.
type SequencePosition struct {
	Generation int64
	Last       int64
	// Used says that Last has been given out. Otherwise it is the next value.
	Used bool
	// Set is false only in the zero value, which stands for no position.
	Set bool
}

// Empty is a table without rows.
var Empty = &Table{}

// Rows returns the rows of a table. It is never nil.
func (s *Snapshot) Rows(table types.OID) *Table {
	if rows := s.Tables.Get(table); rows != nil {
		return rows
	}
	return Empty
}

// SetCatalog replaces the definitions, and drops the rows and positions of those that are gone.
func (s *Snapshot) SetCatalog(catalog Catalog) {
	for _, change := range s.Catalog.Diff(catalog) {
		if change.New == nil {
			s.Tables, s.Sequences = s.Tables.Delete(change.Key), s.Sequences.Delete(change.Key)
		}
	}
	s.Catalog = catalog
}

// Catalog holds the definitions of all databases. Two that compare equal have the same contents.
type Catalog struct {
	objects persistent.Map[types.OID, schema.Object]
	names   persistent.Map[string, schema.Object]
	// indexed has the table of each index and key, by the latter's path.
	indexed persistent.Map[string, types.OID]
	// overloads has, by database and name, the set of functions of all schemas.
	overloads persistent.Map[string, persistent.Map[types.OID, bool]]
	// dependents has, for an object, the set of members that depend on it.
	dependents persistent.Map[types.OID, persistent.Map[types.OID, bool]]
}

// PathKey returns a string that no other path has.
func PathKey(path schema.Path) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(path.Database))) + path.Schema + "\x00" + path.Name + "\x00" + path.Space
}

// Object returns the object with the given OID, or nil.
func (c Catalog) Object(oid types.OID) schema.Object { return c.objects.Get(oid) }

// Find returns the object of the given name, or nil.
func (c Catalog) Find(path schema.Path) schema.Object { return c.names.Get(PathKey(path)) }

// Relation returns the relation with the given OID, or nil.
func (c Catalog) Relation(oid types.OID) *schema.Table {
	table, _ := c.Object(oid).(*schema.Table)
	return table
}

// TableWithIndex returns the table that has the index or the key of the given name, or nil.
func (c Catalog) TableWithIndex(path schema.Path) *schema.Table {
	return c.Relation(c.indexed.Get(PathKey(path)))
}

func indexKeys(object schema.Object) (keys []string) {
	if table, ok := object.(*schema.Table); ok {
		for _, name := range table.IndexNames() {
			keys = append(keys, PathKey(schema.Path{Database: table.Database, Schema: table.Schema, Name: name}))
		}
	}
	return keys
}

// AllDependents yields, in order of OID, the members whose Dependencies include an object, which may be gone.
func (c Catalog) AllDependents(oid types.OID) iter.Seq[schema.Member] {
	return dependentsOf[schema.Member](c, oid)
}

// Dependents yields the relations among them.
func (c Catalog) Dependents(oid types.OID) iter.Seq[*schema.Table] {
	return dependentsOf[*schema.Table](c, oid)
}

func dependentsOf[T schema.Member](c Catalog, oid types.OID) iter.Seq[T] {
	return func(yield func(T) bool) {
		for dependent := range c.dependents.Get(oid).All() {
			if found, ok := c.Object(dependent).(T); ok && !yield(found) {
				return
			}
		}
	}
}

// Reference is a foreign key with its two ends.
type Reference struct {
	schema.Constraint
	Child, Parent *schema.Table
}

// ReferencesTo returns the foreign keys that refer to a table, oldest first.
func (c Catalog) ReferencesTo(parent *schema.Table) (found []Reference) {
	for child := range c.Dependents(parent.OID) {
		for _, key := range child.Constraints {
			if root := child.Root(c.Relation); key.References == parent.OID && key.Inherits == 0 && root != nil {
				if enforcing, own := c.Enforcing(root.OID, key.OID); own != nil {
					found = append(found, Reference{*own, enforcing, parent})
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b Reference) int { return cmp.Compare(a.OID, b.OID) })
	return found
}

func dependencies(object schema.Object) []types.OID {
	if member, ok := object.(schema.Member); ok {
		return member.Dependencies()
	}
	return nil
}

// Members yields all that the schemas of a database hold, in order of OID.
func (c Catalog) Members(database types.OID) iter.Seq[schema.Member] {
	return within[schema.Member](c, database)
}

// Role returns the role with the given OID, or nil.
func (c Catalog) Role(oid types.OID) *schema.Role {
	role, _ := c.Object(oid).(*schema.Role)
	return role
}

// Database returns the named database, or nil.
func (c Catalog) Database(name string) *schema.Database {
	database, _ := c.Find(schema.Path{Name: name}).(*schema.Database)
	return database
}

// Namespace returns the named schema, or nil.
func (c Catalog) Namespace(database types.OID, name string) *schema.Namespace {
	namespace, _ := c.Find(schema.Path{Database: database, Name: name}).(*schema.Namespace)
	return namespace
}

// Objects yields everything, in order of OID.
func (c Catalog) Objects() iter.Seq[schema.Object] { return c.objects.Values() }

// Roles yields the roles, in order of OID.
func (c Catalog) Roles() iter.Seq[*schema.Role] { return within[*schema.Role](c, 0) }

// Databases yields the databases, in order of OID.
func (c Catalog) Databases() iter.Seq[*schema.Database] { return within[*schema.Database](c, 0) }

// Namespaces yields the schemas of a database, in order of OID.
func (c Catalog) Namespaces(database types.OID) iter.Seq[*schema.Namespace] {
	return within[*schema.Namespace](c, database)
}

// Relations yields the relations of a database, in order of OID.
func (c Catalog) Relations(database types.OID) iter.Seq[*schema.Table] {
	return within[*schema.Table](c, database)
}

func within[T schema.Object](c Catalog, database types.OID) iter.Seq[T] {
	return func(yield func(T) bool) {
		for object := range c.Objects() {
			if found, ok := object.(T); ok && object.Path().Database == database && !yield(found) {
				return
			}
		}
	}
}

// Put returns the catalog with object in place of any that has its OID.
func (c Catalog) Put(object schema.Object) Catalog {
	c = c.Remove(object.ID())
	for _, key := range indexKeys(object) {
		c.indexed = c.indexed.Set(key, object.ID())
	}
	for _, needed := range dependencies(object) {
		c.dependents = c.dependents.Set(needed, c.dependents.Get(needed).Set(object.ID(), true))
	}
	if routine, ok := object.(*schema.Routine); ok {
		key := overloadKey(routine.Database, routine.Name)
		c.overloads = c.overloads.Set(key, c.overloads.Get(key).Set(routine.OID, true))
	}
	c.objects, c.names = c.objects.Set(object.ID(), object), c.names.Set(PathKey(object.Path()), object)
	return c
}

// Remove returns the catalog without an object.
func (c Catalog) Remove(oid types.OID) Catalog {
	old := c.Object(oid)
	if old == nil {
		return c
	}
	for _, key := range indexKeys(old) {
		c.indexed = c.indexed.Delete(key)
	}
	for _, needed := range dependencies(old) {
		c.dependents = withoutMember(c.dependents, needed, oid)
	}
	if routine, ok := old.(*schema.Routine); ok {
		c.overloads = withoutMember(c.overloads, overloadKey(routine.Database, routine.Name), oid)
	}
	c.objects, c.names = c.objects.Delete(oid), c.names.Delete(PathKey(old.Path()))
	return c
}

func withoutMember[K cmp.Ordered](sets persistent.Map[K, persistent.Map[types.OID, bool]], key K, oid types.OID) persistent.Map[K, persistent.Map[types.OID, bool]] {
	if others := sets.Get(key).Delete(oid); others.Len() > 0 {
		return sets.Set(key, others)
	}
	return sets.Delete(key)
}

func overloadKey(database types.OID, name string) string {
	return PathKey(schema.Path{Database: database, Name: name})
}

// Routines returns the functions of a name in all the schemas of a database.
func (c Catalog) Routines(database types.OID, name string) (routines []*schema.Routine) {
	if c.overloads.Len() == 0 {
		return nil
	}
	for oid := range c.overloads.Get(overloadKey(database, name)).All() {
		routines = append(routines, c.Object(oid).(*schema.Routine))
	}
	return routines
}

// Diff returns the objects that differ in next.
func (c Catalog) Diff(next Catalog) []persistent.Change[types.OID, schema.Object] {
	return c.objects.Diff(next.objects)
}

// Replay returns the catalog with the changes made that turned before into after.
func (c Catalog) Replay(before, after Catalog) Catalog {
	if c == before {
		return after
	}
	changes := before.Diff(after)
	// Removals go first, since objects may have exchanged names.
	for _, change := range changes {
		c = c.Remove(change.Key)
	}
	for _, change := range changes {
		if change.New != nil {
			c = c.Put(change.New)
		}
	}
	return c
}
