package txn

import (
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
