package stats

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/metastore"
)

// Table is the statistics of a table as one statement sees it. It loads what it is asked for, and belongs to one goroutine.
type Table struct {
	Definition *schema.Table
	Contents   *snapshot.Table

	ctx      context.Context
	store    *Store
	settings *settings.Values
	state    tableState
	outage   *outage

	rows       int64
	partitions []*snapshot.Partition
	columns    map[int]*Column
	sample     *Sample
	// onRequest marks a table whose files are summarised only by ANALYZE, and unanalyzed one that it has not yet met.
	onRequest, unanalyzed bool
	doubt                 Doubt
}

// Table returns the statistics of some rows. values gives the size that sketches should have.
func (s *Store) Table(ctx context.Context, table *schema.Table, rows *snapshot.Table, values *settings.Values) *Table {
	return &Table{Definition: table, Contents: rows, rows: rows.Totals().Rows, ctx: ctx, store: s, settings: values, state: s.state(table.OID), outage: &outage{}, columns: map[int]*Column{}}
}

// OnRequest marks the table as one whose files are summarised only by ANALYZE. Until it is analyzed, no summary is looked for.
func (t *Table) OnRequest(analyzed bool) *Table {
	t.onRequest, t.unanalyzed = true, !analyzed
	return t
}

// Doubt is about the rows of Contents that may have been deleted, where only reading them would tell.
type Doubt struct {
	// Most is how many can have been, and Likely how many probably have.
	Most, Likely int64
}

// WithDoubt notes that the table may have fewer rows than Rows.
func (t *Table) WithDoubt(doubt Doubt) *Table {
	if t.doubt = doubt; doubt.Most == 0 || len(t.Definition.Columns) == 0 {
		return t
	}
	// ANALYZE has counted those that were gone by then.
	analyzed, gone := t.stored(&t.Definition.Columns[0], []string{wholeTable})[0], int64(0)
	for file := range t.Contents.Files() {
		if live, covered := analyzed.files[file.ID]; covered {
			gone += max(0, file.LiveRows()-live)
		}
	}
	if gone > 0 {
		t.doubt.Likely = min(gone, doubt.Most)
	}
	return t
}

// Doubt returns what has been so noted.
func (t *Table) Doubt() Doubt { return t.doubt }

// IsOnRequest reports whether it has been so marked.
func (t *Table) IsOnRequest() bool { return t.onRequest }

// Rows returns the number of live rows.
func (t *Table) Rows() int64 { return t.rows }

// Partitions returns all the partitions.
func (t *Table) Partitions() []*snapshot.Partition {
	if t.partitions == nil {
		t.partitions = slices.Collect(t.Contents.Partitions())
	}
	return t.partitions
}

func (t *Table) key(kind entryKind, field schema.FieldID) cacheKey {
	return cacheKey{kind: kind, table: t.Definition.OID, field: field}
}

func (t *Table) fileKey(kind entryKind, field schema.FieldID, file *snapshot.File) cacheKey {
	return cacheKey{kind: kind, table: t.Definition.OID, field: field, file: file.ID}
}

// fingerprint identifies a sequence of numbers, well enough for a cache of estimates.
type fingerprint uint64

func (f *fingerprint) add(numbers ...int64) {
	for _, number := range numbers {
		*f = fingerprint(rowHash(number, uint64(*f)))
	}
}

func (f *fingerprint) addType(t types.Type) { f.add(int64(t.OID()), int64(t.Mod)) }

// A row that changes gets a new id, so batches with the same ids hold the same rows.
func (f *fingerprint) addBatches(partition *snapshot.Partition) {
	for _, batch := range partition.Batches {
		var sum int64
		for _, id := range batch.RowIDs {
			sum += id
		}
		f.add(int64(len(batch.RowIDs)), sum)
	}
}

// noteDamage logs a summary that cannot be read, once, and has it rebuilt.
func (t *Table) noteDamage(file *snapshot.File, err error) {
	if t.failure() != nil {
		return
	}
	s := t.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := s.tables[t.Definition.OID]
	if state.rebuilds != t.state.rebuilds || state.rebuilding == file.ID {
		return // the summary was replaced between the reading of its header and of a section
	}
	if !s.damaged[file.ID] && !errors.Is(err, errOtherType) {
		s.log.Warn().Err(err).Str("file", file.Summary().Name()).Msg("cannot read statistics, which will be rebuilt")
	}
	state.refreshed = 0
	s.damaged[file.ID], s.tables[t.Definition.OID] = true, state
}

// notAnalyzed is cached for a foreign file that has been listed since the last ANALYZE.
var notAnalyzed = &sidecar{}

// sidecar returns nil if the file's summary cannot be read.
func (t *Table) sidecar(file *snapshot.File) *sidecar {
	if t.unanalyzed {
		return nil
	}
	header, err := loadPart(t, t.fileKey(sidecarEntry, 0, file), t.state.rebuilds, func() (*sidecar, error) {
		header, err := readSidecar(t.ctx, file.Summary())
		if file.Foreign != nil && errors.Is(err, fs.ErrNotExist) {
			return notAnalyzed, nil
		}
		return header, err
	})
	if err != nil {
		t.noteDamage(file, err)
	}
	if err != nil || header == notAnalyzed {
		return nil
	}
	return header
}

// predates reports whether a file was written before a column was added.
func predates(file *snapshot.File, header *sidecar, column *schema.Column) bool {
	_, inFile := file.ColumnBounds(column.Field)
	_, summarized := header.columns[column.Field]
	return !inFile && !summarized
}

// fileSummary returns nil if it cannot be read.
func (t *Table) fileSummary(file *snapshot.File, column *schema.Column, mapSize int) *Summary {
	header := t.sidecar(file)
	if header == nil {
		return nil
	}
	if _, summarized := header.columns[column.Field]; column.Leaf != nil && (!summarized || column.Leaf.Form == shred.Kind) {
		return t.impliedSummary(file, header, column, mapSize)
	}
	if predates(file, header, column) {
		return constant(column.Type, column.MissingValue(), header.rows, mapSize)
	}
	version := fingerprint(t.state.rebuilds)
	version.addType(column.Type)
	summary, err := loadPart(t, t.fileKey(fileSummaryEntry, column.Field, file), uint64(version), func() (*Summary, error) { return header.summary(t.ctx, column) })
	if err != nil {
		t.noteDamage(file, err)
		return nil
	}
	return summary
}

// covering is a summary of some files. Without a summary it covers none.
type covering struct {
	summary *Summary
	// files holds how many rows of each are included.
	files map[int64]int64
}

// among counts those of some files that it covers.
func (c *covering) among(files []*snapshot.File) (count int) {
	for _, file := range files {
		if _, covered := c.files[file.ID]; covered {
			count++
		}
	}
	return count
}

func (c *covering) size() int64 {
	if c.summary == nil {
		return 128
	}
	return c.summary.size() + 32*int64(len(c.files))
}

var coveringFormat = frame.Format{Kind: 'm', Version: 1}

// bytes returns the form in the metastore: kind | version | files | (id, rows)... | summary, after its length | CRC-32C.
func (c *covering) bytes() []byte {
	data := binary.AppendUvarint(coveringFormat.Start(), uint64(len(c.files)))
	for _, id := range slices.Sorted(maps.Keys(c.files)) {
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(id)), uint64(c.files[id]))
	}
	return frame.Seal(frame.AppendBytes(data, c.summary.bytes()))
}

func parseCovering(data []byte, t types.Type) (c *covering, err error) {
	r, err := coveringFormat.Open(data)
	if err != nil {
		return nil, err
	}
	c = &covering{files: map[int64]int64{}}
	for range r.Count() {
		id := int64(r.Uvarint())
		c.files[id] = int64(r.Uvarint())
	}
	if c.summary, err = parseSummary(r.Bytes(), t); err != nil {
		return nil, err
	}
	return c, r.Close()
}

// wholeTable is the key under which the summary of a table is stored.
const wholeTable = ""

// stored returns the metastore's summaries for some partition keys. It asks for all that are not cached in one query.
func (t *Table) stored(column *schema.Column, keys []string) []*covering {
	version := fingerprint(t.state.saves)
	version.addType(column.Type)
	slot := func(key string) cacheKey {
		return cacheKey{kind: storedEntry, table: t.Definition.OID, field: column.Field, partition: key}
	}
	if t.unanalyzed {
		return slices.Repeat([]*covering{{}}, len(keys))
	}
	found := make([]*covering, len(keys))
	var absent []string
	for i, key := range keys {
		if found[i], _ = lookup[*covering](t.store, slot(key), uint64(version)); found[i] == nil {
			absent = append(absent, key)
		}
	}
	if absent == nil {
		return found
	}
	blobs, failure := t.store.metastore.Summaries(t.ctx, metastore.ColumnID{Table: t.Definition.OID, Field: column.Field}, absent)
	for i, key := range keys {
		if found[i] != nil {
			continue
		}
		var err error
		if blobs[key] != nil {
			found[i], err = parseCovering(blobs[key], column.Type)
		}
		if err != nil && !errors.Is(err, errOtherType) {
			t.store.log.Warn().Err(err).Str("table", t.Definition.Name).Str("column", column.Name).Msg("cannot read a stored summary")
		}
		if found[i] == nil || err != nil {
			found[i] = &covering{}
		}
		if failure == nil {
			t.store.keep(slot(key), uint64(version), found[i])
		}
	}
	return found
}

// maxOwnSummaries is up to how many leaves a declared partition is described by their summaries, each apart.
const maxOwnSummaries = 32

// Column returns the statistics of the column at a position, over the whole table.
func (t *Table) Column(position int) *Column {
	if t.columns[position] == nil {
		definition := &t.Definition.Columns[position]
		if t.store == nil {
			return &Column{Type: definition.Type, Rows: t.rows, missing: t.rows + 1}
		}
		if isHolds(definition) {
			t.columns[position] = t.elementsOf(definition).Column(0).holding(definition.Leaf.Element)
			return t.columns[position]
		}
		if t.Definition.Only != nil && t.Contents.PartitionCount() <= maxOwnSummaries {
			t.columns[position] = t.ColumnIn(position, t.Partitions())
			return t.columns[position]
		}
		c := t.newColumn(definition)
		t.addFiles(c, definition, wholeTable, t.Partitions(), t.stored(definition, []string{wholeTable})[0])
		t.addIntraday(c, definition, wholeTable, t.Partitions())
		t.columns[position] = c
	}
	return t.columns[position]
}

// PartitionColumns returns the statistics of a column in each of some partitions.
func (t *Table) PartitionColumns(position int, partitions []*snapshot.Partition) []*Column {
	definition, columns := &t.Definition.Columns[position], make([]*Column, len(partitions))
	if isHolds(definition) {
		for i, elements := range t.elementsOf(definition).PartitionColumns(0, partitions) {
			columns[i] = elements.holding(definition.Leaf.Element)
		}
		return columns
	}
	for i, stored := range t.stored(definition, keysOf(partitions)) {
		columns[i] = t.newColumn(definition)
		t.addFiles(columns[i], definition, partitions[i].Key, partitions[i:i+1], stored)
		t.addIntraday(columns[i], definition, partitions[i].Key, partitions[i:i+1])
	}
	return columns
}

// ColumnIn returns the statistics of a column over some partitions together.
func (t *Table) ColumnIn(position int, partitions []*snapshot.Partition) *Column {
	all := t.newColumn(&t.Definition.Columns[position])
	for _, c := range t.PartitionColumns(position, partitions) {
		all.Rows, all.excess, all.missing = all.Rows+c.Rows, all.excess+c.excess, all.missing+c.missing
		all.parts = append(all.parts, c.parts...)
	}
	return all
}

func keysOf(partitions []*snapshot.Partition) []string {
	keys := make([]string, len(partitions))
	for i, partition := range partitions {
		keys[i] = partition.Key
	}
	return keys
}

func (t *Table) newColumn(column *schema.Column) *Column {
	return &Column{Type: column.Type, doubt: t.doubt, mapSize: t.store.mapSize(t.Definition, column, t.settings)}
}

// addFiles adds the files of the partitions, through a stored summary unless too many of its files are gone.
func (t *Table) addFiles(c *Column, column *schema.Column, key string, partitions []*snapshot.Partition, stored *covering) {
	var files []*snapshot.File
	var present int64
	for _, partition := range partitions {
		files = append(files, partition.Files...)
	}
	for _, file := range files {
		present += stored.files[file.ID]
	}
	if stored.summary != nil && float64(stored.summary.Rows-present) <= maxDrift*float64(stored.summary.Rows) {
		c.excess += stored.summary.Rows - present
		files = c.cover(stored, files)
	}
	if len(files) == 0 {
		return
	}
	version := fingerprint(t.state.rebuilds)
	version.addType(column.Type)
	version.add(int64(c.mapSize))
	slot := cacheKey{kind: uncoveredEntry, table: t.Definition.OID, field: column.Field, partition: key}
	rest, _ := lookup[*covering](t.store, slot, uint64(version))
	if rest == nil || rest.among(files) < len(rest.files) {
		rest = &covering{}
	}
	if len(rest.files) < len(files) {
		rest = t.mergeFiles(column, c.mapSize, rest, files)
		t.store.keep(slot, uint64(version), rest)
	}
	for _, file := range c.cover(rest, files) {
		c.Rows, c.missing = c.Rows+file.LiveRows(), c.missing+file.LiveRows()
	}
}

// cover adds a summary and those of files that it covers, and returns the others.
func (c *Column) cover(by *covering, files []*snapshot.File) (uncovered []*snapshot.File) {
	c.parts = append(c.parts, by.summary)
	for _, file := range files {
		if covered, ok := by.files[file.ID]; ok {
			live := file.LiveRows()
			c.Rows, c.excess, c.missing = c.Rows+live, c.excess+max(0, covered-live), c.missing+max(0, live-covered)
		} else {
			uncovered = append(uncovered, file)
		}
	}
	return uncovered
}

// mergeFiles extends base by those of the files that it lacks, and whose summaries can be read.
func (t *Table) mergeFiles(column *schema.Column, mapSize int, base *covering, files []*snapshot.File) *covering {
	merged := &covering{files: map[int64]int64{}}
	maps.Copy(merged.files, base.files)
	var parts []*Summary
	if base.summary != nil {
		parts = append(parts, base.summary)
	}
	lacking := slices.DeleteFunc(slices.Clone(files), func(file *snapshot.File) bool {
		_, covered := base.files[file.ID]
		return covered
	})
	for file := range t.fetching(lacking) {
		if t.ctx.Err() != nil {
			break
		}
		if summary := t.fileSummary(file, column, mapSize); summary != nil {
			parts, merged.files[file.ID] = append(parts, summary), summary.Rows
		}
	}
	merged.summary = merge(column.Type, mapSize, parts)
	return merged
}

func (t *Table) addIntraday(c *Column, column *schema.Column, key string, partitions []*snapshot.Partition) {
	var rows int64
	version := fingerprint(c.mapSize)
	version.addType(column.Type)
	for _, partition := range partitions {
		version.addBatches(partition)
		for _, batch := range partition.Batches {
			rows += int64(batch.Data.Rows)
		}
	}
	if c.Rows += rows; rows == 0 {
		return
	}
	slot := cacheKey{kind: intradayEntry, table: t.Definition.OID, field: column.Field, partition: key}
	summary, err := load(t.store, slot, uint64(version), func() (*Summary, error) {
		read := column
		if isElements(column) {
			read = column.Leaf.Whole
		}
		values := vector.New(read.Type)
		for _, partition := range partitions {
			for _, batch := range partition.Batches {
				values.Append(batch.Values(read))
			}
		}
		if isElements(column) {
			return summarizeElements(column, values, 1, c.mapSize)
		}
		return summarize(column.Type, values, nil, rows, c.mapSize), nil
	})
	if err != nil {
		c.missing += rows
		return
	}
	c.parts = append(c.parts, summary)
}
