package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/docker/go-units"
	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"

	"github.com/winnowdb/winnow/internal/table/backup"
)

type backupCommand struct {
	Dir string `arg:"" help:"Folder to put the copy in, on this machine. It must be missing or empty."`
	serverFlags
}

func (*backupCommand) Help() string {
	return `The copy holds all databases as they were at one moment, and makes no one wait. It needs a superuser.
To restore it, serve it:

    winnow backup /backups/monday
    winnow serve --data /backups/monday`
}

func (c *backupCommand) Run(ctx context.Context) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	bar := progressbar.NewOptions64(-1, progressbar.OptionSetDescription("copying"), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isatty.IsTerminal(os.Stderr.Fd())),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	report, err := backup.Save(ctx, conn, c.Dir, bar)
	if err = errors.Join(err, bar.Finish()); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	_, err = fmt.Printf("backed up %d files (%s) to %s\n", report.Files, units.BytesSize(float64(report.Bytes)), c.Dir)
	return err
}
