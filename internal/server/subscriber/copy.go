package subscriber

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Some reasons to copy a table.
const (
	newPartition  = "it is a new partition"
	mayHaveMissed = "it has been created or published anew, or its changes may have been missed"
)

// copyWhatIsDue copies the tables that are pending or stale, from one snapshot. If no other table is left it commits, at
// the position of the snapshot. Otherwise it leaves the transaction open, for the others to catch up.
func (f *feed) copyWhatIsDue() error {
	if len(f.stale) == 0 && !slices.ContainsFunc(f.definition.Tables, func(t schema.Followed) bool { return t.Pending && !t.Gone }) {
		return nil
	}
	began := time.Now()
	f.copying = true
	defer func() { f.copyTook = time.Since(began) }()
	f.status.enter(copying)
	source, err := connect(f.ctx, f.definition, publisher.ForReplication)
	if err != nil {
		return err
	}
	defer source.Close()
	at, err := takeSnapshot(f.ctx, source, f.definition.Slot)
	if err != nil {
		return err
	}
	seen, err := source.Published(f.ctx, f.definition)
	if err != nil {
		return err
	}
	tables, sources := slices.Clone(f.definition.Tables), pair(f.definition.Tables, seen)
	for _, now := range unpaired(seen, sources) {
		if f.adopts(now) {
			tables, sources = append(tables, schema.Followed{Pending: true, Source: now.Source}), append(sources, now)
		}
	}
	due, err := f.prepareCopies(tables, sources, seen, source)
	if err != nil {
		return err
	}
	for _, i := range due {
		if err := f.copyTable(&tables[i], sources[i], source); err != nil {
			return err
		}
		tables[i].Pending, tables[i].CopiedAt = false, uint64(at)
	}
	if err := f.setTables(tables); err != nil {
		return err
	}
	if err := f.keepViews(seen); err != nil {
		return err
	}
	if f.holdUntil = at; slices.ContainsFunc(tables, func(t schema.Followed) bool { return !t.Gone && t.CopiedAt != uint64(at) }) {
		return nil
	}
	return f.commit(at, landmark{})
}

// prepareCopies returns the places of the tables to copy, each of which then fits its source and may take its rows.
func (f *feed) prepareCopies(tables []schema.Followed, sources []*publisher.Table, seen *publisher.Catalog, source *publisher.Conn) (due []int, _ error) {
	var held []*publisher.Table
	for i, t := range tables {
		if !t.Pending && f.stale[t.Source.OID] == "" {
			continue
		}
		if sources[i] == nil {
			tables[i].Gone = true
		} else {
			due, held = append(due, i), append(held, sources[i])
		}
	}
	if err := source.Hold(f.ctx, held); err != nil {
		return nil, err
	}
	counts := map[types.OID]*atomic.Int64{}
	var emptied []*schema.Table
	for _, i := range due {
		if t := &tables[i]; !t.Pending {
			f.log.Warn().Str("table", label(t)).Str("reason", f.stale[t.Source.OID]).Msg("a subscription copies a table again")
			if err := f.requireReplaceable(t, f.stale[t.Source.OID]); err != nil {
				return nil, err
			}
			if local := f.localTable(t); local != nil {
				emptied = append(emptied, local)
			}
		}
	}
	if err := f.truncate(emptied); err != nil {
		return nil, err
	}
	for _, i := range due {
		if _, err := f.followTable(&tables[i], seen, sources[i], true); err != nil {
			return nil, err
		}
		counts[tables[i].Local] = new(atomic.Int64)
	}
	f.status.change(func(s *status) { s.copied = counts })
	return due, nil
}

func (f *feed) copyTable(t *schema.Followed, now *publisher.Table, source *publisher.Conn) error {
	began, local := time.Now(), f.local.Catalog().Relation(t.Local)
	f.log.Info().Str("table", now.Label()).Msg("a subscription is copying a table")
	before, err := f.countRows(local)
	if err != nil {
		return err
	}
	var computed []string
	for _, column := range local.Columns {
		if column.Generated {
			computed = append(computed, column.Name)
		}
	}
	rows := f.status.copied[t.Local]
	err = f.asOwner(local, func() error {
		return source.Copy(f.ctx, now, f.local, computed, func() {
			rows.Add(1)
			f.copied.Add(1)
		})
	})
	if err != nil {
		return pgerr.From(err).WithWhere("while copying table %s", now.Label())
	}
	f.log.Info().Str("table", now.Label()).Int64("rows", rows.Load()).Dur("duration_ms", time.Since(began)).Msg("a subscription has read a table")
	return f.local.Run(f.ctx, func(st Statement) error {
		if before == 0 {
			st.SetCounter(local.OID, int64(f.oid), rows.Load())
		}
		st.SetEdited(local.OID, before > 0)
		return nil
	})
}
