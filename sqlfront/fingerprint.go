package sqlfront

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/zeebo/xxh3"
)

// Fingerprint is the same for statements that differ only in their constants, aliases, comments and spacing.
func (s Statement) Fingerprint() int64 {
	if head, ok := s.beforeManyRows(); ok {
		return int64(xxh3.HashString(head))
	}
	if s.fingerprint != 0 {
		return int64(s.fingerprint)
	}
	id, _ := pg.FingerprintToUInt64(s.Text()) // it has been parsed before
	return int64(id)
}

// Normalized returns the text with parameters in place of its constants.
func (s Statement) Normalized() string {
	if head, ok := s.beforeManyRows(); ok {
		return head + "...), ..."
	}
	text, _ := pg.Normalize(s.Text())
	return strings.TrimSpace(text)
}

// beforeManyRows returns the start of a plain INSERT of so many rows that parsing it again would slow a load.
func (s Statement) beforeManyRows() (string, bool) {
	const many = 16
	insert := s.Node.GetInsertStmt()
	rows := insert.GetSelectStmt().GetSelectStmt().GetValuesLists()
	if len(rows) < many || insert.WithClause != nil {
		return "", false
	}
	return strings.TrimSpace(s.Source[s.Start:max(s.Start, int(location(rows[0].GetList().Items[0])))]), true
}
