package subscriber

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

const plugin = "pgoutput"

var validSlotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func checkSlotName(name string) error {
	if validSlotName.MatchString(name) {
		return nil
	}
	return pgerr.New(pgerr.InvalidName, `replication slot name "%s" is not valid`, name).
		WithHint("It has up to 63 lower case letters, digits and underscores. Give one with the option slot_name.")
}

func connect(ctx context.Context, s *schema.Subscription, kind publisher.Kind) (*publisher.Conn, error) {
	return publisher.Connect(ctx, s.Connection, s.Name, kind)
}

// createSlot returns the position from which the slot has every transaction. It waits for those that are running.
func createSlot(ctx context.Context, conn *publisher.Conn, name string, options pglogrepl.CreateReplicationSlotOptions) (pglogrepl.LSN, error) {
	created, err := pglogrepl.CreateReplicationSlot(ctx, conn.PgConn, publisher.Identifier(name), plugin, options)
	if err != nil {
		return 0, publisher.Failure(ctx, err)
	}
	return pglogrepl.ParseLSN(created.ConsistentPoint)
}

// copySlot names the temporary slot that goes with a subscription's own.
func copySlot(slot string) string { return fmt.Sprintf("winnow_copy_%016x", xxh3.HashString(slot)) }

// takeSnapshot begins a transaction that sees just what committed before the position that it returns.
func takeSnapshot(ctx context.Context, conn *publisher.Conn, slot string) (pglogrepl.LSN, error) {
	if err := removeCopySlot(ctx, conn, slot); err != nil {
		return 0, err
	}
	if _, err := conn.Query(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return 0, err
	}
	return createSlot(ctx, conn, copySlot(slot), pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "USE_SNAPSHOT"})
}

// removeCopySlot ends the process of an earlier copy, which does not notice that we have gone while it waits for a transaction.
func removeCopySlot(ctx context.Context, conn *publisher.Conn, slot string) error {
	for {
		rows, err := conn.Query(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE temporary AND slot_name = "+publisher.Literal(copySlot(slot)))
		if err != nil || len(rows) == 0 {
			return err
		}
		time.Sleep(shortestPause)
	}
}

// dropSlots waits for whoever uses the subscription's slot.
func dropSlots(ctx context.Context, s *schema.Subscription) error {
	conn, err := connect(ctx, s, publisher.ForReplication)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := removeCopySlot(ctx, conn, s.Slot); err != nil {
		return err
	}
	return publisher.Failure(ctx, pglogrepl.DropReplicationSlot(ctx, conn.PgConn, publisher.Identifier(s.Slot), pglogrepl.DropReplicationSlotOptions{Wait: true}))
}
