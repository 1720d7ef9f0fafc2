package subscriber

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

const (
	// feedbackInterval is how often the publisher hears of our position at least, and is asked for its own.
	feedbackInterval = time.Second
	// receiveTimeout is after how long a silent publisher is taken for gone.
	receiveTimeout = publisher.SenderTimeout * 3 / 2
	// streamingVersion is the first that can send a transaction before it commits.
	streamingVersion = 14
	originVersion    = 16
)

// stream is a replication connection. One goroutine fills the inbox from it, and another answers, however long applying takes.
type stream struct {
	ctx   context.Context
	stop  context.CancelFunc
	conn  *publisher.Conn
	group task.Group
	inbox inbox

	decoder   decoder
	retrace   retrace
	confirmed atomic.Uint64
	answer    chan struct{}
}

// openStream takes the slot, and asks for the transactions that commit from a position on.
func (f *feed) openStream(from pglogrepl.LSN) (*stream, error) {
	conn, err := connect(f.ctx, f.definition, publisher.ForReplication)
	if err != nil {
		return nil, err
	}
	// The replication grammar has only plain strings.
	names := publisher.Joined(f.definition.Publications, publisher.Identifier)
	arguments := []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", strings.ReplaceAll(names, "'", "''"))}
	if f.definition.Streaming && conn.Version >= streamingVersion {
		arguments[0] = "proto_version '2', streaming 'on'"
	}
	if f.definition.Origin == noOrigin && conn.Version >= originVersion {
		arguments = append(arguments, "origin 'none'")
	}
	err = pglogrepl.StartReplication(f.ctx, conn.PgConn, publisher.Identifier(f.definition.Slot), from, pglogrepl.StartReplicationOptions{PluginArgs: arguments})
	if err != nil {
		conn.Close()
		return nil, publisher.Failure(f.ctx, err)
	}
	s := &stream{conn: conn, answer: make(chan struct{}, 1), decoder: newDecoder(f.DB.TempDir(), f.bufferBytes()/spoolShare)}
	s.ctx, s.stop = context.WithCancel(f.ctx)
	s.inbox = inbox{limit: f.bufferBytes(), status: &f.status, arrived: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
	f.status.change(func(s *status) { s.Applied, s.Received = uint64(f.position), uint64(f.position) })
	return s, nil
}

// start fills the inbox with the transactions that follow the stretch to retrace.
func (s *stream) start(r retrace) {
	s.retrace = r
	s.confirmed.Store(uint64(r.from))
	for _, loop := range []func() error{s.receive, s.feedBack} {
		s.group.Go(func() error {
			s.inbox.fail(task.Do(loop))
			return nil
		})
	}
}

func (s *stream) close() {
	s.stop()
	_ = s.conn.Conn().Close()
	_ = s.group.Wait()
	s.conn.Close()
	s.decoder.close()
	for _, t := range s.inbox.waiting {
		t.close()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// confirm lets the publisher discard its log up to a position, which is durable here.
func (s *stream) confirm(position pglogrepl.LSN) {
	s.confirmed.Store(uint64(position))
	signal(s.answer)
}

func (s *stream) feedBack() error {
	ticker := time.NewTicker(feedbackInterval)
	defer ticker.Stop()
	for asks := true; ; {
		update := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(s.confirmed.Load()), ReplyRequested: asks}
		if err := pglogrepl.SendStandbyStatusUpdate(s.ctx, s.conn.PgConn, update); err != nil {
			// The receiver finds out why, from what the publisher said last.
			<-s.ctx.Done()
		}
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-s.answer:
			asks = false
		case <-ticker.C:
			asks = true
		}
	}
}

func (s *stream) receive() error {
	var armed time.Time
	for {
		now := time.Now()
		if now.Sub(armed) > feedbackInterval {
			armed = now
			if err := s.conn.Conn().SetReadDeadline(now.Add(receiveTimeout)); err != nil {
				return publisher.Failure(s.ctx, err)
			}
		}
		message, err := s.conn.Frontend().Receive()
		switch message := message.(type) {
		case nil:
			err = publisher.Failure(s.ctx, err)
		case *pgproto3.CopyData:
			err = s.take(message.Data)
		case *pgproto3.ErrorResponse:
			err = publisher.Failure(s.ctx, pgconn.ErrorResponseToPgError(message))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = pgerr.New(pgerr.ConnectionFailure, "%w is shutting down", publisher.ErrRemote)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) take(data []byte) error {
	switch {
	case len(data) == 0:
		return errMalformed
	case data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return errMalformed
		}
		// Every transaction that committed before its position has been sent. The next tick answers it.
		if s.decoder.open != nil {
			return nil
		}
		if err := s.pass(keepalive.ServerWALEnd); err != nil {
			return err
		}
		s.inbox.reach(keepalive.ServerWALEnd, keepalive.ServerTime)
		return nil
	case data[0] != pglogrepl.XLogDataByteID:
		return nil
	}
	message, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return errMalformed
	}
	t, err := s.decoder.decode(message.WALData)
	if t == nil || err != nil {
		return err
	}
	if t.commit < s.retrace.until {
		defer t.close()
		return s.retrace.meet(t)
	}
	if err := s.pass(t.commit); err != nil {
		t.close()
		return err
	}
	return s.inbox.add(s.ctx, t, message.ServerTime)
}

// pass notes that the stream has come to a position. The slot stays back until the stretch that is retraced has proved right.
func (s *stream) pass(position pglogrepl.LSN) error {
	if s.retrace.from == s.retrace.until || position < s.retrace.until {
		return nil
	}
	if err := s.retrace.finish(); err != nil {
		return err
	}
	s.confirm(s.retrace.until)
	return nil
}
