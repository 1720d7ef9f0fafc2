package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

type metadataCommand struct {
	Update   updateCommand   `cmd:"" help:"List the files of foreign tables again, and write their location indexes afresh."`
	Validate validateCommand `cmd:"" help:"Name each missing, changed or unlisted file, and fail if there is one."`
	List     listCommand     `cmd:"" help:"Print the partitions and files that the tables record."`
}

type tableFlags struct {
	serverFlags

	Tables string `short:"t" required:"" env:"-" placeholder:"PATTERN" help:"The tables: '*', a schema, or schema.table."`
}

// print runs a query, prints its rows in columns, and returns how many there were.
func (f *tableFlags) print(ctx context.Context, out io.Writer, query string, arguments ...string) (rows int, _ error) {
	conn, err := f.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	var values [][]byte
	for _, argument := range arguments {
		values = append(values, []byte(argument))
	}
	result := conn.ExecParams(ctx, query, values, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return 0, result.Err
	}
	var lines strings.Builder
	for _, field := range result.FieldDescriptions {
		lines.WriteString(field.Name + "\t")
	}
	for _, row := range result.Rows {
		lines.WriteString("\n")
		for _, value := range row {
			lines.WriteString(printable(string(value)) + "\t")
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err = io.WriteString(table, strings.ReplaceAll(lines.String()+"\n", "\t\n", "\n"))
	return len(result.Rows), errors.Join(err, table.Flush())
}

// printable quotes a name that could break a line, or command the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

const tableName = `schema_name || '.' || table_name AS "table"`

type updateCommand struct{ tableFlags }

func (c *updateCommand) Run(ctx context.Context, command *kong.Context) error {
	_, err := c.print(ctx, command.Stdout, "SELECT "+tableName+", partitions, files, row_count AS rows, bytes FROM winnow.update_locations($1)", c.Tables)
	return err
}

type validateCommand struct{ tableFlags }

func (c *validateCommand) Run(ctx context.Context, command *kong.Context) error {
	problems, err := c.print(ctx, command.Stdout, "SELECT "+tableName+", problem, path FROM winnow.validate_locations($1)", c.Tables)
	if err != nil {
		return err
	}
	if problems > 0 {
		return fmt.Errorf("files that are not as recorded: %d", problems)
	}
	_, err = fmt.Fprintln(command.Stdout, "Every file is as recorded.")
	return err
}

type listCommand struct{ tableFlags }

func (c *listCommand) Run(ctx context.Context, command *kong.Context) error {
	namespace, name, err := schema.ParsePattern(c.Tables)
	if err != nil {
		return err
	}
	// The casts make a misspelled name an error, which would otherwise be an empty list.
	query, arguments := "SELECT "+tableName+", partition, row_count AS rows, bytes, path FROM winnow.locations", []string(nil)
	if namespace != "" {
		query, arguments = query+" WHERE schema_name = $1 AND $2::regnamespace > 0", []string{namespace, types.QuoteIdentifier(namespace)}
	}
	if name != "" {
		query, arguments = query+" AND table_name = $3 AND $4::regclass > 0", append(arguments, name, arguments[1]+"."+types.QuoteIdentifier(name))
	}
	_, err = c.print(ctx, command.Stdout, query+" ORDER BY schema_name, table_name, partition, path", arguments...)
	return err
}
