package storage_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/twmb/murmur3"

	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

// theirTable writes an Iceberg table as another program would. It shares only the structs of metadata.json with the reader.
type theirTable struct {
	*lake
	name string
	iceberg.Metadata
	// manifests are those of the current snapshot, and added those of the next commit.
	manifests, added []avroRow
	version, files   int
}

type avroRow = map[string]any

// iceRow has values by field id: int32 for an int or a date, int64, float32, float64, string, a list, or an iceRow for a struct.
type iceRow map[int32]any

func iceField(id int32, name string, kind iceberg.Kind, within ...iceberg.Field) iceberg.Field {
	return iceberg.Field{ID: id, Name: name, Type: iceberg.Type{Kind: kind, Fields: within}}
}

func (l *lake) newTheirTable(name string, format int, columns ...iceberg.Field) *theirTable {
	t := &theirTable{lake: l, name: name}
	t.Metadata = iceberg.Metadata{FormatVersion: format, UUID: "7b1f3c52-0000-4000-8000-000000000001", Location: "file://" + l.path(name), CurrentSchemaID: -1, DefaultSpecID: -1}
	t.evolve(columns...)
	t.partitionBy()
	return t
}

func (t *theirTable) attach(columns string) {
	t.Helper()
	t.exec(fmt.Sprintf("CREATE FOREIGN TABLE %s (%s) SERVER iceberg OPTIONS (path '@/%[1]s')", t.name, columns))
}

func (t *theirTable) evolve(columns ...iceberg.Field) {
	t.CurrentSchemaID++
	t.Schemas = append(t.Schemas, iceberg.Schema{ID: t.CurrentSchemaID, Fields: columns})
}

func (t *theirTable) columns() []iceberg.Field { return t.Schemas[t.CurrentSchemaID].Fields }

func partitionOn(source int32, transform iceberg.Transform) iceberg.PartitionField {
	return iceberg.PartitionField{SourceID: source, Transform: transform, Name: fmt.Sprintf("p %d", source)}
}

func (t *theirTable) partitionBy(fields ...iceberg.PartitionField) {
	t.DefaultSpecID++
	for i := range fields {
		fields[i].ID = int32(1000 + 10*t.DefaultSpecID + i)
	}
	t.PartitionSpecs = append(t.PartitionSpecs, iceberg.PartitionSpec{ID: t.DefaultSpecID, Fields: append([]iceberg.PartitionField{}, fields...)})
}

func (t *theirTable) store(name string, data []byte) (location string) {
	t.must(os.WriteFile(t.path(t.name+"/"+name), data, 0o600))
	return t.Location + "/" + name
}

func (t *theirTable) storeNew(pattern string, data []byte) string {
	t.files++
	return t.store(fmt.Sprintf(pattern, t.files), data)
}

func parquetNode(f iceberg.Field, withIDs bool) parquet.Node {
	node, simple := map[iceberg.Kind]parquet.Node{
		iceberg.Int: parquet.Int(32), iceberg.Long: parquet.Int(64), iceberg.Float: parquet.Leaf(parquet.FloatType), iceberg.Double: parquet.Leaf(parquet.DoubleType),
		iceberg.String: parquet.String(), iceberg.Date: parquet.Date(), iceberg.Timestamp: parquet.TimestampAdjusted(parquet.Microsecond, false),
	}[f.Type.Kind]
	switch {
	case simple:
	case f.Type.Kind == iceberg.List:
		node = parquet.List(parquetNode(f.Type.Fields[0], withIDs))
	default:
		node = parquetGroup(f.Type.Fields, withIDs)
	}
	if node = parquet.Optional(node); withIDs {
		return parquet.FieldID(node, int(f.ID))
	}
	return node
}

func parquetGroup(fields []iceberg.Field, withIDs bool) parquet.Group {
	group := parquet.Group{}
	for _, f := range fields {
		group[f.Name] = parquetNode(f, withIDs)
	}
	return group
}

// shredder gives the entries of a row's leaves, in the order of their names, which parquet-go has them in.
type shredder struct{ row parquet.Row }

func (s *shredder) group(fields []iceberg.Field, row iceRow, column, repetition, definition, depth int, present bool) int {
	for _, f := range slices.SortedFunc(slices.Values(fields), func(a, b iceberg.Field) int { return strings.Compare(a.Name, b.Name) }) {
		column = s.field(f, row[f.ID], column, repetition, definition, depth, present)
	}
	return column
}

func (s *shredder) field(f iceberg.Field, value any, column, repetition, definition, depth int, present bool) (next int) {
	if present = present && value != nil; present {
		definition++
	}
	items, _ := value.([]any)
	switch within, _ := value.(iceRow); {
	case f.Type.Kind == iceberg.Struct:
		return s.group(f.Type.Fields, within, column, repetition, definition, depth, present)
	case f.Type.Kind != iceberg.List:
		s.row = append(s.row, parquet.ValueOf(value).Level(repetition, definition, column))
		return column + 1
	case len(items) == 0:
		return s.field(f.Type.Fields[0], nil, column, repetition, definition, depth, false)
	}
	for _, item := range items {
		next, repetition = s.field(f.Type.Fields[0], item, column, repetition, definition+1, depth+1, true), depth+1
	}
	return next
}

func (t *theirTable) parquet(fields []iceberg.Field, withIDs bool, rows []iceRow) []byte {
	var data bytes.Buffer
	w := parquet.NewWriter(&data, parquet.NewSchema("table", parquetGroup(fields, withIDs)), parquet.PageBufferSize(4096), parquet.WriteBufferSize(0))
	for _, row := range rows {
		var s shredder
		s.group(fields, row, 0, 0, 0, 0, true)
		slices.SortStableFunc(s.row, func(a, b parquet.Value) int { return a.Column() - b.Column() })
		_, err := w.WriteRows([]parquet.Row{s.row})
		t.must(err)
	}
	t.must(w.Close())
	return data.Bytes()
}

func singleValue(value any) []byte {
	if text, ok := value.(string); ok {
		return []byte(text)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

func asFloat(value any) float64 {
	switch v := value.(type) {
	case int32:
		return float64(v)
	case int64:
		return float64(v)
	case float32:
		return float64(v)
	case float64:
		return v
	}
	return 0
}

// extremesOf leaves out NULL and NaN, and counts them.
func extremesOf(values []any) (least, greatest any, nulls, nans int64) {
	compare := func(a, b any) int {
		if text, ok := a.(string); ok {
			return strings.Compare(text, b.(string))
		}
		return cmp.Compare(asFloat(a), asFloat(b))
	}
	for _, v := range values {
		switch {
		case v == nil:
			nulls++
		case math.IsNaN(asFloat(v)):
			nans++
		case least == nil:
			least, greatest = v, v
		default:
			least, greatest = slices.MinFunc([]any{least, v}, compare), slices.MaxFunc([]any{greatest, v}, compare)
		}
	}
	return least, greatest, nulls, nans
}

// addMetrics cuts strings to two characters, and counts NaNs in only some files.
func (t *theirTable) addMetrics(file avroRow, fields []iceberg.Field, rows []iceRow) {
	add := func(name string, id int32, value any) {
		pairs, _ := file[name].([]avroRow)
		file[name] = append(pairs, avroRow{"key": id, "value": value})
	}
	for _, f := range fields {
		var values []any
		var within []iceRow
		for _, row := range rows {
			inner, _ := row[f.ID].(iceRow)
			values, within = append(values, row[f.ID]), append(within, inner)
		}
		if f.Type.Kind == iceberg.Struct {
			t.addMetrics(file, f.Type.Fields, within)
		}
		if f.Type.IsNested() {
			continue
		}
		least, greatest, nulls, nans := extremesOf(values)
		if add("null_value_counts", f.ID, nulls); t.files%2 == 0 {
			add("nan_value_counts", f.ID, nans)
		}
		if text, ok := greatest.(string); ok && f.ID != iceberg.DeletedPathID {
			if runes := []rune(text); len(runes) > 2 {
				greatest = string([]rune{runes[0], runes[1] + 1})
			}
			runes := []rune(least.(string))
			least = string(runes[:min(2, len(runes))])
		}
		if least != nil {
			add("lower_bounds", f.ID, singleValue(least))
			add("upper_bounds", f.ID, singleValue(greatest))
		}
	}
}

func transformed(transform iceberg.Transform, value any) any {
	var n int64
	_, notBucket := fmt.Sscanf(string(transform), "bucket[%d]", &n)
	_, notTruncate := fmt.Sscanf(string(transform), "truncate[%d]", &n)
	text, isText := value.(string)
	word, isMicros := value.(int64)
	at := time.UnixMicro(word).UTC()
	if days, isInt := value.(int32); isInt {
		word, at = int64(days), time.Unix(int64(days)*86400, 0).UTC()
	}
	switch {
	case value == nil || transform == iceberg.Void:
		return nil
	case transform == iceberg.Identity:
		return value
	case notBucket == nil && isText:
		return int32(int64(murmur3.StringSum32(text)&math.MaxInt32) % n)
	case notBucket == nil:
		return int32(int64(murmur3.Sum32(singleValue(word))&math.MaxInt32) % n)
	case notTruncate == nil && isText:
		return string([]rune(text)[:min(int(n), len([]rune(text)))])
	case notTruncate == nil && isMicros:
		return word - (word%n+n)%n
	case notTruncate == nil:
		return int32(word - (word%n+n)%n)
	}
	return map[iceberg.Transform]int32{
		iceberg.Year: int32(at.Year() - 1970), iceberg.Month: int32((at.Year()-1970)*12 + int(at.Month()) - 1),
		iceberg.Day: int32(math.Floor(float64(at.Unix()) / 86400)), iceberg.Hour: int32(math.Floor(float64(at.Unix()) / 3600)),
	}[transform] // any other puts all in one partition
}

func (t *theirTable) partitionOf(row iceRow) avroRow {
	partition := avroRow{}
	for _, f := range t.PartitionSpecs[t.DefaultSpecID].Fields {
		partition[fmt.Sprint("f", f.ID)] = transformed(f.Transform, row[f.SourceID])
	}
	return partition
}

// file writes some rows of one partition, and returns their entry's data_file.
func (t *theirTable) file(fields []iceberg.Field, rows ...iceRow) avroRow {
	data := t.parquet(fields, true, rows)
	file := avroRow{
		"content": 0, "file_path": t.storeNew("data/%d.parquet", data), "file_format": "PARQUET",
		"partition": t.partitionOf(rows[0]), "record_count": len(rows), "file_size_in_bytes": len(data),
	}
	t.addMetrics(file, fields, rows)
	return file
}

func (t *theirTable) byPartition(rows []iceRow) (groups [][]iceRow) {
	byKey := map[string][]iceRow{}
	for _, row := range rows {
		key := fmt.Sprint(t.partitionOf(row))
		byKey[key] = append(byKey[key], row)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[key])
	}
	return groups
}

// insert adds a manifest with a file for each partition to the next commit.
func (t *theirTable) insert(rows ...iceRow) (files []avroRow) {
	for _, group := range t.byPartition(rows) {
		files = append(files, t.file(t.columns(), group...))
	}
	t.add(files...)
	return files
}

func (t *theirTable) equalityDeletes(fields []iceberg.Field, ids []int32, rows ...iceRow) avroRow {
	file := t.file(fields, rows...)
	file["content"], file["equality_ids"] = 2, ids
	return file
}

// positionDeletes takes data files of one partition, each followed by its positions.
func (t *theirTable) positionDeletes(targets ...any) avroRow {
	var rows []iceRow
	var target avroRow
	for _, item := range targets {
		if position, ok := item.(int); ok {
			rows = append(rows, iceRow{iceberg.DeletedPathID: target["file_path"], iceberg.DeletedPositionID: int64(position)})
		} else {
			target = item.(avroRow)
		}
	}
	file := t.file([]iceberg.Field{iceField(iceberg.DeletedPathID, "file_path", iceberg.String), iceField(iceberg.DeletedPositionID, "pos", iceberg.Long)}, rows...)
	file["content"], file["partition"] = 1, target["partition"]
	return file
}

func (t *theirTable) deletionVector(target avroRow, positions ...uint64) avroRow {
	bitmap, err := roaring64.BitmapOf(positions...).ToBytes()
	t.must(err)
	body := append([]byte{0xd1, 0xd3, 0x39, 0x64}, bitmap...)
	blob := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
	return avroRow{
		"content": 1, "file_path": t.storeNew("data/%d.puffin", append([]byte("PFA1"), blob...)), "file_format": "PUFFIN", "partition": target["partition"],
		"record_count": len(positions), "file_size_in_bytes": 4 + len(blob), "referenced_data_file": target["file_path"], "content_offset": 4, "content_size_in_bytes": len(blob),
	}
}

// avroRecord takes names and types in turn. A name that ends in ? is optional.
func avroRecord(name string, fields ...string) string {
	var spelled []string
	for pair := range slices.Chunk(fields, 2) {
		if name, optional := strings.CutSuffix(pair[0], "?"); optional {
			spelled = append(spelled, fmt.Sprintf(`{"name": %q, "type": ["null", %s], "default": null}`, name, pair[1]))
		} else {
			spelled = append(spelled, fmt.Sprintf(`{"name": %q, "type": %s}`, name, pair[1]))
		}
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(spelled, ", "))
}

func avroArray(items string) string { return `{"type": "array", "items": ` + items + `}` }

const avroInt, avroLong, avroString, avroBytes = `"int"`, `"long"`, `"string"`, `"bytes"`

// avroFile has a block for each record.
func (t *theirTable) avroFile(schema string, records []avroRow) []byte {
	var data bytes.Buffer
	parsed, err := avro.Parse(schema)
	t.must(err)
	w, err := ocf.NewWriter(&data, parsed, ocf.WithBlockCount(1), ocf.WithSyncMarker([16]byte([]byte(avroSync))))
	t.must(err)
	for _, r := range records {
		t.must(w.Encode(r))
	}
	t.must(w.Close())
	return data.Bytes()
}

const avroSync = "between 2 blocks"

// add puts some files in a manifest of the next commit. One may have a "status" and a "sequence" for its entry.
func (t *theirTable) add(files ...avroRow) {
	var partitionFields []string
	var summaries, entries []avroRow
	for _, f := range t.PartitionSpecs[t.DefaultSpecID].Fields {
		name, values := fmt.Sprint("f", f.ID), []any{}
		for _, file := range files {
			values = append(values, file["partition"].(avroRow)[name])
		}
		least, greatest, nulls, nans := extremesOf(values)
		summary := avroRow{"contains_null": nulls > 0, "contains_nan": nans > 0}
		if least != nil {
			summary["lower_bound"], summary["upper_bound"] = singleValue(least), singleValue(greatest)
		}
		stored := map[string]string{"int64": avroLong, "string": avroString, "float32": `"float"`, "float64": `"double"`}[fmt.Sprintf("%T", cmp.Or(values...))]
		partitionFields, summaries = append(partitionFields, name+"?", cmp.Or(stored, avroInt)), append(summaries, summary)
	}
	counts, rows := [3]int{}, [3]int{}
	for _, file := range files {
		status, _ := cmp.Or[any](file["status"], 1).(int)
		entries = append(entries, avroRow{"status": status, "sequence_number": file["sequence"], "data_file": file})
		counts[status], rows[status] = counts[status]+1, rows[status]+file["record_count"].(int)
	}
	pairs := func(name, value string) string { return avroArray(avroRecord(name, "key", avroInt, "value", value)) }
	fileFields := []string{
		"file_path", avroString, "file_format", avroString, "partition", avroRecord("r102", partitionFields...), "record_count", avroLong, "file_size_in_bytes", avroLong,
		"null_value_counts?", pairs("nulls", avroLong), "nan_value_counts?", pairs("nans", avroLong), "lower_bounds?", pairs("lower", avroBytes), "upper_bounds?", pairs("upper", avroBytes),
		"key_metadata?", avroBytes,
	}
	entryFields := []string{"status", avroInt}
	if t.FormatVersion > 1 {
		entryFields = append(entryFields, "sequence_number?", avroLong)
		fileFields = append(fileFields, "content", avroInt, "equality_ids?", avroArray(avroInt), "referenced_data_file?", avroString, "content_offset?", avroLong, "content_size_in_bytes?", avroLong)
	}
	data := t.avroFile(avroRecord("manifest_entry", append(entryFields, "data_file", avroRecord("r2", fileFields...))...), entries)
	t.added = append(t.added, avroRow{
		"manifest_path": t.storeNew("metadata/m%d.avro", data), "manifest_length": len(data), "partition_spec_id": t.DefaultSpecID, "content": min(1, files[0]["content"].(int)),
		"existing_files_count": counts[0], "added_files_count": counts[1], "deleted_files_count": counts[2], "existing_rows_count": rows[0], "added_rows_count": rows[1], "partitions": summaries,
	})
}

// commit writes a snapshot, and a metadata file named as a catalog would.
func (t *theirTable) commit() (metadataFile string) {
	id := int64(100 + t.version)
	if t.FormatVersion > 1 {
		t.LastSequenceNumber++
	}
	for _, m := range t.added {
		m["sequence_number"], m["added_snapshot_id"] = t.LastSequenceNumber, id
	}
	t.manifests, t.added = append(t.added, t.manifests...), nil
	fields := []string{
		"manifest_path", avroString, "manifest_length", avroLong, "partition_spec_id", avroInt, "added_snapshot_id", avroLong,
		"added_files_count?", avroInt, "existing_files_count?", avroInt, "deleted_files_count?", avroInt, "added_rows_count?", avroLong, "existing_rows_count?", avroLong,
		"partitions?", avroArray(avroRecord("r508", "contains_null", `"boolean"`, "contains_nan?", `"boolean"`, "lower_bound?", avroBytes, "upper_bound?", avroBytes)),
	}
	if t.FormatVersion > 1 {
		fields = append(fields, "content", avroInt, "sequence_number", avroLong)
	}
	var totals [2]int
	for _, m := range t.manifests {
		totals[m["content"].(int)] += m["added_files_count"].(int) + m["existing_files_count"].(int)
	}
	t.CurrentSnapshotID, t.Snapshots = &id, append(t.Snapshots, iceberg.Snapshot{
		ID: id, SequenceNumber: t.LastSequenceNumber, ManifestList: t.storeNew("metadata/snap-%d.avro", t.avroFile(avroRecord("manifest_file", fields...), t.manifests)),
		Summary: map[string]string{"total-data-files": fmt.Sprint(totals[0]), "total-delete-files": fmt.Sprint(totals[1])},
	})
	return t.saveAs(fmt.Sprintf("%05d-%08x%s.metadata.json", t.version, t.files, t.UUID[8:]))
}

func (t *theirTable) text() []byte {
	text, err := json.Marshal(t.Metadata)
	t.must(err)
	return text
}

func (t *theirTable) saveAs(name string) (metadataFile string) {
	t.version, t.LastUpdatedMillis = t.version+1, t.LastUpdatedMillis+1
	t.MetadataLog = append(t.MetadataLog, iceberg.MetadataLogEntry{File: t.store("metadata/"+name, t.text())})
	return t.name + "/metadata/" + name
}

// localPath returns the path of a location.
func localPath(location any) string { return strings.TrimPrefix(location.(string), "file://") }
