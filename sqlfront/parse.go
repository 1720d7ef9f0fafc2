package sqlfront

import (
	"cmp"
	"errors"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pganalyze/pg_query_go/v5/parser"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront/internal/rawtree"
)

// Statement is one parsed statement.
type Statement struct {
	Node *pg.Node
	// Source is the whole text that was parsed, which the locations in Node refer to.
	Source string
	// Start and End are the byte offsets of the statement within Source.
	Start, End int
	// fingerprint is zero unless it came with the tree.
	fingerprint uint64
}

// Text returns the statement as the user wrote it, without its semicolon.
func (s Statement) Text() string { return s.Source[s.Start:s.End] }

// Parse parses any number of statements with PostgreSQL 16's grammar.
func Parse(sql string) ([]Statement, error) {
	if err := types.CheckUTF8([]byte(sql)); err != nil {
		return nil, err
	}
	if err := checkDepth(sql); err != nil {
		return nil, err
	}
	trees := rawtree.Parse(sql)
	if trees == nil {
		result, err := pg.Parse(sql)
		if err != nil {
			return nil, parseError(sql, err)
		}
		trees = mapped(result.Stmts, func(raw *pg.RawStmt) rawtree.Statement {
			return rawtree.Statement{Node: raw.Stmt, Start: int(raw.StmtLocation), Length: int(raw.StmtLen)}
		})
	}
	return mapped(trees, func(tree rawtree.Statement) Statement {
		return Statement{Node: tree.Node, Source: sql, Start: tree.Start, End: tree.Start + cmp.Or(tree.Length, len(sql)-tree.Start), fingerprint: tree.Fingerprint}
	}), nil
}

func parseError(sql string, err error) error {
	syntax, ok := errors.AsType[*parser.Error](err)
	if !ok {
		// The text is known to be valid UTF-8, so the tree was too deep to decode.
		return errTooDeep
	}
	failure := pgerr.New(pgerr.SyntaxError, "%s", syntax.Message)
	if found := connectionStart.FindStringSubmatchIndex(sql); found != nil && types.RuneOffset(sql, syntax.Cursorpos) > found[3] {
		failure.Message, _, _ = strings.Cut(failure.Message, " at or near ") // the token may hold a password
	}
	if syntax.Cursorpos == 0 {
		return failure
	}
	return failure.At(int32(types.RuneOffset(sql, syntax.Cursorpos-1)))
}
