package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// listing is a virtual table being filled for one scan. A fill may skip the rows that the scan's
// filters reject. They are still applied to those that it makes.
type listing struct {
	*Catalog
	request *plan.ScanRequest
	rows    *vector.Batch
	// narrowed says that rows may have been skipped.
	narrowed bool
	// err, once set, fails the scan.
	err error
}

// add appends a row, as the values of its varying columns.
func (l *listing) add(values ...types.Value) {
	if len(values) != len(l.rows.Columns) {
		panic("wrong number of values for " + l.request.Scan.Table.Name)
	}
	l.rows.AppendRow(values...)
}

// only returns the values to which the scan confines one of the named columns, if it does.
func (l *listing) only(columns ...string) (values []types.Value, confined bool) {
	scan := l.request.Scan
	for _, filter := range slices.Concat(scan.Filters, l.request.RuntimeFilters) {
		if filter.Op != expr.OpEq && filter.Op != expr.OpIn {
			continue
		}
		column, constants := filter.Args[0].Unwrap(), filter.Args[1:]
		if column.Op != expr.OpColumn || filter.Args[0].Type.Kind() != types.Int && !filter.Args[0].Type.Bytewise() ||
			!slices.Contains(columns, scan.Table.Columns[scan.Positions[expr.Position(scan.Columns, column.ID)]].Name) ||
			slices.ContainsFunc(constants, func(e *expr.Expr) bool { return e.Op != expr.OpConst }) {
			continue
		}
		for _, constant := range constants {
			values = append(values, constant.Value)
		}
		l.narrowed = true
		return values, true
	}
	return nil, false
}

// wants reports whether the scan could keep a row with a text in any of the named columns.
func (l *listing) wants(value string, columns ...string) bool {
	values, confined := l.only(columns...)
	return !confined || slices.Contains(values, text(value))
}

// relations returns those whose rows the scan could keep, in order of OID. The named columns hold
// the OID of the relation, or of one of its indexes or constraints.
func (l *listing) relations(columns ...string) []*schema.Table {
	oids, confined := l.only(columns...)
	if !confined {
		return l.contents().relations
	}
	return l.tablesOf(oids)
}

// classes is relations for a scan of pg_class. Since psql finds a table by a pattern, any test of relname narrows it too.
func (l *listing) classes() []*schema.Table {
	const namePosition = 1
	scan := l.request.Scan
	at := slices.Index(scan.Positions, namePosition)
	if _, byOID := l.only("oid"); byOID || at < 0 {
		return l.relations("oid")
	}
	name := scan.Columns[at]
	tests := slices.DeleteFunc(slices.Clone(scan.Filters), func(test *expr.Expr) bool {
		used := expr.Used(test)
		return len(used) != 1 || !used[name.ID] || test.IsVolatile()
	})
	filter, err := expr.CompileFilter(l.request.Env, tests, []expr.Column{name})
	if len(tests) == 0 || err != nil {
		return l.contents().relations
	}
	all := l.contents().parts().classes
	rows, err := filter.Select(&vector.Batch{Columns: all.Columns[namePosition:], Rows: all.Rows})
	if err != nil {
		return l.contents().relations // another filter may guard the test that failed
	}
	l.narrowed = true
	return l.tablesOf(each(rows, func(row uint32) types.Value { return all.Columns[0].Value(int(row)) }))
}

func (l *listing) tablesOf(oids []types.Value) []*schema.Table {
	var tables []*schema.Table
	for _, value := range oids {
		if table := l.tableOf(oidOf(value)); table != nil {
			tables = append(tables, table)
		}
	}
	slices.SortFunc(tables, byOID)
	return slices.Compact(tables)
}
