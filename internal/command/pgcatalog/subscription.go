package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Following is how a subscription has been doing since the server started. A time or a position is zero if it has not come.
type Following struct {
	// ProcessID is zero unless a worker is at it.
	ProcessID int32
	State     string
	// Copying has the rows read so far of each table that is being copied.
	Copying map[types.OID]int64
	// Everything before Applied is durable here, and visible.
	Received, Applied             uint64
	SentAt, ReceivedAt, AppliedAt time.Time
	// Lag is the age of the oldest change that may be waiting.
	Lag                                  time.Duration
	ApplyErrors, CopyErrors, MissingRows int64
	// Failure is the last error, which may be over, and Warning the last thing that did not stop it.
	Failure  *pgerr.Error
	FailedAt time.Time
	Warning  string
}

const subscriptionCatalog types.OID = 6100

func init() {
	define(subscriptionCatalog, "pg_subscription", `oid oid, subdbid oid, subskiplsn text, subname, subowner oid, subenabled bool, subbinary bool = f, substream char,
		subtwophasestate char = d, subdisableonerr bool, subpasswordrequired bool = t, subrunasowner bool, subconninfo text, subslotname,
		subsynccommit text = on, subpublications text[], suborigin text`, func(l *listing) {
		for s := range l.Catalog.Catalog().Subscriptions() {
			l.add(num(s.OID), num(s.Database), text(logPosition(s.Skip)), text(s.Name), num(s.Owner()), flag(s.Enabled), num(pick(s.Streaming, 't', 'f')),
				flag(s.DisableOnError), flag(s.RunAsOwner), pick(l.Rights().Superuser, text(s.ShownConnection), null), textOrNull(s.Slot),
				list(types.TextOID, each(s.Publications, text)), text(s.Origin))
		}
	})
	define(6102, "pg_subscription_rel", "srsubid oid, srrelid oid, srsubstate char, srsublsn text", fillSubscribedTables)
	define(12244, "pg_stat_subscription", `subid oid, subname, pid int4, leader_pid int4 = null, relid oid, received_lsn text,
		last_msg_send_time timestamptz, last_msg_receipt_time timestamptz, latest_end_lsn text, latest_end_time timestamptz,
		state text, rows_copied int8, lag_seconds float8, last_error text, last_error_time timestamptz, last_warning text`, fillFollowing)
	define(12340, "pg_stat_subscription_stats", `subid oid, subname, apply_error_count int8, sync_error_count int8, stats_reset timestamptz = null,
		missing_row_count int8`, func(l *listing) {
		for s := range l.Catalog.Catalog().Subscriptions() {
			f := l.Session.Following(s.OID)
			l.add(num(s.OID), text(s.Name), num(f.ApplyErrors), num(f.CopyErrors), num(f.MissingRows))
		}
	})
}

func logPosition(lsn uint64) string { return fmt.Sprintf("%X/%X", lsn>>32, uint32(lsn)) }

func logPositionOrNull(lsn uint64) types.Value { return pick(lsn != 0, text(logPosition(lsn)), null) }

func fillSubscribedTables(l *listing) {
	for s := range l.Catalog.Catalog().Subscriptions() {
		copying := l.Session.Following(s.OID).Copying
		for _, t := range s.Tables {
			_, isCopying := copying[t.Local]
			if s.Database == l.Database() && l.ByOID(t.Local) != nil && !t.Gone {
				l.add(num(s.OID), num(t.Local), num(pick(isCopying, 'd', pick(t.Pending, 'i', 'r'))), logPositionOrNull(t.CopiedAt))
			}
		}
	}
}

func fillFollowing(l *listing) {
	for s := range l.Catalog.Catalog().Subscriptions() {
		f := l.Session.Following(s.OID)
		pid, failure, warning := pick(f.ProcessID != 0, num(f.ProcessID), null), textOrNull(WholeText(f.Failure)), textOrNull(f.Warning)
		if !l.mayReadErrorsOf(s) {
			failure, warning = null, null
		}
		l.add(num(s.OID), text(s.Name), pid, null, logPositionOrNull(f.Received), timeOrNull(f.SentAt), timeOrNull(f.ReceivedAt),
			logPositionOrNull(f.Applied), timeOrNull(f.AppliedAt), text(f.State), null, pick(s.Enabled, types.FloatValue(f.Lag.Seconds()), null),
			failure, timeOrNull(f.FailedAt), warning)
		for _, table := range slices.Sorted(maps.Keys(f.Copying)) {
			l.add(num(s.OID), text(s.Name), pid, num(table), null, null, null, null, null, text(f.State), num(f.Copying[table]), null, null, null, null)
		}
	}
}

// mayReadErrorsOf is strict, since an error may quote a row or name the publisher.
func (l *listing) mayReadErrorsOf(s *schema.Subscription) bool { return l.Rights().MayWatch(s.Owner()) }

// WholeText returns all that an error says, or nothing for nil.
func WholeText(failure *pgerr.Error) string {
	if failure == nil {
		return ""
	}
	whole := failure.Message + " (" + string(failure.Code) + ")"
	for _, more := range []string{failure.Detail, failure.Where, failure.Hint} {
		if more != "" {
			whole += "\n" + more
		}
	}
	return whole
}
