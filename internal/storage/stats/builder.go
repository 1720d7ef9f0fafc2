package stats

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Load summarises the files that one statement writes to a table.
type Load struct {
	ctx      context.Context
	table    *schema.Table
	mapSizes []int
	// tableRows is at most how many rows the table will have, which is what decides the share to sample.
	tableRows atomic.Int64
	adds      bool
	room      Room
}

// NewLoad prepares for files that add to a table's rows or, unless adds is set, hold some of them again.
func (s *Store) NewLoad(ctx context.Context, table *schema.Table, rows int64, adds bool, values *settings.Values, room Room) *Load {
	l := &Load{ctx: ctx, table: table, adds: adds, room: Room{room.Memory.Child(), room.TempDir}}
	l.tableRows.Store(rows)
	for i := range table.Columns {
		l.mapSizes = append(l.mapSizes, s.mapSize(table, &table.Columns[i], values))
	}
	return l
}

// Builder summarises one file. Its row groups may be added at once, and in any order. It must be closed.
type Builder struct {
	*Load
	summary objstore.Ref
	waiting *waitingRoom

	mutex  sync.Mutex
	groups []groupSummary
	// shredded has the leaves of the column at each position in each row group.
	shredded map[[2]int]*shreddedGroup
}

type groupSummary struct {
	ordinal, rows, live int
	// sampled has sampledTypes. Its positions count from the start of the group.
	sampled *vector.Batch
	columns []columnPart
}

// Observe returns the builder for a file that is being written.
func (l *Load) Observe(file *snapshot.File) *Builder {
	return &Builder{Load: l, summary: file.Summary(), waiting: newWaitingRoom(l.room)}
}

// RowGroup adds a row group, which has a chunk for each column of the table.
func (b *Builder) RowGroup(ordinal int, rowIDs []int64, chunks []columnstore.Chunk) error {
	if b.adds {
		b.tableRows.Add(int64(len(rowIDs)))
	}
	return b.add(ordinal, rowIDs, chunks, vector.All(len(rowIDs)))
}

// add summarises only the live rows, and samples them all.
func (b *Builder) add(ordinal int, rowIDs []int64, chunks []columnstore.Chunk, live []uint32) (err error) {
	group := groupSummary{ordinal: ordinal, rows: len(rowIDs), live: len(live), columns: make([]columnPart, len(chunks))}
	var sampled []uint32
	group.sampled, sampled = b.sampleGroup(rowIDs)
	b.waiting.hold(group.sampled.Size())
	for i, column := range b.table.Columns {
		values, counts := chunks[i].Values, []uint32(nil)
		if len(live) < len(rowIDs) {
			values = &vector.Vector{}
			values.Gather(chunks[i].Values, live)
		} else if chunks[i].Entries != nil {
			values, counts = chunks[i].Entries, chunks[i].Counts
		}
		if err := b.ctx.Err(); err != nil {
			return err
		}
		sample := vector.New(column.Type)
		appendSampled(sample, chunks[i].Values, sampled)
		if group.columns[i], err = b.waiting.keep(summarize(column.Type, values, counts, int64(len(live)), b.mapSizes[i]), sample); err != nil {
			return err
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.groups = append(b.groups, group)
	return nil
}

// SampleRows is about how many rows of a table are sampled. A smaller table is sampled whole.
const SampleRows = 1 << 15

// sampleLimit returns the hash up to which the rows of a table are sampled.
func sampleLimit(rows int64) uint64 {
	if rows <= SampleRows {
		return math.MaxUint64
	}
	return math.MaxUint64 / uint64(rows) * SampleRows
}

// rowHash is the finalizer of SplitMix64.
func rowHash(id int64, salt uint64) uint64 {
	x := uint64(id)*0x9e3779b97f4a7c15 + salt
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// sampleGroup returns the sampled rows, as a batch of sampledTypes and as a selection.
func (b *Builder) sampleGroup(rowIDs []int64) (sampled *vector.Batch, rows []uint32) {
	sampled, limit := vector.NewBatch(sampledTypes), sampleLimit(b.tableRows.Load())
	for row, id := range rowIDs {
		if hash := rowHash(id, b.table.Salt); hash <= limit {
			rows = append(rows, uint32(row))
			sampled.Columns[0].AppendInt(int64(hash))
			sampled.Columns[1].AppendInt(int64(row))
		}
	}
	sampled.Rows = len(rows)
	return sampled, rows
}

// maxSampledBytes is where a sampled string is cut.
const maxSampledBytes = 256

func appendSampled(sample, values *vector.Vector, rows []uint32) {
	if isAbridged(sample.Type) {
		appendAbridged(sample, values, rows)
		return
	}
	if !sample.Type.Bytewise() {
		sample.AppendSelected(values, rows)
		return
	}
	for _, row := range rows {
		value := values.Bytes(int(row))
		end := min(len(value), maxSampledBytes)
		for end < len(value) && sample.Type.Base != types.ByteaOID && !utf8.RuneStart(value[end]) {
			end--
		}
		if values.IsNull(int(row)) {
			sample.AppendNull()
		} else {
			sample.AppendBytes(value[:end])
		}
	}
}

func mayBeCut(sample *vector.Vector) bool {
	for row := 0; row < sample.Len() && sample.Type.Bytewise(); row++ {
		if !sample.IsNull(row) && len(sample.Bytes(row)) > maxSampledBytes-utf8.UTFMax {
			return true
		}
	}
	return false
}

// Finish writes the summary beside the file. It holds that of one column at a time.
func (b *Builder) Finish() error {
	slices.SortFunc(b.groups, func(x, y groupSummary) int { return cmp.Compare(x.ordinal, y.ordinal) })
	b.waiting.hold(b.mergingBytes())
	limit, sampled, kept := sampleLimit(b.tableRows.Load()), vector.NewBatch(sampledTypes), make([][]uint32, len(b.groups))
	var start, live int64
	for g, group := range b.groups {
		hashes, positions := group.sampled.Columns[0], group.sampled.Columns[1]
		for row, hash := range hashes.Ints {
			if positions.Ints[row] += start; uint64(hash) <= limit {
				kept[g] = append(kept[g], uint32(row))
			}
		}
		sampled.AppendSelected(group.sampled, kept[g])
		start, live = start+int64(group.rows), live+int64(group.live)
	}
	out := newSidecarWriter(b.waiting, live, limit, sampled)
	for i, column := range b.table.Columns {
		parts, sample := make([]*Summary, len(b.groups)), vector.New(column.Type)
		for g, group := range b.groups {
			part, err := b.waiting.take(&group.columns[i], column.Type)
			if err != nil {
				return err
			}
			parts[g] = part.summary
			sample.AppendSelected(part.sample, kept[g])
		}
		if err := cmp.Or(b.ctx.Err(), out.addColumn(column.Field, merge(column.Type, b.mapSizes[i], parts), sample), b.finishLeaves(out, i)); err != nil {
			return err
		}
	}
	return b.summary.Write(b.ctx, objstore.Volatile, out.writeTo) // one that a crash damages is rebuilt
}

// mergingBytes returns what the largest column takes in Finish.
func (b *Builder) mergingBytes() (most int64) {
	for i := range b.table.Columns {
		var bytes int64
		for _, group := range b.groups {
			bytes += group.columns[i].mergingBytes
		}
		most = max(most, bytes)
	}
	return most
}

// Close frees what it holds.
func (b *Builder) Close() {
	b.groups, b.shredded = nil, nil
	b.waiting.close()
}
