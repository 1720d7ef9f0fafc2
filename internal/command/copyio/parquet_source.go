package copyio

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
)

// parquetSource is the input of a COPY FROM in Parquet: a file or a tree, scanned as a foreign table would be.
type parquetSource struct {
	load *Load
	// columns are matched by name.
	columns []Column
}

// Open implements plan.Source.
func (s *parquetSource) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	store, path, err := s.load.parquetInput(len(s.columns))
	if err != nil {
		return nil, err
	}
	ctx, workers := request.Env.Context, s.load.Workers
	survey, err := store.Survey(ctx, path, workers)
	if err != nil {
		return nil, err
	}
	if err := s.match(survey); err != nil {
		return nil, err
	}
	table := &schema.Table{Kind: schema.Foreign, Storage: schema.Storage{Location: path}}
	for i, c := range s.columns {
		// COPY fits a value to its column as an INSERT would.
		table.Columns = append(table.Columns, schema.Column{Field: schema.FieldID(i + 1), Name: c.Name, StoredName: c.Name, Type: c.Type, Rounds: true})
	}
	directory, err := store.Open(ctx, table, workers, s.load.Notify)
	if err != nil {
		return nil, err
	}
	listing, err := directory.List(survey)
	if err != nil {
		return nil, err
	}
	return s.load.Scan(table, listing.Known()).Open(request)
}

// match refuses a column that the input lacks, and names those of the input that will not be loaded.
func (s *parquetSource) match(survey *lake.Survey) error {
	if survey.Files == 0 {
		return pgerr.New(pgerr.UndefinedFile, "the directory holds no Parquet file")
	}
	unused := slices.Clone(survey.Columns)
	for _, c := range s.columns {
		found := survey.Find(c.Name)
		if found == nil {
			return pgerr.New(pgerr.BadCopyFileFormat, "missing data for column %q", c.Name).
				WithDetail("The Parquet input has the columns %s.", columnList(survey.Columns)).
				WithHint("Columns are matched by name. List those to load after the name of the table.")
		}
		unused = slices.DeleteFunc(unused, func(c *lake.Column) bool { return c == found })
	}
	// A statement that lists its columns means to leave out any others.
	if len(unused) > 0 && len(s.load.Stmt.Attlist) == 0 {
		s.load.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "columns that the table lacks are not loaded: %s", columnList(unused)))
	}
	return nil
}

func columnList(columns []*lake.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = strconv.Quote(c.Name)
	}
	return strings.Join(names, ", ")
}
