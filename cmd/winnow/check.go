package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/winnowdb/winnow/internal/table/check"
)

// directoryFlags names a store that no server has open.
type directoryFlags struct {
	Dir       string `arg:"" optional:"" help:"The same as --data."`
	Data      string `default:"./winnow-data" placeholder:"DIR" help:"Data directory (${default})."`
	Metastore string `placeholder:"URL" help:"The postgres:// URL of its metastore, if that is not in the directory."`
	Store     string `placeholder:"URL" help:"The s3:// URL of its files, if it has lost the winnow.json that says so."`

	credentialFlags
}

func (f *directoryFlags) dir() string { return cmp.Or(f.Dir, f.Data) }

func (f *directoryFlags) target() check.Target {
	return check.Target{Dir: f.dir(), Metastore: f.Metastore, Store: f.Store, S3: f.buckets().S3}
}

type checkCommand struct{ directoryFlags }

func (*checkCommand) Help() string {
	return `It holds the metastore and every file against their checksums, names what is wrong, and then fails.
Stop the server first. To check one that must keep running, take a backup and check that.

    winnow check /var/lib/winnow`
}

func (c *checkCommand) Run(ctx context.Context, command *kong.Context) error {
	report, err := c.target().Check(ctx)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(command.Stdout, describeReport(report)); err != nil || len(report.Problems) == 0 {
		return err
	}
	if report.Loss() {
		return fmt.Errorf(`%s is damaged: put the right files back, or serve a backup. Failing that, "winnow repair --accept-loss" keeps all that is sound`, c.dir())
	}
	return fmt.Errorf(`%s is damaged, but nothing is lost: run "winnow repair"`, c.dir())
}

type repairCommand struct {
	directoryFlags
	adoptionFlag

	AcceptLoss bool `env:"-" help:"Go on even if rows, definitions or whole commits are lost."`
}

func (*repairCommand) Help() string {
	return `It removes nothing. The old metastore, damaged files and the Parquet files of lost commits go to the directory's
folder set-aside, from which "winnow import" can load them. Stop the server first, and run this as its account.

    winnow repair /var/lib/winnow`
}

func (c *repairCommand) Run(ctx context.Context, command *kong.Context) error {
	target := c.target()
	target.AdoptStore = c.AdoptStore
	report, err := target.Repair(ctx, c.AcceptLoss)
	if report == nil {
		return err
	}
	text := describeReport(report)
	switch {
	case errors.Is(err, check.ErrWouldLose):
		err = fmt.Errorf("%w, so nothing was changed: put the right files back, serve a backup, or run this again with --accept-loss", err)
	case err == nil && report.Aside != "":
		text += fmt.Sprintf("Repaired. What is no longer used lies in %s.\n", report.Aside)
	}
	_, printed := fmt.Fprint(command.Stdout, text)
	return errors.Join(err, printed)
}

func describeReport(r *check.Report) string {
	var text strings.Builder
	for _, p := range r.Problems {
		kind := "repairable"
		if p.Loss {
			kind = "loss"
		}
		fmt.Fprintf(&text, "%s: %s\n", kind, printable(p.Text))
	}
	// In a sound directory these are only what a crash left of unfinished writes.
	if r.Loss() {
		for _, name := range r.Unlisted {
			fmt.Fprintf(&text, "in no table: %s\n", printable(name))
		}
	}
	fmt.Fprintf(&text, "Checked %d tables, with %d data files and %d rows. Problems: %d.\n", r.Tables, r.Files, r.Rows, len(r.Problems))
	if r.Format == 1 {
		text.WriteString("The directory has format 1, in which definitions have no checksums and lost commits do not show.\n")
	}
	return text.String()
}
