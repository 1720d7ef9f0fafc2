package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// settleUpgraded finishes the upgrade of definitions from format 1, in which a literal such as the 's' of nextval('s') was
// looked up anew by each reader. It runs before any session starts, and finds nothing to do once it has committed.
func (e *Engine) settleUpgraded(ctx context.Context) error {
	catalog := e.db.Catalog()
	for database := range catalog.Databases() {
		unsettled := slices.DeleteFunc(slices.Collect(catalog.Relations(database.OID)), func(t *schema.Table) bool { return !t.IsUnsettled() })
		if len(unsettled) == 0 {
			continue
		}
		if err := e.settleRelations(ctx, database, unsettled); err != nil {
			return fmt.Errorf("could not upgrade the definitions of database %q: %w", database.Name, err)
		}
	}
	return nil
}

func (e *Engine) settleRelations(ctx context.Context, database *schema.Database, relations []*schema.Table) (err error) {
	session, err := e.db.Connect(ctx, database.Name, schema.BootstrapRole)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	tx, values := session.Begin(), *e.settings.Values()
	defer tx.Rollback()
	values.Isolation = settings.ReadCommitted
	store, serverPath := tx.Statement(ctx, &values), values.SearchPath
	catalog := &pgcatalog.Catalog{Resolver: resolve.In(store), Statement: store, Directories: e.directories}
	env := values.Format
	env.Names = catalog
	var everywhere []string
	for namespace := range store.Catalog().Namespaces(database.OID) {
		everywhere = append(everywhere, namespace.Name)
	}
	for _, relation := range relations {
		// A name keeps what it meant to the owner's sessions. Failing that it is a neighbour of the relation, or else anywhere.
		owner := store.Catalog().Role(relation.Owner())
		values.SearchPath = slices.Concat(searchPathAtLogin(serverPath, database, owner), []string{relation.Schema}, everywhere)
		settled := ddl.SettleUpgraded(&sqlfront.Binder{Catalog: catalog, Env: &env}, relation)
		if store.Define(settled); settled.IsUnsettled() {
			e.log.Warn().Str("database", database.Name).Str("schema", relation.Schema).Str("relation", relation.Name).
				Msg("a definition names something that does not exist")
		}
	}
	store.Release()
	return tx.Commit(ctx)
}

func searchPathAtLogin(path []string, database *schema.Database, role *schema.Role) []string {
	layers := slices.Clone(role.Settings)
	slices.SortStableFunc(layers, func(a, b schema.Setting) int { return cmp.Compare(a.Database, b.Database) })
	for _, setting := range slices.Concat(database.Settings, layers) {
		if setting.Name == "search_path" && (setting.Database == 0 || setting.Database == database.OID) {
			path, _ = types.SplitIdentifiers(setting.Value, ',')
		}
	}
	path = slices.Clone(path)
	if i := slices.Index(path, "$user"); i >= 0 {
		path[i] = role.Name
	}
	return path
}
