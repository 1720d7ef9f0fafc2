package ddl

import (
	"cmp"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// This file has what the statements about members other than relations share.

// placeMember takes the name of a new member of a schema, and returns its path and its ownership.
func (r *Runner) placeMember(parts []*pg_query.Node, space string, class schema.Class) (path schema.Path, _ schema.Ownership, _ error) {
	name, err := schema.NameOf(sqlfront.Names(parts))
	if err != nil {
		return path, schema.Ownership{}, err
	}
	namespace, err := r.creationSchema(name, false)
	if err != nil {
		return path, schema.Ownership{}, err
	}
	if namespace.Temporary {
		return path, schema.Ownership{}, pgerr.Unsupported("anything but a relation in the temporary schema")
	}
	path = schema.Path{Database: r.Database(), Schema: namespace.Name, Name: name.Name, Space: space}
	if err := r.takePath(path); err != nil {
		return path, schema.Ownership{}, err
	}
	owner, err := r.Roles().CurrentRole()
	if err != nil {
		return path, schema.Ownership{}, err
	}
	return path, auth.NewOwnership(class, owner.OID, r.CurrentDatabase().Defaults, namespace.Defaults), nil
}

// takePath is takeName for a member that is not a relation.
func (r *Runner) takePath(path schema.Path) error {
	if err := r.LockName(r.Context, path); err != nil {
		return err
	}
	if _, isRoutine := r.Catalog().Find(path).(*schema.Routine); isRoutine {
		return pgerr.New(pgerr.DuplicateFunction, `function "%s" already exists with same argument types`, path.Name)
	}
	if r.Catalog().Find(path) != nil {
		return pgerr.New(pgerr.DuplicateObject, `%s "%s" already exists`, cmp.Or(path.Space, "type"), path.Name)
	}
	return nil
}

// lockMember finds a type, a domain, a collation, a function or an extension that the current role may change.
func (r *Runner) lockMember(kind pg_query.ObjectType, name *pg_query.Node, mode lock.Mode) (schema.Member, error) {
	member, err := r.LookupMember(kind, name)
	if err == nil {
		err = r.Rights().RequireOwner(member)
	}
	if err != nil {
		return nil, err
	}
	return member, r.Lock(member.ID(), mode)
}

func listOf(parts []*pg_query.Node) *pg_query.Node { return pg_query.MakeListNode(parts) }

func (r *Runner) dropMembers(stmt *pg_query.DropStmt) error {
	var members []schema.Member
	for _, name := range stmt.Objects {
		member, err := r.LookupMember(stmt.RemoveType, name)
		if pgerr.Is(err, pgerr.WrongObjectType) && stmt.RemoveType == pg_query.ObjectType_OBJECT_TYPE {
			return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop a row type or an array type, which goes with its table or its element")
		}
		if err == nil && !r.Rights().Owns(r.Catalog().Namespace(r.Database(), member.Path().Schema)) {
			err = r.Rights().RequireOwner(member)
		}
		if routine, ok := member.(*schema.Routine); ok && err == nil && routine.Extension != 0 {
			err = pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", r.describe(routine), r.describe(r.Member(routine.Extension)))
		}
		if err == nil {
			members, err = append(members, member), r.Lock(member.ID(), lock.AccessExclusive)
		}
		if err := r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedObject, pgerr.UndefinedFunction, pgerr.InvalidSchemaName); err != nil {
			return err
		}
	}
	if len(members) == 0 {
		return nil
	}
	what := r.describe(members[0])
	var dropped []types.OID
	for _, member := range members {
		r.Drop(member.ID())
		dropped = append(dropped, member.ID())
	}
	return r.dropWithDependents(what, dropped, nil, sqlfront.Cascades(stmt.Behavior))
}

// renameMember gives a member another schema or name. An empty one stays as it is.
func (r *Runner) renameMember(kind pg_query.ObjectType, from *pg_query.Node, namespace, name string) error {
	member, err := r.lockMember(kind, from, lock.AccessExclusive)
	if err != nil {
		return err
	}
	path := member.Path()
	if _, err := r.lookupSchemaToFill(cmp.Or(namespace, path.Schema)); err != nil || namespace == path.Schema {
		return err
	}
	if extension, ok := member.(*schema.Extension); ok {
		if err := r.moveExtension(extension, namespace); err != nil {
			return err
		}
	}
	return r.moveMember(member, cmp.Or(namespace, path.Schema), cmp.Or(name, path.Name))
}

func (r *Runner) moveMember(member schema.Member, namespace, name string) error {
	if relation, ok := member.(*schema.Table); ok {
		return r.move(relation, namespace, name)
	}
	if err := r.Lock(member.ID(), lock.AccessExclusive); err != nil {
		return err
	}
	moved := member.Moved(namespace, name)
	if err := r.takePath(moved.Path()); err != nil {
		return err
	}
	r.Define(moved)
	// A body may reach its parameters through the name of its function.
	if routine, ok := moved.(*schema.Routine); ok && routine.Standard && name != member.Path().Name && r.Binder.CheckBody(routine) != nil {
		return pgerr.Unsupported("renaming %s, whose body uses that name,", r.describe(member)).WithHint("Replace the body first.")
	}
	return nil
}

// commentOfMember is commentOf for the kinds that lockMember finds.
func (r *Runner) commentOfMember(stmt *pg_query.CommentStmt) (schema.Object, *string, error) {
	member, err := r.lockMember(stmt.Objtype, stmt.Object, lock.AccessShare)
	if err != nil {
		return nil, nil, err
	}
	switch copied := member.Moved(member.Path().Schema, member.Path().Name).(type) {
	case *schema.Type:
		return copied, &copied.Comment, nil
	case *schema.Routine:
		return copied, &copied.Comment, nil
	case *schema.Extension:
		return copied, &copied.Comment, nil
	case *schema.Collation:
		return copied, &copied.Comment, nil
	case *schema.Table:
		return copied, &copied.Comment, nil
	}
	return nil, nil, r.Refuse()
}
