package engine

import (
	"context"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/monitor"
	"github.com/winnowdb/winnow/internal/server/subscriber"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// workerSettings keep what is set for a role, a database or the server from a subscription's worker.
var workerSettings = map[string]string{
	"role": "none", "search_path": "pg_catalog", "session_replication_role": "replica", "lock_timeout": "0", "intervalstyle": "postgres",
	"default_transaction_isolation": "read committed", "default_transaction_read_only": "off", "timezone": "UTC",
}

func (e *Engine) startSubscriptions() {
	e.subscriber = subscriber.New(subscriber.Config{
		DB: e.db, Memory: e.memory, Log: e.log,
		Open: func(ctx context.Context, owner *schema.Role, database string, stop func()) (subscriber.WorkerSession, error) {
			login := backend.Login{User: owner.Name, Role: owner.OID, Database: database, Settings: workerSettings, Cancel: stop, Terminate: stop}
			s, err := e.openAs(ctx, owner, login, noClient{})
			if err != nil {
				return nil, err
			}
			s.replicating = true
			s.showRunning("logical replication")
			return subscribing{s}, nil
		},
	})
	e.subscriber.Reconcile()
}

// noClient takes the notices of a worker's statements, which are all that it is sent.
type noClient struct{ backend.Client }

func (noClient) Notice(pgerr.Severity, *pgerr.Error) {}

func subscriptionRoute(tag string) route {
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		s.tx.subscribes, s.replicating = true, true
		defer func() { s.replicating = false }()
		return tagged(tag, s.engine.subscriber.Execute(ctx, subscribing{s}, c.Node))
	}}
}

// Following implements pgcatalog.Session.
func (s *session) Following(subscription types.OID) pgcatalog.Following {
	return s.engine.subscriber.Status(subscription)
}

// subscribing implements subscriber.WorkerSession, for a worker and for a client's statement alike.
type subscribing struct{ *session }

func (s subscribing) Catalog() snapshot.Catalog { return s.newestCatalog() }

func (s subscribing) Notify(severity pgerr.Severity, notice *pgerr.Error) { s.notify(severity, notice) }

func (s subscribing) RequireAlone(name string) error { return s.requireAlone(name) }

func (s subscribing) Commit(ctx context.Context) error {
	s.begin()
	return s.commit(ctx)
}

func (s subscribing) As(role types.OID, work func() error) error {
	s.begin()
	return s.under(guise{role: role}, work)
}

func (s subscribing) Try(_ context.Context, work func() error) error {
	mark := s.begin().Mark()
	err := work()
	if err != nil {
		s.tx.RollbackTo(mark)
	}
	return err
}

func (s subscribing) Run(ctx context.Context, work func(subscriber.Statement) error) error {
	s.begin()
	_, err := s.attempt(ctx, func(st *statement) (*result, error) {
		return nil, work(subscriber.Statement{Statement: st.Statement, Modify: st.changing(), Insert: st.insertFrom})
	})
	return err
}

func (st *statement) insertFrom(table *schema.Table, positions []int, rows plan.Source) error {
	query, err := st.binder(command{}).BindCopyFrom(table, positions, rows, nil)
	if err == nil {
		_, err = st.write(query)
	}
	return err
}

// within gives work the one statement of some text that is not the client's.
func (s subscribing) within(sql string, work func(command) error) error {
	statements, footprint, err := s.parse(sql)
	defer s.footprints.giveBack(footprint)
	c := command{elsewhere: true}
	if err == nil && len(statements) != 1 {
		err = errors.New("a definition from the publisher is not one statement")
	}
	if s.begin(); err == nil {
		c.Statement = statements[0]
		err = work(c)
	}
	return c.locate(err)
}

func (s subscribing) Query(ctx context.Context, sql string) (rows [][]string, _ error) {
	err := s.within(sql, func(c command) error {
		r, err := routeOf(c.Node).run(s.session, ctx, c)
		if err != nil || r.rows == nil {
			return err
		}
		defer r.close()
		_, err = r.rows.read(ctx, allRows, func(batch *vector.Batch) error {
			for row := range batch.Rows {
				texts := make([]string, len(batch.Columns))
				for i, column := range batch.Columns {
					if !column.IsNull(row) {
						texts[i] = types.Format(s.formatOf(r), column.Type, column.Value(row))
					}
				}
				rows = append(rows, texts)
			}
			return nil
		})
		return err
	})
	return rows, err
}

func (s subscribing) CopyFrom(ctx context.Context, sql string, input io.Reader) error {
	return s.within(sql, func(c command) error {
		copying := &copyio.Command{Stmt: c.Node.GetCopyStmt(), Client: givenInput{input: input}, Notify: s.notify}
		_, err := s.attempt(ctx, func(st *statement) (*result, error) {
			_, err := st.copyFrom(copying)
			return nil, err
		})
		return err
	})
}

// givenInput is the client of a COPY FROM whose input is at hand.
type givenInput struct {
	copyio.Client
	input io.Reader
}

func (c givenInput) CopyIn(context.Context, bool, int) (io.Reader, error) { return c.input, nil }
