package subscriber

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

const (
	// commitInterval is the least time from the start of one batch to that of the next. Each rewrites deletion vectors, and syncs.
	commitInterval = 20 * time.Millisecond
	// While transactions arrive that are older than farBehind, a batch gathers them for up to maxLinger.
	farBehind = 500 * time.Millisecond
	maxLinger = 400 * time.Millisecond
	// idleInterval is how often a position is committed that no change of ours has led to.
	idleInterval = 500 * time.Millisecond
)

// feed is one attempt of a worker, from connecting until the first error.
type feed struct {
	*worker
	keeper
	watcher *watcher
	stream  *stream

	// position is how far the session's transaction has come. It commits nothing before holdUntil.
	position, holdUntil pglogrepl.LSN
	committedAt         time.Time
	last                landmark
	// unfollowed has the tables, by the publisher's OID, whose changes are passed over.
	unfollowed map[uint32]bool

	progressed, copying, rewound bool
	copyTook                     time.Duration
}

func (f *feed) run() (err error) {
	if err := f.lock(); err != nil {
		return err
	}
	if f.definition.Store != f.DB.Metastore().ID() {
		return errForeignSlot.WithHint("If the original server is gone for good, run ALTER SUBSCRIPTION ... ENABLE. Otherwise DROP SUBSCRIPTION here leaves its slot alone.")
	}
	f.status.enter(starting)
	f.unfollowed = map[uint32]bool{}
	if f.position, f.last, err = f.savedPosition(); err != nil {
		return err
	}
	if f.watcher, err = newWatcher(f.ctx, f.definition); err != nil {
		return err
	}
	defer f.watcher.close()
	confirmed, err := f.checkSlot()
	if err == nil && f.blocked && len(f.stale) == 0 {
		err = f.reviewNow()
	}
	if err == nil {
		err = f.copyWhatIsDue()
	}
	if err != nil {
		return err
	}
	if f.stream, err = f.openStream(newRetrace(confirmed, f.position, f.last).from); err != nil {
		return err
	}
	defer f.stream.close()
	// Only now can no one else move the slot. The stream starts no earlier than where that has come.
	if confirmed, err = f.checkSlot(); err != nil {
		return err
	}
	if f.holdUntil == 0 {
		if err := f.local.Commit(f.ctx); err != nil {
			return err
		}
	}
	f.log.Debug().Stringer("position", f.position).Msg("a subscription is connected")
	f.stream.start(newRetrace(confirmed, f.position, f.last))
	f.watcher.start(f.definition)
	if err := f.follow(); !errors.Is(err, errOtherHistory) {
		return err
	}
	// The next attempt stops the subscription, once any copy has been rolled back.
	f.astray = true
	return errRestart
}

var errForeignSlot = pgerr.New(pgerr.ObjectNotInPrerequisiteState, "this data directory is a copy, and the subscription's slot is the original's")

// disables reports whether the subscription must not be tried again after an error.
func (f *feed) disables(err error) bool {
	return f.rewound || f.definition != nil && (f.definition.Store != f.DB.Metastore().ID() || f.definition.DisableOnError && !errors.Is(err, publisher.ErrRemote))
}

// checkSlot makes sure that the slot has every change after the position. It returns what the slot has had confirmed.
func (f *feed) checkSlot() (pglogrepl.LSN, error) {
	confirmed, end, err := f.watcher.slot()
	switch {
	case err != nil:
		return 0, err
	case f.position > end:
		return 0, f.forgetPosition(fmt.Sprintf("ends at %s", end))
	case f.astray:
		return 0, f.forgetPosition("has other transactions than before")
	case f.position == 0:
		f.position = confirmed
	case confirmed > f.position:
		if f.stream != nil {
			return 0, errRestart
		}
		for _, t := range f.definition.Tables {
			if t.Pending || t.Gone {
				continue
			}
			if err := f.copyAgain(&t, "the slot has moved past changes that were not applied here"); !errors.Is(err, errRestart) {
				return 0, err
			}
		}
		// The copies hold until the stream reaches them, and it starts with them if there is nothing else.
		f.position, f.last = confirmed, landmark{}
	}
	return confirmed, nil
}

// forgetPosition is for a publisher that has gone back in time.
func (f *feed) forgetPosition(finding string) error {
	failure := pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the publisher's log %s, and changes up to %s have been applied here", finding, f.position).
		WithHint("It has lost commits, or is another server. ALTER SUBSCRIPTION ... ENABLE copies every table again, in place of the rows that are here.")
	f.rewound, f.position = true, 0
	err := f.change(func(s *schema.Subscription) {
		s.Enabled = false
		for i := range s.Tables {
			s.Tables[i].Gone, s.Tables[i].CopiedAt, s.Tables[i].AcceptedAt = true, 0, 0
		}
	})
	if err == nil {
		err = f.savePosition(0, landmark{})
	}
	if err == nil {
		err = f.local.Commit(f.ctx)
	}
	return cmp.Or[error](err, failure)
}

func (f *feed) follow() error {
	ticker := time.NewTicker(idleInterval / 2)
	defer ticker.Stop()
	for {
		select {
		case <-f.ctx.Done():
			return context.Cause(f.ctx)
		case <-f.stream.inbox.arrived:
		case <-ticker.C:
		}
		began := time.Now()
		if err := f.advance(); err != nil {
			return err
		}
		time.Sleep(commitInterval - time.Since(began))
	}
}

// advance applies what has arrived.
func (f *feed) advance() error {
	inbox := &f.stream.inbox
	inbox.linger(f.ctx)
	batch, reached, err := inbox.take()
	defer func() {
		for _, t := range batch {
			t.close()
		}
	}()
	if err != nil {
		return err
	}
	if len(batch) > 0 {
		if err := f.applyOrSplit(batch); err != nil {
			return err
		}
	}
	if reached > f.position && (time.Since(f.committedAt) >= idleInterval || f.holdUntil != 0) {
		if err := f.lock(); err != nil {
			return err
		}
		if err := f.commit(reached, f.last); err != nil {
			return err
		}
	}
	if f.holdUntil != 0 {
		return nil
	}
	if seen, err := f.watcher.due(f.position); err != nil {
		return err
	} else if seen != nil {
		if err := f.review(seen); err != nil {
			return err
		}
		f.recovered()
	}
	inbox.showLag(reached != 0)
	return nil
}

// applyOrSplit applies transactions together. If that fails it goes by halves, so that all before the one at fault are committed.
func (f *feed) applyOrSplit(batch []*transaction) error {
	held := f.holdUntil != 0
	err := f.apply(batch)
	switch {
	case err == nil, f.ctx.Err() != nil, errors.Is(err, publisher.ErrRemote), errors.Is(err, errRestart), held && f.holdUntil == 0:
		return err
	case len(batch) > 1:
		if err := f.applyOrSplit(batch[:len(batch)/2]); err != nil {
			return err
		}
		return f.applyOrSplit(batch[len(batch)/2:])
	}
	// A new label of an enum, say, comes without a message.
	if err := f.mend(batch[0]); err != nil {
		return err
	}
	if err = f.apply(batch); err == nil || errors.Is(err, errRestart) || errors.Is(err, publisher.ErrRemote) {
		return err
	}
	failure := pgerr.From(err).WithWhere("in the publisher's transaction %d, finished at %s", batch[0].xid, batch[0].commit)
	if class := failure.Code[:2]; failure.Hint == "" && (class == "22" || class == "23") {
		failure = failure.WithHint("Change the table or its rows here so that the change fits, or leave the whole transaction out: ALTER SUBSCRIPTION %s SKIP (lsn = '%s').",
			publisher.Identifier(f.definition.Name), batch[0].commit)
	}
	return failure
}

// apply changes nothing if it fails, unless it was to commit a copy: holdUntil is then zero.
func (f *feed) apply(batch []*transaction) error {
	definition, a := f.definition, newApplier(f)
	defer a.close()
	err := f.local.Try(f.ctx, func() error {
		if err := f.lock(); err != nil {
			return err
		}
		return a.applyAll(batch)
	})
	if err == nil {
		err = f.commit(batch[len(batch)-1].end, f.last.after(batch))
	}
	if err != nil {
		f.definition = definition
		if unsent, ok := errors.AsType[*unsentError](err); ok {
			return f.copyAgain(&unsent.table, err.Error())
		}
		return err
	}
	f.transactions.Add(int64(len(batch)))
	a.report()
	return nil
}

// commit notes that all before a position has been applied, and commits unless a copy is still ahead of it.
func (f *feed) commit(position pglogrepl.LSN, last landmark) error {
	if position < f.holdUntil {
		f.position, f.last = position, last
		return nil
	}
	copied := f.holdUntil != 0
	f.holdUntil = 0
	if err := f.savePosition(position, last); err != nil {
		return err
	}
	if err := f.local.Commit(f.ctx); err != nil {
		return err
	}
	f.position, f.last, f.committedAt, f.progressed = position, last, time.Now(), true
	f.status.change(func(s *status) { s.Applied, s.AppliedAt, s.copied = uint64(position), f.committedAt, nil })
	if f.stream != nil {
		f.stream.confirm(position)
	}
	if copied {
		clear(f.stale)
		f.copying, f.copyTook = false, 0
		f.log.Info().Stringer("position", position).Msg("a subscription has committed its copy")
	}
	f.recovered()
	return nil
}

// copyAgain returns errRestart once it has noted that a table is to be copied, unless that would lose rows.
func (f *feed) copyAgain(t *schema.Followed, reason string) error {
	if err := f.requireReplaceable(t, reason); err != nil {
		return err
	}
	f.stale[t.Source.OID] = reason
	return errRestart
}

func (f *feed) reviewNow() error {
	seen, err := f.watcher.look()
	if err == nil {
		err = f.review(seen)
	}
	return cmp.Or(err, f.lock())
}

// review follows all that has changed in the publisher's catalogs, which the stream has reached.
func (f *feed) review(seen *publisher.Catalog) (err error) {
	defer func() { f.blocked = err != nil && !errors.Is(err, errRestart) }()
	if err := f.lock(); err != nil {
		return err
	}
	var restart error
	tables, sources := slices.Clone(f.definition.Tables), pair(f.definition.Tables, seen)
	for i := range tables {
		t := &tables[i]
		if sources[i] == nil {
			t.Gone = true
			f.warn("table " + label(t) + " is no longer published, and stays as it is; ALTER SUBSCRIPTION ... REFRESH PUBLICATION forgets it")
			continue
		}
		reason, err := f.followTable(t, seen, sources[i], false)
		if err == nil && reason != "" {
			err = f.copyAgain(t, reason)
		}
		if errors.Is(err, errRestart) {
			restart = err
		} else if err != nil {
			return err
		}
	}
	for _, now := range unpaired(seen, sources) {
		if f.adopts(now) {
			f.stale[now.OID], restart = newPartition, errRestart
		} else {
			f.warn("table " + now.Label() + " is published, and is not followed until ALTER SUBSCRIPTION ... REFRESH PUBLICATION")
		}
	}
	if restart != nil {
		return restart
	}
	if err := f.setTables(tables); err != nil {
		return err
	}
	if err := f.keepViews(seen); err != nil {
		return err
	}
	return f.local.Commit(f.ctx)
}

// mend follows what has changed in the tables of a transaction that has failed, apart from columns that are still to come.
func (f *feed) mend(failed *transaction) error {
	seen, err := f.watcher.look()
	if err == nil {
		err = f.lock()
	}
	if err != nil {
		return err
	}
	tables := slices.Clone(f.definition.Tables)
	for i := range tables {
		t, now := &tables[i], seen.ByOID(tables[i].Source.OID)
		if now == nil || !slices.ContainsFunc(failed.relations, func(r *relation) bool { return r.RelationID == now.OID }) {
			continue
		}
		if known := t.Source.Columns; len(known) < len(now.Columns) && slices.EqualFunc(known, now.Columns[:len(known)], sameColumn) {
			now = firstColumns(now, len(known))
		}
		if reason, err := f.followTable(t, seen, now, false); err != nil {
			return err
		} else if reason != "" {
			return f.copyAgain(t, reason)
		}
	}
	if err := f.setTables(tables); err != nil || f.holdUntil != 0 {
		return err
	}
	return f.local.Commit(f.ctx)
}
