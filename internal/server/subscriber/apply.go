package subscriber

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

// changeOverhead is about the memory that folding a change takes, apart from its body.
const changeOverhead = 128

// applier applies one batch of transactions, within the session's.
type applier struct {
	*feed
	// targets has, by the publisher's OID, each table that has been met. touched lists those with something to store.
	targets map[uint32]*target
	touched []*target
	folded  int64
	held    memory.Reservation
	// missing counts, by table, the rows that were to be changed and were not there.
	missing map[string]int64
}

// target is a table within a batch.
type target struct {
	// place is that among the subscription's tables, or -1 if its changes are passed over.
	place int
	// fold holds the changes since the last flush, which follow a TRUNCATE if truncated is set.
	fold      *fold
	truncated bool
	touched   bool
}

func newApplier(f *feed) *applier {
	return &applier{feed: f, targets: map[uint32]*target{}, held: f.Memory.NewReservation(), missing: map[string]int64{}}
}

func (a *applier) close() { a.held.Release() }

func (a *applier) applyAll(batch []*transaction) error {
	for _, t := range batch {
		skip := pglogrepl.LSN(a.definition.Skip)
		if skip != t.commit {
			if err := t.each(func(c change) error { return a.add(t, c) }); err != nil {
				return err
			}
		}
		if skip == 0 || skip > t.commit {
			continue
		}
		if skip == t.commit {
			a.warn(fmt.Sprintf("the transaction that finished at %s has been skipped", skip))
		} else {
			a.warn(fmt.Sprintf("no transaction finished at %s, so none has been skipped", skip))
		}
		if err := a.change(func(s *schema.Subscription) { s.Skip = 0 }); err != nil {
			return err
		}
	}
	return a.flush()
}

func (a *applier) add(t *transaction, c change) error {
	to, err := a.targetOf(c.relation.RelationID)
	if err != nil || to.place < 0 || uint64(t.commit) < a.definition.Tables[to.place].CopiedAt {
		return err
	}
	if to.fold == nil || to.fold.relation != c.relation {
		if err := a.reshape(to, t, c.relation); err != nil || to.place < 0 {
			return err
		}
	}
	if !to.touched {
		to.touched, a.touched = true, append(a.touched, to)
	}
	if c.kind == pglogrepl.MessageTypeTruncate {
		to.truncated = true
		to.fold.reset()
		return nil
	}
	if err := to.fold.add(c); errors.Is(err, errUnsent) {
		return a.copyAgain(&a.definition.Tables[to.place], err.Error())
	} else if err != nil {
		return err
	}
	if a.folded += int64(len(c.body)) + changeOverhead; a.folded >= a.bufferBytes() {
		return a.flush()
	}
	return nil
}

func (a *applier) targetOf(oid uint32) (*target, error) {
	if to := a.targets[oid]; to != nil {
		return to, nil
	}
	to := &target{place: slices.IndexFunc(a.definition.Tables, func(t schema.Followed) bool { return t.Source.OID == oid && !t.Pending && !t.Gone })}
	if a.targets[oid] = to; to.place >= 0 || a.unfollowed[oid] {
		return to, nil
	}
	// The other changes of its transaction must not show without it, if it turns out to be one of ours.
	seen, err := a.watcher.look()
	if err != nil {
		return nil, err
	}
	if now := seen.ByOID(oid); now != nil {
		if place := slices.Index(pair(a.definition.Tables, seen), now); place >= 0 {
			return nil, a.copyAgain(&a.definition.Tables[place], mayHaveMissed)
		} else if a.adopts(now) {
			a.stale[oid] = newPartition
			return nil, errRestart
		}
	}
	a.unfollowed[oid] = true
	return to, nil
}

func fits(shape *relation, source *schema.Source, columns []schema.SourceColumn) bool {
	return shape.Namespace == source.Schema && shape.RelationName == source.Name &&
		slices.EqualFunc(shape.Columns, columns, func(sent *pglogrepl.RelationMessageColumn, known schema.SourceColumn) bool {
			return sameColumn(schema.SourceColumn{Name: sent.Name, Type: sent.DataType, Mod: sent.TypeModifier}, known)
		})
}

// reshape readies a table for changes in another shape, which may show that its definition has changed.
func (a *applier) reshape(to *target, t *transaction, shape *relation) error {
	if to.touched {
		if err := a.flush(); err != nil {
			return err
		}
	}
	followed := a.definition.Tables[to.place]
	if !fits(shape, &followed.Source, followed.Source.Columns) && uint64(t.commit) >= followed.AcceptedAt {
		seen, err := a.watcher.look()
		if err != nil {
			return err
		}
		if now := seen.ByOID(shape.RelationID); now == nil {
			followed.Gone, to.place = true, -1
		} else if err := a.followShape(&followed, seen, now, shape); err != nil {
			return err
		}
		if err := a.change(func(s *schema.Subscription) {
			s.Tables[slices.IndexFunc(s.Tables, func(other schema.Followed) bool { return other.Source.OID == shape.RelationID })] = followed
		}); err != nil {
			return err
		}
	}
	to.fold = newFold(shape, &followed.Source)
	return nil
}

func (a *applier) followShape(followed *schema.Followed, seen *publisher.Catalog, now *publisher.Table, shape *relation) error {
	if n := len(shape.Columns); n < len(now.Columns) && n >= len(followed.Source.Columns) && fits(shape, &now.Source, now.Columns[:n]) {
		now = firstColumns(now, n)
	}
	was := *followed
	reason, err := a.followTable(followed, seen, now, false)
	if err == nil && reason == "" && !fits(shape, &now.Source, now.Columns) {
		reason = "it has been altered several times since"
	}
	if err == nil && reason != "" {
		was.Source.Columns = followed.Source.Columns
		return a.copyAgain(&was, reason)
	}
	return err
}

// flush stores all that has been folded.
func (a *applier) flush() error {
	a.held.Force(a.folded)
	var truncated []*schema.Table
	tables := make([]*schema.Table, len(a.touched))
	for i, to := range a.touched {
		followed := &a.definition.Tables[to.place]
		if tables[i] = a.local.Catalog().Relation(followed.Local); tables[i] == nil {
			return a.copyAgain(followed, "it has been dropped here")
		}
		if to.truncated {
			truncated = append(truncated, tables[i])
		}
	}
	if err := a.truncate(truncated); err != nil {
		return err
	}
	for i, to := range a.touched {
		followed := &a.definition.Tables[to.place]
		if err := a.asOwner(tables[i], func() error { return a.store(to.fold, followed) }); errors.Is(err, errUnsent) {
			return &unsentError{*followed}
		} else if err != nil {
			return pgerr.From(err).WithWhere("while changing table %s", label(followed))
		}
		to.fold.reset()
		to.truncated, to.touched = false, false
	}
	a.touched, a.folded = a.touched[:0], 0
	return nil
}

// unsentError names a table that has been left half changed, and must be copied again once that is undone.
type unsentError struct{ table schema.Followed }

func (*unsentError) Error() string { return errUnsent.Error() }

func (a *applier) store(changes *fold, followed *schema.Followed) error {
	var outcome outcome
	err := a.local.Run(a.ctx, func(st Statement) (err error) {
		table := st.Catalog().Relation(followed.Local)
		if table == nil {
			return errRestart
		}
		if outcome, err = changes.store(st, table, followed.Source.Inserts); err != nil {
			return err
		}
		if counter := st.Counter(table.OID); counter.Set && counter.Generation != int64(a.oid) {
			st.SetEdited(table.OID, true)
		} else if counter.Set && outcome.grown != 0 {
			st.SetCounter(table.OID, counter.Generation, counter.Last+outcome.grown)
		}
		return nil
	})
	if outcome.missing > 0 && followed.Source.Inserts {
		a.missing[label(followed)] += outcome.missing
	}
	return err
}

// report is called once the batch has succeeded.
func (a *applier) report() {
	for table, rows := range a.missing {
		a.Manager.missing.Add(rows)
		a.status.change(func(s *status) { s.MissingRows += rows })
		a.warn("table " + table + " lacked rows that the publisher has updated or deleted; the updated ones have been added")
	}
}
