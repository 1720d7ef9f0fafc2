package publish

import (
	"encoding/json"
	"strconv"

	"github.com/google/uuid"

	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

const mainBranch = "main"

// writeMetadata describes a table whose current snapshot ends its history.
func (t *publication) writeMetadata(s *subject, d *draft, history []pastSnapshot, statistics []iceberg.StatisticsFile) (*Loaded, error) {
	current, layout := history[len(history)-1], s.layout
	m := iceberg.Metadata{
		FormatVersion: iceberg.Written,
		UUID:          uuid.NewSHA1(uuid.NameSpaceOID, []byte(t.config.DB.Metastore().ID()+"/"+strconv.Itoa(int(t.oid)))).String(),
		// An engine that tidies a table's location, or writes there, then touches no data file.
		Location:           locate(d.folder),
		LastSequenceNumber: current.SequenceNumber, LastUpdatedMillis: current.TimestampMillis, LastColumnID: layout.LastColumnID,
		Schemas: []iceberg.Schema{layout.Schema}, CurrentSchemaID: layout.Schema.ID,
		PartitionSpecs: []iceberg.PartitionSpec{layout.Spec}, LastPartitionID: iceberg.FirstPartitionFieldID - 1 + int32(len(layout.Spec.Fields)),
		SortOrders: []iceberg.SortOrder{{Fields: []iceberg.SortField{}}},
		Properties: map[string]string{
			"gc.enabled": "false",
			// Spark's reader of batches, in Iceberg 1.9 and before, lacks Parquet's delta encodings.
			"read.parquet.vectorization.enabled": "false",
		},
		CurrentSnapshotID: &current.ID,
		Refs:              map[string]iceberg.SnapshotRef{mainBranch: {SnapshotID: current.ID, Type: "branch"}},
		// The table changed between loads too, so an earlier snapshot is no answer to how it was at some time.
		SnapshotLog: []iceberg.SnapshotLogEntry{{SnapshotID: current.ID, TimestampMillis: current.TimestampMillis}},
		Statistics:  statistics,
	}
	if s.table.Comment != "" {
		m.Properties["comment"] = s.table.Comment
	}
	for _, past := range history {
		m.Snapshots = append(m.Snapshots, past.Snapshot)
	}
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	file, err := d.provideBytes(text, ".metadata.json")
	return &Loaded{Location: locate(file.Ref), Metadata: text}, err
}
