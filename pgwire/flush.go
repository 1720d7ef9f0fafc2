package pgwire

import "context"

func (w *writer) flushIfFull() error {
	if len(w.buffer) < flushBytes {
		return w.err
	}
	return w.flush()
}

func (w *writer) flush() error {
	if w.abandoned != nil {
		w.settle(<-w.abandoned)
		w.abandoned = nil
	}
	if w.err == nil && len(w.buffer) > 0 {
		_, err := w.to.Write(w.buffer)
		w.settle(err)
	}
	return w.reset()
}

// flushRowsIfFull is flushIfFull within a statement, which must be able to stop while its client is not reading.
// The write itself goes on: cutting it short would break a message, and TLS.
func (w *writer) flushRowsIfFull(ctx context.Context) error {
	if len(w.buffer) < flushBytes || w.err != nil {
		return w.err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	earlier, written, data := w.abandoned, make(chan error, 1), w.buffer
	go func() {
		var err error
		if earlier != nil {
			err = <-earlier
		}
		if err == nil {
			_, err = w.to.Write(data)
		}
		written <- err
	}()
	select {
	case err := <-written:
		w.abandoned = nil
		w.settle(err)
		return w.reset()
	case <-ctx.Done():
		w.abandoned, w.buffer = written, nil
		return context.Cause(ctx)
	}
}

func (w *writer) settle(writeErr error) {
	if writeErr != nil {
		w.err = errClientGone
	}
}

func (w *writer) reset() error {
	if w.buffer = w.buffer[:0]; cap(w.buffer) > keptBytes {
		w.buffer = nil
	}
	return w.err
}
