package grant

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// AlterRoleSettings is ALTER ROLE ... SET and RESET. value is the text of a SET.
func (r *Runner) AlterRoleSettings(stmt *pg_query.AlterRoleSetStmt, value string) error {
	if stmt.Role == nil {
		return pgerr.Unsupported("ALTER ROLE ALL").WithHint("Use ALTER SYSTEM or ALTER DATABASE.")
	}
	role, err := r.lookupUnreservedRole(stmt.Role)
	if err == nil && role.OID != r.Rights().OID {
		err = r.requireManager("alter", role)
	}
	if err != nil {
		return err
	}
	var within types.OID
	if stmt.Database != "" {
		database, err := r.FindDatabase(stmt.Database)
		if err != nil {
			return err
		}
		within = database.OID
	}
	return r.changeRole(role.OID, func(role *schema.Role) (err error) {
		role.Settings, err = r.ChangeSettings(role.Settings, within, stmt.Setstmt, value)
		return err
	})
}

// AlterDatabaseSettings is ALTER DATABASE ... SET and RESET. value is the text of a SET.
func (r *Runner) AlterDatabaseSettings(stmt *pg_query.AlterDatabaseSetStmt, value string) error {
	database, err := r.LookupOwnDatabase(stmt.Dbname)
	if err != nil {
		return err
	}
	if err := r.Lock(database.OID, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	changed := *database
	if changed.Settings, err = r.ChangeSettings(slices.Clone(database.Settings), 0, stmt.Setstmt, value); err != nil {
		return err
	}
	r.Define(&changed)
	return nil
}

// ChangeSettings applies a SET or a RESET, in place, to those of the stored settings that hold within a database, or with zero in all.
func (r *Runner) ChangeSettings(stored []schema.Setting, within types.OID, stmt *pg_query.VariableSetStmt, value string) ([]schema.Setting, error) {
	if err := r.Rights().RequireSetting(stmt.Name); err != nil {
		return nil, err
	}
	setting := schema.Setting{Database: within, Name: settings.Name(stmt.Name), Value: value}
	sets := stmt.Kind == pg_query.VariableSetKind_VAR_SET_VALUE || stmt.Kind == pg_query.VariableSetKind_VAR_SET_CURRENT
	switch {
	case stmt.Kind == pg_query.VariableSetKind_VAR_SET_MULTI:
		return nil, pgerr.Unsupported("SET %s for a role or a database", stmt.Name)
	case sets && setting.Name != settings.Role: // a role is checked at login
		if err := settings.Check(setting.Name, value); err != nil {
			return nil, err
		}
	}
	replaced := func(old schema.Setting) bool {
		resetWithAll := stmt.Kind == pg_query.VariableSetKind_VAR_RESET_ALL && r.Rights().RequireSetting(old.Name) == nil
		return old.Database == within && (old.Name == setting.Name || resetWithAll)
	}
	if !sets {
		return slices.DeleteFunc(stored, replaced), nil
	}
	if i := slices.IndexFunc(stored, replaced); i >= 0 {
		stored[i] = setting
		return stored, nil
	}
	return append(stored, setting), nil
}
