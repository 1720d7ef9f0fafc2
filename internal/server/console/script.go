package console

import (
	"net/http"
	"slices"
	"unicode/utf16"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/sqlfront"
)

const (
	maxScriptBytes = 16 << 20
	// A body is held this many times over while it is read and made a string. One of freeScriptBytes goes
	// uncounted, as on the wire, so that a statement can end the query that has filled the budget.
	scriptCopies    = 3
	freeScriptBytes = 1 << 20
)

// span is a part of the request's text, in UTF-16 units, as the page counts.
type span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// statement is one of a script.
type statement struct {
	span
	text string
	// isQuery is set for a SELECT that says no change, though a function that it calls may make one.
	isQuery bool
}

// readScript returns the statements in a request's body, for which it charges held.
// Text that does not parse is one statement, so that the session refuses it as it would any other.
func readScript(r *http.Request, held *memory.Reservation) ([]statement, error) {
	length := r.ContentLength
	if length < 0 {
		length = maxScriptBytes
	}
	bodyBytes := scriptCopies * min(length, maxScriptBytes)
	charge := func(bytes int64) error { return held.Resize(max(0, bytes-freeScriptBytes)) }
	if err := charge(bodyBytes); err != nil {
		return nil, err
	}
	body, err := readBody(r, maxScriptBytes)
	if err != nil {
		return nil, err
	}
	text := string(body)
	footprint, err := sqlfront.Footprint(text)
	if err == nil {
		err = charge(bodyBytes + footprint)
	}
	if err != nil {
		return nil, err
	}
	return split(text), charge(bodyBytes)
}

func split(text string) (statements []statement) {
	parsed, err := sqlfront.Parse(text)
	if err != nil {
		return []statement{{span: span{0, units(text)}, text: text}}
	}
	bytes, offset := 0, 0
	for _, p := range parsed {
		from := offset + units(text[bytes:p.Start])
		bytes, offset = p.End, from+units(p.Text())
		statements = append(statements, statement{span{from, offset}, p.Text(), isQuery(p.Node.GetSelectStmt())})
	}
	return statements
}

func isQuery(stmt *pg_query.SelectStmt) bool {
	writes := func(cte *pg_query.Node) bool { return cte.GetCommonTableExpr().GetCtequery().GetSelectStmt() == nil }
	return stmt != nil && stmt.IntoClause == nil && !slices.ContainsFunc(stmt.WithClause.GetCtes(), writes) && (stmt.Larg == nil || isQuery(stmt.Larg))
}

func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// place gives an error the offset in the script of the position that it has in the statement.
func (st statement) place(err error) error {
	if err == nil {
		return nil
	}
	if position := pgerr.From(err).Position; position > 0 && position <= len(st.text)+1 {
		return placedError{err, st.From + units(st.text[:position-1])}
	}
	return err
}
