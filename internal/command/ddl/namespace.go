package ddl

import (
	"cmp"
	"slices"
	"strings"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/command/grant"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateSchema is CREATE SCHEMA, apart from the statements inside it.
func (r *Runner) CreateSchema(stmt *pg_query.CreateSchemaStmt) error {
	owner, err := r.Roles().LookupNewOwner(stmt.Authrole)
	if err != nil {
		return err
	}
	name := cmp.Or(stmt.Schemaname, owner.Name)
	if err := r.takeSchemaName(name); err != nil {
		return r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateSchema)
	}
	ownership := auth.NewOwnership(schema.SchemaClass, owner.OID, r.CurrentDatabase().Defaults, nil)
	r.Define(&schema.Namespace{OID: r.NewOID(), Database: r.Database(), Name: name, Ownership: ownership})
	return nil
}

func (r *Runner) takeSchemaName(name string) error {
	if err := r.Rights().Require(r.CurrentDatabase(), schema.Create); err != nil {
		return err
	}
	if strings.HasPrefix(name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, name).WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	}
	if err := r.LockName(r.Context, schema.Path{Database: r.Database(), Name: name}); err != nil {
		return err
	}
	if pgcatalog.IsSystemSchema(name) || r.Catalog().Namespace(r.Database(), name) != nil {
		return pgerr.New(pgerr.DuplicateSchema, `schema "%s" already exists`, name)
	}
	return nil
}

func (r *Runner) dropSchema(name string, cascade bool) error {
	namespace, err := r.lookupOwnSchema(name, lock.AccessExclusive)
	if err != nil {
		return err
	}
	contents := r.MembersIn(name)
	if len(contents) > 0 && !cascade {
		return r.reportLost("schema "+name, []string{r.describe(contents[0])}, false)
	}
	r.Drop(namespace.OID)
	return r.dropWithDependents("schema "+name, []types.OID{namespace.OID}, contents, cascade)
}

func (r *Runner) renameSchema(from, to string) error {
	namespace, err := r.lookupOwnSchema(from, lock.AccessExclusive)
	if err != nil {
		return err
	}
	if err := r.takeSchemaName(to); err != nil {
		return err
	}
	renamed := *namespace
	renamed.Name = to
	r.Define(&renamed)
	for _, member := range r.MembersIn(from) {
		if err := r.moveMember(member, to, member.Path().Name); err != nil {
			return err
		}
	}
	return nil
}

// CreateDatabase is CREATE DATABASE.
func (r *Runner) CreateDatabase(stmt *pg_query.CreatedbStmt) error {
	var ownerSpec *pg_query.RoleSpec
	templateName := "template1"
	for _, node := range stmt.Options {
		if option := node.GetDefElem(); option.Defname == "owner" && option.Arg != nil {
			ownerSpec = grant.NamedRole(sqlfront.OptionText(option.Arg))
		} else if option.Defname == "template" && option.Arg != nil {
			templateName = sqlfront.OptionText(option.Arg)
		} else if err := checkDatabaseOption(option); err != nil {
			return err
		}
	}
	if err := r.Roles().RequireCreateDB("create"); err != nil {
		return err
	}
	owner, err := r.Roles().LookupNewOwner(ownerSpec)
	if err != nil {
		return err
	}
	if err := r.takeDatabaseName(stmt.Dbname); err != nil {
		return err
	}
	template, err := r.lookupTemplate(templateName)
	if err != nil {
		return err
	}
	database := &schema.Database{OID: r.NewOID(), Name: stmt.Dbname, Ownership: schema.Ownership{OwnedBy: owner.OID}}
	if template != nil {
		return r.copyDatabase(database, template)
	}
	r.Define(database)
	r.Define(auth.PublicSchema(r.NewOID(), database.OID))
	return nil
}

// checkDatabaseOption accepts the options that ask for what every database has.
func checkDatabaseOption(option *pg_query.DefElem) error {
	value := sqlfront.OptionText(option.Arg)
	isPlainLocale := slices.Contains([]string{"C", "POSIX", "C.UTF-8", "C.utf8"}, value)
	accepted := map[string]bool{
		"encoding": settings.IsUTF8(value),
		"locale":   isPlainLocale, "lc_collate": isPlainLocale, "lc_ctype": isPlainLocale, "locale_provider": value == "libc",
		"tablespace": value == "pg_default", "connection_limit": value == "-1", "strategy": true,
	}
	if accepted[option.Defname] || option.Arg == nil {
		return nil
	}
	return pgerr.Unsupported("a database with %s %s", strings.ToUpper(option.Defname), value).At(option.Location)
}

func (r *Runner) takeDatabaseName(name string) error {
	if err := r.LockName(r.Context, schema.Path{Name: name}); err != nil {
		return err
	}
	if r.Catalog().Database(name) != nil {
		return pgerr.New(pgerr.DuplicateDatabase, `database "%s" already exists`, name)
	}
	return nil
}

// departure is how long to wait for the sessions of a database that may be just closing.
const departure = lock.Patience(5 * time.Second)

// lookupIdleDatabase finds a database that has no sessions, and keeps new ones out. With force it ends those that there are.
func (r *Runner) lookupIdleDatabase(name string, force bool) (*schema.Database, error) {
	database, err := r.LookupOwnDatabase(name)
	if err != nil {
		return nil, err
	}
	if database.OID == r.Database() {
		return nil, pgerr.New(pgerr.ObjectInUse, "cannot drop or rename the currently open database")
	}
	if force {
		if err := r.Evict(database.OID); err != nil {
			return nil, err
		}
	}
	err = r.LockObject(r.Context, database.OID, lock.AccessExclusive, departure)
	if pgerr.Is(err, pgerr.LockNotAvailable) {
		return nil, pgerr.New(pgerr.ObjectInUse, `database "%s" is being accessed by other users`, name)
	}
	return database, err
}

// DropDatabase is DROP DATABASE.
func (r *Runner) DropDatabase(stmt *pg_query.DropdbStmt) error {
	if err := r.requireNoSubscription(stmt.Dbname); err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.InvalidCatalogName)
	}
	database, err := r.lookupIdleDatabase(stmt.Dbname, len(stmt.Options) > 0) // FORCE is the only option
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.InvalidCatalogName)
	}
	for object := range r.Catalog().Objects() {
		if object.Path().Database == database.OID {
			r.Drop(object.ID())
		}
	}
	r.Drop(database.OID)
	return nil
}

// requireNoSubscription keeps a slot from being left on a publisher, whose disk it would fill.
func (r *Runner) requireNoSubscription(name string) error {
	database, err := r.LookupOwnDatabase(name)
	if err != nil {
		return err
	}
	for subscription := range r.Catalog().Subscriptions() {
		if subscription.Database == database.OID {
			return pgerr.New(pgerr.ObjectInUse, `database "%s" is being used by logical replication subscription`, name).
				WithHint("Connect to it, and run DROP SUBSCRIPTION %s.", types.QuoteIdentifier(subscription.Name))
		}
	}
	return nil
}

func (r *Runner) renameDatabase(from, to string) error {
	database, err := r.lookupIdleDatabase(from, false)
	if err == nil {
		err = r.Roles().RequireCreateDB("rename")
	}
	if err != nil {
		return err
	}
	if err := r.takeDatabaseName(to); err != nil {
		return err
	}
	renamed := *database
	renamed.Name = to
	r.Define(&renamed)
	return nil
}
