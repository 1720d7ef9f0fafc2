package stats

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/metastore"
	"github.com/winnowdb/winnow/sketches"
)

// Refresh says what to bring up to date.
type Refresh struct {
	// Partitions and Positions narrow the work, unless nil. Full rebuilds even what is fresh.
	Partitions []*snapshot.Partition
	Positions  []int
	Full       bool
	// Exact rebuilds the summary of any file that has lost a row, where otherwise some drift is let be.
	Exact bool
	// Scan opens a scan of all the rows of a file, deleted ones too: every column and then the row id.
	Scan    func(partition *snapshot.Partition, file *snapshot.File) (plan.Morsels, error)
	Workers flow.Workers
	Room    Room
	// Report, unless nil, is told what is done.
	Report func(message string)
}

func (r *Refresh) report(format string, args ...any) {
	if r.Report != nil {
		r.Report(fmt.Sprintf(format, args...))
	}
}

func (t *Table) fingerprint() uint64 {
	var f fingerprint
	for file := range t.Contents.Files() {
		f.add(file.ID, file.LiveRows())
	}
	for i := range t.Definition.Columns {
		column := &t.Definition.Columns[i]
		f.add(int64(column.Field), int64(t.store.mapSize(t.Definition, column, t.settings)), int64(math.Float64bits(targetError(column, t.settings))))
	}
	return uint64(f) | 1
}

// NeedsRefresh reports whether the files or the sizes of sketches have changed since a whole Refresh.
func (t *Table) NeedsRefresh() bool {
	return t.Contents.Totals().Files > 0 && t.state.refreshed != t.fingerprint()
}

// maxTuningRounds bounds the rebuilds that one Refresh spends on finding sizes.
const maxTuningRounds = 4

// Refresh rebuilds the summaries of files that are missing, have drifted or are of another size, stores the merged ones,
// and tunes the sizes. The table's rows must be committed ones.
func (t *Table) Refresh(r Refresh) error {
	select {
	case t.store.refreshing <- struct{}{}:
		defer func() { <-t.store.refreshing }()
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
	whole := r.Partitions == nil && r.Positions == nil
	if r.Partitions == nil {
		r.Partitions = t.Partitions()
	}
	if r.Positions == nil {
		r.Positions = t.Definition.Positions(t.Definition.Fields())
	}
	for round, tuned := 0, true; tuned; round, r.Full = round+1, false {
		t.reload()
		err := t.renew(&r)
		if tuned = false; err == nil && round < maxTuningRounds {
			tuned, err = t.tune(&r)
		}
		if err != nil {
			return err
		}
	}
	if whole {
		current := t.fingerprint()
		t.store.changeState(t.Definition.OID, func(state *tableState) { state.refreshed = current })
	}
	return nil
}

func (t *Table) renew(r *Refresh) error {
	if t.isSettled(r) {
		return nil
	}
	rebuilt, err := t.rebuildFiles(r)
	if err != nil {
		return err
	}
	return t.saveMerged(r, rebuilt)
}

func (t *Table) reload() {
	t.state, t.sample = t.store.state(t.Definition.OID), nil
	clear(t.columns)
}

func (t *Table) rebuildFiles(r *Refresh) (rebuilt map[int64]bool, err error) {
	rebuilt = map[int64]bool{}
	load := t.store.NewLoad(t.ctx, t.Definition, t.Rows(), false, t.settings, r.Room)
	for _, partition := range r.Partitions {
		for file := range t.fetching(partition.Files) {
			if !r.Full && !t.outdated(file, r, load) {
				continue
			}
			if err := t.failure(); err != nil {
				return nil, err
			}
			if err := t.rebuild(r, load, partition, file); err != nil {
				return nil, err
			}
			rebuilt[file.ID] = true
			t.reload()
		}
	}
	r.report("%q: %d rows; summaries rebuilt for %d of %d files", t.Definition.Name, t.Rows(), len(rebuilt), t.Contents.Totals().Files)
	return rebuilt, t.failure()
}

func (t *Table) outdated(file *snapshot.File, r *Refresh, load *Load) bool {
	header := t.sidecar(file)
	drift := maxDrift
	if r.Exact {
		drift = 0
	}
	// A table that has shrunk needs a larger share of each file in its sample.
	if t.store.isDamaged(file) || header == nil || math.Abs(float64(header.rows-file.LiveRows())) > drift*float64(header.rows) || header.limit < sampleLimit(t.Rows())/2 {
		return true
	}
	return slices.ContainsFunc(r.Positions, func(position int) bool {
		column := &t.Definition.Columns[position]
		return !predates(file, header, column) && header.columns[column.Field].mapSize != load.mapSizes[position]
	})
}

func (t *Table) rebuild(r *Refresh, load *Load, partition *snapshot.Partition, file *snapshot.File) error {
	builder := load.Observe(file)
	defer builder.Close()
	rows, err := r.Scan(partition, file)
	if err == nil {
		err = builder.addStored(r.Workers, rows, file.Deleted)
	}
	if err == nil {
		t.store.changeState(t.Definition.OID, func(state *tableState) { state.rebuilding = file.ID })
		err = builder.Finish()
	}
	t.store.changeState(t.Definition.OID, func(state *tableState) {
		if state.rebuilds, state.rebuilding = state.rebuilds+1, 0; err == nil {
			delete(t.store.damaged, file.ID)
		}
	})
	return err
}

func (t *Table) saveMerged(r *Refresh, rebuilt map[int64]bool) error {
	defer t.reload()
	defer t.store.changeState(t.Definition.OID, func(state *tableState) { state.saves++ })
	positions := r.Positions
	if len(rebuilt) > 0 {
		positions = t.Definition.Positions(t.Definition.Fields())
	}
	var kept []schema.FieldID
	leaves := make([][]schema.Column, len(t.Definition.Columns))
	for position := range leaves {
		leaves[position] = t.Leaves(position)
		for _, leaf := range leaves[position] {
			kept = append(kept, leaf.Field)
		}
	}
	for _, position := range positions {
		changed := t.mergeColumn(&t.Definition.Columns[position], rebuilt)
		for _, leaf := range leaves[position] {
			changed = append(changed, t.mergeLeaf(&leaf, rebuilt)...)
		}
		if err := t.failure(); err != nil {
			return err
		}
		if len(changed) > 0 {
			if err := t.store.metastore.SaveSummaries(changed); err != nil {
				return err
			}
		}
	}
	return t.store.metastore.PruneSummaries(t.ctx, t.Definition, t.Contents, kept)
}

// extensible reports whether a stored summary is of nothing but some of the given files, as they are now.
func (t *Table) extensible(stored *covering, files []*snapshot.File, column *schema.Column, rebuilt map[int64]bool) bool {
	matching, size := 0, t.store.mapSize(t.Definition, column, t.settings)
	for _, file := range files {
		covered, ok := stored.files[file.ID]
		if !ok || rebuilt[file.ID] {
			continue
		}
		if header := t.sidecar(file); header != nil && header.rows == covered {
			matching++
		}
	}
	return stored.summary != nil && stored.summary.MapSize == size && matching == len(stored.files)
}

func (t *Table) record(column *schema.Column, key string, merged *covering) metastore.ColumnStats {
	s := merged.summary
	return metastore.ColumnStats{
		ColumnID: metastore.ColumnID{Table: t.Definition.OID, Field: column.Field}, PartitionKey: key,
		Rows: s.Rows, Nulls: s.Nulls, Distinct: int64(math.Round(s.distinctValues())), MaxError: s.MaxError(),
		MaxMapSize: s.MapSize, Epsilon: sketches.Epsilon(s.MapSize), Summary: merged.bytes(),
	}
}

// mergeColumn returns those summaries of a column, for each partition and for the table, that differ from the stored ones.
func (t *Table) mergeColumn(column *schema.Column, rebuilt map[int64]bool) (changed []metastore.ColumnStats) {
	size := t.store.mapSize(t.Definition, column, t.settings)
	note := func(key string, merged *covering) { changed = append(changed, t.record(column, key, merged)) }
	partitions := t.Partitions()
	current := t.stored(column, keysOf(partitions))
	for i, partition := range partitions {
		base := current[i]
		if !t.extensible(base, partition.Files, column, rebuilt) {
			base = &covering{}
		}
		if len(base.files) < len(partition.Files) || base != current[i] && current[i].summary != nil {
			current[i] = t.mergeFiles(column, size, base, partition.Files)
			note(partition.Key, current[i])
		}
	}
	// The partitions of an Iceberg table are not in its definition.
	if len(t.Definition.PartitionBy) == 0 && (len(partitions) == 0 || partitions[0].Key == wholeTable) {
		return changed
	}

	files, table := slices.Collect(t.Contents.Files()), t.stored(column, []string{wholeTable})[0]
	if !t.extensible(table, files, column, rebuilt) {
		table = &covering{files: map[int64]int64{}}
		var parts []*Summary
		for _, partition := range current {
			if partition.summary != nil {
				parts = append(parts, partition.summary)
				maps.Copy(table.files, partition.files)
			}
		}
		table.summary = merge(column.Type, size, parts)
		note(wholeTable, table)
	} else if len(table.files) < len(files) {
		note(wholeTable, t.mergeFiles(column, size, table, files))
	}
	return changed
}

const (
	// defaultTargetError is what auto-tuning aims for in a column that names no target.
	defaultTargetError = 0.0001
	// Auto-tuning keeps within these sizes. The largest takes a few megabytes for each summary.
	minTunedSize = 256
	maxTunedSize = 1 << 17
)

// targetError returns the maximum error, as a share of the rows, that a column is tuned to, or 0 if it is not tuned.
func targetError(column *schema.Column, values *settings.Values) float64 {
	if column.MaxMapSize > 0 || column.TargetError == 0 && !values.AutoTune {
		return 0
	}
	return cmp.Or(column.TargetError, defaultTargetError)
}

// tune chooses sizes from the errors observed, and reports whether any changed.
func (t *Table) tune(r *Refresh) (changed bool, err error) {
	for _, position := range r.Positions {
		column := &t.Definition.Columns[position]
		target := targetError(column, t.settings)
		if target == 0 || t.Column(position).Stale() || t.Rows() == 0 {
			continue
		}
		summary := t.Column(position).whole()
		size := tunedSize(summary, target)
		if size == summary.MapSize {
			continue
		}
		id := metastore.ColumnID{Table: t.Definition.OID, Field: column.Field}
		if err := t.store.metastore.SaveTunedSize(id, size); err != nil {
			return false, err
		}
		t.store.changeState(id.Table, func(*tableState) { t.store.tuned[id] = size })
		r.report("%q.%q: max_map_size changed from %d to %d", t.Definition.Name, column.Name, summary.MapSize, size)
		changed = true
	}
	return changed, nil
}

// tunedSize takes the error to be inversely proportional to the size, which is the worst case for a smaller one.
func tunedSize(s *Summary, target float64) int {
	ratio := float64(s.MaxError()) / float64(s.Rows) / target
	needed := 1 << bits.Len(uint(min(math.Ceil(float64(s.MapSize)*ratio), maxTunedSize))-1)
	switch {
	case ratio > 1:
		return max(s.MapSize, needed)
	case s.MaxError() > 0 && s.digest().frequent == 0:
		return min(s.MapSize, max(needed, minTunedSize))
	}
	return s.MapSize
}
