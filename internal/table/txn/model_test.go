package txn

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Several clients take random steps on one goroutine, with merges and restarts between them. None ever waits: a step
// that would fails with 55P03. The model says from plain maps what each step must see, and how it must end.

// row is one version of a row. An update keeps its key and its identity.
type row struct{ key, identity int64 }

// contents maps ids to rows.
type contents map[int64]row

type claim struct {
	identity int64
	intent   lock.Intent
}

// work is the model of a transaction at one moment.
type work struct {
	added, deleted contents
	claims         map[claim]bool
	keys           map[int64]bool
	wrote, emptied bool
}

func (w work) clone() work {
	w.added, w.deleted, w.claims, w.keys = maps.Clone(w.added), maps.Clone(w.deleted), maps.Clone(w.claims), maps.Clone(w.keys)
	return w
}

func (w work) over(base contents) contents {
	rows := contents{}
	if !w.emptied {
		maps.Copy(rows, base)
	}
	maps.Copy(rows, w.added)
	maps.DeleteFunc(rows, func(id int64, _ row) bool { return w.deleted[id] != row{} })
	return rows
}

type savepoint struct {
	mark Mark
	work work
}

type client struct {
	session *Session
	txn     *Txn
	values  settings.Values
	work
	savepoints []savepoint
	// snapshot is nil under READ COMMITTED. stale says that the table has been truncated since, and read that its rows have been read.
	snapshot    contents
	stale, read bool
}

type model struct {
	*testing.T
	random    *rand.Rand
	config    Config
	db        *DB
	table     *schema.Table
	clients   [4]*client
	committed contents
	// written has every row ever made, and merged the ids in each rewritten file.
	written  contents
	merged   map[int64][]int64
	outcomes map[string]int
	// finishMerge, unless nil, commits a merge that has read its inputs.
	finishMerge func()
}

const (
	succeeds  = "success"
	waits     = string(pgerr.LockNotAvailable)
	conflicts = string(pgerr.SerializationFailure)
	duplicate = string(pgerr.UniqueViolation)
)

func TestRandomTransactionsMatchAMap(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), committed: contents{}, written: contents{}, merged: map[int64][]int64{}, outcomes: map[string]int{}}
			m.config = Config{Dir: t.TempDir(), Files: &objstore.Memory{}, Log: zerolog.Nop(), ReadRowIDs: func(_ context.Context, f *snapshot.File) ([]int64, error) { return m.merged[f.ID], nil }}
			for range 3 {
				m.open()
				for range 500 {
					m.step(m.clients[m.random.IntN(len(m.clients))])
				}
				m.close()
			}
			if len(m.outcomes) != 4 {
				t.Errorf("not every outcome came up: %v", m.outcomes)
			}
		})
	}
}

func (m *model) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) open() {
	var err error
	m.db, err = Open(m.Context(), m.config)
	m.must(err)
	if m.table == nil {
		s, end := m.db.Background(context.Background(), settings.Default())
		m.table = &schema.Table{
			OID: s.NewOID(), Database: schema.FirstDatabaseOID, Schema: "public", Name: "t", Kind: schema.Managed,
			Columns: []schema.Column{{Field: 1, Name: "k", Type: types.Int8}}, LastField: 1,
		}
		s.Define(m.table)
		m.must(s.CommitBackground())
		end()
	}
	for i := range m.clients {
		session, err := m.db.Connect(m.Context(), "postgres", schema.BootstrapRole)
		m.must(err)
		m.clients[i] = &client{session: session}
	}
}

func (m *model) close() {
	if m.finishMerge != nil {
		m.merge()
	}
	for _, c := range m.clients {
		if c.txn != nil {
			c.txn.Rollback()
		}
		m.must(c.session.Close())
	}
	m.must(m.db.Close())
}

func (m *model) step(c *client) {
	if c.txn == nil {
		m.begin(c)
	}
	switch n := m.random.IntN(100); {
	case n < 22:
		m.statement(c, true, m.insert)
	case n < 42:
		m.statement(c, false, m.claiming(lock.Updating))
	case n < 48:
		m.statement(c, false, m.claiming(lock.Rekeying))
	case n < 62:
		m.statement(c, false, m.claiming([]lock.Intent{lock.ForKeyShare, lock.ForKeyShare, lock.ForShare, lock.ForNoKeyUpdate, lock.ForUpdate}[m.random.IntN(5)]))
	case n < 64:
		m.statement(c, true, m.truncate)
	case n < 70:
		s := c.txn.Statement(context.Background(), &c.values)
		m.visible(c, s)
		s.Release()
	case n < 75:
		c.savepoints = append(c.savepoints, savepoint{c.txn.Mark(), c.clone()})
	case n < 80 && len(c.savepoints) > 0:
		c.savepoints = c.savepoints[:1+m.random.IntN(len(c.savepoints))]
		c.restore(c.savepoints[len(c.savepoints)-1])
	case n < 84:
		m.merge()
	case n < 87:
		c.txn.Rollback()
		*c = client{session: c.session}
	default:
		m.must(c.txn.Commit(context.Background()))
		m.committed = c.over(m.committed)
		for _, other := range m.clients {
			other.stale = other.stale || c.emptied && other.snapshot != nil
		}
		*c = client{session: c.session}
	}
}

func (m *model) begin(c *client) {
	c.txn, c.values = c.session.Begin(), *settings.Default()
	c.values.LockTimeout = -1
	c.work = work{added: contents{}, deleted: contents{}, claims: map[claim]bool{}, keys: map[int64]bool{}}
	if m.random.IntN(2) == 0 {
		c.values.Isolation, c.snapshot = settings.RepeatableRead, m.committed
		c.txn.Statement(context.Background(), &c.values).Release()
	}
}

func (c *client) restore(p savepoint) {
	c.txn.RollbackTo(p.mark)
	c.work = p.work.clone()
}

// anyOther reports whether something holds for another open transaction.
func (m *model) anyOther(c *client, holds func(*client) bool) bool {
	return slices.ContainsFunc(m.clients[:], func(other *client) bool { return other != c && other.txn != nil && holds(other) })
}

// statement runs a write, which returns the outcomes that the model allows, and undoes it if it fails.
func (m *model) statement(c *client, addsOnly bool, write func(*client, *Statement) (allowed []string, err error)) {
	before, s := savepoint{c.txn.Mark(), c.clone()}, c.txn.Statement(context.Background(), &c.values)
	defer s.Release()
	allowed, err := []string{succeeds}, s.LockRows(m.Context(), m.table, lock.RowExclusive, addsOnly)
	switch c.wrote = true; {
	case m.anyOther(c, func(other *client) bool { return other.emptied }):
		allowed = []string{waits}
	case c.stale && (c.read || !addsOnly && len(c.snapshot) > 0):
		allowed, c.read = []string{conflicts}, true
	case err == nil:
		if c.stale {
			c.snapshot, c.stale = contents{}, false
		}
		allowed, err = write(c, s)
	}
	got := succeeds
	if err != nil {
		got = string(pgerr.From(err).Code)
		c.restore(before)
	}
	if m.outcomes[got]++; !slices.Contains(allowed, got) {
		m.Fatalf("got %v, want %v", err, allowed)
	}
}

// visible returns the ids that a statement sees, having compared them with the model's.
func (m *model) visible(c *client, s *Statement) []int64 {
	base := m.committed
	if c.snapshot != nil {
		base, c.read = c.snapshot, c.read || len(c.snapshot) > 0 && !c.emptied
	}
	rows, err := s.Rows(m.table)
	m.must(err)
	got, want := m.liveIDs(rows), slices.Sorted(maps.Keys(c.over(base)))
	if !slices.Equal(got, want) || rows.Totals().Rows != int64(len(want)) {
		m.Fatalf("got rows %v, counted as %d, want %v", got, rows.Totals().Rows, want)
	}
	return got
}

func (m *model) liveIDs(rows *snapshot.Table) (ids []int64) {
	for p := range rows.Partitions() {
		for _, f := range p.Files {
			_, err := f.Data().Stat(m.Context())
			m.must(err)
			for position := range f.Rows {
				id := f.FirstRowID + position
				if f.RowIDs != nil {
					id = m.merged[f.ID][position]
				}
				if f.Deleted == nil || !f.Deleted.Contains(uint32(position)) {
					ids = append(ids, id)
				}
			}
		}
		for _, b := range p.Batches {
			ids = append(ids, b.RowIDs...)
		}
	}
	slices.Sort(ids)
	return ids
}

func (m *model) newFile(s *Statement, rows int) *snapshot.File {
	f := s.Target(m.table).NewFile()
	f.Rows, f.Bytes = int64(rows), 1
	m.must(f.Data().Write(m.Context(), objstore.Batched, func(out io.Writer) error {
		_, err := out.Write([]byte{0})
		return err
	}))
	return f
}

// add appends a row, in a file or a batch. One without an identity gets a new one.
func (m *model) add(c *client, s *Statement, r row) (id int64, added *snapshot.Partition) {
	id, added = s.Target(m.table).ReserveRows(1), &snapshot.Partition{}
	if m.random.IntN(3) == 0 {
		added.Files = []*snapshot.File{m.newFile(s, 1)}
		added.Files[0].FirstRowID = id
	} else {
		data := vector.NewBatch([]types.Type{types.Int8})
		data.Columns[0].AppendInt(r.key)
		data.Rows = 1
		added.Batches = []*snapshot.Batch{{Fields: m.table.Fields(), Data: data, RowIDs: []int64{id}}}
	}
	if r.identity == 0 {
		r.identity = 1 + m.random.Int64N(1<<62)
	}
	c.added[id], m.written[id] = r, r
	s.Append(m.table, []*snapshot.Partition{added})
	return id, added
}

func (m *model) insert(c *client, s *Statement) (allowed []string, err error) {
	key, want := m.random.Int64N(12), succeeds
	for id, r := range c.over(m.committed) {
		if r.key == key {
			if want = duplicate; m.anyOther(c, func(other *client) bool { return other.deleted[id] != row{} }) {
				want = waits
			}
		}
	}
	if m.anyOther(c, func(other *client) bool { return other.keys[key] }) {
		want = waits
	}

	id, added := m.add(c, s, row{key: key})
	c.keys[key] = true
	check := KeyCheck{Table: m.table, Intent: lock.Observing, Probe: func(newest *snapshot.Table) (KeyConflicts, error) {
		found := roaring64.New()
		for _, other := range m.liveIDs(newest) {
			if other != id && m.written[other].key == key {
				found.Add(uint64(other))
			}
		}
		return KeyConflicts{Rows: found}, nil
	}}
	var found *roaring64.Bitmap
	if hashes := []uint64{uint64(key)}; m.random.IntN(2) == 0 {
		found, err = s.HoldKeys(m.Context(), check, hashes)
	} else {
		found, err = s.HoldLoad(m.Context(), check, snapshot.Empty.With(added), func(yield func([]uint64, error) bool) { yield(hashes, nil) })
	}
	if err == nil && !found.IsEmpty() {
		err = pgerr.New(pgerr.UniqueViolation, "duplicate")
	}
	return []string{want}, err
}

// strength ranks the intents so that two conflict if they add up to three.
var strength = map[lock.Intent]int{lock.ForShare: 1, lock.ForNoKeyUpdate: 2, lock.Updating: 2, lock.ForUpdate: 3, lock.Rekeying: 3}

// claiming returns a write that locks, updates or deletes a row.
func (m *model) claiming(intent lock.Intent) func(*client, *Statement) ([]string, error) {
	return func(c *client, s *Statement) (allowed []string, err error) {
		seen := m.visible(c, s)
		if len(seen) == 0 {
			return []string{succeeds}, nil
		}
		id := seen[m.random.IntN(len(seen))]
		r, ids := m.written[id], roaring64.BitmapOf(uint64(id))
		blocked := m.anyOther(c, func(other *client) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(other.claims)), func(theirs claim) bool {
				return theirs.identity == r.identity && strength[theirs.intent]+strength[intent] >= 3
			})
		})
		switch _, live := c.over(m.committed)[id]; {
		case !live && blocked:
			allowed = []string{conflicts, waits}
		case !live:
			allowed = []string{conflicts}
		case blocked:
			allowed = []string{waits}
		default:
			allowed = []string{succeeds}
		}

		c.claims[claim{r.identity, intent}] = true
		if err := s.ClaimRows(m.Context(), m.table, ids, intent, lock.NoWait); err != nil || intent < lock.Updating {
			return allowed, err
		}
		if c.deleted[id] = r; intent == lock.Updating {
			successor, _ := m.add(c, s, r)
			s.NoteReplaced(m.table, []int64{id}, successor)
		}
		return allowed, s.Delete(m.table, ids)
	}
}

func (m *model) truncate(c *client, s *Statement) ([]string, error) {
	err := s.LockObject(m.Context(), m.table.OID, lock.AccessExclusive, lock.NoWait)
	if m.anyOther(c, func(other *client) bool { return other.wrote }) {
		return []string{waits}, err
	}
	s.Truncate(m.table)
	c.emptied, c.added = true, contents{}
	return []string{succeeds}, err
}

// merge reads all committed rows into one file in a random order, or commits the merge that did.
func (m *model) merge() {
	if finish := m.finishMerge; finish != nil {
		m.finishMerge = nil
		finish()
		return
	}
	if len(m.committed) == 0 {
		return
	}
	s, end := m.db.Background(context.Background(), settings.Default())
	rows, err := s.Rows(m.table)
	m.must(err)
	ids := m.liveIDs(rows)
	m.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	f := m.newFile(s, len(ids))
	f.RowIDs, m.merged[f.ID] = roaring64.New(), ids
	for _, id := range ids {
		f.RowIDs.Add(uint64(id))
	}
	m.finishMerge = func() {
		defer end()
		if err := s.CommitMerge(m.table, slices.Collect(rows.Partitions()), []*snapshot.Partition{{Files: []*snapshot.File{f}}}); !errors.Is(err, ErrInputGone) {
			m.must(err)
		}
	}
}
