package subscriber

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/table/lock"
)

// keeper changes a subscription's definition and those of its tables, for a worker or for a client's statement.
//
// The subscription's counter is its position, with its landmark for a generation. That of a table is how many of its rows
// came from the subscription that is the counter's generation, if the table was empty when that copied it.
type keeper struct {
	ctx        context.Context
	local      Session
	definition *schema.Subscription
	note       func(string)
}

// lock keeps others from the subscription until the transaction ends. It fails with errRestart if one has changed it.
func (k *keeper) lock() error {
	return k.local.Run(k.ctx, func(st Statement) error {
		if k.definition == nil {
			return errRestart
		}
		if err := st.LockObject(k.ctx, k.definition.OID, lock.ShareUpdateExclusive, st.Patience()); err != nil {
			return err
		}
		if st.Catalog().Subscription(k.definition.OID) != k.definition {
			return errRestart
		}
		return nil
	})
}

func (k *keeper) change(edit func(*schema.Subscription)) error {
	k.definition = k.definition.Clone()
	edit(k.definition)
	return k.local.Run(k.ctx, func(st Statement) error {
		st.Define(k.definition)
		return nil
	})
}

// setTables changes the catalog only if it must.
func (k *keeper) setTables(tables []schema.Followed) error {
	if reflect.DeepEqual(tables, k.definition.Tables) {
		return nil
	}
	return k.change(func(s *schema.Subscription) { s.Tables = tables })
}

func (k *keeper) savePosition(position pglogrepl.LSN, last landmark) error {
	return k.local.Run(k.ctx, func(st Statement) error {
		st.SetCounter(k.definition.OID, last.pack(position), int64(position))
		return nil
	})
}

func (k *keeper) savedPosition() (position pglogrepl.LSN, last landmark, err error) {
	err = k.local.Run(k.ctx, func(st Statement) error {
		counter := st.Counter(k.definition.OID)
		position = pglogrepl.LSN(counter.Last)
		last = unpackLandmark(counter.Generation, position)
		return nil
	})
	return position, last, err
}

// asOwner keeps what a table's owner has written, such as a default, from running with a superuser's rights.
func (k *keeper) asOwner(table *schema.Table, work func() error) error {
	if k.definition.RunAsOwner || table.Owner() == k.definition.Owner() {
		return work()
	}
	return k.local.As(table.Owner(), work)
}

func (k *keeper) exec(format string, args ...any) error {
	_, err := k.local.Query(k.ctx, fmt.Sprintf(format, args...))
	return err
}

func label(t *schema.Followed) string { return publisher.Qualified(t.Source.Schema, t.Source.Name) }

func localLabel(t *schema.Table) string { return publisher.Qualified(t.Schema, t.Name) }

func (k *keeper) find(namespace, name string) schema.Object {
	return k.local.Catalog().Find(schema.Path{Database: k.definition.Database, Schema: namespace, Name: name})
}

// localTable returns the table that is followed or, if that has been dropped, any that has taken its name. It may be nil.
func (k *keeper) localTable(t *schema.Followed) *schema.Table {
	if table := k.local.Catalog().Relation(t.Local); table != nil {
		return table
	}
	if table, ok := k.find(t.Source.Schema, t.Source.Name).(*schema.Table); ok && table.ShownKind() == schema.Managed {
		return table
	}
	return nil
}

func (k *keeper) countRows(table *schema.Table) (int64, error) {
	rows, err := k.local.Query(k.ctx, "SELECT pg_catalog.count(*) FROM "+localLabel(table))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

func (k *keeper) truncate(tables []*schema.Table) error {
	if len(tables) == 0 {
		return nil
	}
	if err := k.exec("TRUNCATE %s", publisher.Joined(tables, localLabel)); err != nil {
		return err
	}
	return k.local.Run(k.ctx, func(st Statement) error {
		for _, table := range tables {
			st.SetCounter(table.OID, int64(k.definition.OID), 0)
			st.SetEdited(table.OID, false)
		}
		return nil
	})
}

var errIrreplaceable = errors.New("must be copied again")

// requireReplaceable refuses to copy a table again if it holds anything that the publisher could not give back.
// It keeps writers out until the transaction ends.
func (k *keeper) requireReplaceable(t *schema.Followed, reason string) error {
	table := k.localTable(t)
	if table == nil {
		return nil
	}
	var own int64
	var edited bool
	err := k.local.Run(k.ctx, func(st Statement) error {
		if counter := st.Counter(table.OID); counter.Generation == int64(k.definition.OID) {
			own, edited = counter.Last, st.Edited(table.OID)
		}
		return st.LockObject(k.ctx, table.Root(st.Catalog().Relation).OID, lock.Exclusive, st.Patience())
	})
	if err != nil {
		return err
	}
	rows, err := k.countRows(table)
	if err != nil || rows == 0 {
		return err
	}
	var obstacle string
	switch extra := slices.IndexFunc(table.Columns, func(c schema.Column) bool { return !c.Generated && columnNamed(t.Source.Columns, c.Name) == nil }); {
	case !t.Source.Whole:
		obstacle = "The publication leaves out some kinds of change, so the table may hold rows that the publisher no longer has."
	case rows > own:
		obstacle = "It holds rows that did not come from this subscription."
	case extra >= 0:
		obstacle = fmt.Sprintf("Its column %q does not come from the publisher.", table.Columns[extra].Name)
	case edited:
		obstacle = "Its rows have been changed here since it was copied."
	default:
		return nil
	}
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "table %s %w, since %s", label(t), errIrreplaceable, reason).WithDetail("%s", obstacle).
		WithHint("TRUNCATE it here, and it is copied. To go on with its rows as they are, run ALTER SUBSCRIPTION ... REFRESH PUBLICATION WITH (copy_data = false).")
}

// pair returns the publisher's table, or nil, for each that is followed: the same one, or else one that has taken its name.
func pair(tables []schema.Followed, seen *publisher.Catalog) []*publisher.Table {
	sources, free := make([]*publisher.Table, len(tables)), map[string]*publisher.Table{}
	for _, now := range seen.Tables {
		free[now.Label()] = now
	}
	for i, t := range tables {
		if sources[i] = seen.ByOID(t.Source.OID); sources[i] != nil {
			delete(free, sources[i].Label())
		}
	}
	for i := range tables {
		if name := label(&tables[i]); sources[i] == nil {
			sources[i] = free[name]
			delete(free, name)
		}
	}
	return sources
}

// unpaired returns the publisher's other tables.
func unpaired(seen *publisher.Catalog, sources []*publisher.Table) []*publisher.Table {
	paired := map[*publisher.Table]bool{}
	for _, now := range sources {
		paired[now] = true
	}
	return slices.DeleteFunc(slices.Clone(seen.Tables), func(now *publisher.Table) bool { return paired[now] })
}
