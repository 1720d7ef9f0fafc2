package copyio

import (
	"context"
	"io"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/sqlfront"
)

// Command is one COPY statement, with the places that its data may come from and go to.
type Command struct {
	Stmt   *pg_query.CopyStmt
	Client Client
	Files  Files
	Notify pgerr.Notifier
}

// Client is the other end of STDIN and STDOUT.
type Client interface {
	CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error)
	CopyOut(ctx context.Context, binary bool, columns int) io.WriteCloser
}

// Files are those on the server. Each method refuses a role, or a path, that is not allowed.
type Files interface {
	Resolve(path string) (objstore.Ref, error)
	// Lake returns the store that Parquet files and trees are read through.
	Lake() (*lake.Store, error)
}

func (c *Command) options() []Option {
	options := make([]Option, len(c.Stmt.Options))
	for i, node := range c.Stmt.Options {
		given := node.GetDefElem()
		options[i] = Option{Name: given.Defname, Offset: given.Location}
		if list := given.Arg.GetList(); list != nil {
			options[i].Columns = sqlfront.Names(list.Items)
		} else if given.Arg != nil {
			options[i].Value = new(sqlfront.OptionText(given.Arg))
		}
	}
	return options
}

// columns returns the table of the COPY, and the names and positions of the columns that it lists.
func (c *Command) columns(catalog schema.Catalog) (table *schema.Table, names []string, positions []int, err error) {
	if table, err = catalog.Lookup(sqlfront.RelationName(c.Stmt.Relation)); err != nil {
		return nil, nil, nil, err
	}
	if table.Kind == schema.Foreign && c.Stmt.IsFrom {
		return nil, nil, nil, pgerr.Unsupported("changing the rows of foreign table %q", table.Name)
	}
	if kind := table.ShownKind(); kind != schema.Managed && kind != schema.Foreign {
		return nil, nil, nil, pgerr.New(pgerr.WrongObjectType, `cannot copy to or from "%s", which is not a table`, table.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	if names = sqlfront.Names(c.Stmt.Attlist); len(names) == 0 {
		for _, column := range table.Columns {
			if !column.Generated {
				names = append(names, column.Name)
			}
		}
	}
	for _, name := range names {
		position, err := table.ColumnPosition(name)
		if err != nil {
			return nil, nil, nil, err
		}
		if table.Columns[position].Generated {
			return nil, nil, nil, pgerr.New(pgerr.InvalidColumnReference, `column "%s" is a generated column`, name).
				WithDetail("Generated columns cannot be used in COPY.")
		}
		if slices.Contains(positions, position) {
			return nil, nil, nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		positions = append(positions, position)
	}
	return table, names, positions, nil
}
