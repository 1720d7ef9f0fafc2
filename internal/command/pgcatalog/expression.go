package pgcatalog

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	provide(getExpression, "pg_get_expr(pg_node_tree, oid) text", "pg_get_expr(pg_node_tree, oid, bool) text")
}

// storedExpressions is the content of a pg_node_tree.
type storedExpressions struct {
	// Type is what a bare literal is read as, or zero.
	Type  types.OID           `json:"type"`
	Exprs []schema.StoredExpr `json:"sql"`
	// BoundOf is set in place of those for the bound of a partition.
	BoundOf types.OID `json:"bound_of,omitempty"`
}

// nodeTree returns NULL for no expressions.
func nodeTree(of types.OID, exprs ...schema.StoredExpr) types.Value {
	if len(exprs) == 0 {
		return null
	}
	encoded, _ := json.Marshal(storedExpressions{Type: of, Exprs: exprs}) // they always encode
	return text(string(encoded))
}

func getExpression(c call) (types.Value, error) {
	var stored storedExpressions
	table := pick(c.oid(1) == 0, &schema.Table{}, c.ByOID(c.oid(1)))
	if err := json.Unmarshal([]byte(c.text(0)), &stored); err != nil || table == nil {
		return null, err
	}
	if partition := c.ByOID(stored.BoundOf); partition != nil && partition.PartitionOf != nil {
		return text(c.spellBound(partition)), nil
	}
	return text(strings.Join(each(stored.Exprs, func(e schema.StoredExpr) string {
		shown, _ := c.showExpression(table, e, stored.Type, c.option(2))
		return shown
	}), ", ")), nil
}

func (c *Catalog) binder() *sqlfront.Binder {
	env := c.Settings().Format
	env.Names = c
	return &sqlfront.Binder{Catalog: c, Env: &env, Opaque: true}
}

var (
	bareLiteral    = regexp.MustCompile(`(?is)^(null|e?'([^']|'')*')$`)
	sessionKeyword = regexp.MustCompile(`(?i)\b(current_(date|timestamp|user|role|catalog|schema)|localtime(stamp)?|session_user)\b(\(\d+\))?`)
	atTimeZone     = regexp.MustCompile(`(?i)\bat\s+time\s+zone\b`)
	collateKeyword = regexp.MustCompile(`(?i)\bcollate\b`)
)

// showExpression returns a stored expression as PostgreSQL prints it, which is what clients parse.
// One that the binder turns into something with no spelling of its own stays as its author wrote it.
func (c *Catalog) showExpression(table *schema.Table, stored schema.StoredExpr, of types.OID, pretty bool) (shown string, isCall bool) {
	sql := stored.Text
	keyword := sessionKeyword.FindString(sql)
	if keyword == sql {
		return strings.ToUpper(sql), true
	}
	var as types.Type
	if of != 0 && bareLiteral.MatchString(sql) {
		as = c.typeOrNone(of).Unconstrained()
	}
	binder := c.binder()
	if compiled, err := binder.CompileExpr(stored, table, table.NewColumns(), as); err == nil && keyword == "" && !collateKeyword.MatchString(sql) {
		p := printer{env: binder.Env, pretty: pretty, atTimeZone: atTimeZone.MatchString(sql)}
		if shown := p.print(compiled); !p.failed {
			return shown, isFunctionCall(compiled) || compiled.Op == expr.OpCoalesce
		}
	}
	sql = binder.ShowExpr(stored, table, as)
	isCall = sqlfront.IsCall(sql)
	return pick(pretty || isCall, sql, "("+sql+")"), isCall
}
