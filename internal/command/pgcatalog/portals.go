package pgcatalog

import (
	"time"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// PreparedStatement is a named statement of a session. Results is nil if it returns no rows.
type PreparedStatement struct {
	Name, Text          string
	Made                time.Time
	Parameters, Results []types.Type
	// FromSQL says that PREPARE made it, and not a Parse message.
	FromSQL bool
}

// Cursor is an open cursor or portal of a session.
type Cursor struct {
	Name, Text           string
	Made                 time.Time
	Hold, Binary, Scroll bool
}

func init() {
	// Every run is planned afresh, and none is counted.
	define(12095, "pg_prepared_statements", `name text, statement text, prepare_time timestamptz, parameter_types regtype[], result_types regtype[],
		from_sql bool, generic_plans int8 = 0, custom_plans int8 = null`, func(l *listing) {
		for _, s := range l.Session.PreparedStatements() {
			l.add(text(s.Name), text(s.Text), timeOrNull(s.Made), typeList(s.Parameters), pick(s.Results != nil, typeList(s.Results), null), flag(s.FromSQL))
		}
	})
	define(12077, "pg_cursors", "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz",
		func(l *listing) {
			for _, c := range l.Session.Cursors() {
				l.add(text(c.Name), text(c.Text), flag(c.Hold), flag(c.Binary), flag(c.Scroll), timeOrNull(c.Made))
			}
		})
}

func typeList(listed []types.Type) types.Value {
	return types.PackArray(function.TypeNamed("regtype[]"), each(listed, typeOID)...)
}
