package rows

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// Conceals reports whether the role must not be told of a foreign table's files, since it may not read all of the table.
// Their names show the values of partitions, and what is said of them quotes other values, which a view may hide.
func (a *Access) Conceals(table *schema.Table) bool {
	return table.Kind == schema.Foreign && !a.Statement.Rights().MayRead(table)
}

// NotifierFor returns what takes the notices and warnings about a table's files.
func (a *Access) NotifierFor(table *schema.Table) pgerr.Notifier {
	if a.Conceals(table) {
		return func(pgerr.Severity, *pgerr.Error) {}
	}
	return a.Notify
}
