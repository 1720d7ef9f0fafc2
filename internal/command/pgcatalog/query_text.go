package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// queryText is SQL that is known to parse, and some edits to it that do not overlap. The rest stays as its author wrote it.
type queryText struct {
	source     string
	statements []sqlfront.Statement
	tokens     []*pg_query.ScanToken
	edits      []edit
}

// edit replaces the bytes between two offsets.
type edit struct {
	from, to int32
	text     string
}

func scanQuery(source string) *queryText {
	scanned, _ := pg_query.Scan(source)
	statements, _ := sqlfront.Parse(source)
	return &queryText{source: source, statements: statements, tokens: slices.DeleteFunc(scanned.GetTokens(), func(t *pg_query.ScanToken) bool {
		return t.Token == pg_query.Token_SQL_COMMENT || t.Token == pg_query.Token_C_COMMENT || t.Token == ';'
	})}
}

// nodesOf returns every node of one kind in the text's trees.
func nodesOf[N proto.Message](q *queryText) (nodes []N) {
	for _, statement := range q.statements {
		_ = protorange.Range(statement.Node.ProtoReflect(), func(at protopath.Values) error { // only the visitor could fail
			if message, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok {
				if node, ok := message.Interface().(N); ok {
					nodes = append(nodes, node)
				}
			}
			return nil
		})
	}
	return nodes
}

// at returns the index of the token at a location.
func (q *queryText) at(location int32) int {
	i, _ := slices.BinarySearchFunc(q.tokens, location, func(t *pg_query.ScanToken, location int32) int { return cmp.Compare(t.Start, location) })
	return i
}

func (q *queryText) is(i int, token pg_query.Token) bool {
	return i >= 0 && i < len(q.tokens) && q.tokens[i].Token == token
}

// index returns the place of the first token of a kind, or -1.
func (q *queryText) index(token pg_query.Token) int {
	return slices.IndexFunc(q.tokens, func(t *pg_query.ScanToken) bool { return t.Token == token })
}

func (q *queryText) written(first, last int) string {
	return q.source[q.tokens[first].Start:q.tokens[last].End]
}

// name returns the identifier that a token spells, or "".
func (q *queryText) name(i int) string {
	if names, ok := types.SplitIdentifiers(q.written(i, i), '.'); ok && len(names) == 1 {
		return names[0]
	}
	return ""
}

// endOfName returns the last token of a name with dots.
func (q *queryText) endOfName(first int) int {
	for q.is(first+1, '.') {
		first += 2
	}
	return first
}

// endOfTarget returns the last token of an entry in a select list that FROM follows.
func (q *queryText) endOfTarget(first int) int {
	last := first
	for depth := 0; last+1 < len(q.tokens); last++ {
		depth += pick(q.is(last, '(') || q.is(last, '['), 1, 0) - pick(q.is(last, ')') || q.is(last, ']'), 1, 0)
		continues := q.is(last, pg_query.Token_DISTINCT) || q.is(last, pg_query.Token_AS) || q.is(last, '.')
		if depth == 0 && (q.is(last+1, ',') || q.is(last+1, pg_query.Token_FROM) && !continues) {
			break
		}
	}
	return last
}

func (q *queryText) replace(first, last int, text string) {
	q.edits = append(q.edits, edit{q.tokens[first].Start, q.tokens[last].End, text})
}

func (q *queryText) insertAfter(i int, text string) {
	q.edits = append(q.edits, edit{q.tokens[i].End, q.tokens[i].End, text})
}

// edited returns the text from one token to another, between which all the edits lie.
func (q *queryText) edited(first, last int) string {
	slices.SortStableFunc(q.edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	var result strings.Builder
	copied := q.tokens[first].Start
	for _, e := range q.edits {
		result.WriteString(q.source[copied:e.from] + e.text)
		copied = e.to
	}
	return result.String() + q.source[copied:q.tokens[last].End]
}
