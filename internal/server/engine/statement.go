package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/command/filetable"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/exec"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/sequence"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/sqlfront"
)

// statement is one run of a statement: its snapshot, its memory and its context.
type statement struct {
	*txn.Statement
	storage   rows.Access
	files     filetable.Files
	sequences sequence.Functions
	session   *session
	catalog   pgcatalog.Catalog
	env       function.Env
	// compiler binds what has no parameters.
	compiler sqlfront.Binder

	// The statement has a context of its own, since its rows may be read in later calls.
	// It follows the context of the call that started it until unlink is called.
	cancel context.CancelCauseFunc
	unlink func() bool
	// streaming says that a stream has taken over the duty to close it.
	streaming bool
	// alone makes it lock other writers out of the tables that it changes.
	alone bool
	// explained says that its plan will be shown, and so needs every estimate.
	explained bool
	// audited says that its estimates will be compared with the true counts.
	audited bool
	// loading, unless nil, counts the rows that it writes.
	loading   *progress.Task
	aftermath modify.Aftermath
	// accesses are those of its query, once that is planned.
	accesses []plan.Access
	// invoking lets its workers run one function at a time.
	invoking sync.Mutex
}

// newStatement starts a statement in the current transaction. It must be closed.
func (s *session) newStatement(ctx context.Context) *statement {
	values := s.Settings()
	own, cancel := context.WithCancelCause(context.Background())
	budget, own := s.engine.memory.ForStatement(own)
	store := s.tx.Statement(own, values)
	st := &statement{Statement: store, session: s, cancel: cancel}
	st.sequences = sequence.Functions{Statement: store, Counters: s.engine.db.Sequences(), History: &s.sequences}
	st.catalog = pgcatalog.Catalog{
		Resolver: resolve.In(store), Statement: store, Session: s, Directories: s.engine.directories, Storage: &st.storage, Statistics: st.storage.Statistics,
		Sequences: &st.sequences, Blockers: s.engine.db.Blockers, Notify: s.notify, Usage: s.engine.statements,
		Activity: s.engine.activity, Tally: s.tally, Access: &st.storage, Context: own,
	}
	st.env = function.Env{
		Env: values.Format, StatementTime: time.Now(), Sequences: &st.sequences, Random: &s.random,
		RowLocks: store, Domains: &st.catalog, Context: own, Memory: budget,
	}
	st.env.Now, st.env.Names = s.tx.began, &st.catalog
	st.unlink = context.AfterFunc(ctx, func() { st.cancel(context.Cause(ctx)) })
	st.files = filetable.Files{Caller: store, Storage: &st.storage}
	st.compiler = sqlfront.Binder{Catalog: &st.catalog, Env: &st.env.Env, Files: &st.files, Invoke: st.invoke, Referenced: st.isReferenced}
	st.storage = rows.Access{
		Statement: store, Env: &expr.Env{Env: &st.env}, Compiler: &st.compiler,
		Cache: s.engine.cache, Stats: s.engine.stats, Locations: s.engine.locations, Notify: st.catalog.Notify,
	}
	return st
}

func (st *statement) close() {
	st.unlink()
	st.cancel(errClosed)
	st.aftermath.Close()
	st.Release()
	st.session.tally.Spilled(st.env.Memory.Usage())
	st.env.Memory.Close()
}

// closeUnread closes a statement that has read no rows, and so need not fix the transaction's snapshot.
func (st *statement) closeUnread() {
	st.ForgetSnapshot()
	st.close()
}

// A statement that has lost maxLostRaces races for manyClaims rows or more might never win one
// against a stream of small writers, and locks them out.
const (
	maxLostRaces = 3
	manyClaims   = 1000
)

// attempt gives work a new statement until it does not ask to be run again.
func (s *session) attempt(ctx context.Context, work func(*statement) (*result, error)) (*result, error) {
	s.sendNotices()
	for mark, lostRaces := s.tx.Mark(), 0; ; {
		st := s.newStatement(ctx)
		st.alone = lostRaces >= maxLostRaces
		if r, err := st.carryOut(work); !errors.Is(err, txn.ErrRetry) {
			return r, err
		}
		if st.Claimed() >= manyClaims {
			lostRaces++
		}
		if lostRaces >= maxLostRaces && !st.alone {
			s.tx.RollbackTo(mark) // the writers that it will wait for may be waiting for its claims
		} else {
			s.tx.Retry(mark)
		}
		s.takeNotices()
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
	}
}

func (st *statement) carryOut(work func(*statement) (*result, error)) (*result, error) {
	defer func() {
		if !st.streaming {
			st.close()
		}
	}()
	return work(st)
}

func (st *statement) binder(c command) *sqlfront.Binder {
	binder := st.compiler
	binder.ParameterTypes, binder.Arguments = st.currentTypes(c.parameterTypes), c.arguments
	return &binder
}

func (st *statement) ddl(c command) *ddl.Runner {
	return &ddl.Runner{
		Statement: &define.Statement{
			Definitions: st.Statement, Caller: st.Statement, Locks: st.Statement, Resolver: st.catalog.Resolver,
			Context: st.env.Context, Notify: st.storage.Notify, Binder: st.binder(command{}),
		},
		Storage: &st.storage, Modify: st.modifying(), Reading: st.session.isReading, Position: st.sequences.Position,
		Env: st.storage.Env, Compiler: st.storage.Compiler, Locations: st.storage.Locations, SQL: c.Statement, Evict: st.evict, Started: st.Catalog(), ValueOf: st.session.valueOf,
	}
}

// evaluate returns the value of a command that is an expression.
func (st *statement) evaluate(c command, as types.Type) (types.Value, error) {
	e, err := st.binder(c).BindExpr(c.Node, as)
	if err != nil {
		return types.Null, err
	}
	return expr.Evaluate(st.storage.Env, e)
}

// planned is a query that is ready to run.
type planned struct {
	*plan.Query
	// writes says that it changes or locks rows.
	writes  bool
	workers int
}

// admit refuses a query that the role may not run, or that is too large to. It returns how many workers it may have.
func (st *statement) admit(query *plan.Query) (workers int, _ error) {
	if err := st.authorize(query); err != nil {
		return 0, err
	}
	return st.reserveOperators(query)
}

// plan makes a bound query ready to run.
func (st *statement) plan(query *plan.Query) (planned, error) {
	p, err := st.lock(query)
	if err != nil {
		return p, err
	}
	return st.improve(p)
}

// lock admits a query, and locks the tables that it changes.
func (st *statement) lock(query *plan.Query) (p planned, err error) {
	p.Query, st.accesses = query, query.Accesses
	p.workers, err = st.admit(query)
	plan.Walk(query.Root, func(n plan.Node) {
		if change, ok := n.(*plan.Modify); ok && err == nil {
			p.writes, err = true, modify.Lock(st.changing(), change)
			if change.OnConflict != nil {
				p.workers = 1
			}
		}
	})
	return p, err
}

// improve optimizes a query, and leaves it as many workers as memory allows.
func (st *statement) improve(p planned) (_ planned, err error) {
	st.audited = st.session.engine.metrics.Audits(p.Query)
	if p.Query, err = st.optimize(p.Query); err == nil {
		p.workers = st.storage.Workers(p.workers).For(widest(p.Root)).Count
	}
	return p, err
}

func (st *statement) optimize(query *plan.Query) (*plan.Query, error) {
	values := st.Settings()
	return optimizer.Optimize(query, optimizer.Options{
		Env: st.storage.Env, Stats: st.statistics, GuessOnly: !values.UseStatistics, ErrorType: stats.ErrorType(values),
		RuntimeFilters: values.RuntimeFilters, Explain: st.explained || st.audited, Disabled: values.DisabledRules, MayRead: st.mayRead,
	})
}

func (st *statement) mayRead(table *schema.Table) bool { return st.Rights().MayRead(table) }

func (st *statement) statistics(table *schema.Table) *stats.Table {
	if table.Kind == schema.Virtual {
		return stats.Given(table, int64(st.catalog.Size(table)))
	}
	return st.storage.Statistics(table)
}

// run runs a query to its end, and returns how many rows it changed. profile may be nil.
func (st *statement) run(p planned, profile *plan.Profile, emit emitter) (int64, error) {
	outcome, err := exec.Run(&exec.Env{
		Function: &st.env, Workers: p.workers, TempDir: st.DB().TempDir(), Source: st.source, Sink: st.sink, Profile: profile, Summarized: st.countSummary,
	}, p.Root, emit)
	if err == nil && p.writes {
		err = st.settle()
	}
	return outcome.RowsChanged, st.conceal(p.Query, err)
}

func (st *statement) source(table *schema.Table) (plan.Source, error) {
	if !table.HasFiles() {
		return st.catalog.Source(table), nil
	}
	if table.View != nil && table.View.Unpopulated {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `materialized view "%s" has not been populated`, table.Name).
			WithHint("Use the REFRESH MATERIALIZED VIEW command.")
	}
	source, fileBytes, err := st.storage.SourceOf(table).Scan()
	if err != nil {
		return nil, st.storage.Conceal(table, err)
	}
	return st.session.engine.metrics.Watch(source, fileBytes, st.audited, st), nil
}

// write plans and runs a query that returns nothing, and returns how many rows it changed.
func (st *statement) write(query *plan.Query) (int64, error) {
	p, err := st.plan(query)
	if err != nil {
		return 0, err
	}
	return st.run(p, nil, discardRows)
}
