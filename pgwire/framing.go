package pgwire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	// maxSmallMessage bounds a startup packet, and every message that carries no SQL and no values.
	maxSmallMessage = 10_000
	// maxLargeMessage bounds Query, Parse and Bind. COPY data is streamed, and has no bound.
	maxLargeMessage = 256 << 20

	readBufferBytes = 32 << 10
	// flushBytes is how much output is gathered for one write.
	flushBytes = 64 << 10
	// keptBytes is the largest buffer that is kept for the next message.
	keptBytes = 256 << 10
	// bodyCopies counts a body and what is decoded from it.
	bodyCopies = 2
)

func protocolViolation(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.ProtocolViolation, format, args...)
}

// reader splits the client's bytes into messages. A body is valid until the next one is read.
type reader struct {
	from *bufio.Reader
	body []byte
	// held counts a body that is longer than keptBytes.
	held memory.Reservation
	// unread is how much is left of a CopyData message, or of one that was too long to keep.
	unread  int
	scratch [4]byte
}

func newReader(from io.Reader, budget *memory.Budget) *reader {
	return &reader{from: bufio.NewReaderSize(from, readBufferBytes), held: budget.NewReservation()}
}

// packet reads a length and then that many bytes, which is all that a startup packet is.
// If they do not fit in memory, it fails with 53200, and the next message can still be read.
func (r *reader) packet(limit int) ([]byte, error) {
	length, err := r.length()
	if err != nil {
		return nil, err
	}
	if length > limit {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "message of %d bytes exceeds the limit of %d", length, limit)
	}
	// The buffer grows as bytes arrive, so a length that is only claimed costs little.
	for r.body = r.body[:0]; len(r.body) < length; {
		arrived := len(r.body)
		size := min(length, max(4*arrived, readBufferBytes))
		if size > keptBytes {
			if err := r.held.Resize(bodyCopies * int64(size)); err != nil {
				r.unread = length - arrived
				return nil, err
			}
		}
		r.body = slices.Grow(r.body, size-arrived)[:size]
		if _, err := io.ReadFull(r.from, r.body[arrived:]); err != nil {
			return nil, errClientGone
		}
	}
	return r.body, nil
}

// release ends the use of the last body.
func (r *reader) release() {
	if r.held.Release(); cap(r.body) > keptBytes {
		r.body = nil
	}
}

func (r *reader) length() (int, error) {
	if _, err := io.ReadFull(r.from, r.scratch[:]); err != nil {
		return 0, errClientGone
	}
	length := int(int32(binary.BigEndian.Uint32(r.scratch[:]))) - len(r.scratch)
	if length < 0 {
		return 0, protocolViolation("invalid message length")
	}
	return length, nil
}

// message reads the next message. It leaves the body of a CopyData for copyData, and skips what that left.
func (r *reader) message() (kind byte, body []byte, err error) {
	r.release()
	if _, err := r.from.Discard(r.unread); err != nil {
		return 0, nil, errClientGone
	}
	r.unread = 0
	if kind, err = r.from.ReadByte(); err != nil {
		return 0, nil, errClientGone
	}
	switch kind {
	case 'd':
		r.unread, err = r.length()
	case 'Q', 'P', 'B', 'F':
		body, err = r.packet(maxLargeMessage)
	case 'C', 'D', 'E', 'H', 'S', 'X', 'c', 'f':
		body, err = r.packet(maxSmallMessage)
	default:
		err = protocolViolation("invalid frontend message type %d", kind)
	}
	return kind, body, err
}

// loginMessage reads the client's answer to a request for authentication.
func (r *reader) loginMessage() ([]byte, error) {
	switch kind, err := r.from.ReadByte(); {
	case err != nil, kind == 'X':
		return nil, errClientGone
	case kind != 'p':
		return nil, protocolViolation("expected SASL response, got message type %d", kind)
	}
	return r.packet(maxSmallMessage)
}

// awaitHeader waits until the kind and the length of the next message have arrived.
func (r *reader) awaitHeader() error {
	if _, err := r.from.Peek(1 + len(r.scratch)); err != nil {
		return errClientGone
	}
	return nil
}

// copyData reads from the current CopyData message.
func (r *reader) copyData(p []byte) (int, error) {
	n, err := r.from.Read(p[:min(len(p), r.unread)])
	r.unread -= n
	if err != nil {
		return n, errClientGone
	}
	return n, nil
}

// readAhead buffers input until the buffer is full or reading fails.
func (r *reader) readAhead() error {
	_, err := r.from.Peek(r.from.Size())
	return err
}

// decode fills a message from its body. The library's decoders panic on some malformed bodies.
func decode(message pgproto3.FrontendMessage, body []byte) (err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = protocolViolation("invalid message format")
		}
	}()
	return message.Decode(body)
}

// writer gathers messages for the client. Its first error stays, and every later flush returns it.
type writer struct {
	to     io.Writer
	buffer []byte
	err    error
	// abandoned, unless nil, gives the outcome of a write that a stopped statement left under way.
	abandoned chan error
}

func (w *writer) send(message pgproto3.BackendMessage) {
	extended, err := message.Encode(w.buffer)
	if err != nil {
		w.err = err
		return
	}
	w.buffer = extended
}

// beginMessage appends the start of a message whose length endMessage fills in.
func beginMessage(buffer []byte, kind byte) []byte { return append(buffer, kind, 0, 0, 0, 0) }

// endMessage completes the message that began at start.
func endMessage(buffer []byte, start int) {
	binary.BigEndian.PutUint32(buffer[start+1:], uint32(len(buffer)-start-1))
}
