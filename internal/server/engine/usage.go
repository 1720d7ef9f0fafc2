package engine

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// fingerprints remembers those of a session's latest texts, since making one parses the text again.
type fingerprints [64]struct {
	text uint64
	id   int64
}

func (f *fingerprints) of(statement sqlfront.Statement) int64 {
	text := xxh3.HashString(statement.Text())
	place := &f[text%uint64(len(f))]
	if place.text != text {
		place.text, place.id = text, statement.Fingerprint()
	}
	return place.id
}

// countUsage adds a run to pg_stat_statements. As in PostgreSQL, one that failed does not count.
func (s *session) countUsage(c command, resumed bool, took time.Duration, tag string, err error) {
	run := usage.Run{Took: took, Resumed: resumed, Cost: s.tally.TakeCost()}
	if err != nil {
		return
	}
	run.Rows, _ = strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64) // many tags have no count
	key := usage.Key{Role: s.roleFor(s.Settings()), Database: s.store.Database(), QueryID: s.fingerprints.of(c.Statement)}
	s.engine.statements.Add(key, run, func() string { return strings.Clone(shownText(c.Normalized(), maxCountedText)) })
}

// roleFor returns the role whose work it is that is done under some settings.
func (s *session) roleFor(values *settings.Values) types.OID {
	return cmp.Or(values.Role, values.SessionRole, s.login.Role)
}

// maxCountedText keeps all the texts together within 20 MB.
const maxCountedText = 4096

// shownText returns at most some bytes of a statement, and nothing of a password.
func shownText(sql string, most int) string {
	return sqlfront.Redact(strings.ToValidUTF8(sql[:min(len(sql), most)], ""))
}
