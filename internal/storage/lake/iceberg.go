package lake

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/lake/icetable"
)

// Iceberg is a foreign table of that server, at the version that was newest when it was opened. It needs no index of ours.
type Iceberg struct {
	*icetable.Table
	ctx       context.Context
	state     *indexState
	summaries objstore.Ref
}

// OpenIceberg reads the table's metadata file.
func (s *Store) OpenIceberg(ctx context.Context, table *schema.Table, workers int) (*Iceberg, error) {
	version, err := s.icebergs.Find(ctx, table.Location, workers)
	if err != nil {
		return nil, err
	}
	t := &Iceberg{ctx: ctx, state: s.stateOf(table), summaries: snapshot.TableFolder(s.files, table.OID).Join(summariesDir)}
	t.Table, err = version.Table(table, t.summaries)
	return t, err
}

// Analyzed reports whether any of the files may have statistics.
func (t *Iceberg) Analyzed() bool { return exists(t.ctx, t.summaries) }

// Note remembers the totals of some rows for [Store.NotedTotals].
func (t *Iceberg) Note(totals snapshot.Totals) { t.state.totals.Store(&totals) }

// NotedTotals returns those of an Iceberg table when it was last read, or zero if it has not been since the server started.
func (s *Store) NotedTotals(table *schema.Table) snapshot.Totals {
	if totals := s.stateOf(table).totals.Load(); totals != nil {
		return *totals
	}
	return snapshot.Totals{}
}

// Update returns every file as it can be read, and removes the statistics of those that are retired.
func (t *Iceberg) Update() (*snapshot.Table, error) {
	rows, err := t.Opened()
	if err != nil {
		return nil, err
	}
	return rows, removeUnused(t.ctx, t.summaries, rows)
}

// Problems compares the manifests with the files that they name.
func (t *Iceberg) Problems() (problems []Problem, _ error) {
	missing, changed, err := t.Validate()
	for _, path := range missing {
		problems = append(problems, Problem{path, Missing})
	}
	for _, path := range changed {
		problems = append(problems, Problem{path, Changed})
	}
	slices.SortFunc(problems, byPath)
	return problems, err
}

// SurveyFor returns the columns that a foreign table could have, by its server.
func (s *Store) SurveyFor(ctx context.Context, table *schema.Table, workers int) (*Survey, error) {
	if table.ServerName() != schema.IcebergServer {
		return s.Survey(ctx, table.Location, workers)
	}
	version, err := s.icebergs.Find(ctx, table.Location, workers)
	if err != nil {
		return nil, err
	}
	survey := &Survey{byName: map[string]*Column{}, iceberg: version.Metadata}
	for _, field := range version.Columns() {
		c := survey.column(field.Name)
		c.Type, c.Refusal = field.ReadAs()
		c.typedBy = table.Location
	}
	return survey, nil
}
