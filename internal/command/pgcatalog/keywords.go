package pgcatalog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/value/types"
)

var keywordCategories = map[pg_query.KeywordKind]struct {
	code        byte
	description string
}{
	pg_query.KeywordKind_UNRESERVED_KEYWORD:     {'U', "unreserved"},
	pg_query.KeywordKind_COL_NAME_KEYWORD:       {'C', "unreserved (cannot be function or type name)"},
	pg_query.KeywordKind_TYPE_FUNC_NAME_KEYWORD: {'T', "reserved (can be function or type name)"},
	pg_query.KeywordKind_RESERVED_KEYWORD:       {'R', "reserved"},
}

// keywords returns the rows of pg_get_keywords. It asks the parser about the name of each of its tokens.
var keywords = sync.OnceValue(func() (rows [][]types.Value) {
	words := each(slices.Collect(maps.Keys(pg_query.Token_value)), func(token string) string { return strings.ToLower(strings.TrimSuffix(token, "_P")) })
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		scanned, err := pg_query.Scan(word)
		if err != nil {
			continue
		}
		if category, ok := keywordCategories[scanned.Tokens[0].KeywordKind]; ok {
			parsed, err := pg_query.Parse("SELECT 1 " + word)
			bare := err == nil && parsed.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Name == word
			rows = append(rows, []types.Value{text(word), num(category.code), flag(bare), text(category.description), text(pick(bare, "can be bare label", "requires AS"))})
		}
	}
	return rows
})
