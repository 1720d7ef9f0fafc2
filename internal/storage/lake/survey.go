package lake

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Column is a column that some file or folder of a tree has.
type Column struct {
	Name string
	Type types.Type
	// Refusal, unless nil, says why it cannot be read. It then has no Type.
	Refusal error
	// InFolders marks the key of folders named key=value.
	InFolders bool

	// typedBy is the first file that gave it a type.
	typedBy string
}

// Survey is what the files of a tree hold together. It must not be changed.
type Survey struct {
	Files int
	// Columns has those of the files in order of first appearance, and then those that only folders have.
	Columns []*Column
	// Keys names the keys of the folders, outermost first.
	Keys []string

	byName map[string]*Column
	top    *folder
	// iceberg is set if the columns are those of its schema.
	iceberg *iceberg.Metadata
}

// surveyedAtOnce bounds the footers that a survey holds.
const surveyedAtOnce = 256

// Survey reads the footer of every file at a path, unless it has lately and no file has changed.
func (s *Store) Survey(ctx context.Context, path string, workers int) (*Survey, error) {
	t, err := s.tree(ctx, path, workers)
	if err != nil {
		return nil, err
	}
	return untilStill(t.survey)
}

func (t tree) survey() (*Survey, error) {
	top, err := t.list()
	if err != nil {
		return nil, err
	}
	entries := top.entries(isData)
	shared, err := cache.Load(t.cache, t.keyOf("survey", entries), func() (*Survey, int64, error) {
		const columnBytes = 512
		survey, err := t.surveyFiles(entries)
		if err != nil {
			return nil, 0, err
		}
		return survey, int64(1+len(survey.Columns)) * columnBytes, nil
	})
	if err != nil {
		return nil, err
	}
	own := *shared
	own.top = top
	return &own, nil
}

func (t tree) surveyFiles(entries []entry) (*Survey, error) {
	survey := &Survey{Files: len(entries), byName: map[string]*Column{}}
	for some := range slices.Chunk(entries, surveyedAtOnce) {
		footers := make([]*columnstore.File, len(some))
		err := t.each(len(some), func(i int) (err error) {
			footers[i], err = columnstore.Open(t.ctx, t.cache, columnstore.Location{Object: t.object(some[i])})
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, footer := range footers {
			survey.addFile(footer, t.name(some[i].path))
		}
	}
	survey.addKeys(entries)
	for _, c := range survey.Columns {
		if c.typedBy == "" && c.Refusal == nil && !c.InFolders {
			c.Type = cmp.Or(c.Type, types.Text)
		}
	}
	return survey, nil
}

func (s *Survey) column(name string) *Column {
	if s.byName[name] == nil {
		s.byName[name] = &Column{Name: name}
		s.Columns = append(s.Columns, s.byName[name])
	}
	return s.byName[name]
}

func (s *Survey) addFile(footer *columnstore.File, file string) {
	seen := make(map[string]bool, len(footer.Columns()))
	for i, stored := range footer.Columns() {
		if stored.Field == columnstore.RowIDField {
			continue
		}
		c, repeated := s.column(stored.Name), seen[stored.Name]
		seen[stored.Name] = true
		switch common, related := columnstore.CommonType(c.Type, stored.Type); {
		case c.Refusal != nil:
		case repeated:
			c.Refusal = pgerr.New(pgerr.AmbiguousColumn, "file %q has several columns named %q", file, c.Name)
		case footer.Readable(i) != nil:
			c.Refusal = footer.Readable(i)
		case footer.Untyped(i):
			if c.typedBy == "" && stored.Type.IsArray() {
				c.Type = stored.Type
			}
		case c.typedBy == "":
			c.Type, c.typedBy = stored.Type, file
		case related:
			c.Type = common
		default:
			c.Refusal = pgerr.New(pgerr.DatatypeMismatch, "column %q has type %s in file %q, but %s in %q", c.Name, c.Type, c.typedBy, stored.Type, file)
		}
	}
}

// addKeys gives a key the type that it has within the files, if it is there too.
func (s *Survey) addKeys(entries []entry) {
	values := map[string]map[string]bool{}
	for _, e := range entries {
		for _, key := range folderKeys(e.path) {
			if values[key.name] == nil {
				values[key.name], s.Keys = map[string]bool{}, append(s.Keys, key.name)
			}
			values[key.name][key.value] = true
		}
	}
	for _, name := range s.Keys {
		c := s.column(name)
		if c.InFolders = true; c.typedBy == "" || c.Refusal != nil {
			c.Type, c.Refusal = inferKeyType(values[name]), nil
		}
	}
}

// Find returns the column of a name, or else one whose name differs in case alone, or nil.
func (s *Survey) Find(name string) *Column {
	if s.iceberg != nil {
		if field := s.iceberg.Column(name); field != nil {
			return s.byName[field.Name]
		}
		return nil
	}
	if i := slices.IndexFunc(s.Columns, func(c *Column) bool { return strings.EqualFold(c.Name, name) }); s.byName[name] == nil && i >= 0 {
		return s.Columns[i]
	}
	return s.byName[name]
}

// File is one of any format.
type File struct {
	objstore.Object
	// Path counts from the top of the tree, and is empty if that is the file itself.
	Path string
}

// Files lists all the files at a path that are not hidden, in order.
func (s *Store) Files(ctx context.Context, path string, workers int) (files []File, _ error) {
	t, err := s.tree(ctx, path, workers)
	if err != nil {
		return nil, err
	}
	top, err := untilStill(func() (*folder, error) { return t.listWithin(scope{unstamped: true, unjudged: true}) })
	if err != nil {
		return nil, err
	}
	for _, e := range top.entries(func(entry) bool { return true }) {
		files = append(files, File{t.object(e), e.path})
	}
	return files, nil
}
