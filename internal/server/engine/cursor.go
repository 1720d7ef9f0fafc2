package engine

import (
	"context"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Bits of DeclareCursorStmt.Options.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

func (s *session) declare(ctx context.Context, c command, stmt *pg_query.DeclareCursorStmt) (*result, error) {
	hold := stmt.Options&cursorHold != 0
	if !hold && !s.tx.outlastsStatement() {
		return nil, s.requireBlock("DECLARE CURSOR")
	}
	query := c.inner(stmt.Query)
	r, err := s.startQuery(ctx, query)
	if err != nil {
		return nil, err
	}
	columns, binary := slices.Clone(r.columns), stmt.Options&cursorBinary != 0
	for i := range columns {
		columns[i].Binary = binary
	}
	p := &portal{
		command: query, treeBytes: query.footprint(), columns: columns, result: r, hold: hold, binary: binary,
		scroll: stmt.Options&cursorScroll != 0, noScroll: stmt.Options&cursorNoScroll != 0,
	}
	if p.scroll && p.noScroll {
		r.close()
		return nil, pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	} else if !p.noScroll {
		p.history = s.newSpool(columnTypes(columns))
	}
	return tagged("DECLARE CURSOR", s.addPortal(stmt.Portalname, p))
}

// detachCursors reads the rest of each cursor that is to outlive the transaction.
func (s *session) detachCursors(ctx context.Context) error {
	for _, p := range s.portals {
		if !p.detached {
			if err := s.detach(ctx, p.result); err != nil {
				return err
			}
			p.detached = true
			if err := s.rest(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// isReading reports whether a cursor or a started portal of this transaction scans a table, or the caller of a running function uses it.
func (s *session) isReading(table types.OID) bool {
	for _, p := range s.portals {
		if !p.detached && p.result != nil && slices.Contains(p.result.scanned, table) {
			return true
		}
	}
	return s.callersUse(table, func(plan.Access) bool { return true })
}

// fetchColumns returns the columns that a FETCH would give now, or nil.
func (s *session) fetchColumns(stmt *pg_query.FetchStmt) []backend.Column {
	if p := s.portals[stmt.Portalname]; p != nil && !stmt.Ismove {
		return p.columns
	}
	return nil
}

// fetch is FETCH and MOVE.
func (s *session) fetch(ctx context.Context, c command, stmt *pg_query.FetchStmt) (*result, error) {
	p, err := s.findPortal("cursor", stmt.Portalname)
	if err != nil {
		return nil, err
	}
	if p.columns == nil || p.command.Node.GetFetchStmt() != nil {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", stmt.Portalname)
	}
	if err := c.checkColumns(s.fetchColumns(stmt)); err != nil {
		return nil, err
	}
	if err := s.open(ctx, stmt.Portalname, p); err != nil {
		return nil, err
	}
	count, err := p.prepareFetch(ctx, stmt)
	if err != nil {
		return nil, err
	}
	// The rows are read before the call that ctx belongs to returns.
	read := func(emit emitter) (rows int64, err error) {
		if count < 0 {
			rows, err = p.readBackward(ctx, -count, emit)
		} else {
			rows, err = p.read(ctx, count, emit)
		}
		if err != nil {
			return rows, err
		}
		return rows, s.rest(ctx, p)
	}
	if stmt.Ismove {
		moved, err := read(discardRows)
		return &result{tag: countedTag("MOVE", moved)}, err
	}
	produce := func(emit emitter) error {
		_, err := read(emit)
		return err
	}
	return &result{tag: "FETCH", counted: true, columns: p.columns, rows: &stream{produce: produce}, names: p.result.names}, nil
}

// prepareFetch moves past the rows that a FETCH skips. It returns how many to read, which is negative for backward.
func (p *portal) prepareFetch(ctx context.Context, stmt *pg_query.FetchStmt) (int64, error) {
	count := stmt.HowMany
	switch {
	case stmt.Direction == pg_query.FetchDirection_FETCH_ABSOLUTE && count >= 0:
		return p.seek(ctx, count)
	case stmt.Direction == pg_query.FetchDirection_FETCH_ABSOLUTE:
		if _, err := p.read(ctx, allRows, discardRows); err != nil {
			return 0, err
		}
		return p.seek(ctx, p.row()+count)
	case count == 0 && (p.pastEnd || p.position == 0):
		return 0, nil
	case count == 0 || stmt.Direction == pg_query.FetchDirection_FETCH_RELATIVE:
		return p.seek(ctx, p.row()+count)
	case stmt.Direction == pg_query.FetchDirection_FETCH_BACKWARD:
		return -count, nil
	}
	return count, nil
}

func (s *session) closeCursor(stmt *pg_query.ClosePortalStmt) (tag string, err error) {
	if stmt.Portalname == "" {
		s.closePortals(func(*portal) bool { return true })
		return "CLOSE CURSOR ALL", nil
	}
	_, err = s.findPortal("cursor", stmt.Portalname)
	s.ClosePortal(stmt.Portalname)
	return "CLOSE CURSOR", err
}
