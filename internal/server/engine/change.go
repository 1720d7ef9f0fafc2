package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/exec"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// modifying returns what DDL writes and checks rows with.
func (st *statement) modifying() *modify.Env {
	return &modify.Env{
		Changes: st.Statement, Locks: st.Statement, Storage: &st.storage, Exprs: st.storage.Env, Compiler: &st.compiler,
		Workers: st.Settings().Workers, Alone: st.alone, Plans: followUps{st},
	}
}

// changing is modifying for the changes that have an aftermath.
func (st *statement) changing() *modify.Env {
	env := st.modifying()
	env.Aftermath, env.Tally, env.Directories = &st.aftermath, st.session.tally, st.session.engine.keys
	if !st.session.replicating {
		env.Edited = st.NoteEdit
	}
	return env
}

func (st *statement) isReferenced(table *schema.Table) bool {
	return len(st.Catalog().ReferencesTo(table)) > 0
}

func (st *statement) sink(change *plan.Modify, env *expr.Env) (plan.Sink, error) {
	if change.Stores() {
		if err := st.session.engine.maintainer.Admit(st.env.Context, change.Table.OID); err != nil {
			return nil, err
		}
	}
	sink, err := modify.NewSink(st.changing(), change, env)
	if err == nil && st.loading != nil {
		sink = countedSink{sink, st.loading}
	}
	return sink, err
}

// settle follows the statement's changes through the foreign keys, and makes the tests that are due.
func (st *statement) settle() error {
	defer st.aftermath.Close()
	return modify.Settle(st.changing())
}

// followUps implements modify.Plans. They need no rights: a foreign key was declared by one who had them.
type followUps struct{ st *statement }

func (f followUps) Run(root plan.Node, emit func(*vector.Batch) error) error {
	st := f.st
	// A cascade may run any number of plans, and kernels never release what they reserve.
	env := st.env
	env.Memory = env.Memory.Child()
	defer env.Memory.Close()
	workers := st.storage.Workers(st.Settings().Workers).For(widest(root)).Count
	_, err := exec.Run(&exec.Env{Function: &env, Workers: workers, TempDir: st.DB().TempDir(), Source: st.source, Sink: st.sink}, root, emit)
	return err
}

func (f followUps) NewBuffer(columnTypes []types.Type) plan.Buffer {
	return exec.NewBuffer(columnTypes, f.st.env.Memory, f.st.DB().TempDir())
}

// setConstraints is SET CONSTRAINTS.
func (s *session) setConstraints(ctx context.Context, c command, stmt *pg_query.ConstraintsSetStmt) (*result, error) {
	if !s.tx.outlastsStatement() {
		s.warn(pgerr.NoActiveSQLTransaction, "SET CONSTRAINTS can only be used in transaction blocks")
	}
	return s.attempt(ctx, func(st *statement) (*result, error) {
		defer st.ForgetSnapshot()
		oids, err := st.ddl(c).DeferrableConstraints(stmt)
		if err == nil {
			s.tx.SetConstraints(oids, stmt.Deferred)
			err = st.settle()
		}
		return tagged("SET CONSTRAINTS", err)
	})
}

// checkDeferred makes the tests that have been put off until the commit.
func (s *session) checkDeferred(ctx context.Context) error {
	if !s.tx.HasUnchecked() {
		return nil
	}
	s.tx.SetConstraints(nil, false)
	_, err := s.attempt(ctx, func(st *statement) (*result, error) { return nil, st.settle() })
	return err
}
