package pgwire

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// copyFormats returns the overall format of a COPY, and the same for each column.
func copyFormats(binary bool, columns int) (byte, []uint16) {
	codes := make([]uint16, columns)
	for i := range codes {
		codes[i] = uint16(formatCode(binary))
	}
	return byte(formatCode(binary)), codes
}

// CopyIn implements backend.Client.
func (c *conn) CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error) {
	// While the data is being read, a read fails if the client goes away.
	c.watcher.stop()
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.socket.SetReadDeadline(time.Now()) // fails only on a closed socket, where no read blocks
		close(woken)
	})
	c.endCopyIn = func() {
		if !stop() {
			<-woken
			c.clearReadDeadline()
		}
	}
	overall, codes := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: codes})
	return &copyReader{ctx: ctx, conn: c}, c.out.flush()
}

// copyReader joins the bodies of CopyData messages.
type copyReader struct {
	ctx  context.Context
	conn *conn
	err  error
}

func (r *copyReader) Read(p []byte) (n int, err error) {
	for r.err == nil && r.conn.in.unread == 0 {
		r.err = r.nextMessage()
	}
	if r.err == nil {
		n, r.err = r.conn.in.copyData(p)
	}
	if r.err != nil && r.ctx.Err() != nil {
		r.err = context.Cause(r.ctx)
	}
	return n, r.err
}

func (r *copyReader) nextMessage() error {
	// A wait that is interrupted here has consumed nothing, so the connection can go on.
	if err := r.conn.in.awaitHeader(); err != nil {
		return err
	}
	kind, body, err := r.conn.in.message()
	if err == nil {
		switch kind {
		case 'd', 'H', 'S':
			// Drivers send Flush and Sync after every Execute, before they know that it was a COPY.
			return nil
		case 'c':
			r.conn.watcher.start()
			return io.EOF
		case 'f':
			return pgerr.New(pgerr.QueryCanceled, "COPY from stdin failed: %s", bytes.TrimSuffix(body, []byte{0}))
		}
		err = protocolViolation("unexpected message type 0x%02X during COPY from stdin", kind)
	}
	r.conn.end(err)
	return err
}

// CopyOut implements backend.Client.
func (c *conn) CopyOut(ctx context.Context, binary bool, columns int) io.WriteCloser {
	overall, codes := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: codes})
	return copyWriter{ctx, &c.out}
}

type copyWriter struct {
	ctx context.Context
	out *writer
}

func (w copyWriter) Write(p []byte) (int, error) {
	if len(p) > maxRowBytes {
		return 0, errRowTooLarge
	}
	start := len(w.out.buffer)
	w.out.buffer = append(beginMessage(w.out.buffer, 'd'), p...)
	endMessage(w.out.buffer, start)
	return len(p), w.out.flushRowsIfFull(w.ctx)
}

func (w copyWriter) Close() error {
	w.out.send(&pgproto3.CopyDone{})
	return w.out.err
}
