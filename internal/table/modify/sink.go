// Package modify carries out every change of rows, and enforces constraints.
//
// A change is an action for each row, with its old and new values, whichever statement or foreign key asks for it. An update
// deletes and inserts. Columns are generated, and NOT NULL and CHECK tested, as rows arrive. Keys and the tree of groups are
// tested when all have been written, by reading them back and probing the newest snapshot, so rows may exchange keys within one
// statement. Foreign keys come last, as joins over the changed rows: see [Aftermath].
package modify

import (
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/expr"
)

func commandOf(node *plan.Modify) string {
	if node.Kind == plan.Lock {
		return "SELECT " + node.Strength.String()
	}
	return [...]string{plan.Insert: "INSERT", plan.Update: "UPDATE", plan.Delete: "DELETE", plan.Merge: "MERGE"}[node.Kind]
}

// Lock takes the table locks that a change needs. It comes before any input is read, since it may ask for a retry.
func Lock(env *Env, node *plan.Modify) error {
	if !node.Table.Temporary {
		if err := env.Changes.RequireWritable(commandOf(node)); err != nil {
			return err
		}
	}
	mode := lock.RowExclusive
	if env.Alone && node.Policy == plan.Wait {
		mode = lock.Exclusive
	} else if node.Kind == plan.Lock {
		mode = lock.RowShare
	}
	err := env.Locks.LockRows(env.Exprs.Context, node.Table, mode, node.Kind == plan.Insert)
	// The input of COPY comes only once, so no lock may be left for later.
	for _, c := range allConstraints(node.Table) {
		if err == nil && c.Kind == schema.ForeignKey && node.Kind == plan.Insert && env.enforcesReferences(node.Table) {
			err = env.referenceOf(node.Table, c).lockParent()
		}
	}
	return err
}

type sink struct {
	env   *Env
	node  *plan.Modify
	table *schema.Table
	// rules and files are nil unless the change adds rows.
	rules *rowRules
	files *write.Writer
	trail *trail

	mu sync.Mutex
	// replaced holds the ids of the rows that are to be deleted.
	replaced *roaring64.Bitmap
	count    int64
	// changes divides count, but for the rows that are only locked.
	changes usage.Changes
	upsert  *upsert
}

// NewSink returns the sink of a change for which [Lock] has been called. With ON CONFLICT, the first
// of several rows with one key wins only if there is a single writer.
func NewSink(env *Env, node *plan.Modify, exprs *expr.Env) (_ plan.Sink, err error) {
	s := &sink{env: env, node: node, table: node.Table, replaced: roaring64.New(), trail: newTrail(env, node)}
	if !node.Stores() {
		return s, nil
	}
	if s.rules, err = compileRules(env, node, exprs); err != nil {
		return nil, err
	}
	if node.OnConflict != nil {
		if s.upsert, err = newUpsert(s, exprs); err != nil {
			return nil, err
		}
	}
	var noteReplaced func([]int64, int64)
	if s.replaces() {
		noteReplaced = func(ids []int64, first int64) {
			env.Locks.NoteReplaced(s.table, ids, first)
			s.trail.noteReplaced(ids, first)
		}
	}
	s.files, err = env.Storage.NewWriter(s.table, noteReplaced)
	return s, err
}

// replaces reports whether new rows may take the place of old ones.
func (s *sink) replaces() bool {
	return s.node.Kind != plan.Insert || s.node.OnConflict != nil && s.node.OnConflict.Set != nil
}

func (s *sink) NewWriter() (_ plan.Writer, err error) {
	w := &writer{sink: s}
	if s.files == nil {
		return w, nil
	}
	if w.checker, err = s.rules.newChecker(); err != nil {
		return nil, err
	}
	w.worker, err = s.files.NewWorker()
	return w, err
}

// Abort ends every sink. As in PostgreSQL, changes are counted even if they are to be undone.
func (s *sink) Abort() {
	s.env.Tally.Changed(s.table, s.changes)
	if s.files != nil {
		s.files.Close()
	}
}

func (s *sink) Finish() (int64, error) {
	defer s.Abort()
	if s.env.Edited != nil && s.count > 0 && s.node.Kind != plan.Lock {
		s.env.Edited(s.table)
	}
	s.trail.leaveRemovals()
	if err := s.env.Changes.Delete(s.table, s.replaced); err != nil || s.files == nil {
		return s.count, err
	}
	added, err := s.files.Finish()
	if err != nil || len(added) == 0 {
		return s.count, err
	}
	s.env.Changes.Append(s.table, added)
	written := rows.RowsOf(added...)
	s.trail.leaveUnchecked(written)
	if err := s.checkAdded(added, written); err != nil {
		return 0, err
	}
	return s.count, s.flushOwnRows()
}

func (s *sink) checkAdded(added []*snapshot.Partition, written *snapshot.Table) error {
	for _, key := range s.table.Constraints {
		if key.IsKey() && !s.env.testsLater(s.table, key) && s.mayDuplicate(key) {
			if err := checkKey(s.env, s.table, key, written); err != nil {
				return err
			}
		}
	}
	if err := s.checkPartitions(written); err != nil {
		return err
	}
	return checkGroups(s.env, s.table, added)
}

// mayDuplicate reports whether the change can give a key a value that it has not made sure of.
// A row that keeps its value is safe: whoever else wants the value waits for the claim on the old row.
func (s *sink) mayDuplicate(key schema.Constraint) bool {
	arbitrates := s.upsert != nil && slices.ContainsFunc(s.upsert.arbiters, func(a *arbiter) bool { return a.key.OID == key.OID })
	return s.node.Kind != plan.Update && !arbitrates || s.table.HasAny(key.Fields, s.node.Assigned)
}

// A transaction's intraday rows of one table go to files past either limit. They would otherwise
// grow without bound, and hold up other commits while they were saved one by one.
const (
	maxOwnRows  = 128 << 10
	maxOwnBytes = 32 << 20
)

// flushOwnRows takes the fullest partitions, and only as many as make some room: the others would make tiny files.
func (s *sink) flushOwnRows() error {
	own := s.env.Changes.OwnRows(s.table)
	left := own.Totals()
	if left.IntradayRows < maxOwnRows && left.IntradayBytes < maxOwnBytes {
		return nil
	}
	var inputs []*snapshot.Partition
	for _, p := range rows.Fullest(own) {
		if left.IntradayRows < maxOwnRows*3/4 && left.IntradayBytes < maxOwnBytes*3/4 {
			break
		}
		batches, totals := *p, p.Totals()
		batches.Files = nil
		inputs = append(inputs, &batches)
		left.IntradayRows, left.IntradayBytes = left.IntradayRows-totals.IntradayRows, left.IntradayBytes-totals.IntradayBytes
	}
	files, err := s.env.Storage.Rewrite(s.table, inputs, s.env.Workers, &progress.Task{})
	if err == nil {
		s.env.Changes.ReplaceOwnBatches(s.table, files)
	}
	return err
}
