package ddl

import (
	"iter"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateView is CREATE VIEW.
func (r *Runner) CreateView(stmt *pg_query.ViewStmt) error {
	results, query, err := r.Binder.BindView(r.SQL, stmt.Query)
	if err != nil {
		return err
	}
	needed, temporary := query.Dependencies(), isTemporary(stmt.View)
	if err := r.keep(needed); err != nil {
		return err
	}
	for _, oid := range needed {
		if r.isTemporary(oid) && !temporary {
			r.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, `view "%s" will be a temporary view`, stmt.View.Relname))
			temporary = true
		}
	}

	view, err := r.newRelation(sqlfront.RelationName(stmt.View), temporary, schema.View)
	var old *schema.Table
	if stmt.Replace && pgerr.Is(err, pgerr.DuplicateTable) {
		if old, err = r.replacedView(sqlfront.RelationName(stmt.View), temporary); err == nil {
			view = old.Clone()
			view.Columns, view.LastField = nil, 0
		}
	}
	if err != nil {
		return err
	}
	view.View = &schema.ViewDefinition{Query: *query, CheckOption: checkOptions[stmt.WithCheckOption]}
	if err := setViewOptions(view, stmt.Options, false); err != nil {
		return err
	}
	if err := addResults(view, results, stmt.Aliases); err != nil {
		return err
	}
	if old != nil {
		if err := r.checkReplacement(old, view); err != nil {
			return err
		}
	}
	return r.defineView(view)
}

var checkOptions = map[pg_query.ViewCheckOption]schema.CheckOption{
	pg_query.ViewCheckOption_LOCAL_CHECK_OPTION: schema.LocalCheck, pg_query.ViewCheckOption_CASCADED_CHECK_OPTION: schema.CascadedCheck,
}

func (r *Runner) defineView(view *schema.Table) error {
	if r.Define(view); view.View.CheckOption == "" {
		return nil
	}
	return r.Binder.RequireCheckable(view)
}

func setViewOptions(view *schema.Table, nodes []*pg_query.Node, reset bool) error {
	options, err := readOptions(nodes, reset)
	for i := 0; i < len(options) && err == nil; i++ {
		switch o := options[i]; {
		case o.name == "security_barrier":
			view.View.SecurityBarrier, err = o.boolean()
		case o.name == "security_invoker":
			view.View.SecurityInvoker, err = o.boolean()
		case o.name == "check_option":
			option := schema.CheckOption(strings.ToLower(o.text))
			if view.View.CheckOption = ""; option == schema.LocalCheck || option == schema.CascadedCheck {
				view.View.CheckOption = option
			} else if !reset {
				err = o.invalid().WithDetail(`Valid values are "local" and "cascaded".`)
			}
		case reset:
		default:
			err = o.unknown()
		}
	}
	return err
}

// alterView takes an action of ALTER VIEW.
func (r *Runner) alterView(view *schema.Table, cmd *pg_query.AlterTableCmd) error {
	if cmd.Subtype == pg_query.AlterTableType_AT_ColumnDefault {
		position, err := view.ColumnPosition(cmd.Name)
		if err != nil {
			return err
		}
		return r.redefine(view, func(v *schema.Table) error { return r.setDefault(&v.Columns[position], cmd.Def) })
	}
	reset := cmd.Subtype == pg_query.AlterTableType_AT_ResetRelOptions
	if !reset && cmd.Subtype != pg_query.AlterTableType_AT_SetRelOptions {
		return define.RequireKind(view, schema.Managed)
	}
	changed := view.Clone()
	if err := setViewOptions(changed, cmd.Def.GetList().GetItems(), reset); err != nil {
		return err
	}
	return r.defineView(changed)
}

func (r *Runner) replacedView(name schema.Name, temporary bool) (*schema.Table, error) {
	namespace, err := r.creationSchema(name, temporary)
	if err != nil {
		return nil, err
	}
	name.Schema = namespace.Name
	old, err := r.lookupLocked(name)
	if err != nil {
		return nil, err
	}
	return old, define.RequireKind(old, schema.View)
}

// checkReplacement makes sure that whatever reads a view can read its replacement.
func (r *Runner) checkReplacement(old, view *schema.Table) error {
	if len(view.Columns) < len(old.Columns) {
		return pgerr.New(pgerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, before := range old.Columns {
		switch after := view.Columns[i]; {
		case after.Name != before.Name:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, before.Name, after.Name)
		case after.Type != before.Type:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`, before.Name, before.Type, after.Type)
		case after.Collation != before.Collation:
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot change collation of view column "%s" from "%s" to "%s"`,
				before.Name, before.EffectiveCollation(), after.EffectiveCollation())
		}
		view.Columns[i] = before
	}
	for reached := view.Reads(); len(reached) > 0; {
		var next []types.OID
		for _, oid := range reached {
			if oid == view.OID {
				return pgerr.New(pgerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, view.Name)
			}
			if read := r.Binder.Catalog.ByOID(oid); read.Kind == schema.View {
				next = append(next, read.Reads()...)
			}
		}
		slices.Sort(next)
		reached = slices.Compact(next)
	}
	return nil
}

// columnUses gives each view, and each function with an unquoted body, that uses a column of a table, and how it does.
func (r *Runner) columnUses(table *schema.Table, position int) iter.Seq2[schema.Member, schema.ViewRelation] {
	return func(yield func(schema.Member, schema.ViewRelation) bool) {
		for member := range r.Catalog().AllDependents(table.OID) {
			for _, use := range schema.QueryOf(member).Relations {
				if use.OID == table.OID && use.Columns[table.Columns[position].Field] != "" && !yield(member, use) {
					return
				}
			}
		}
	}
}

// usersOfColumn returns those of columnUses, each once.
func (r *Runner) usersOfColumn(table *schema.Table, position int) (users []schema.Member) {
	for member := range r.columnUses(table, position) {
		users = append(users, member)
	}
	return slices.Compact(users)
}

// usersOfKey returns the views and functions that need the primary key of a table, or the copies of that in its partitions.
func (r *Runner) usersOfKey(table *schema.Table) (users []schema.Member) {
	for member := range r.Catalog().AllDependents(table.OID) {
		if slices.Contains(schema.QueryOf(member).KeysNeeded(), table.OID) {
			users = append(users, member)
		}
	}
	for _, partition := range r.Catalog().Partitions(table.OID) {
		if partition.PrimaryKey().Inherits != 0 {
			users = append(users, r.usersOfKey(partition)...)
		}
	}
	return users
}

// refuseRenameUnderWriter keeps the name of a column that the body of a function has for the table that it changes.
func (r *Runner) refuseRenameUnderWriter(table *schema.Table, position int) error {
	for member, use := range r.columnUses(table, position) {
		if use.Written {
			return pgerr.Unsupported("renaming a column that %s uses as it changes the table", r.describe(member)).
				WithHint("Drop the function first, and create it again afterwards.")
		}
	}
	return nil
}
