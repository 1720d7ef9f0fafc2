package pgcatalog

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	provide(getExpression, "pg_get_expr(pg_node_tree, oid) text", "pg_get_expr(pg_node_tree, oid, bool) text")
}

// storedExpressions is the content of a pg_node_tree.
type storedExpressions struct {
	// Type is what a bare literal is read as, or zero.
	Type  types.OID `json:"type"`
	Texts []string  `json:"sql"`
}

// nodeTree returns NULL for no texts.
func nodeTree(of types.OID, texts ...string) types.Value {
	if len(texts) == 0 {
		return null
	}
	encoded, _ := json.Marshal(storedExpressions{of, texts}) // strings always encode
	return text(string(encoded))
}

func getExpression(c call) (types.Value, error) {
	var stored storedExpressions
	table := pick(c.oid(1) == 0, &schema.Table{}, c.ByOID(c.oid(1)))
	if err := json.Unmarshal([]byte(c.text(0)), &stored); err != nil || table == nil {
		return null, err
	}
	return text(strings.Join(each(stored.Texts, func(sql string) string {
		shown, _ := c.showExpression(table, sql, stored.Type, c.option(2))
		return shown
	}), ", ")), nil
}

func (c *Catalog) binder() *sqlfront.Binder {
	env := c.Settings().Format
	env.Names = c
	return &sqlfront.Binder{Catalog: c, Env: &env}
}

var (
	bareLiteral    = regexp.MustCompile(`(?is)^(null|e?'([^']|'')*')$`)
	sessionKeyword = regexp.MustCompile(`(?i)\b(current_(date|timestamp|user|role|catalog|schema)|localtime(stamp)?|session_user)\b(\(\d+\))?`)
	collateKeyword = regexp.MustCompile(`(?i)\bcollate\b`)
	pinnedSequence = regexp.MustCompile(`\b\d+::regclass\b`)
)

// showExpression returns a stored expression as PostgreSQL prints it, which is what clients parse.
// One that the binder turns into something with no spelling of its own stays as its author wrote it.
func (c *Catalog) showExpression(table *schema.Table, sql string, of types.OID, pretty bool) (shown string, isCall bool) {
	keyword := sessionKeyword.FindString(sql)
	if keyword == sql {
		return strings.ToUpper(sql), true
	}
	var as types.Type
	if of != 0 && bareLiteral.MatchString(sql) {
		as = c.typeOrNone(of)
	}
	binder := c.binder()
	if compiled, err := binder.CompileExpr(sql, table.NewColumns(), as); err == nil && keyword == "" && !collateKeyword.MatchString(sql) {
		p := printer{env: binder.Env, pretty: pretty}
		if shown := p.print(compiled); !p.failed {
			return shown, isFunctionCall(compiled)
		}
	}
	sql = pinnedSequence.ReplaceAllStringFunc(sql, func(pinned string) string {
		oid, _ := strconv.Atoi(strings.TrimSuffix(pinned, "::regclass"))
		return literal(binder.Env, types.Of(types.RegClassOID), num(oid))
	})
	return pick(pretty, sql, "("+sql+")"), false
}
