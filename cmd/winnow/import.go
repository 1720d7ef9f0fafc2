package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-isatty"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/sqlfront"
)

type importCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"CSV, TSV, JSON, xlsx or Parquet, compressed or not, or a folder of them. None, or -, is standard input. Or one postgres:// URL, of a database to copy."`
	serverFlags

	Table       []string `short:"t" placeholder:"NAME" sep:"none" help:"Table for all the files, made if it is missing (each file's own name). With a URL, a table to copy: repeatable."`
	Schema      []string `placeholder:"NAME" sep:"none" help:"With a URL, a schema to copy (all, unless a table is named). Repeatable."`
	PartitionBy []string `placeholder:"EXPR" sep:"none" help:"Columns or an expression to partition a new table by. Repeatable."`
	SortBy      []string `placeholder:"COLUMN" help:"Columns to sort a new table by."`
	Type        []string `placeholder:"COLUMN=TYPE" sep:"none" help:"Type of a column, in place of the one inferred. Repeatable."`
	SkipColumn  []string `placeholder:"COLUMN" sep:"none" help:"Column to leave out. Repeatable."`
	Round       bool     `help:"Let values be rounded, or lose their times, to fit the type of a column."`
	Sheet       string   `placeholder:"NAME" help:"Sheet of a workbook, by name or number (the first)."`
	DryRun      bool     `help:"Check the files and print the definitions, without a server."`

	Encoding      string   `group:"Text files" placeholder:"NAME" help:"Encoding of a file without a byte-order mark, such as windows-1252 (utf-8)."`
	Delimiter     string   `group:"Text files" placeholder:"CHAR" help:"Character between fields, or tab."`
	Header        uint     `group:"Text files" placeholder:"LINE" xor:"header" help:"Line that has the column names."`
	NoHeader      bool     `group:"Text files" xor:"header" help:"The first line is a row. Columns are named column1, column2 and so on."`
	RowNames      bool     `group:"Text files" help:"The header has no field for the first column, as R writes it."`
	NoQuotes      bool     `group:"Text files" xor:"quotes" help:"Quotes are ordinary characters."`
	Quotes        bool     `group:"Text files" xor:"quotes" help:"Quotes mean what they do to COPY: they may hold lines that look like rows, and an empty pair is empty text."`
	Backslash     bool     `group:"Text files" help:"A backslash escapes the next character, as in the dumps of PostgreSQL and MySQL."`
	Decimal       *string  `group:"Text files" enum:"point,comma" help:"Decimal mark: point or comma."`
	DateOrder     *string  `group:"Text files" enum:"dmy,mdy,ymd" help:"Order of dates such as 01/02/2024: dmy, mdy or ymd."`
	Null          []string `group:"Text files" placeholder:"TEXT" sep:"none" help:"Value that means NULL in every column. Repeatable."`
	SkipRows      *int     `group:"Text files" placeholder:"ROWS" help:"Rows to leave out below the header, such as units."`
	SkipFooter    *int     `group:"Text files" placeholder:"ROWS" help:"Rows to leave out at the end, such as a total."`
	PadRows       bool     `group:"Text files" help:"Read the fields that a short row lacks as NULL."`
	KeepSpaces    bool     `group:"Text files" help:"Keep the spaces around text."`
	KeepEmptyRows bool     `group:"Text files" help:"Load a row of delimiters alone as NULLs."`
}

func (c *importCommand) Run(ctx context.Context) error {
	var job interface {
		Run(context.Context, *pgconn.PgConn) error
	}
	var err error
	if slices.ContainsFunc(c.Files, publisher.IsURL) {
		job, err = c.database()
	} else {
		job, err = c.job()
	}
	if err != nil {
		return err
	}
	if c.DryRun {
		return job.Run(ctx, nil)
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return job.Run(ctx, conn)
}

func (c *importCommand) database() (*importer.Database, error) {
	rest := *c
	rest.Files, rest.serverFlags, rest.Table, rest.Schema, rest.DryRun = nil, serverFlags{}, nil, nil, false
	if len(c.Files) > 1 || !reflect.DeepEqual(rest, importCommand{}) {
		return nil, errors.New("a postgres:// URL goes with no file, and with no flag but --schema, --table, --dry-run and --dsn; for another layout, create the table first")
	}
	return &importer.Database{URL: c.Files[0], Schemas: c.Schema, Tables: c.Table, Out: os.Stdout, Notes: os.Stderr}, nil
}

func (c *importCommand) job() (*importer.Job, error) {
	if len(c.Table) > 1 || len(c.Schema) > 0 {
		return nil, errors.New("files go to one --table, as in --table SCHEMA.TABLE; --schema is for a postgres:// URL")
	}
	job := &importer.Job{
		Paths: c.Files, Table: strings.Join(c.Table, ""), PartitionBy: c.PartitionBy, SortBy: c.SortBy,
		Options: infer.Options{
			Layout: infer.Layout{
				HeaderLine: int(c.Header), NoHeader: c.NoHeader, RowNames: c.RowNames, NoQuotes: c.NoQuotes, Quotes: c.Quotes, Backslash: c.Backslash,
				SkipRows: c.SkipRows, SkipFooter: c.SkipFooter, PadRows: c.PadRows, KeepEmptyRows: c.KeepEmptyRows, Nulls: c.Null,
			},
			Encoding: c.Encoding, Sheet: c.Sheet, KeepSpaces: c.KeepSpaces, Round: c.Round, SkipColumns: c.SkipColumn,
			Workers: runtime.GOMAXPROCS(0),
		},
		In: os.Stdin, Out: os.Stdout, Notes: os.Stderr, ShowProgress: isatty.IsTerminal(os.Stderr.Fd()),
	}
	if len(c.Files) == 0 {
		if job.Paths = []string{importer.StandardInput}; isatty.IsTerminal(os.Stdin.Fd()) {
			return nil, errors.New("name a file to import, or pipe one in")
		}
	}
	if c.Delimiter != "" {
		if err := job.SetDelimiter(c.Delimiter); err != nil {
			return nil, fmt.Errorf("--delimiter %w", err)
		}
	}
	if c.Decimal != nil {
		_ = job.SetDecimalMark(*c.Decimal) // the flags take no other values
	}
	if c.DateOrder != nil {
		_ = job.SetDateOrder(*c.DateOrder)
	}
	for _, given := range c.Type {
		at := strings.LastIndexByte(given, '=')
		t, err := sqlfront.ParseType(schema.BuiltIns{}, given[at+1:])
		if at < 1 || err != nil {
			return nil, errors.Join(fmt.Errorf("--type %s is not COLUMN=TYPE", given), err)
		}
		job.Given = append(job.Given, infer.Column{Name: infer.CleanName(given[:at]), Type: t})
	}
	return job, nil
}
