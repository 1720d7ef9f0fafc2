package engine

import (
	"github.com/winnowdb/winnow/internal/server/monitor"
	"github.com/winnowdb/winnow/sqlfront"
)

// Parsing is a third of the cost of a FETCH, a BEGIN or a pool's health check, which clients send again and again.
const (
	maxRecentTexts = 32
	maxRecentBytes = 128
)

// recentTexts keeps the trees of a session's last few short statements. No plan is kept.
type recentTexts map[string][]sqlfront.Statement

func (r recentTexts) parse(sql string) ([]sqlfront.Statement, error) {
	if statements, ok := r[sql]; ok {
		return statements, nil
	}
	statements, err := sqlfront.Parse(sql)
	if err != nil || len(sql) > maxRecentBytes || len(statements) != 1 {
		return statements, err
	}
	if way := routeOf(statements[0].Node); way.query || way.metric == monitor.Fetch || way.metric == monitor.Transaction {
		if len(r) == maxRecentTexts {
			clear(r)
		}
		r[sql] = statements
	}
	return statements, nil
}
