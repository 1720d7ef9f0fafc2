package engine

import (
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/server/monitor"
	"github.com/winnowdb/winnow/sqlfront"
)

// Parsing is a third of the cost of a FETCH, a BEGIN or a pool's health check, which clients send again and again.
const (
	maxRecentTexts = 1024
	maxRecentBytes = 128
)

// recentTexts keeps the trees of short statements, which nobody changes. No plan is kept.
// A text has one place, by its hash, so a stream of texts that never come again cannot fill the cache.
type recentTexts struct {
	places *cache.Map[uint64, parsedText]
}

type parsedText struct {
	sql        string
	statements []sqlfront.Statement
}

func newRecentTexts(c *cache.Cache) recentTexts {
	return recentTexts{cache.NewMap[uint64, parsedText](c)}
}

func (r recentTexts) parse(sql string, footprint int64) ([]sqlfront.Statement, error) {
	if len(sql) > maxRecentBytes {
		return sqlfront.Parse(sql)
	}
	place := xxh3.HashString(sql) % maxRecentTexts
	if kept, ok := r.places.Get(place); ok && kept.sql == sql {
		return kept.statements, nil
	}
	statements, err := sqlfront.Parse(sql)
	if err != nil || len(statements) != 1 {
		return statements, err
	}
	if way := routeOf(statements[0].Node); way.query || way.metric == monitor.Fetch || way.metric == monitor.Transaction {
		r.places.Put(place, parsedText{sql, statements}, footprint)
	}
	return statements, nil
}
