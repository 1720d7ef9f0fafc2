package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Manifest is what a manifest list says of one.
type Manifest struct {
	Path    string
	Bytes   int64
	SpecID  int
	Deletes bool
	// Sequence is that of the commit that added it, and SnapshotID that commit's id.
	Sequence, SnapshotID int64
	// Files and Rows count what is live in it, and Entries what is retired too. Each is -1 if the list does not say.
	Files, Rows, Entries int64
	// Partitions is empty, or has one for each field of the spec.
	Partitions []Summary
}

// UnlistedManifest returns a manifest that a snapshot of format 1 names without a list. Its SpecID is in its own header.
func UnlistedManifest(path string, snapshotID int64) Manifest {
	return Manifest{Path: path, Bytes: -1, SpecID: -1, SnapshotID: snapshotID, Files: -1, Rows: -1, Entries: -1}
}

// Content says what a file holds.
type Content int32

// The contents. A deletion vector is a kind of PositionDeletes.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// Entry is a live file of a manifest.
type Entry struct {
	Content Content
	Path    string
	// Rows counts those of the file, or the positions of a deletion vector.
	Rows, Bytes int64
	// Sequence orders it among the deletes.
	Sequence int64
	// Partition has one for each field of the spec.
	Partition []Summary
	// Metrics are in order of id.
	Metrics     []Metrics
	EqualityIDs []int32
	// Target, unless empty, is the only data file that its positions refer to.
	Target string
	// IsVector marks a deletion vector, which has Length bytes from Offset.
	IsVector       bool
	Offset, Length int64
}

// The fields of a file of position deletes.
const (
	DeletedPathID     = 2147483546
	DeletedPositionID = 2147483545
)

// avroOptions leave values as they are stored, and take the names that other libraries write.
var avroOptions = func() []ocf.ReaderOpt {
	options := []avro.SchemaOpt{
		avro.WithLaxNames(func(string) error { return nil }),
		avro.WithCustomType(avro.CustomType{LogicalType: "decimal", Decode: func(stored any, _ *avro.SchemaNode) (any, error) {
			digits, _ := stored.([]byte)
			// The width changes with the precision, and partitions are compared by their bytes.
			return appendTwosComplement(nil, twosComplement(digits)), nil
		}}),
	}
	for _, logical := range strings.Fields(`date uuid time-micros timestamp-micros timestamp-nanos local-timestamp-micros local-timestamp-nanos`) {
		options = append(options, avro.WithCustomType(avro.CustomType{LogicalType: logical}))
	}
	return []ocf.ReaderOpt{ocf.WithSchemaOpts(options...), ocf.WithDecodeOpts(avro.SkipUnknown())}
}()

// eachRecord visits those of an Avro file, after its header.
func eachRecord[T any](data []byte, header func(*ocf.Reader) error, visit func(*T) error) error {
	r, err := ocf.NewReader(bytes.NewReader(data), avroOptions...)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it only frees a decompressor
	if version, _ := strconv.Atoi(string(r.Metadata()["format-version"])); version > MaxFormatVersion {
		return pgerr.Unsupported("Iceberg format %d", version)
	}
	for err = header(r); err == nil; {
		var record T
		if err = r.Decode(&record); errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err == nil {
			err = visit(&record)
		}
	}
	return err
}

type listRecord struct {
	Path       string `avro:"manifest_path"`
	Bytes      int64  `avro:"manifest_length"`
	SpecID     int    `avro:"partition_spec_id"`
	Content    *int32 `avro:"content"`
	Sequence   *int64 `avro:"sequence_number"`
	SnapshotID *int64 `avro:"added_snapshot_id"`
	Added      *int64 `avro:"added_files_count"`
	Existing   *int64 `avro:"existing_files_count"`
	Deleted    *int64 `avro:"deleted_files_count"`
	// The Java library has long given those three other names.
	AddedData    *int64 `avro:"added_data_files_count"`
	ExistingData *int64 `avro:"existing_data_files_count"`
	DeletedData  *int64 `avro:"deleted_data_files_count"`
	AddedRows    *int64 `avro:"added_rows_count"`
	ExistingRows *int64 `avro:"existing_rows_count"`
	Partitions   *[]struct {
		HasNull bool    `avro:"contains_null"`
		HasNaN  *bool   `avro:"contains_nan"`
		Lower   *[]byte `avro:"lower_bound"`
		Upper   *[]byte `avro:"upper_bound"`
	} `avro:"partitions"`
	Key *[]byte `avro:"key_metadata"`
}

func valueOf[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

// sumOf returns -1 unless all the counts are known.
func sumOf(counts ...*int64) (sum int64) {
	const mostBelieved = 1 << 44
	for _, count := range counts {
		if count == nil || *count < 0 || *count > mostBelieved {
			return -1
		}
		sum += *count
	}
	return sum
}

// ReadManifestList reads that of a snapshot. reserve is told of the memory that each manifest takes.
func ReadManifestList(data []byte, of *Snapshot, reserve func(bytes int64) error) (manifests []Manifest, _ error) {
	err := eachRecord(data, func(*ocf.Reader) error { return nil }, func(r *listRecord) error {
		switch content := valueOf(r.Content); {
		case len(valueOf(r.Key)) > 0:
			return errEncrypted
		case content != 0 && content != 1:
			return pgerr.Unsupported("an Iceberg manifest with content of kind %d", content)
		case r.Path == "" || r.SpecID < 0:
			return errors.New("a manifest has no path or no partition spec")
		}
		added, existing := cmp.Or(r.Added, r.AddedData), cmp.Or(r.Existing, r.ExistingData)
		m := Manifest{
			Path: r.Path, Bytes: r.Bytes, SpecID: r.SpecID, Deletes: valueOf(r.Content) == 1, Sequence: valueOf(r.Sequence), SnapshotID: valueOf(r.SnapshotID),
			Files: sumOf(added, existing), Rows: sumOf(r.AddedRows, r.ExistingRows), Entries: sumOf(added, existing, cmp.Or(r.Deleted, r.DeletedData)),
		}
		size := len(m.Path)
		for _, s := range valueOf(r.Partitions) {
			summary := Summary{HasNull: s.HasNull, MayHaveNaN: s.HasNaN == nil || *s.HasNaN, Bounded: s.Lower != nil && s.Upper != nil}
			summary.OnlyNull, summary.Lower, summary.Upper = s.HasNull && s.Lower == nil && s.Upper == nil, string(valueOf(s.Lower)), string(valueOf(s.Upper))
			m.Partitions, size = append(m.Partitions, summary), size+summary.size()
		}
		manifests = append(manifests, m)
		return reserve(int64(manifestBytes + size))
	})
	if err != nil {
		return nil, err
	}
	return manifests, checkWhole(manifests, of)
}

// About the memory that each takes, without what it points to.
const manifestBytes, entryBytes, summaryBytes, metricsBytes = 128, 192, 48, 64

// checkWhole holds a list against the totals of its snapshot, since Avro cannot tell a file that is cut off between two blocks.
func checkWhole(manifests []Manifest, of *Snapshot) error {
	var dataFiles, deleteFiles int64
	for _, m := range manifests {
		switch {
		case m.Files < 0:
			return nil
		case m.Deletes:
			deleteFiles += m.Files
		default:
			dataFiles += m.Files
		}
	}
	for key, listed := range map[string]int64{"total-data-files": dataFiles, "total-delete-files": deleteFiles} {
		if total, err := strconv.ParseInt(of.Summary[key], 10, 64); err == nil && listed < total {
			return errors.New("it has fewer files than its snapshot says")
		}
	}
	return nil
}

type pair[V any] struct {
	ID    int32 `avro:"key"`
	Value V     `avro:"value"`
}

type entryRecord struct {
	Status   int32  `avro:"status"`
	Sequence *int64 `avro:"sequence_number"`
	File     struct {
		Content     *int32          `avro:"content"`
		Path        string          `avro:"file_path"`
		Format      string          `avro:"file_format"`
		Partition   map[string]any  `avro:"partition"`
		Rows        int64           `avro:"record_count"`
		Bytes       int64           `avro:"file_size_in_bytes"`
		Nulls       *[]pair[int64]  `avro:"null_value_counts"`
		NaNs        *[]pair[int64]  `avro:"nan_value_counts"`
		Lower       *[]pair[string] `avro:"lower_bounds"`
		Upper       *[]pair[string] `avro:"upper_bounds"`
		Key         *[]byte         `avro:"key_metadata"`
		EqualityIDs *[]int32        `avro:"equality_ids"`
		Target      *string         `avro:"referenced_data_file"`
		Offset      *int64          `avro:"content_offset"`
		Length      *int64          `avro:"content_size_in_bytes"`
	} `avro:"data_file"`
}

// The statuses of an entry.
const (
	existingStatus = iota
	addedStatus
	retiredStatus
)

// ReadManifest returns the live files of a manifest, and the spec that they are partitioned by.
// reserve is told of the memory that each takes.
func ReadManifest(data []byte, m *Manifest, table *Metadata, reserve func(bytes int64) error) (entries []Entry, spec *PartitionSpec, _ error) {
	var names []string
	var count int64
	header := func(r *ocf.Reader) (err error) {
		id := m.SpecID
		if id < 0 {
			id, _ = strconv.Atoi(string(r.Metadata()["partition-spec-id"])) // the first writers had only the spec 0
		}
		if spec = table.Spec(id); spec == nil {
			return fmt.Errorf("its table has no partition spec %d", id)
		}
		names, err = partitionNames(r.Schema(), spec)
		return err
	}
	err := eachRecord(data, header, func(r *entryRecord) error {
		if count++; r.Status == retiredStatus {
			return nil
		}
		e, err := r.entry(m, names)
		if err != nil {
			return err
		}
		entries = append(entries, e)
		return reserve(e.size())
	})
	switch {
	case err != nil:
		return nil, nil, err
	case int64(len(entries)) < m.Files || count < m.Entries:
		return nil, nil, errors.New("it has fewer files than its list says")
	case m.Files < 0 && int64(len(data)) < m.Bytes, m.Files < 0 && count == 0:
		return nil, nil, errors.New("it is cut off")
	}
	return entries, spec, nil
}

// partitionNames returns what a manifest calls each field of its spec.
func partitionNames(s *avro.Schema, spec *PartitionSpec) ([]string, error) {
	node := s.Root()
	for _, name := range []string{"data_file", "partition"} {
		i := slices.IndexFunc(node.Fields, func(f avro.SchemaField) bool { return f.Name == name })
		if i < 0 {
			if name == "partition" && len(spec.Fields) == 0 {
				return nil, nil
			}
			return nil, fmt.Errorf("its entries have no field %q", name)
		}
		node = &node.Fields[i].Type
	}
	names := make([]string, len(spec.Fields))
	for i, wanted := range spec.Fields {
		at := slices.IndexFunc(node.Fields, func(f avro.SchemaField) bool { return f.Props["field-id"] == int64(wanted.ID) })
		if at < 0 && len(node.Fields) == len(spec.Fields) {
			at = i // format 1 did not keep to its ids
		}
		if at < 0 {
			return nil, fmt.Errorf("its entries lack the partition field %q", wanted.Name)
		}
		names[i] = node.Fields[at].Name
	}
	return names, nil
}

func (r *entryRecord) entry(m *Manifest, partitionNames []string) (Entry, error) {
	f := &r.File
	e := Entry{
		Content: Content(valueOf(f.Content)), Path: f.Path, Rows: f.Rows, Bytes: f.Bytes, Sequence: *cmp.Or(r.Sequence, &m.Sequence),
		EqualityIDs: valueOf(f.EqualityIDs), Target: valueOf(f.Target), Offset: valueOf(f.Offset), Length: valueOf(f.Length),
	}
	e.IsVector = e.Content == PositionDeletes && strings.EqualFold(f.Format, "puffin")
	switch {
	case len(valueOf(f.Key)) > 0:
		return e, errEncrypted
	case e.Content < Data || e.Content > EqualityDeletes:
		return e, pgerr.Unsupported("an Iceberg file with content of kind %d", e.Content)
	case !e.IsVector && !strings.EqualFold(f.Format, "parquet"):
		return e, pgerr.Unsupported("the format %s of file %q", strconv.Quote(f.Format), e.Path).WithHint("Have the table's writer rewrite its files as Parquet.")
	case e.Rows > math.MaxUint32:
		return e, pgerr.New(pgerr.ProgramLimitExceeded, "file %q has more than %d rows", e.Path, int64(math.MaxUint32))
	case r.Status != existingStatus && r.Status != addedStatus, e.Path == "", e.Rows < 0, e.Bytes < 0, (e.Content != Data) != m.Deletes,
		e.Content == EqualityDeletes && len(e.EqualityIDs) == 0, e.IsVector && (e.Target == "" || e.Offset < 0 || e.Length <= 0),
		r.Sequence == nil && r.Status == existingStatus && m.Sequence > 0:
		return e, fmt.Errorf("its entry for %q is not valid", e.Path)
	}
	for _, name := range partitionNames {
		value, err := partitionValue(f.Partition[name])
		if err != nil {
			return e, err
		}
		e.Partition = append(e.Partition, value)
	}
	e.Metrics = r.metrics()
	if path := e.MetricsOf(DeletedPathID); e.Content == PositionDeletes && e.Target == "" && path.hasLower && path.hasUpper && path.lower == path.upper {
		e.Target = path.lower
	}
	return e, nil
}

// partitionValue spells what Avro has decoded as a bound is.
func partitionValue(stored any) (Summary, error) {
	var data []byte
	switch v := stored.(type) {
	case nil:
		return Summary{HasNull: true, OnlyNull: true}, nil
	case bool:
		data = []byte{0}
		if v {
			data[0] = 1
		}
	case int32:
		value := string(binary.LittleEndian.AppendUint32(nil, uint32(v)))
		return Summary{Bounded: true, isOne: true, isInt: true, Lower: value, Upper: value}, nil
	case int64:
		data = binary.LittleEndian.AppendUint64(nil, uint64(v))
	case float32:
		return partitionValue(float64(v))
	case float64:
		if math.IsNaN(v) {
			v = math.NaN()
		}
		data = binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case string:
		data = []byte(v)
	case []byte:
		data = v
	default:
		return Summary{}, pgerr.Unsupported("an Iceberg partition value of this type")
	}
	value := string(data)
	return Summary{Bounded: true, isOne: true, Lower: value, Upper: value}, nil
}

func (r *entryRecord) metrics() []Metrics {
	f := &r.File
	all := make([]Metrics, 0, max(len(valueOf(f.Nulls)), len(valueOf(f.Lower))))
	places := make(map[int32]int, cap(all))
	of := func(id int32) *Metrics {
		if _, found := places[id]; !found {
			places[id], all = len(all), append(all, Metrics{ID: id, nulls: -1, nans: -1})
		}
		return &all[places[id]]
	}
	for _, p := range valueOf(f.Nulls) {
		of(p.ID).nulls = p.Value
	}
	for _, p := range valueOf(f.NaNs) {
		of(p.ID).nans = p.Value
	}
	for _, p := range valueOf(f.Lower) {
		m := of(p.ID)
		m.lower, m.hasLower = p.Value, true
	}
	for _, p := range valueOf(f.Upper) {
		m := of(p.ID)
		m.upper, m.hasUpper = p.Value, true
	}
	slices.SortFunc(all, func(a, b Metrics) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// MetricsOf returns those of a field, which prove nothing if the manifest has none.
func (e *Entry) MetricsOf(id int32) Metrics {
	if i, found := slices.BinarySearchFunc(e.Metrics, id, func(m Metrics, id int32) int { return cmp.Compare(m.ID, id) }); found {
		return e.Metrics[i]
	}
	return Metrics{ID: id, nulls: -1, nans: -1}
}

// PartitionKey is the same for two files of one spec just if their partitions are.
func (e *Entry) PartitionKey() string {
	var key []byte
	for _, s := range e.Partition {
		value := []byte(s.Lower)
		if word, _ := wordOf(value); s.isInt {
			value = binary.LittleEndian.AppendUint64(nil, uint64(word)) // it may since have been promoted
		}
		if s.OnlyNull {
			key = append(key, 0)
		} else {
			key = append(binary.AppendUvarint(key, uint64(len(value)+1)), value...)
		}
	}
	return string(key)
}

func (e *Entry) size() int64 {
	size := entryBytes + len(e.Path) + len(e.Target) + 4*len(e.EqualityIDs)
	for _, s := range e.Partition {
		size += s.size()
	}
	for _, m := range e.Metrics {
		size += metricsBytes + len(m.lower) + len(m.upper)
	}
	return int64(size)
}
