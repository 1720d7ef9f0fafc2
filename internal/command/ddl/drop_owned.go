package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// DropOwned is DROP OWNED.
func (r *Runner) DropOwned(stmt *pg_query.DropOwnedStmt) error {
	former, err := r.Roles().LookupFormerOwners("drop", stmt.Roles)
	if err != nil {
		return err
	}
	var schemas []string
	var dropped []types.OID
	for _, object := range r.Roles().OwnedObjects() {
		switch {
		case object.Class() == schema.SubscriptionClass: // its slot would stay behind
		case object.Class() == schema.DatabaseClass || !slices.Contains(former, object.Owner()):
			for i := 0; i < len(former) && err == nil; i++ {
				err = r.Roles().ForgetGrants(object, former[i])
			}
		case object.Class() == schema.SchemaClass:
			schemas = append(schemas, object.Path().Name)
		default:
			err = r.Lock(object.ID(), lock.AccessExclusive)
			r.Drop(object.ID())
			dropped = append(dropped, object.ID())
		}
		if err != nil {
			return err
		}
	}
	if err := r.dropWithDependents("the owned objects", dropped, nil, sqlfront.Cascades(stmt.Behavior)); err != nil {
		return err
	}
	for _, name := range schemas {
		if err := r.dropSchema(name, sqlfront.Cascades(stmt.Behavior)); err != nil {
			return err
		}
	}
	return r.Roles().RemoveMemberships(func(m schema.Membership) bool { return slices.Contains(former, m.Grantor) })
}
