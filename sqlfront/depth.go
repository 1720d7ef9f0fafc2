package sqlfront

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// maxDepth bounds how deep a statement's tree can be. The parser recurses in C, where running out of stack
// kills the process: at about 20,000 levels on an 8 MB stack, and 4,000 on 1 MB.
const maxDepth = 2000

var errTooDeep = pgerr.New(pgerr.StatementTooComplex, "statement is nested too deeply").
	WithHint("Shorten its longest chain of operators, joins or set operations.")

// nesting bounds the depth of the tree for the tokens within one pair of brackets.
type nesting struct {
	// run counts the tokens of the current list item, and inner is the depth of the deepest brackets in it.
	run, inner int
	// deepest is the greatest depth of the items that have ended.
	deepest int
	// chained counts the keywords that deepen the tree across the ends of items.
	chained int
	// between counts the BETWEENs that still await their AND, which ends no item.
	between int
	isCase  bool
}

func (n *nesting) endItem() { n.deepest, n.run, n.inner = max(n.deepest, n.run+n.inner), 0, 0 }

func (n *nesting) depth() int { return n.chained + max(n.deepest, n.run+n.inner) }

// checkDepth refuses text whose tree could be too deep, judging by its tokens. Long flat lists pass.
func checkDepth(sql string) error {
	if len(sql) <= maxDepth || countTokens(sql) <= maxDepth {
		return nil
	}
	scanned, err := pg.Scan(sql)
	if err != nil {
		return parseError(sql, err)
	}
	levels := []nesting{{}}
	previous := pg.Token_NUL
	for _, token := range scanned.Tokens {
		kind := token.Token
		if kind == pg.Token_SQL_COMMENT || kind == pg.Token_C_COMMENT {
			continue
		}
		if token.KeywordKind != pg.KeywordKind_NO_KEYWORD && (previous == pg.Token_ASCII_46 || previous == pg.Token_AS) {
			kind = pg.Token_IDENT // after a dot or AS, any keyword can be a name
		}
		previous = kind

		level := &levels[len(levels)-1]
		switch kind {
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE: // ( [
			level.run++
			levels = append(levels, nesting{isCase: kind == pg.Token_CASE})
		case pg.Token_END_P:
			if level.isCase {
				levels = closeLevel(levels)
			}
		case pg.Token_ASCII_41, pg.Token_ASCII_93: // ) ]
			// A CASE that is still open was a column label, which needs no AS.
			for levels[len(levels)-1].isCase {
				levels = closeLevel(levels)
			}
			levels = closeLevel(levels)
		case pg.Token_ASCII_59: // ;
			if len(levels) == 1 {
				*level = nesting{}
			}
		case pg.Token_ASCII_44, pg.Token_AND, pg.Token_OR, pg.Token_WHEN: // ,
			if kind == pg.Token_AND && level.between > 0 {
				level.between--
			} else {
				level.endItem()
			}
		case pg.Token_BETWEEN:
			level.between++
			level.run++
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
			level.chained++
			level.endItem()
		default:
			level.run++
		}
		if len(levels) > maxDepth || levels[len(levels)-1].depth() > maxDepth {
			return errTooDeep
		}
	}
	for len(levels) > 1 {
		levels = closeLevel(levels)
	}
	if levels[0].depth() > maxDepth {
		return errTooDeep
	}
	return nil
}

// closeLevel folds the innermost level into the one around it, if there is one.
func closeLevel(levels []nesting) []nesting {
	last := len(levels) - 1
	if last == 0 {
		return levels
	}
	levels[last-1].inner = max(levels[last-1].inner, levels[last].depth())
	return levels[:last]
}
