// Package iceberg reads and writes the metadata of Apache Iceberg tables. No other package knows its files' formats.
//
//	metadata.json ─ manifest list ─ manifests ─ data files, and the files that delete rows from them
//
// It takes and gives bytes, and leaves finding them to its callers.
package iceberg

import "encoding/json"

// Metadata is a table's metadata.json, in formats 1 to 3. Format 2 requires all that is not marked to be omitted, and none of
// its lists may be nil.
type Metadata struct {
	FormatVersion      int                    `json:"format-version"`
	UUID               string                 `json:"table-uuid"`
	Location           string                 `json:"location"`
	LastSequenceNumber int64                  `json:"last-sequence-number"`
	LastUpdatedMillis  int64                  `json:"last-updated-ms"`
	LastColumnID       int32                  `json:"last-column-id"`
	Schemas            []Schema               `json:"schemas"`
	CurrentSchemaID    int                    `json:"current-schema-id"`
	PartitionSpecs     []PartitionSpec        `json:"partition-specs"`
	DefaultSpecID      int                    `json:"default-spec-id"`
	LastPartitionID    int32                  `json:"last-partition-id"`
	SortOrders         []SortOrder            `json:"sort-orders"`
	DefaultSortOrderID int                    `json:"default-sort-order-id"`
	Properties         map[string]string      `json:"properties,omitempty"`
	CurrentSnapshotID  *int64                 `json:"current-snapshot-id,omitempty"`
	Snapshots          []Snapshot             `json:"snapshots,omitempty"`
	Refs               map[string]SnapshotRef `json:"refs,omitempty"`
	SnapshotLog        []SnapshotLogEntry     `json:"snapshot-log,omitempty"`
	MetadataLog        []MetadataLogEntry     `json:"metadata-log,omitempty"`
	Statistics         []StatisticsFile       `json:"statistics,omitempty"`

	// OnlySchema and OnlySpec are how format 1 may give Schemas and PartitionSpecs.
	OnlySchema *Schema          `json:"schema,omitempty"`
	OnlySpec   []PartitionField `json:"partition-spec,omitempty"`
}

// PartitionSpec is one way in which a table has been partitioned.
type PartitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// PartitionField is a function of one field, whose value all the rows of a file share.
type PartitionField struct {
	// SourceID is 0 for a transform of several fields.
	SourceID  int32     `json:"source-id"`
	ID        int32     `json:"field-id"`
	Name      string    `json:"name"`
	Transform Transform `json:"transform"`
}

// FirstPartitionFieldID is where the ids of partition fields start.
const FirstPartitionFieldID = 1000

// Transform is spelled as in the metadata: one of the constants, bucket[N], truncate[W], or one that is not known.
type Transform string

// The transforms that take no number.
const (
	Identity Transform = "identity"
	Year     Transform = "year"
	Month    Transform = "month"
	Day      Transform = "day"
	Hour     Transform = "hour"
	Void     Transform = "void"
)

// SortOrder is one way in which a table's files may be sorted. That with the id 0 has no fields.
type SortOrder struct {
	ID     int         `json:"order-id"`
	Fields []SortField `json:"fields"`
}

// SortField is one key of a SortOrder.
type SortField struct {
	SourceID  int32     `json:"source-id"`
	Transform Transform `json:"transform"`
	// Direction is asc or desc, and NullOrder is nulls-first or nulls-last.
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// Snapshot is the table's files after one commit.
type Snapshot struct {
	ID              int64  `json:"snapshot-id"`
	ParentID        *int64 `json:"parent-snapshot-id,omitempty"`
	SequenceNumber  int64  `json:"sequence-number"`
	TimestampMillis int64  `json:"timestamp-ms"`
	ManifestList    string `json:"manifest-list"`
	// Manifests is how format 1 may do without a list.
	Manifests []string          `json:"manifests,omitempty"`
	Summary   map[string]string `json:"summary"`
	SchemaID  *int              `json:"schema-id,omitempty"`
	// KeyID is set if the manifest list is encrypted.
	KeyID json.RawMessage `json:"key-id,omitempty"`
}

// SnapshotRef is a branch or a tag, as its Type says.
type SnapshotRef struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// SnapshotLogEntry says when a snapshot became the current one.
type SnapshotLogEntry struct {
	SnapshotID      int64 `json:"snapshot-id"`
	TimestampMillis int64 `json:"timestamp-ms"`
}

// MetadataLogEntry names an earlier metadata file.
type MetadataLogEntry struct {
	File            string `json:"metadata-file"`
	TimestampMillis int64  `json:"timestamp-ms"`
}

// StatisticsFile is a Puffin file that describes one snapshot.
type StatisticsFile struct {
	SnapshotID  int64            `json:"snapshot-id"`
	Path        string           `json:"statistics-path"`
	Bytes       int64            `json:"file-size-in-bytes"`
	FooterBytes int64            `json:"file-footer-size-in-bytes"`
	Blobs       []StatisticsBlob `json:"blob-metadata"`
}

// StatisticsBlob describes one sketch of a StatisticsFile.
type StatisticsBlob struct {
	Type           string            `json:"type"`
	SnapshotID     int64             `json:"snapshot-id"`
	SequenceNumber int64             `json:"sequence-number"`
	Fields         []int32           `json:"fields"`
	Properties     map[string]string `json:"properties,omitempty"`
}
