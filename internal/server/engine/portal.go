package engine

import (
	"context"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
)

// portal is a statement with its arguments, and its place in the rows. Bind and DECLARE both make one.
type portal struct {
	number  int64
	made    time.Time
	command command
	// treeBytes is the memory of the command's tree, unless that is a prepared statement's.
	treeBytes int64
	// columns carries the formats that the client asked for.
	columns []backend.Column
	// result is nil until the statement has started.
	result *result
	// position counts the rows read. pastEnd is set once a read has found too few.
	position int64
	pastEnd  bool
	failed   bool
	// suspended says that the last Execute left rows unread.
	suspended bool
	// hasRested says that it is among the engine's idle portals.
	hasRested bool

	// hold makes a cursor outlive its transaction, and detached says that it has.
	hold, detached bool
	// history is nil for a portal that cannot move backward.
	history *spool
	// These are options of DECLARE.
	binary, scroll, noScroll bool
}

func (s *session) Bind(ctx context.Context, name, statement string, arguments []backend.Argument, results backend.Formats) error {
	p, err := s.findPrepared(statement)
	if err != nil {
		return err
	}
	if len(arguments) != len(p.parameterTypes) {
		return pgerr.New(pgerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d",
			len(arguments), statement, len(p.parameterTypes))
	}
	if err := s.admit(p.Node); err != nil {
		return err
	}
	values, err := s.decodeArguments(ctx, p.parameterTypes, arguments)
	if err != nil {
		return err
	}

	c := p.with(values)
	if fetch := p.Node.GetFetchStmt(); fetch != nil {
		// The cursor may not be the one that had the name when the statement was prepared.
		c.promised = s.fetchColumns(fetch)
	}
	columns := slices.Clone(c.promised)
	if columns != nil && !results.Fits(len(columns)) {
		return pgerr.New(pgerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", len(results), len(columns))
	}
	for i := range columns {
		columns[i].Binary = results.Binary(i)
	}
	if name == "" {
		s.ClosePortal(name)
	}
	return s.addPortal(name, &portal{command: c, columns: columns})
}

// maxPortals bounds the goroutines and the files of a session's paused queries.
const maxPortals = 1000

func (s *session) addPortal(name string, p *portal) error {
	if s.portals[name] != nil {
		p.result.close()
		return pgerr.New(pgerr.DuplicateCursor, "cursor %q already exists", name)
	}
	err := s.footprints.take(p.footprint())
	if err == nil && len(s.portals) >= maxPortals {
		s.footprints.giveBack(p.footprint())
		err = pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d open cursors and portals", maxPortals)
	}
	if err != nil {
		p.result.close()
		return err
	}
	s.portalsMade++
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	p.number, p.made, s.portals[name] = s.portalsMade, time.Now(), p
	return nil
}

// findPortal looks up a name. The noun is what the client would call it.
func (s *session) findPortal(noun, name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, "%s %q does not exist", noun, name)
}

func (s *session) DescribePortal(name string) ([]backend.Column, error) {
	p, err := s.findPortal("portal", name)
	if err != nil {
		return nil, err
	}
	if p.columns != nil && s.Status() == backend.Failed {
		return nil, errAborted
	}
	return p.columns, nil
}

func (s *session) Execute(ctx context.Context, name string, maxRows int64) (suspended bool, err error) {
	p, err := s.findPortal("portal", name)
	if err != nil {
		if s.Status() == backend.Failed {
			return false, errAborted // the failure is what closed it
		}
		return false, err
	}
	if p.command.Node == nil {
		s.client.Empty()
		return false, nil
	}
	if err := s.admit(p.command.Node); err != nil {
		return false, err
	}
	if maxRows <= 0 {
		maxRows = allRows
	}

	var sent int64
	began, resumed := time.Now(), p.result != nil
	err = s.timed(ctx, func(ctx context.Context) (err error) {
		if err = s.open(ctx, name, p); err != nil || p.result.rows == nil {
			return err
		}
		if p.command.Node.GetFetchStmt() != nil && maxRows != allRows && p.position == 0 {
			// The cursor moves now, and may be read or closed before this portal is finished.
			if err := s.detach(ctx, p.result); err != nil {
				return err
			}
		}
		sent, err = p.read(ctx, maxRows, s.sender(ctx, p.result, p.columns))
		if err != nil || name == "" && (sent < maxRows || !s.tx.inBlock) {
			return err // it is about to be closed
		}
		return s.rest(ctx, p)
	})
	var tag string
	if err == nil {
		tag = p.result.tagFor(sent)
	}
	s.account(p.command, resumed, began, tag, err)
	if suspended = sent == maxRows; err == nil && !suspended {
		s.complete(tag)
	}
	p.suspended = suspended
	return suspended, err
}

// open starts a portal's statement, unless it has rows that are being read.
func (s *session) open(ctx context.Context, name string, p *portal) (err error) {
	if p.failed || p.result != nil && p.result.rows == nil {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", name)
	}
	if p.result == nil {
		p.failed = true // until it has started: a FETCH could name its own portal
		p.result, err = s.start(ctx, p.command)
		p.failed = err != nil
	}
	return err
}

func (p *portal) read(ctx context.Context, limit int64, emit emitter) (int64, error) {
	sent, err := p.reread(ctx, limit, emit)
	if err == nil && sent < limit {
		var fresh int64
		fresh, err = p.result.rows.read(ctx, limit-sent, p.remember(emit))
		sent += fresh
	}
	p.position, p.pastEnd, p.failed = p.position+sent, p.pastEnd || sent < limit, err != nil
	if p.pastEnd || p.failed {
		p.result.close()
	}
	return sent, err
}

func (s *session) RanWhole(name string) bool {
	p := s.portals[name]
	return p != nil && p.result != nil && p.result.whole
}

func (s *session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		s.namesMu.Lock()
		delete(s.portals, name)
		s.namesMu.Unlock()
		s.engine.idle.leave(p)
		p.history.close()
		s.footprints.giveBack(p.footprint())
		p.result.close()
		if p.suspended {
			s.countUsage(p.command, true, 0, "", nil) // its scans have only now told what they read
		}
	}
}

func (s *session) closePortals(matches func(*portal) bool) {
	for name, p := range s.portals {
		if matches(p) {
			s.ClosePortal(name)
		}
	}
}
