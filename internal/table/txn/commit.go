package txn

import (
	"context"
	"errors"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// maxGroup is the most commits that share one metastore transaction.
const maxGroup = 256

type commit struct {
	// apply changes its own copy of the newest snapshot.
	apply    func(*snapshot.Snapshot) error
	barriers []types.OID
	outcome  chan error
}

// commit makes a change durable and then visible. It cannot be canceled, so the outcome is always known.
func (db *DB) commit(apply func(*snapshot.Snapshot) error, barriers []types.OID) error {
	c := &commit{apply, barriers, make(chan error, 1)}
	db.commits <- c
	return <-c.outcome
}

var errOrderUnread = errors.New("the order of a file's rows has not been read")

// commitRows is commit for a change that finds rows in files. All writers wait for the committer, so it reads no file:
// if it lacks an order, the change is tried out here, which reads all that it needs, and is sent again.
func (db *DB) commitRows(ctx context.Context, apply func(*snapshot.Snapshot, orderSource) error, barriers []types.OID) error {
	// The store's own orders may be forgotten at any moment.
	held := map[int64]rowOrder{}
	atHand := func(f *snapshot.File) (rowOrder, error) {
		if order, ok := held[f.ID]; ok {
			return order, nil
		}
		if order, ok := db.orders.get(f.ID); ok {
			return order, nil
		}
		return nil, errOrderUnread
	}
	tryOut := func() error {
		newest := db.pin(nil)
		defer db.unpin(newest)
		state := *newest.Snapshot
		return apply(&state, func(f *snapshot.File) (order rowOrder, err error) {
			if order, err = atHand(f); err != nil {
				order, err = db.orderOf(ctx, f)
			}
			held[f.ID] = order
			return order, err
		})
	}
	for {
		err := db.commit(func(state *snapshot.Snapshot) error { return apply(state, atHand) }, barriers)
		if !errors.Is(err, errOrderUnread) {
			return err
		}
		if err := tryOut(); err != nil {
			return err
		}
	}
}

// runCommits saves together whatever queued up during the previous sync.
func (db *DB) runCommits() {
	var fatal error
	for first := range db.commits {
		group := []*commit{first}
		for len(group) < maxGroup && len(db.commits) > 0 {
			group = append(group, <-db.commits)
		}
		before := db.pin(nil)
		failures := make([]error, len(group))
		err := fatal
		if err == nil {
			err = db.commitGroup(before.Snapshot, group, failures)
		}
		if fatal == nil && errors.Is(err, metastore.ErrUnknownOutcome) {
			fatal = err
			db.config.Log.Error().Err(err).Msg("refusing all further writes")
			if db.config.Fatal != nil {
				db.config.Fatal(err)
			}
		}
		if db.unpin(before); db.store.Cramped() {
			db.versions.Settle() // whoever has dropped a table on a full disk counts on the room at once
		}
		for i, c := range group {
			if failures[i] == nil {
				failures[i] = err
			}
			c.outcome <- failures[i]
		}
	}
}

// commitGroup returns the error that fails the whole group, and puts in failures those that fail one commit.
func (db *DB) commitGroup(before *snapshot.Snapshot, group []*commit, failures []error) (err error) {
	defer pgerr.Recover(&err)
	state := before
	var garbage []retain.Garbage
	var barriers []types.OID
	for i, c := range group {
		next := *state
		if failures[i] = c.apply(&next); failures[i] == nil {
			garbage, barriers = append(garbage, retain.Obsolete(db.config.Files, state, &next)...), append(barriers, c.barriers...)
			next.LastOID, next.LastFileID = types.OID(db.lastOID.Load()), db.lastFileID.Load()
			state = &next
		}
	}
	if err := db.store.Save(before, state); err != nil {
		return err
	}
	db.publish(before, state, garbage, barriers)
	return nil
}
