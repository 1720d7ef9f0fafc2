package stats

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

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
}

// NewLoad prepares for files that add to a table's rows or, unless adds is set, hold some of them again.
func (s *Store) NewLoad(ctx context.Context, table *schema.Table, rows int64, adds bool, values *settings.Values) *Load {
	l := &Load{ctx: ctx, table: table, adds: adds}
	l.tableRows.Store(rows)
	for i := range table.Columns {
		l.mapSizes = append(l.mapSizes, s.mapSize(table, &table.Columns[i], values))
	}
	return l
}

// Builder summarises one file. Its row groups may be added at once, and in any order.
type Builder struct {
	*Load
	summary objstore.Ref
	// deleted holds the positions to leave out of a rebuild, which adds its groups in order.
	deleted *roaring.Bitmap

	mutex  sync.Mutex
	groups []groupSummary
}

type groupSummary struct {
	ordinal, rows int
	summaries     []*Summary
	// sample has the table's columns and then sampledTypes. Its positions count from the start of the group.
	sample *vector.Batch
}

// Observe returns the builder for a file that is being written.
func (l *Load) Observe(file *snapshot.File) *Builder {
	return &Builder{Load: l, summary: file.Summary()}
}

// RowGroup adds a row group, which has a chunk for each column of the table.
func (b *Builder) RowGroup(ordinal int, rowIDs []int64, chunks []columnstore.Chunk) error {
	if b.adds {
		b.tableRows.Add(int64(len(rowIDs)))
	}
	group := groupSummary{ordinal: ordinal, rows: len(rowIDs), sample: b.sampleGroup(rowIDs, chunks)}
	live := b.liveRows(len(rowIDs))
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
		group.summaries = append(group.summaries, summarize(column.Type, values, counts, int64(len(live)), b.mapSizes[i]))
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.groups = append(b.groups, group)
	return nil
}

func (b *Builder) liveRows(rows int) []uint32 {
	if b.deleted == nil {
		return vector.All(rows)
	}
	var start uint32
	for _, group := range b.groups {
		start += uint32(group.rows)
	}
	return slices.DeleteFunc(slices.Clone(vector.All(rows)), func(row uint32) bool { return b.deleted.Contains(start + row) })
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

func (b *Builder) sampleGroup(rowIDs []int64, chunks []columnstore.Chunk) *vector.Batch {
	sample, limit := vector.NewBatch(append(b.table.Types(), sampledTypes...)), sampleLimit(b.tableRows.Load())
	hashes, positions := sample.Columns[len(b.table.Columns)], sample.Columns[len(b.table.Columns)+1]
	var rows []uint32
	for row, id := range rowIDs {
		if hash := rowHash(id, b.table.Salt); hash <= limit {
			rows = append(rows, uint32(row))
			hashes.AppendInt(int64(hash))
			positions.AppendInt(int64(row))
		}
	}
	for i := range b.table.Columns {
		appendSampled(sample.Columns[i], chunks[i].Values, rows)
	}
	sample.Rows = len(rows)
	return sample
}

// maxSampledBytes is where a sampled string is cut.
const maxSampledBytes = 256

func appendSampled(sample, values *vector.Vector, rows []uint32) {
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

// Finish writes the summary beside the file.
func (b *Builder) Finish() error {
	slices.SortFunc(b.groups, func(x, y groupSummary) int { return cmp.Compare(x.ordinal, y.ordinal) })
	contents := sidecarContents{limit: sampleLimit(b.tableRows.Load()), fields: b.table.Fields()}
	contents.sample = vector.NewBatch(append(b.table.Types(), sampledTypes...))
	var start int64
	for _, group := range b.groups {
		var kept []uint32
		hashes, positions := group.sample.Columns[len(contents.fields)], group.sample.Columns[len(contents.fields)+1]
		for row, hash := range hashes.Ints {
			if positions.Ints[row] += start; uint64(hash) <= contents.limit {
				kept = append(kept, uint32(row))
			}
		}
		contents.sample.AppendSelected(group.sample, kept)
		start += int64(group.rows)
	}
	if contents.rows = start; b.deleted != nil {
		contents.rows -= int64(b.deleted.GetCardinality())
	}
	for i, column := range b.table.Columns {
		parts := make([]*Summary, len(b.groups))
		for j, group := range b.groups {
			parts[j] = group.summaries[i]
		}
		contents.summaries = append(contents.summaries, merge(column.Type, b.mapSizes[i], parts))
	}
	b.groups = nil
	return b.summary.WriteBytes(b.ctx, objstore.Volatile, contents.bytes()) // one that a crash damages is rebuilt
}
