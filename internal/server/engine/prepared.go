package engine

import (
	"context"
	"slices"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// prepared is a statement made by Parse or by PREPARE. Unless it has a [keptPlan], each run is bound and planned
// afresh, with its parameter values and the statistics of the moment.
type prepared struct {
	// command has the parameter types and no values. Its Node is nil for an empty statement.
	command
	columns []backend.Column
	made    time.Time
	fromSQL bool
	size    int64
}

func (s *session) Prepare(ctx context.Context, name, sql string, parameterTypes []types.OID) error {
	if name == "" {
		s.CloseStatement(name)
	}
	statements, footprint, err := s.parse(sql)
	s.footprints.giveBack(footprint) // what is kept is counted as a prepared statement
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return pgerr.New(pgerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	var c command
	if len(statements) == 1 {
		c.Statement = statements[0]
	}
	for _, oid := range parameterTypes {
		var declared types.Type
		if oid != 0 && oid != types.UnknownOID {
			var err error
			if declared, err = s.typeByOID(oid); err != nil {
				return pgerr.Unsupported("a parameter of the type with OID %d", oid)
			}
		}
		c.parameterTypes = append(c.parameterTypes, declared)
	}
	return s.timed(ctx, func(ctx context.Context) error { return s.prepare(ctx, name, &prepared{command: c}) })
}

func (s *session) prepare(ctx context.Context, name string, p *prepared) (err error) {
	p.size = p.command.footprint() + handleBytes
	if err := s.footprints.take(p.size); err != nil {
		return err
	}
	defer func() {
		if s.prepared[name] != p {
			s.release(p)
		}
	}()
	if p.Node.GetInsertStmt() != nil {
		p.kept = &keptPlan{}
	}
	if c := p.command; c.Node != nil {
		if err := s.admit(c.Node); err != nil {
			return err
		}
		if p.parameterTypes, p.columns, err = s.describe(ctx, c); err != nil {
			return err
		}
	}
	if i := slices.Index(p.parameterTypes, types.Type{}); i >= 0 {
		return pgerr.New(pgerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	if s.prepared[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	s.prepared[name], p.made = p, time.Now()
	return nil
}

func (s *session) findPrepared(name string) (*prepared, error) {
	switch p := s.prepared[name]; {
	case p != nil:
		return p, nil
	case name == "":
		return nil, pgerr.New(pgerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, pgerr.New(pgerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

func (s *session) DescribeStatement(name string) ([]types.Type, []backend.Column, error) {
	p, err := s.findPrepared(name)
	if err != nil {
		return nil, nil, err
	}
	if p.columns != nil && s.Status() == backend.Failed {
		return nil, nil, errAborted
	}
	return p.parameterTypes, p.columns, nil
}

func (s *session) CloseStatement(name string) {
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	if p := s.prepared[name]; p != nil {
		delete(s.prepared, name)
		s.release(p)
	}
}

func (s *session) release(p *prepared) {
	s.footprints.giveBack(p.size)
	s.forget(p.kept)
}

// with returns the statement with values for its parameters.
func (p *prepared) with(arguments []types.Value) command {
	c := p.command
	c.arguments, c.promised = arguments, p.columns
	return c
}

// checkColumns refuses a result that differs from what the client was told when the statement was prepared.
func (c command) checkColumns(columns []backend.Column) error {
	same := func(a, b backend.Column) bool {
		return a.Name == b.Name && a.Type.OID() == b.Type.OID() && a.Type.Mod == b.Type.Mod
	}
	if c.promised == nil || slices.EqualFunc(c.promised, columns, same) {
		return nil
	}
	changed := pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
	changed.Routine = "RevalidateCachedQuery" // on seeing this, pgJDBC prepares the statement again
	return changed
}

// prepareInSQL is PREPARE.
func (s *session) prepareInSQL(ctx context.Context, c command, stmt *pg_query.PrepareStmt) (*result, error) {
	inner := command{Statement: c.inner(stmt.Query).Statement}
	st := s.newStatement(ctx)
	defer st.closeUnread()
	for _, name := range stmt.Argtypes {
		declared, err := sqlfront.ResolveType(&st.catalog, name.GetTypeName())
		if err != nil {
			return nil, err
		}
		if declared = declared.Unmodified(); declared == types.Unknown {
			declared = types.Type{}
		}
		inner.parameterTypes = append(inner.parameterTypes, declared)
	}
	return tagged("PREPARE", s.prepare(ctx, stmt.Name, &prepared{command: inner, fromSQL: true}))
}

// preparedColumns returns the columns that an EXECUTE would give now, or nil.
func (s *session) preparedColumns(name string) []backend.Column {
	if p := s.prepared[name]; p != nil {
		return p.columns
	}
	return nil
}

// resolve returns the prepared statement that an EXECUTE stands for, with its arguments, and any other command as it is.
func (s *session) resolve(ctx context.Context, c command) (command, error) {
	stmt := c.Node.GetExecuteStmt()
	if stmt == nil {
		return c, nil
	}
	p, err := s.findPrepared(stmt.Name)
	if err != nil {
		return c, err
	}
	if p.Node == nil || p.Node.GetExecuteStmt() != nil {
		return c, pgerr.Unsupported("EXECUTE of a statement that is empty, or itself an EXECUTE")
	}
	if len(stmt.Params) != len(p.parameterTypes) && len(p.parameterTypes) > 0 {
		return c, pgerr.New(pgerr.SyntaxError, "wrong number of parameters for prepared statement %q", stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(p.parameterTypes), len(stmt.Params))
	}
	st := s.newStatement(ctx)
	defer st.close()
	arguments := make([]types.Value, len(p.parameterTypes))
	for i, parameterType := range st.currentTypes(p.parameterTypes) {
		if arguments[i], err = st.evaluate(c.inner(stmt.Params[i]), parameterType); err != nil {
			return c, err
		}
	}
	resolved := p.with(arguments)
	resolved.elsewhere = true
	return resolved, c.checkColumns(p.columns)
}

func (s *session) deallocate(stmt *pg_query.DeallocateStmt) (tag string, err error) {
	if stmt.Name == "" {
		s.deallocateAll()
		return "DEALLOCATE ALL", nil
	}
	_, err = s.findPrepared(stmt.Name)
	s.CloseStatement(stmt.Name)
	return "DEALLOCATE", err
}

func (s *session) deallocateAll() {
	for name := range s.prepared {
		if name != "" {
			s.CloseStatement(name)
		}
	}
}

// typeByOID finds a type that a client names, before there is a statement.
func (s *session) typeByOID(oid types.OID) (types.Type, error) {
	object := s.newestCatalog().Object(oid &^ types.ArrayOffset)
	t, ok := schema.TypeOf(object)
	switch {
	case !ok || object.Path().Database != s.store.Database():
		return types.Lookup(oid)
	case oid != t.OID():
		t, _ = types.ArrayOf(t)
	}
	return t, nil
}

// currentTypes returns the types of parameters as they are defined now, which may be later than they were prepared.
func (st *statement) currentTypes(prepared []types.Type) []types.Type {
	if !slices.ContainsFunc(prepared, types.Type.IsDefined) {
		return prepared
	}
	current := slices.Clone(prepared)
	for i, t := range prepared {
		if now, err := st.catalog.TypeByOID(t.OID()); err == nil && t.IsDefined() {
			current[i] = now
		}
	}
	return current
}
