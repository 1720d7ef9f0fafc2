package sqlfront

import (
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func TestParseSplitsStatements(t *testing.T) {
	statements, err := Parse("SELECT 'é';; SELECT 2")
	if err != nil || len(statements) != 2 || statements[0].Text() != "SELECT 'é'" || statements[1].Text() != " SELECT 2" {
		t.Errorf("got %v, %v", statements, err)
	}
}

func TestSyntaxErrorPointsAtAByte(t *testing.T) {
	const sql = "SELECT 'éé' FROM FROM"
	_, err := Parse(sql)
	if !pgerr.Is(err, pgerr.SyntaxError) || pgerr.From(err).Position != strings.LastIndex(sql, "FROM")+1 {
		t.Errorf("got %+v", err)
	}
}

func TestBadBytesAreRefused(t *testing.T) {
	for _, sql := range []string{"SELECT '\xff'", "SELECT 1\x00; DROP TABLE t"} {
		if _, err := Parse(sql); !pgerr.Is(err, pgerr.CharacterNotInRepertoire) {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

// Without the guard, each of these would overflow the parser's stack.
func TestDeepStatementsAreRefused(t *testing.T) {
	for _, link := range []string{
		"+a", "::int", " ISNULL", " UNION SELECT 1, 2", "+f(1, 2)", "+t.and", "+t./**/end", " JOIN t ON a AND b",
		" BETWEEN 1 AND 2 ISNULL", "+CASE WHEN a THEN 1 END", "+(SELECT 1 AS when)", "+(SELECT 1 end)",
	} {
		if _, err := Parse("SELECT 1" + strings.Repeat(link, 25_000)); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%q: got %v", link, err)
		}
	}
}

func TestWideStatementsParse(t *testing.T) {
	for _, item := range []string{", a + 1", " OR a = 1", " AND a BETWEEN 1 AND 2", "; SELECT 1 UNION SELECT 2"} {
		if _, err := Parse("SELECT a" + strings.Repeat(item, 3000)); err != nil {
			t.Errorf("%q: %v", item, err)
		}
	}
}
