package sqlfront

import (
	"cmp"
	"math"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Tokens is a statement split into its tokens.
type Tokens struct {
	source string
	list   []token
}

// Tokens splits the statement.
func (s Statement) Tokens() *Tokens {
	return &Tokens{source: s.Source, list: tokenize(s.Text(), s.Start)}
}

// commandWords is the most keywords that it takes to name a statement, as in CREATE OR REPLACE FUNCTION.
const commandWords = 4

// CommandName returns the keywords that the statement starts with.
func (t *Tokens) CommandName() string {
	var words []string
	for _, next := range t.list {
		if !next.keyword || len(words) == commandWords {
			break
		}
		words = append(words, strings.ToUpper(next.text))
	}
	return strings.Join(words, " ")
}

// DefiningQuery returns the query of a CREATE ... AS as a statement of its own.
func (t *Tokens) DefiningQuery() (Statement, error) {
	query := t.list[1+slices.IndexFunc(t.list, func(next token) bool { return next.kind == pg.Token_AS }):]
	for _, ending := range [][]pg.Token{{';'}, {pg.Token_WITH, pg.Token_DATA_P}, {pg.Token_WITH, pg.Token_NO, pg.Token_DATA_P}} {
		if rest := len(query) - len(ending); rest > 0 && slices.Equal(ending, mapped(query[rest:], func(next token) pg.Token { return next.kind })) {
			query = query[:rest]
		}
	}
	statements, err := Parse(t.source[query[0].start:query[len(query)-1].end()])
	if err != nil {
		return Statement{}, err
	}
	return statements[0], nil
}

// token is a token other than a comment. start is its byte offset.
type token struct {
	text    string
	start   int
	keyword bool
	kind    pg.Token
}

func (t token) end() int { return t.start + len(t.text) }

// tokenize splits text that has been parsed, and so scans too. offset is added to each position.
func tokenize(text string, offset int) (tokens []token) {
	scanned, _ := pg.Scan(text)
	for _, t := range scanned.GetTokens() {
		if t.Token != pg.Token_SQL_COMMENT && t.Token != pg.Token_C_COMMENT {
			tokens = append(tokens, token{text[t.Start:t.End], int(t.Start) + offset, t.KeywordKind != pg.KeywordKind_NO_KEYWORD, t.Token})
		}
	}
	return tokens
}

func tokenAt(tokens []token, offset int) int {
	i, _ := slices.BinarySearchFunc(tokens, offset, func(t token, offset int) int { return cmp.Compare(t.start, offset) })
	return i
}

// withoutLocations returns a copy of an expression that says nothing of where it was, and the range of what it did say.
func withoutLocations(node *pg.Node) (bare *pg.Node, first, last int) {
	bare, first = proto.CloneOf(node), math.MaxInt
	walk(bare.ProtoReflect(), func(m protoreflect.Message) {
		if field := m.Descriptor().Fields().ByName("location"); field != nil {
			if location := int(m.Get(field).Int()); location > 0 {
				first, last = min(first, location), max(last, location)
			}
			m.Clear(field)
		}
	})
	return bare, first, last
}

// selectPrefix makes a statement of an expression.
const selectPrefix = "SELECT "

// parseExpr returns the expression that text spells, or nil.
func parseExpr(text string) *pg.Node {
	statements, err := Parse(selectPrefix + text)
	if err != nil || len(statements) != 1 || len(statements[0].Node.GetSelectStmt().GetTargetList()) != 1 {
		return nil
	}
	return statements[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val
}

// TextOf returns an expression of the statement as the user wrote it. The parser says only where
// its parts begin, so this takes the shortest run of tokens around them that parses to the same tree.
func (t *Tokens) TextOf(node *pg.Node) (string, error) {
	tokens := t.list
	wanted, firstOffset, lastOffset := withoutLocations(node)
	first, last := tokenAt(tokens, firstOffset), tokenAt(tokens, lastOffset)
	depth, lowest := 0, 0
	for i := first; i < len(tokens); i++ {
		switch tokens[i].text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if lowest = min(lowest, depth); i < last || depth > lowest || first+lowest < 0 {
			continue
		}
		text := t.source[tokens[first+lowest].start:tokens[i].end()]
		if parsed := parseExpr(text); parsed != nil {
			if found, _, _ := withoutLocations(parsed); proto.Equal(found, wanted) {
				return text, nil
			}
		}
	}
	return "", pgerr.Unsupported("storing an expression spelled in this way").At(int32(firstOffset))
}

// RenameColumn returns an expression over a table's columns, with another name for one of them.
func RenameColumn(stored schema.StoredExpr, from, to string) schema.StoredExpr {
	if stored.IsZero() {
		return stored
	}
	lengths := map[int]int{}
	walk(parseExpr(stored.Text).ProtoReflect(), func(m protoreflect.Message) {
		if ref, ok := m.Interface().(*pg.ColumnRef); ok && lastWord(ref.Fields) == from {
			lengths[int(ref.Location)] = 2*len(ref.Fields) - 1
		}
	})
	stored.Text, _ = replaceTokens(stored.Text, len(selectPrefix), func(rest []token) (string, int) {
		return types.QuoteIdentifier(to), lengths[rest[0].start]
	})
	return stored
}

// replaceTokens rewrites a text that starts at a location. replace is given the tokens from each one on, and returns
// what to put in place of how many of them. The second result maps each token's location to its new offset.
func replaceTokens(text string, start int, replace func(rest []token) (with string, count int)) (string, map[int32]int32) {
	var result strings.Builder
	offsets, copied := map[int32]int32{}, start
	for rest := tokenize(text, start); len(rest) > 0; {
		offsets[int32(rest[0].start)] = int32(result.Len() + rest[0].start - copied)
		with, count := replace(rest)
		if count > 0 {
			result.WriteString(text[copied-start:rest[0].start-start] + with)
			copied = rest[count-1].end()
		}
		rest = rest[max(count, 1):]
	}
	return result.String() + text[copied-start:], offsets
}

// BeforeLastString returns the token ahead of the statement's last string.
func (t *Tokens) BeforeLastString() pg.Token {
	for i := len(t.list) - 1; i > 0; i-- {
		if kind := t.list[i].kind; (kind == pg.Token_SCONST || kind == pg.Token_USCONST) && t.list[i-1].kind != pg.Token_UESCAPE {
			return t.list[i-1].kind
		}
	}
	return pg.Token_NUL
}

// WithKeywordValue returns the check of a domain with its subject in capitals, as PostgreSQL prints it.
func WithKeywordValue(condition string) string {
	shown, _ := replaceTokens(condition, 0, func(rest []token) (string, int) {
		return "VALUE", int(types.BoolInt(rest[0].kind == pg.Token_VALUE_P))
	})
	return shown
}

// KeyLabel returns what stands for a column or an expression of an index in a name that is chosen for it.
func KeyLabel(key schema.StoredExpr) string {
	if name := (&Binder{}).newScope().columnName(parseExpr(key.Text)); name != "?column?" {
		return name
	}
	return "expr"
}

// IsCall reports whether an expression is written as a name and its arguments, and so needs no parentheses even as a key.
func IsCall(text string) bool {
	node := parseExpr(text)
	if call := node.GetFuncCall(); call != nil {
		return call.Funcformat == pg.CoercionForm_COERCE_EXPLICIT_CALL
	}
	return node.GetCoalesceExpr() != nil || node.GetMinMaxExpr() != nil || node.GetAExpr().GetKind() == pg.A_Expr_Kind_AEXPR_NULLIF
}

// SameExpr reports whether two expressions are written alike, but for spaces, case and parentheses.
func SameExpr(a, b schema.StoredExpr) bool {
	return sameSyntax(parseExpr(a.Text).ProtoReflect(), parseExpr(b.Text).ProtoReflect())
}
