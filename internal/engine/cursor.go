package engine

import (
	"context"
	"math"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/backend"
	"github.com/winnowdb/winnow/internal/pgerr"
)

// Bits of DeclareCursorStmt.Options.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

func (s *session) declare(ctx context.Context, c command, stmt *pg_query.DeclareCursorStmt) error {
	hold := stmt.Options&cursorHold != 0
	switch {
	case stmt.Options&cursorScroll != 0:
		return pgerr.Unsupported("DECLARE SCROLL CURSOR")
	case !hold && !s.tx.outlastsStatement():
		return s.requireBlock("DECLARE CURSOR")
	}
	query := c.inner(stmt.Query)
	r, err := s.startQuery(ctx, query)
	if err != nil {
		return err
	}
	columns := slices.Clone(r.columns)
	for i := range columns {
		columns[i].Binary = stmt.Options&cursorBinary != 0
	}
	return s.addPortal(stmt.Portalname, &portal{
		command: query, columns: columns, result: r, hold: hold, noScroll: stmt.Options&cursorNoScroll != 0,
	})
}

// detachCursors reads the rest of each cursor that is to outlive the transaction.
func (s *session) detachCursors(ctx context.Context) error {
	for _, p := range s.portals {
		if !p.detached {
			if err := s.detach(ctx, p.result); err != nil {
				return err
			}
			p.detached = true
		}
	}
	return nil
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
	skip, take, err := p.movement(stmt)
	if err != nil {
		return nil, err
	}
	if _, err := p.read(ctx, skip, discardRows); err != nil {
		return nil, err
	}
	if stmt.Ismove {
		moved, err := p.read(ctx, take, discardRows)
		return &result{tag: countedTag("MOVE", moved)}, err
	}
	// The rows are read before the call that ctx belongs to returns.
	produce := func(emit emitter) error {
		_, err := p.read(ctx, take, emit)
		return err
	}
	return &result{tag: "FETCH", counted: true, columns: p.columns, rows: &stream{produce: produce}, names: p.result.names}, nil
}

// movement returns how many rows a FETCH passes over, and how many it then takes.
func (p *portal) movement(stmt *pg_query.FetchStmt) (skip, take int64, err error) {
	count, single := stmt.HowMany, true
	switch stmt.Direction {
	case pg_query.FetchDirection_FETCH_BACKWARD:
		count, single = -count, false
	case pg_query.FetchDirection_FETCH_FORWARD:
		single = false
	case pg_query.FetchDirection_FETCH_ABSOLUTE:
		if count -= p.position; stmt.HowMany < 0 || stmt.HowMany == 0 && (p.position > 0 || p.pastEnd) || count <= 0 && p.pastEnd {
			count = math.MinInt64
		}
	}
	onRow := p.position > 0 && !p.pastEnd
	switch {
	case count > 0 && single:
		return count - 1, 1, nil
	case count > 0, count == 0 && !onRow:
		return 0, count, nil
	case p.noScroll:
		return 0, 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward")
	}
	return 0, 0, pgerr.Unsupported("moving a cursor backward, or reading a row again")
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
