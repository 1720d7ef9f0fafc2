package grant

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// roleOptions holds the options of CREATE ROLE or ALTER ROLE, under the parser's names for them.
type roleOptions map[string]*pg_query.DefElem

func readRoleOptions(nodes []*pg_query.Node) (roleOptions, error) {
	options := roleOptions{}
	for _, node := range nodes {
		option := node.GetDefElem()
		if options[option.Defname] != nil {
			return nil, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		options[option.Defname] = option
	}
	return options, nil
}

func (o roleOptions) list(name string) []*pg_query.Node { return o[name].GetArg().GetList().GetItems() }

// roleFlags are the attributes that are on or off. Only a role that has a guarded one may give it or take it.
var roleFlags = []struct {
	option, guarded string
	field           func(*schema.Role) *bool
}{
	{"superuser", "SUPERUSER", func(r *schema.Role) *bool { return &r.Superuser }},
	{"createdb", "CREATEDB", func(r *schema.Role) *bool { return &r.CreateDB }},
	{"isreplication", "REPLICATION", func(r *schema.Role) *bool { return &r.Replication }},
	{"bypassrls", "BYPASSRLS", func(r *schema.Role) *bool { return &r.BypassRLS }},
	{"createrole", "", func(r *schema.Role) *bool { return &r.CreateRole }},
	{"canlogin", "", func(r *schema.Role) *bool { return &r.Login }},
	{"inherit", "", func(r *schema.Role) *bool { return &r.Inherit }},
}

// applyRoleOptions sets the attributes of a copy of a role, or of a new one, which has no OID yet.
func (r *Runner) applyRoleOptions(role *schema.Role, options roleOptions) error {
	actor := r.Rights().Role
	for _, flag := range roleFlags {
		option := options[flag.option]
		if option == nil {
			continue
		}
		on := option.Arg.GetBoolean().GetBoolval()
		if flag.guarded != "" && !actor.Superuser && !*flag.field(actor) && (on || role.OID != 0) {
			return auth.Denied("permission denied to set the %s attribute", flag.guarded).WithDetail("Only roles that have it may.")
		}
		*flag.field(role) = on
	}
	if option := options["connectionlimit"]; option != nil {
		if role.ConnectionLimit = option.Arg.GetInteger().GetIval(); role.ConnectionLimit < -1 {
			return pgerr.New(pgerr.InvalidParameterValue, "invalid connection limit: %d", role.ConnectionLimit)
		}
	}
	if option := options["validUntil"]; option != nil {
		until, err := types.ParseText(r.Binder.Env, types.Of(types.TimestampTZOID), sqlfront.OptionText(option.Arg))
		if err != nil {
			return err
		}
		role.ValidUntil = &until.Int
	}
	if option := options["password"]; option != nil {
		return r.setPassword(role, option.Arg)
	}
	return nil
}

// setPassword takes nil for PASSWORD NULL.
func (r *Runner) setPassword(role *schema.Role, password *pg_query.Node) (err error) {
	if role.Password = ""; sqlfront.OptionText(password) != "" {
		role.Password, err = auth.Verifier(sqlfront.OptionText(password))
	} else if password != nil {
		r.Notice("empty string is not a valid password, clearing password")
	}
	return err
}
