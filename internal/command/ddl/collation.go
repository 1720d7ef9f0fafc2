package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/collation"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateCollation is CREATE COLLATION, which the parser gives as the same kind of statement as CREATE AGGREGATE and others.
func (r *Runner) CreateCollation(stmt *pg_query.DefineStmt) error {
	if stmt.Kind != pg_query.ObjectType_OBJECT_COLLATION {
		return r.Refuse()
	}
	rule, err := r.collationRule(stmt.Definition)
	if err != nil {
		return err
	}
	path, ownership, err := r.placeMember(stmt.Defnames, schema.CollationSpace, schema.CollationClass)
	if err != nil {
		return r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateObject)
	}
	r.Define(&schema.Collation{Header: schema.NewHeader(r.NewOID(), path, ownership), Rule: rule})
	return nil
}

var collationOptions = []string{"from", "locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version"}

func (r *Runner) collationRule(definition []*pg_query.Node) (types.Collation, error) {
	given := map[string]string{}
	has := func(name string) bool {
		_, ok := given[name]
		return ok
	}
	for _, node := range definition {
		switch option := node.GetDefElem(); {
		case !slices.Contains(collationOptions, option.Defname):
			return "", pgerr.New(pgerr.SyntaxError, `collation attribute "%s" not recognized`, option.Defname).At(option.Location)
		case has(option.Defname), option.Defname == "from" && len(definition) > 1:
			return "", pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		case option.Defname == "from":
			model, err := sqlfront.FindCollation(r.Binder.Catalog, option.Arg.GetList().GetItems())
			if model == types.DefaultCollation {
				err = pgerr.New(pgerr.InvalidObjectDefinition, `collation "default" cannot be copied`)
			}
			return model.Rule(), err
		default:
			given[option.Defname] = sqlfront.OptionText(option.Arg)
		}
	}
	provider, locale := strings.ToLower(cmp.Or(given["provider"], "libc")), cmp.Or(given["locale"], given["lc_collate"])
	deterministic, isBool := types.ParseBool(cmp.Or(given["deterministic"], "true"))
	switch {
	case has("locale") && (has("lc_collate") || has("lc_ctype")), !isBool:
		return "", pgerr.New(pgerr.SyntaxError, "conflicting or invalid options")
	case provider != "icu" && provider != "libc":
		return "", pgerr.New(pgerr.InvalidObjectDefinition, "unrecognized collation provider: %s", provider)
	case !has("locale") && (provider == "icu" || !has("lc_collate") || !has("lc_ctype")):
		return "", pgerr.New(pgerr.InvalidObjectDefinition, `parameter "locale" must be specified`)
	case !deterministic && provider != "icu":
		return "", pgerr.New(pgerr.FeatureNotSupported, "nondeterministic collations not supported with this provider")
	case has("rules"), given["lc_collate"] != given["lc_ctype"]:
		return "", pgerr.Unsupported("a collation with rules, or with an LC_CTYPE other than its LC_COLLATE,")
	case provider == "icu":
		rule, err := collation.FromICU(locale)
		if !deterministic {
			rule += types.LooseMark
		}
		return rule, err
	}
	rule, ok := collation.Named(locale)
	if its, isICU := collation.Locale(rule); !ok || isICU || its != string(rule) || rule == types.DefaultCollation {
		return "", pgerr.New(pgerr.InvalidParameterValue, `could not create locale "%s"`, locale)
	}
	return rule, nil
}

// RefreshCollation is ALTER COLLATION ... REFRESH VERSION. Nothing that is stored follows a collation's order, so none has a version.
func (r *Runner) RefreshCollation(stmt *pg_query.AlterCollationStmt) error {
	_, err := sqlfront.FindCollation(r.Binder.Catalog, stmt.Collname)
	if err == nil {
		r.Notice("version has not changed")
	}
	return err
}

// collateKey records the collation that follows the key of an index.
func (r *Runner) collateKey(table *schema.Table, key *schema.StoredExpr, name []*pg_query.Node) error {
	e, err := r.Compiler.CompileExpr(*key, table, table.NewColumns(), types.Type{})
	if err != nil {
		return err
	}
	key.Collation, err = sqlfront.ResolveCollation(r.Binder.Catalog, &pg_query.CollateClause{Collname: name, Location: -1}, e.Type)
	key.Uses = append(key.Uses, schema.CollationsUsed(key.Collation)...)
	return err
}

// checkCollatedKeys refuses what would need storage to compare text by a collation, where it knows only bytes.
func (r *Runner) checkCollatedKeys(table *schema.Table) error {
	isLoose := func(of *schema.Table, fields []schema.FieldID) bool {
		return slices.ContainsFunc(of.Positions(fields), func(position int) bool { return sqlfront.IsLoose(&of.Columns[position]) })
	}
	namesLoose := func(key schema.StoredExpr) bool {
		return slices.ContainsFunc(key.Uses, func(oid types.OID) bool {
			used, ok := r.Member(oid).(*schema.Collation)
			return ok && used.Rule.IsLoose()
		})
	}
	for _, c := range table.Constraints {
		if c.Kind != schema.Check && (isLoose(table, c.Fields) || slices.ContainsFunc(c.Keys, namesLoose)) {
			return pgerr.Unsupported("a nondeterministic collation in a %s constraint", c.Kind).
				WithHint("Give the column a deterministic one, and make a unique index on lower(column).")
		}
	}
	if slices.ContainsFunc(table.PartitionBy, func(key schema.StoredExpr) bool { return r.Binder.IsLooseKey(key, table) }) {
		return pgerr.Unsupported("a nondeterministic collation in a partition key")
	}
	return nil
}
