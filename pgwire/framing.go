package pgwire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/pgerr"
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
	keptBytes = 1 << 20
)

func protocolViolation(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.ProtocolViolation, format, args...)
}

// reader splits the client's bytes into messages. A body is valid until the next one is read.
type reader struct {
	from *bufio.Reader
	body bytes.Buffer
	// copyLeft is how much of the current CopyData message has not been read.
	copyLeft int
	scratch  [4]byte
}

func newReader(from io.Reader) *reader {
	return &reader{from: bufio.NewReaderSize(from, readBufferBytes)}
}

// packet reads a length and then that many bytes, which is all that a startup packet is.
func (r *reader) packet(limit int) ([]byte, error) {
	length, err := r.length()
	if err != nil {
		return nil, err
	}
	if length > limit {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "message of %d bytes exceeds the limit of %d", length, limit)
	}
	if r.body.Cap() > keptBytes {
		r.body = bytes.Buffer{}
	}
	// The buffer grows as bytes arrive, so a length that is only claimed costs nothing.
	r.body.Reset()
	if _, err := io.CopyN(&r.body, r.from, int64(length)); err != nil {
		return nil, errClientGone
	}
	return r.body.Bytes(), nil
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
	if _, err := r.from.Discard(r.copyLeft); err != nil {
		return 0, nil, errClientGone
	}
	r.copyLeft = 0
	if kind, err = r.from.ReadByte(); err != nil {
		return 0, nil, errClientGone
	}
	switch kind {
	case 'd':
		r.copyLeft, err = r.length()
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
	n, err := r.from.Read(p[:min(len(p), r.copyLeft)])
	r.copyLeft -= n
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
