package main

import (
	"context"
	"os"

	"github.com/winnowdb/winnow/cmd/winnow/internal/exporter"
	"github.com/winnowdb/winnow/internal/command/ingest"
)

type exportCommand struct {
	File string `arg:"" help:"Its name gives the format: .csv, .tsv, .jsonl, .json or .parquet, and then .gz, .zst or .xz. - is standard output."`
	serverFlags

	Table       string   `short:"t" placeholder:"NAME" xor:"rows" required:"" help:"Table or view to write."`
	Query       string   `short:"q" placeholder:"SQL" xor:"rows" required:"" help:"Query whose rows to write."`
	Format      string   `placeholder:"NAME" help:"csv, tsv, jsonl, json or parquet, in place of what the file's name says."`
	PartitionBy []string `placeholder:"COLUMN" help:"Make the file a folder, with a COLUMN=VALUE folder in it for each value."`
	Overwrite   bool     `help:"Replace the file, or the folder of an earlier export."`
	Spreadsheet bool     `help:"Write CSV or TSV to open in a spreadsheet: with a byte-order mark, and an apostrophe before text that looks like a formula."`
}

func (c *exportCommand) Run(ctx context.Context) error {
	job := &exporter.Job{
		Query: c.Query, Path: c.File, Format: c.Format, PartitionBy: c.PartitionBy, Overwrite: c.Overwrite, Spreadsheet: c.Spreadsheet,
		Out: os.Stdout, Notes: os.Stderr,
	}
	if c.Query == "" {
		table, err := ingest.QuoteTable(c.Table)
		if err != nil {
			return err
		}
		job.Query = "SELECT * FROM " + table
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return job.Run(ctx, conn)
}
