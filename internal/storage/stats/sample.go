package stats

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Sample is the live rows of a table whose ids hash lowest. So it merges, survives rewrites and follows deletes.
type Sample struct {
	*sampleRows
	table   *Table
	version fingerprint
}

// sampleRows says where the rows of a sample lie.
type sampleRows struct {
	Rows int
	// Whole says that it has every row of the table.
	Whole  bool
	pieces []samplePiece
}

// samplePiece is some rows of a file's own sample, or of a batch.
type samplePiece struct {
	// partition is its place among those of the table.
	partition int
	file      *snapshot.File
	batch     *snapshot.Batch
	rows      []uint32
}

func (s *sampleRows) size() int64 { return 4*int64(s.Rows) + 48*int64(len(s.pieces)) }

type sampleBatch struct {
	*vector.Batch
}

func (b sampleBatch) size() int64 { return 512 + b.Size() }

// Sample returns the table's sample, which leaves out the files whose summaries cannot be read.
func (t *Table) Sample() *Sample {
	if t.sample == nil {
		version := fingerprint(t.state.rebuilds)
		for _, partition := range t.Partitions() {
			version.addBatches(partition)
			for _, file := range partition.Files {
				version.add(file.ID, file.LiveRows())
				if file.Deleted != nil {
					version.add(int64(file.Deleted.Checksum()))
				}
			}
		}
		rows, err := load(t.store, t.key(sampleEntry, 0), uint64(version), func() (*sampleRows, error) { return t.chooseSample(), t.failure() })
		if err != nil {
			rows, version = &sampleRows{}, 0 // part of a sample would mislead, and must not be cached as the whole
		}
		t.sample = &Sample{rows, t, version}
	}
	return t.sample
}

func (t *Table) fileSample(file *snapshot.File, field schema.FieldID, part func(*sidecar) section, columnTypes ...types.Type) *vector.Batch {
	header := t.sidecar(file)
	if header == nil {
		return nil
	}
	version := fingerprint(t.state.rebuilds)
	version.addType(columnTypes[0])
	batch, err := loadPart(t, t.fileKey(fileSampleEntry, field, file), uint64(version), func() (sampleBatch, error) {
		batch, err := header.batch(t.ctx, part(header), columnTypes...)
		return sampleBatch{batch}, err
	})
	if err != nil {
		t.noteDamage(file, err)
	}
	return batch.Batch
}

func (t *Table) chooseSample() *sampleRows {
	limit := sampleLimit(t.Rows())
	for file := range t.fetching(slices.Collect(t.Contents.Files())) {
		if header := t.sidecar(file); header != nil {
			limit = min(limit, header.limit)
		}
	}
	s := &sampleRows{}
	add := func(piece samplePiece) {
		if len(piece.rows) > 0 {
			s.pieces, s.Rows = append(s.pieces, piece), s.Rows+len(piece.rows)
		}
	}
	for i, partition := range t.Partitions() {
		for _, file := range partition.Files {
			add(samplePiece{partition: i, file: file, rows: t.sampledRows(file, limit)})
		}
		for _, batch := range partition.Batches {
			piece := samplePiece{partition: i, batch: batch}
			for row, id := range batch.RowIDs {
				if rowHash(id, t.Definition.Salt) <= limit {
					piece.rows = append(piece.rows, uint32(row))
				}
			}
			add(piece)
		}
	}
	s.Whole = limit == math.MaxUint64 && int64(s.Rows) == t.Rows()
	return s
}

func (t *Table) sampledRows(file *snapshot.File, limit uint64) (rows []uint32) {
	sampled := t.fileSample(file, 0, func(header *sidecar) section { return header.sampled }, sampledTypes...)
	if sampled == nil {
		return nil
	}
	for row, hash := range sampled.Columns[0].Ints {
		if uint64(hash) <= limit && (file.Deleted == nil || !file.Deleted.Contains(uint32(sampled.Columns[1].Ints[row]))) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// PartitionRows returns how many of its rows, which are in storage order, each of the table's partitions has.
func (s *Sample) PartitionRows() []int {
	rows := make([]int, len(s.table.Partitions()))
	for _, piece := range s.pieces {
		rows[piece.partition] += len(piece.rows)
	}
	return rows
}

// SampleColumn is one column of a sample.
type SampleColumn struct {
	Values *vector.Vector
	// Hashes agree for equal values of comparable types. That of NULL is NullHash.
	Hashes []uint64
	// Cut says that some value may be only the start of a longer one.
	Cut bool
}

// NullHash is the hash of NULL, and of no value.
const NullHash = 0

func (c *SampleColumn) size() int64 { return c.Values.Size() + 8*int64(len(c.Hashes)) }

// Column returns the values at a position, or nil if some cannot be read.
func (s *Sample) Column(position int) *SampleColumn {
	t, version := s.table, s.version
	column := &t.Definition.Columns[position]
	version.addType(column.Type)
	loaded, _ := load(t.store, t.key(sampleColumnEntry, column.Field), uint64(version), func() (*SampleColumn, error) {
		if column.Leaf != nil {
			return s.leafColumn(column)
		}
		values := vector.New(column.Type)
		for _, piece := range s.pieces {
			if !t.appendPiece(values, column, piece) {
				return nil, errOtherType
			}
		}
		cut := unmarkAbridged(values) || mayBeCut(values)
		return &SampleColumn{values, HashValues(values), cut}, nil
	})
	return loaded
}

func (t *Table) appendPiece(values *vector.Vector, column *schema.Column, piece samplePiece) bool {
	if piece.batch != nil {
		appendSampled(values, piece.batch.Values(column), piece.rows)
		return true
	}
	if header := t.sidecar(piece.file); header != nil && predates(piece.file, header, column) {
		appendSampled(values, vector.FromValues(column.Type, column.MissingValue()), make([]uint32, len(piece.rows)))
		return true
	}
	own := t.fileSample(piece.file, column.Field, func(header *sidecar) section { return header.columns[column.Field].sample }, column.Type)
	// A rebuild may have replaced the summary since the rows were chosen.
	if own == nil || int(piece.rows[len(piece.rows)-1]) >= own.Rows {
		return false
	}
	values.AppendSelected(own.Columns[0], piece.rows)
	return true
}

// HashValues returns the hashes that a SampleColumn would have.
func HashValues(values *vector.Vector) []uint64 {
	keys, hashes := vector.Canonical(values.Type.Bare(), values, &vector.Vector{}), make([]uint64, values.Len())
	for row := range hashes {
		switch {
		case keys.IsNull(row):
		case keys.Kind == types.Int:
			hashes[row] = rowHash(keys.Ints[row], 1) | 1
		default:
			hashes[row] = xxh3.Hash(keys.Bytes(row)) | 1
		}
	}
	return hashes
}
