package rows

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// conceals reports whether the role must not be told of a foreign table's files, since it may not read all of the table.
// Their names show the values of partitions, and what is said of them quotes other values, which a view may hide.
func (a *Access) conceals(table *schema.Table) bool {
	return table.Kind == schema.Foreign && !a.Statement.Rights().MayRead(table)
}

// NotifierFor returns what takes the notices and warnings about a table's files.
func (a *Access) NotifierFor(table *schema.Table) pgerr.Notifier {
	if a.conceals(table) {
		return func(pgerr.Severity, *pgerr.Error) {}
	}
	return a.Notify
}

// Conceal returns what the role may be told of an error, which may be nil, in listing or reading a table's files.
func (a *Access) Conceal(table *schema.Table, err error) error {
	if err == nil || !a.conceals(table) {
		return err
	}
	switch code := pgerr.From(err).Code; {
	case a.Env.Context.Err() != nil:
		return context.Cause(a.Env.Context)
	case code == pgerr.OutOfMemory:
		return pgerr.New(code, "out of memory while reading %q", table.Name)
	default:
		return pgerr.New(code, "a file of %q cannot be read", table.Name).WithHint("A role that may read all its rows is told why.")
	}
}
