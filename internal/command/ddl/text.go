package ddl

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// token is a token other than a comment. start is its byte offset.
type token struct {
	text    string
	start   int
	keyword bool
}

func (t token) end() int { return t.start + len(t.text) }

// tokenize splits text that has been parsed, and so scans too. offset is added to each position.
func tokenize(text string, offset int) (tokens []token) {
	scanned, _ := pg_query.Scan(text)
	for _, t := range scanned.GetTokens() {
		if t.Token != pg_query.Token_SQL_COMMENT && t.Token != pg_query.Token_C_COMMENT {
			tokens = append(tokens, token{text[t.Start:t.End], int(t.Start) + offset, t.KeywordKind != pg_query.KeywordKind_NO_KEYWORD})
		}
	}
	return tokens
}

func tokenAt(tokens []token, offset int) int {
	i, _ := slices.BinarySearchFunc(tokens, offset, func(t token, offset int) int { return cmp.Compare(t.start, offset) })
	return i
}

func (r *Runner) statementTokens() []token {
	if r.tokens == nil {
		r.tokens = tokenize(r.SQL.Text(), r.SQL.Start)
	}
	return r.tokens
}

// walk visits a node of the parser and all within it.
func walk(node protoreflect.Message, visit func(protoreflect.Message)) {
	visit(node)
	node.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), visit)
			}
		default:
			walk(value.Message(), visit)
		}
		return true
	})
}

// withoutLocations returns a copy of an expression that says nothing of where it was, and the range of what it did say.
func withoutLocations(node *pg_query.Node) (bare *pg_query.Node, first, last int) {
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
func parseExpr(text string) *pg_query.Node {
	statements, err := sqlfront.Parse(selectPrefix + text)
	if err != nil || len(statements) != 1 || len(statements[0].Node.GetSelectStmt().GetTargetList()) != 1 {
		return nil
	}
	return statements[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val
}

// storedText returns the text to store for an expression of the statement, which has been compiled in the same way.
func (r *Runner) storedText(node *pg_query.Node, columns []expr.Column, as types.Type) (string, error) {
	text, err := r.textOf(node)
	if err != nil {
		return "", err
	}
	return r.Binder.SettleExpr(text, columns, as)
}

// textOf returns an expression of the statement as the user wrote it. The parser says only where
// its parts begin, so this takes the shortest run of tokens around them that parses to the same tree.
func (r *Runner) textOf(node *pg_query.Node) (string, error) {
	tokens := r.statementTokens()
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
		text := r.SQL.Source[tokens[first+lowest].start:tokens[i].end()]
		if parsed := parseExpr(text); parsed != nil {
			if found, _, _ := withoutLocations(parsed); proto.Equal(found, wanted) {
				return text, nil
			}
		}
	}
	return "", pgerr.Unsupported("storing an expression spelled in this way").At(int32(firstOffset))
}

// replacement says to put text in place of some tokens, the first of which is at a location.
type replacement struct {
	location int32
	tokens   int
	text     string
}

// rewriteText changes a stored expression. replace is given each of its nodes, and returns nil to keep one.
func rewriteText(text string, replace func(proto.Message) *replacement) string {
	var replacements []*replacement
	walk(parseExpr(text).ProtoReflect(), func(m protoreflect.Message) {
		if found := replace(m.Interface()); found != nil {
			replacements = append(replacements, found)
		}
	})
	slices.SortFunc(replacements, func(a, b *replacement) int { return cmp.Compare(b.location, a.location) })
	tokens := tokenize(text, 0)
	for _, r := range replacements {
		first := tokenAt(tokens, int(r.location)-len(selectPrefix))
		text = text[:tokens[first].start] + r.text + text[tokens[first+r.tokens-1].end():]
	}
	return text
}

func renameInText(text, from, to string) string {
	return rewriteText(text, func(node proto.Message) *replacement {
		if ref, ok := node.(*pg_query.ColumnRef); ok && Names(ref.Fields)[len(ref.Fields)-1] == from {
			return &replacement{ref.Location, 2*len(ref.Fields) - 1, types.QuoteIdentifier(to)}
		}
		return nil
	})
}

// pinSequences replaces the names of sequences in a default with their OIDs, and returns those.
func (r *Runner) pinSequences(text string) (pinned string, sequences []types.OID, err error) {
	pinned = rewriteText(text, func(node proto.Message) *replacement {
		call, ok := node.(*pg_query.FuncCall)
		if !ok || len(call.Args) == 0 || !slices.Contains([]string{"nextval", "currval", "setval"}, Names(call.Funcname)[len(call.Funcname)-1]) {
			return nil
		}
		name, suffix := call.Args[0].GetAConst(), "::regclass"
		if cast := call.Args[0].GetTypeCast(); slices.Contains(Names(cast.GetTypeName().GetNames()), "regclass") {
			name, suffix = cast.Arg.GetAConst(), ""
		}
		if name.GetSval() == nil {
			return nil
		}
		oid, failure := types.ParseText(r.Binder.Env, types.Of(types.RegClassOID), name.GetSval().Sval)
		err, sequences = cmp.Or(err, failure), append(sequences, types.OID(oid.Int))
		return &replacement{name.Location, 1, strconv.FormatInt(oid.Int, 10) + suffix}
	})
	return pinned, sequences, err
}

// OptionText returns the text of a literal, or of the value of an option.
func OptionText(node *pg_query.Node) string {
	constant := node.GetAConst()
	switch {
	case constant.GetIval() != nil, node.GetInteger() != nil:
		return strconv.Itoa(int(constant.GetIval().GetIval() + node.GetInteger().GetIval()))
	case constant.GetFval() != nil, node.GetFloat() != nil:
		return constant.GetFval().GetFval() + node.GetFloat().GetFval()
	case node.GetBoolean() != nil:
		return strconv.FormatBool(node.GetBoolean().GetBoolval())
	case node.GetAStar() != nil:
		return "*"
	case node.GetTypeName() != nil:
		return strings.Join(Names(node.GetTypeName().Names), ".")
	}
	return constant.GetSval().GetSval() + node.GetString_().GetSval()
}

// BoolOption returns the value of an option that is on unless it says otherwise.
func BoolOption(option *pg_query.DefElem) (bool, error) {
	on, ok := types.ParseBool(OptionText(option.Arg))
	if option.Arg != nil && !ok {
		return false, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return on || option.Arg == nil, nil
}
