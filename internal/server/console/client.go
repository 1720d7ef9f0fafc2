package console

import (
	"context"
	"io"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// client implements backend.Client. The request whose turn it is sets the fields for what it expects.
type client struct {
	notify  pgerr.Notifier
	rows    func(*types.Env, *vector.Batch) error
	copyIn  io.Reader
	copyOut io.Writer
	// tag is that of the last statement to complete.
	tag string
}

func (c *client) Notice(severity pgerr.Severity, notice *pgerr.Error) {
	if c.notify != nil {
		c.notify(severity, notice)
	}
}

func (c *client) Describe([]backend.Column) {}
func (c *client) Empty()                    {}
func (c *client) Complete(tag string)       { c.tag = tag }

func (c *client) Rows(_ context.Context, _ []backend.Column, env *types.Env) func(*vector.Batch) error {
	return func(batch *vector.Batch) error { return c.rows(env, batch) }
}

func (c *client) CopyIn(context.Context, bool, int) (io.Reader, error) {
	if c.copyIn == nil {
		return nil, pgerr.Unsupported("COPY FROM STDIN in the console").WithHint("Drop the file on the page.")
	}
	return c.copyIn, nil
}

func (c *client) CopyOut(context.Context, bool, int) io.WriteCloser { return copyOutput{c.copyOut} }

var errCopyOut = pgerr.Unsupported("COPY TO STDOUT in the console").WithHint("Run the query, and download its result.")

// copyOutput refuses the data if it has nowhere to send it.
type copyOutput struct{ to io.Writer }

func (o copyOutput) Write(data []byte) (int, error) {
	if o.to == nil {
		return 0, errCopyOut
	}
	return o.to.Write(data)
}

func (o copyOutput) Close() error {
	if o.to == nil {
		return errCopyOut
	}
	return nil
}
