package engine

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/command/pgcatalog"
)

// PreparedStatements implements pgcatalog.Session.
func (s *session) PreparedStatements() (all []pgcatalog.PreparedStatement) {
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.prepared)) {
		if p := s.prepared[name]; name != "" {
			shown := pgcatalog.PreparedStatement{Name: name, Text: p.Source, Made: p.made, Parameters: p.parameterTypes, FromSQL: p.fromSQL}
			if p.columns != nil {
				shown.Results = columnTypes(p.columns)
			}
			all = append(all, shown)
		}
	}
	return all
}

// Cursors implements pgcatalog.Session.
func (s *session) Cursors() (all []pgcatalog.Cursor) {
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.portals)) {
		if p := s.portals[name]; name != "" {
			all = append(all, pgcatalog.Cursor{Name: name, Text: p.command.Source, Made: p.made, Hold: p.hold, Binary: p.binary, Scroll: !p.noScroll})
		}
	}
	return all
}
