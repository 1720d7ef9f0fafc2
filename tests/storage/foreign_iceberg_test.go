package storage_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

var (
	idColumn   = iceField(1, "id", iceberg.Long)
	cityColumn = iceField(2, "city", iceberg.String)
	onlyID     = []iceberg.Field{idColumn}
)

func inCity(city any, ids ...int64) (rows []iceRow) {
	for _, id := range ids {
		rows = append(rows, iceRow{1: id, 2: city})
	}
	return rows
}

// expectIDs also holds count(*), which reads no rows, and the bounds of the estimate to the answer.
func (t *theirTable) expectIDs(want ...int) {
	t.Helper()
	t.expectEstimateHolds("SELECT id FROM "+t.name, len(want))
	t.expect("SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM "+t.name, fmt.Sprint([][]int{want}))
	t.expect("SELECT count(*) FROM "+t.name, fmt.Sprintf("[[%d]]", len(want)))
}

func (l *lake) expectEstimateHolds(query string, rows int) {
	l.Helper()
	var plans []struct {
		Plan struct {
			Low  float64  `json:"Plan Rows Low"`
			High *float64 `json:"Plan Rows High"`
		}
	}
	text := l.exec("EXPLAIN (VERBOSE, FORMAT JSON) " + query)
	l.must(json.Unmarshal([]byte(text[2:len(text)-2]), &plans))
	if p := plans[0].Plan; p.Low > float64(rows) || p.High != nil && *p.High < float64(rows) {
		l.Errorf("%s has %d rows, but the plan is %s", query, rows, text)
	}
}

func TestIcebergFollowsCommitsAndLeavesRetiredFiles(t *testing.T) {
	l := newLake(t)
	for format := 1; format <= 3; format++ {
		table := l.newTheirTable(fmt.Sprint("t", format), format, idColumn, cityColumn)
		table.saveAs("00000-empty.metadata.json")
		table.attach("")
		l.expectColumns(table.name, "id bigint, city text")
		table.expectIDs()
		retired := table.insert(inCity("Oslo", 1, 2)...)[0]
		first := table.commit()
		table.expectIDs(1, 2)
		l.exec(fmt.Sprintf("CREATE FOREIGN TABLE pinned%d () SERVER iceberg OPTIONS (path '@/%s')", format, first))

		retired["status"], table.manifests = 2, nil
		table.add(retired, table.file(table.columns(), inCity("Lima", 3)...))
		table.commit()
		table.expectIDs(3)
		l.expect(fmt.Sprint("SELECT sum(id) FROM pinned", format), "[[3]]")
		l.must(os.Remove(localPath(retired["file_path"])))
		table.expectIDs(3)
		l.refuse(fmt.Sprint("SELECT sum(id) FROM pinned", format), "58P01", "is missing")
		l.expect(fmt.Sprintf("SELECT problem FROM winnow.validate_locations('public.pinned%d')", format), "[[missing]]")
	}
	l.restart()
	l.expect("SELECT *, (SELECT count(*) FROM t3) FROM t3", "[[3 Lima 1]]")
	l.expect("SELECT srvname, ftoptions, reltuples FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver JOIN pg_class c ON c.oid = ftrelid WHERE relname = 't3'", "[[iceberg {path=@/t3} 1]]")
	l.expect("SELECT foreign_server_name FROM information_schema.foreign_servers ORDER BY 1", "[[iceberg] [parquet]]")
	l.refuse("ALTER FOREIGN TABLE t3 OPTIONS (ADD refresh 'manual')", "HV00D", "refresh")
	l.refuse("CREATE FOREIGN TABLE p () SERVER parquet OPTIONS (path '@/t3')", "0A000", "Iceberg")
}

func TestIcebergDeletesApplyByAgeAndPartition(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 3, idColumn, cityColumn)
	table.partitionBy(partitionOn(2, iceberg.Identity))
	lima, oslo := table.insert(inCity("Lima", 1, 2, 3, 4)...)[0], table.insert(inCity("Oslo", 1, 5, 6, 7)...)[0]
	more := table.insert(inCity("Oslo", 8, 9)...)[0]
	// Positions apply within their commit, and equalities do not.
	table.add(table.positionDeletes(oslo, 1, 99, more, 0), table.equalityDeletes(onlyID, []int32{1}, inCity("Lima", 2)...))
	table.commit()
	table.attach("")
	table.expectIDs(1, 1, 2, 3, 4, 6, 7, 9)
	l.exec("ANALYZE t")

	table.add(table.equalityDeletes(onlyID, []int32{1}, inCity("Lima", 1, 3)...), table.positionDeletes(lima, 3))
	table.insert(inCity("Lima", 3)...)
	table.commit()
	table.expectIDs(1, 2, 3, 6, 7, 9)
	l.expect("SELECT partition, sum(row_count), sum(deleted_count) FROM winnow.locations GROUP BY 1 ORDER BY 1", "[[p 2=Lima 2 3] [p 2=Oslo 4 2]]")

	l.expect("SELECT partitions, files, pages, row_count, deleted_rows FROM winnow.table_layout", "[[2 4 4 6 5]]")
	l.expect("SELECT count(*) FROM winnow.column_layout WHERE data_bytes > 0", "[[2]]")

	// A vector takes the place of its file's positions. A rewritten file keeps its age, and so its deletes.
	rewritten := table.file(table.columns(), inCity("Lima", 1, 10)...)
	rewritten["sequence"] = 1
	table.add(rewritten)
	table.add(table.deletionVector(oslo, 2))
	table.commit()
	table.expectIDs(1, 2, 3, 5, 7, 9, 10)

	// Deletes without a partition apply in all. Those of another spec apply in none of this one.
	table.partitionBy(partitionOn(2, iceberg.Void))
	table.insert(append(inCity(nil, 11, 12), inCity("Rome", 11)...)...)
	table.commit()
	table.add(table.equalityDeletes(table.columns(), []int32{2, 1}, iceRow{1: int64(11)}, iceRow{1: int64(9), 2: "Oslo"}, iceRow{1: int64(7), 2: "Lima"}))
	table.partitionBy(partitionOn(2, "truncate[9]"))
	table.add(table.equalityDeletes(onlyID, []int32{1}, inCity("Oslo", 5)...))
	table.evolve(idColumn)
	table.commit()
	table.expectIDs(1, 2, 3, 5, 7, 10, 11, 12)
	l.refuse("SELECT city FROM t", "42703", `no column "city"`)
	l.exec("ALTER FOREIGN TABLE t DROP city; ANALYZE t")
	l.restart()
	l.expect("SELECT n_distinct FROM pg_stats WHERE tablename = 't'", "[[-1]]")
	if plan := l.exec("EXPLAIN SELECT * FROM t"); !strings.Contains(plan, "rows=8 ") {
		t.Errorf("got %s", plan)
	}
	table.expectIDs(1, 2, 3, 5, 7, 10, 11, 12)
}

func TestIcebergEqualityDeletesReachNestedAndAddedFields(t *testing.T) {
	l := newLake(t)
	key := iceField(2, "key", iceberg.Struct, iceField(3, "n", iceberg.Int), iceField(4, "other", iceberg.String))
	table := l.newTheirTable("t", 3, idColumn, key)
	table.insert(iceRow{1: int64(1), 2: iceRow{3: int32(5), 4: "a"}}, iceRow{1: int64(2), 2: iceRow{3: int32(6)}}, iceRow{1: int64(3)}, iceRow{1: int64(4), 2: iceRow{}}, iceRow{1: int64(5), 2: iceRow{3: int32(7)}})
	table.commit()
	table.attach("id int")
	key, flag := iceField(2, "k", iceberg.Struct, iceField(3, "number", iceberg.Long)), iceField(5, "flag", iceberg.String)
	flag.InitialDefault = []byte(`"old"`)
	table.evolve(idColumn, key, flag)
	table.add(table.equalityDeletes([]iceberg.Field{key}, []int32{3}, iceRow{2: iceRow{3: int64(5)}}, iceRow{}))
	table.add(table.equalityDeletes([]iceberg.Field{idColumn, flag}, []int32{1, 5}, iceRow{1: int64(2), 5: "old"}, iceRow{1: int64(5)}))
	table.commit()
	table.expectIDs(5)
}

func TestIcebergColumnsMatchByFieldID(t *testing.T) {
	l := newLake(t)
	place := iceField(5, "place", iceberg.Struct, iceField(6, "x", iceberg.Int), iceField(7, "gone", iceberg.List, iceField(8, "element", iceberg.Int)), iceField(9, "y", iceberg.Float))
	stops := iceField(10, "stops", iceberg.List, iceField(11, "element", iceberg.Struct, iceField(12, "at", iceberg.String)))
	table := l.newTheirTable("t", 3, iceField(1, "id", iceberg.Int), iceField(2, "a", iceberg.String), iceField(3, "b", iceberg.String), iceField(4, "day", iceberg.Date), place, stops)
	table.insert(iceRow{1: int32(1), 2: "first", 3: "dropped", 4: int32(1), 5: iceRow{6: int32(3), 7: []any{int32(1), nil}, 9: float32(0.5)}, 10: []any{iceRow{12: "s"}, nil}}, iceRow{1: int32(2)})
	table.commit()
	table.attach("")

	withDefault := func(f iceberg.Field, text string) iceberg.Field {
		f.InitialDefault = []byte(text)
		return f
	}
	// The fields x and y trade names.
	place = iceField(5, "place", iceberg.Struct, iceField(6, "y", iceberg.Long), iceField(9, "x", iceberg.Double), iceField(13, "gone", iceberg.String), withDefault(iceField(14, "z", iceberg.Int), "7"))
	stops = iceField(10, "stops", iceberg.List, iceField(11, "element", iceberg.Struct, iceField(12, "name", iceberg.String), iceField(15, "at", iceberg.Int)))
	table.evolve(iceField(16, "b", iceberg.String), iceField(2, "renamed", iceberg.String), idColumn, iceField(4, "day", iceberg.Timestamp), place, stops,
		withDefault(iceField(17, "since", iceberg.Date), `"2020-02-29"`), withDefault(iceField(18, "extra", iceberg.Struct, withDefault(iceField(19, "n", iceberg.Long), "4")), "{}"),
		withDefault(iceField(20, "tags", iceberg.List, iceField(21, "element", iceberg.String)), `["p", null]`))
	table.insert(iceRow{1: int64(1) << 40, 2: "second", 16: "new", 4: int64(1_000_000), 5: iceRow{6: int64(9), 13: "back"}})
	table.commit()

	l.exec("CREATE FOREIGN TABLE fresh () SERVER iceberg OPTIONS (path '@/t')")
	l.expectColumns("fresh", "b text, renamed text, id bigint, day timestamp without time zone, place jsonb, stops jsonb, since date, extra jsonb, tags text[]")
	l.expect("SELECT * FROM fresh WHERE id = 1", `[[ first 1 1970-01-02 00:00:00 {"x": 0.5, "y": 3, "z": 7, "gone": null} [{"at": null, "name": "s"}, null] 2020-02-29 {"n": 4} {p,NULL}]]`)
	l.expect("SELECT place->'y', place->'z', place->'gone', place->'nothing', extra->'n' FROM fresh ORDER BY id", `[[3 7 null  4] [    4] [9 null "back"  ]]`)
	for condition, want := range map[string]string{
		"since = '2020-02-29'": "2", "since IS NULL": "1", "b IS NULL": "2", "(place->>'z')::int = 7": "1", "(place->>'y')::int = 3": "1", "place ? 'gone'": "2",
		"day >= '1970-01-02'": "1", "'p' = ANY (tags)": "2", "extra->>'n' = '4'": "2",
	} {
		l.expect("SELECT count(*) FROM fresh WHERE "+condition, "[["+want+"]]")
	}
	if got := l.figure("Files Read", "SELECT id FROM fresh WHERE (place->>'y')::bigint > 5"); got != "1" {
		t.Errorf("read %s files", got)
	}
	l.exec("ANALYZE fresh; CREATE INDEX ON fresh (since); CREATE INDEX ON fresh (renamed)")
	l.expect("SELECT id FROM fresh WHERE since = '2020-02-29' AND renamed = 'first'", "[[1]]")

	// The table that was made before keeps its names and types, and reads what it rightly can.
	l.expect("SELECT a, b FROM t ORDER BY 1", "[[first ] [second new] [ ]]")
	l.refuse("SELECT max(id) FROM t", "22000", "out of range")
	l.refuse("SELECT max(day) FROM t", "22000", "rounded")
	l.exec("ALTER FOREIGN TABLE t ALTER id TYPE numeric, ADD since text")
	l.expect("SELECT max(id), max(since) FROM t", "[[1099511627776 2020-02-29]]")
	l.expectNotice("ALTER FOREIGN TABLE t ADD typo int", "reading it fails")
}

func TestIcebergReadsFilesWithoutIDsByTheirMapping(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 1, idColumn, cityColumn, iceField(3, "s", iceberg.Struct, iceField(4, "now", iceberg.Int)))
	table.partitionBy(partitionOn(2, iceberg.Identity))
	stored := []iceberg.Field{iceField(1, "old_id", iceberg.Long), iceField(9, "city", iceberg.Int), iceField(3, "s", iceberg.Struct, iceField(4, "then", iceberg.Int), iceField(8, "now", iceberg.Int))}
	data := table.parquet(stored, false, []iceRow{{1: int64(4), 9: int32(1), 3: iceRow{4: int32(5), 8: int32(6)}}})
	table.add(avroRow{"content": 0, "file_path": table.storeNew("data/%d", data), "file_format": "parquet", "partition": table.partitionOf(iceRow{2: "Oslo"}), "record_count": 1, "file_size_in_bytes": len(data)})
	table.commit()
	table.attach("")
	l.refuse("SELECT id FROM t", "0A000", "name mapping")
	table.Properties = map[string]string{"schema.name-mapping.default": `[{"field-id": 1, "names": ["id", "old_id"]}, {"field-id": 3, "names": ["s"], "fields": [{"field-id": 4, "names": ["then"]}]}]`}
	table.commit()
	l.expect("SELECT * FROM t", `[[4 Oslo {"now": 5}]]`)
}

func TestIcebergFindsTheCurrentMetadata(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn)
	table.insert(iceRow{1: int64(1)})
	table.commit()
	table.attach("")
	first := table.text()
	table.insert(iceRow{1: int64(2)})
	second := table.commit()

	// A commit has lost a race, and left its file.
	table.store("metadata/00001-lost.metadata.json", first)
	l.refuse("SELECT id FROM t", "55000", "which metadata file")
	table.store("metadata/version-hint.text", []byte(strings.TrimSuffix(strings.TrimPrefix(second, "t/metadata/"), ".metadata.json")+"\n"))
	table.expectIDs(1, 2)
	l.must(os.Remove(l.path("t/metadata/version-hint.text")))
	table.insert(iceRow{1: int64(3)})
	table.commit()
	table.expectIDs(1, 2, 3)

	again := l.newTheirTable("t", 2, idColumn)
	again.UUID, again.LastUpdatedMillis, again.files = strings.Replace(table.UUID, "0000", "1111", 1), 100, 100
	again.insert(iceRow{1: int64(9)})
	again.commit()
	if detail := "made again"; !strings.Contains(l.refuseWithDetail("SELECT id FROM t", "55000"), detail) {
		t.Errorf("the error does not say %q", detail)
	}
	for range 3 {
		again.commit()
	}
	again.expectIDs(9)

	// A hint may lag behind, and a file may be compressed.
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(table.text())
	l.must(err)
	l.must(w.Close())
	l.write("h/metadata/v9.metadata.json", string(first))
	l.write("h/metadata/v10.gz.metadata.json", packed.String())
	l.write("h/metadata/0a1b2c3d-unfinished.metadata.json", "{")
	l.write("h/metadata/version-hint.text", "9")
	table.name = "h"
	table.attach("")
	table.expectIDs(1, 2, 3)
	l.write("h/metadata/version-hint.text", "11")
	l.refuse("SELECT id FROM h", "58P01", "version 11")
	// One that is moved to a catalog goes on under names of the other kind.
	l.write("h/metadata/version-hint.text", "10")
	table.Location = "file://" + l.path("h")
	table.MetadataLog = append(table.MetadataLog, iceberg.MetadataLogEntry{File: table.Location + "/metadata/v10.gz.metadata.json"})
	table.manifests = nil
	table.insert(iceRow{1: int64(5)})
	table.commit()
	table.expectIDs(5)
	l.write("nothing/a.txt", "")
	l.refuse("CREATE FOREIGN TABLE n () SERVER iceberg OPTIONS (path '@/nothing')", "58P01", "no Iceberg table")
}

func TestIcebergRefusesAFileThatTheFolderSpeaksAgainst(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn)
	table.insert(iceRow{1: int64(1)})
	table.commit()
	table.attach("")
	setBack := *table
	table.insert(iceRow{1: int64(2)})
	table.commit()

	// A commit is seen while it is under way. It then fails, and its writer removes all but the metadata file.
	table.insert(iceRow{1: int64(3)})
	failed := table.commit()
	table.expectIDs(1, 2, 3)
	list := localPath(table.Snapshots[2].ManifestList)
	l.must(os.Rename(list, list+".aside"))
	for _, query := range []string{"SELECT count(*) FROM t", "SELECT id FROM t"} {
		if detail := l.refuseWithDetail(query, "58P01"); !strings.Contains(detail, "commit that failed") || !strings.Contains(detail, failed) {
			t.Errorf("%s: the error says %q", query, detail)
		}
	}
	l.must(os.Rename(list+".aside", list))

	// The catalog is set back to the first file, and commits go on from there with lower numbers.
	setBack.files, setBack.LastUpdatedMillis = 100, 100
	setBack.insert(iceRow{1: int64(7)})
	setBack.commit()
	for range 2 {
		l.refuse("SELECT id FROM t", "55000", "which metadata file")
		setBack.commit()
	}
	setBack.expectIDs(1, 7)
}

func TestIcebergPathsStayAllowed(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn)
	file := table.insert(iceRow{1: int64(1)}, iceRow{1: int64(2)})[0]
	table.add(table.positionDeletes(file, 0))
	table.commit()
	l.must(os.Rename(l.path("t"), l.path("moved")))
	table.name = "moved"
	table.attach("")
	table.expectIDs(2)

	data, err := os.ReadFile(l.path("moved/data/1.parquet"))
	l.must(err)
	outside := t.TempDir() + "/1.parquet"
	l.must(os.WriteFile(outside, data, 0o600))
	l.must(os.Symlink(outside, l.path("link")))
	for location, code := range map[string]string{
		"file:" + outside: "42501", "file://" + l.dir + "/../.." + outside: "42501", l.dir + "/link": "42501", "s3a://not-allowed/1.parquet": "42501",
		"data/1.parquet": "42602", "hdfs://localhost/1.parquet": "0A000", "file://elsewhere" + l.dir + "/moved/data/1.parquet": "0A000",
	} {
		file["file_path"], table.manifests = location, nil
		table.add(file)
		table.commit()
		l.refuse("SELECT id FROM moved", code, "")
	}
	// The paths of files may show values that a view hides.
	l.exec("CREATE VIEW v AS SELECT * FROM moved; CREATE ROLE reader; GRANT SELECT ON v TO reader")
	file["file_path"], table.manifests = outside, nil
	table.add(file)
	table.commit()
	l.exec("SET ROLE reader")
	l.refuse("SELECT id FROM v", "42501", `a file of "moved" cannot be read`)
	l.refuse("SELECT count(*) FROM v", "42501", `a file of "moved" cannot be read`)
}

func TestIcebergRefusesWhatItCannotRead(t *testing.T) {
	l := newLake(t)
	cut := func(location any, blocks int) {
		data, err := os.ReadFile(localPath(location))
		l.must(err)
		l.must(os.WriteFile(localPath(location), bytes.Join(bytes.SplitAfter(data, []byte(avroSync))[:1+blocks], nil), 0o600))
	}
	with := func(file avroRow, key string, value any) avroRow {
		file[key] = value
		return file
	}
	for i, c := range []struct {
		code, mention string
		spoil         func(t *theirTable, file avroRow)
	}{
		{"0A000", "ORC", func(t *theirTable, f avroRow) { t.add(with(f, "file_format", "ORC")) }},
		{"0A000", "AVRO", func(t *theirTable, f avroRow) { t.add(with(t.positionDeletes(f, 0), "file_format", "AVRO")) }},
		{"0A000", "encrypted", func(t *theirTable, f avroRow) { t.add(with(f, "key_metadata", []byte("k"))) }},
		{"0A000", "format 4", func(t *theirTable, _ avroRow) { t.FormatVersion = 4 }},
		{"0A000", "type of column", func(t *theirTable, _ avroRow) { t.evolve(iceField(1, "id", "int128")) }},
		{"0A000", "equality delete", func(t *theirTable, _ avroRow) { t.add(t.equalityDeletes(onlyID, []int32{7}, iceRow{})) }},
		{"XX001", "twice", func(t *theirTable, f avroRow) { t.add(f) }},
		{"XX001", "several deletion vectors", func(t *theirTable, f avroRow) { t.add(t.deletionVector(f, 0), t.deletionVector(f, 1)) }},
		{"XX001", "listed with 2", func(t *theirTable, f avroRow) { t.add(with(t.deletionVector(f, 0), "record_count", 2)) }},
		{"XX001", "no deletion vector", func(t *theirTable, f avroRow) { t.add(with(t.deletionVector(f, 0), "content_offset", 3)) }},
		{"XX001", "listed with 5", func(t *theirTable, _ avroRow) { t.add(with(t.file(onlyID, iceRow{}), "record_count", 5)) }},
		{"XX001", "lacks a column", func(t *theirTable, _ avroRow) {
			t.add(t.equalityDeletes([]iceberg.Field{cityColumn}, []int32{1}, iceRow{}))
		}},
		{"XX001", "fewer files than its list", func(t *theirTable, _ avroRow) { cut(t.manifests[0]["manifest_path"], 0) }},
		{"XX001", "invalid Iceberg manifest", func(t *theirTable, _ avroRow) { l.must(os.Truncate(localPath(t.manifests[0]["manifest_path"]), 50)) }},
		{"XX001", "invalid Parquet", func(t *theirTable, f avroRow) { l.must(os.Truncate(localPath(f["file_path"]), 50)) }},
		{"58P01", "is missing", func(t *theirTable, _ avroRow) { l.must(os.Remove(localPath(t.manifests[0]["manifest_path"]))) }},
		{"58P01", "is missing", func(t *theirTable, f avroRow) { t.add(with(t.positionDeletes(f, 0), "file_path", t.Location+"/gone")) }},
	} {
		table := l.newTheirTable(fmt.Sprint("t", i), 3, idColumn)
		file := table.insert(iceRow{1: int64(1)}, iceRow{})[0]
		table.commit()
		table.attach("")
		c.spoil(table, file)
		table.commit()
		l.refuse("SELECT id FROM "+table.name, c.code, c.mention)
	}

	table := l.newTheirTable("t", 2, idColumn, iceField(2, "odd", "int128"))
	file := table.file(onlyID, iceRow{1: int64(1)})
	table.add(file)
	table.add(table.positionDeletes(file, 0))
	metadata := table.commit()
	l.expectNotice("CREATE FOREIGN TABLE t () SERVER iceberg OPTIONS (path '@/t')", "is left out")
	table.commit()
	cut(table.Snapshots[1].ManifestList, 1)
	l.refuse("SELECT id FROM t", "XX001", "fewer files than its snapshot")
	l.must(os.Truncate(l.path(metadata), 100))
	l.must(os.Chtimes(l.path(metadata), time.Time{}, time.Now().Add(-time.Minute)))
	l.refuse("ALTER FOREIGN TABLE t OPTIONS (SET path '@/"+metadata+"')", "XX001", "invalid Iceberg metadata")
}

func TestIcebergPrunesWithoutOpeningFiles(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn, cityColumn, iceField(3, "day", iceberg.Date))
	table.partitionBy(partitionOn(3, iceberg.Month), partitionOn(1, "bucket[4]"))
	var january, february []iceRow
	for id := range int64(40) {
		january, february = append(january, iceRow{1: id, 2: "Lima", 3: int32(19723)}), append(february, iceRow{1: 100 + id, 2: "Oslo", 3: int32(19760)})
	}
	files := slices.Concat(table.insert(january...), table.insert(february...))
	table.commit()
	table.add(table.equalityDeletes(onlyID, []int32{1}, january[0]))
	table.commit()
	wanted := fmt.Sprint(table.partitionOf(february[7]))
	for _, f := range files {
		if fmt.Sprint(f["partition"]) != wanted {
			l.must(os.Remove(localPath(f["file_path"])))
		}
	}
	table.attach("")
	for query, want := range map[string]string{
		"day >= '2024-02-01' AND id = 107": "manifests 1/2, partitions 1/4, files 1/8", "id IN (107) AND city > 'M'": "manifests 2/2, partitions 1/8, files 1/8", "id > 139": "files 0/8",
	} {
		if plan := l.exec("EXPLAIN ANALYZE SELECT * FROM t WHERE " + query); !strings.Contains(plan, want) {
			t.Errorf("%s: want %q in %s", query, want, plan)
		}
	}
	// Nor is a manifest needed that its summary rules out.
	l.must(os.Remove(localPath(table.manifests[1]["manifest_path"])))
	l.restart()
	l.expect("SELECT city FROM t WHERE day > '2024-01-31' AND id = 107", "[[Oslo]]")
}

func TestIcebergBelievesOnlyTheFooterOfAFileOfAnotherSize(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn, cityColumn)
	file := table.insert(inCity("Oslo", 1, 2)...)[0]
	table.commit()
	table.attach("")
	l.must(os.WriteFile(localPath(file["file_path"]), table.parquet(onlyID, true, inCity(nil, 1, 9)), 0o600))
	l.expect("SELECT id FROM t WHERE id < 5", "[[1]]")
	l.expect("SELECT id FROM t WHERE city IS NOT NULL", "[]")
	l.expect("SELECT problem FROM winnow.validate_locations('public.t')", "[[changed]]")
}

func TestIcebergInABucket(t *testing.T) {
	b := newBucketLake(t)
	table := (&lake{T: t, dir: t.TempDir()}).newTheirTable("t", 3, idColumn, cityColumn)
	table.Location = strings.Replace(b.dir, "s3:", "s3a:", 1) + "/t"
	table.partitionBy(partitionOn(2, iceberg.Identity))
	upload := func() {
		table.commit()
		paths, err := filepath.Glob(table.dir + "/t/*/*")
		b.must(err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			b.must(cmp.Or(err, os.Remove(path)))
			b.s3.Put("data"+strings.TrimPrefix(path, table.dir), data)
		}
	}
	files := table.insert(slices.Concat(inCity("Lima", 1, 2), inCity("Oslo", 3, 4), inCity("Rome", 5, 6))...)
	table.add(table.deletionVector(files[0], 0), table.positionDeletes(files[1], 0))
	upload()
	b.exec("CREATE FOREIGN TABLE t () SERVER iceberg OPTIONS (path '@/t')")
	b.expect("SELECT sum(id) FROM t", "[[17]]")
	table.add(table.equalityDeletes(onlyID, []int32{1}, inCity("Rome", 6)...))
	upload()
	b.expect("SELECT sum(id), (SELECT count(*) FROM t) FROM t", "[[11 3]]")
	b.exec("ANALYZE t; CREATE INDEX ON t (id)")
	b.expect("SELECT city FROM t WHERE id IN (5, 6)", "[[Rome]]")
	b.s3.TakeRequests()
	b.expect("SELECT sum(id) FROM t", "[[11]]")
	if requests, _ := b.s3.TakeRequests(); len(requests) > 6 || strings.Contains(fmt.Sprint(requests), ".parquet") {
		t.Errorf("a table that has not changed took the requests %v", requests)
	}
}

var icebergScale = flag.Bool("iceberg-scale", false, "time an Iceberg table of 10,000 files, and one with millions of deletes")

func TestIcebergAtScale(t *testing.T) {
	if !*icebergScale {
		t.Skip("give -iceberg-scale")
	}
	l := newLake(t)
	many := l.newTheirTable("many", 2, idColumn, cityColumn)
	many.partitionBy(partitionOn(1, "truncate[10]"))
	for lot := range int64(20) {
		var files []avroRow
		for i := range int64(500) {
			files = append(files, many.file(many.columns(), inCity("Oslo", 10*(500*lot+i))...))
		}
		many.add(files...)
	}
	many.commit()
	const fileRows, files = 500_000, 8
	churned := l.newTheirTable("churned", 2, idColumn)
	var deletes []avroRow
	for f := range files {
		var rows, keys []iceRow
		positions := []any{nil}
		for i := range fileRows {
			if rows = append(rows, iceRow{1: int64(i*files + f)}); i%2 == 0 {
				keys = append(keys, rows[i])
			} else if i%4 == 1 {
				positions = append(positions, i)
			}
		}
		file := churned.file(onlyID, rows...)
		churned.add(file)
		positions[0] = file
		deletes = append(deletes, churned.equalityDeletes(onlyID, []int32{1}, keys...), churned.positionDeletes(positions...))
	}
	churned.commit()
	churned.add(deletes...)
	churned.commit()
	many.attach("")
	churned.attach("")
	for _, c := range [][2]string{
		{"SELECT count(*) FROM many", "10000"}, {"SELECT id FROM many WHERE id = 50", "50"}, {"SELECT max(id + 1) FROM many", "99991"},
		{"SELECT count(*) FROM churned", "1000000"}, {"SELECT count(id) FROM churned WHERE id % 2 = 0", "500000"},
	} {
		l.restart()
		for _, state := range []string{"cold", "warm"} {
			began := time.Now()
			l.expect(c[0], "[["+c[1]+"]]")
			t.Logf("%s, %s: %v, and %d MB are kept", c[0], state, time.Since(began).Round(time.Millisecond/10), l.server.Memory().Used()>>20)
		}
	}
}

func TestIcebergPlansFromTheListWhenManifestsAreMany(t *testing.T) {
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn)
	table.partitionBy(partitionOn(1, iceberg.Identity))
	table.commit()
	table.attach("")
	file := table.file(onlyID, iceRow{1: int64(0)})
	table.add(file)
	for id := range int64(130) {
		unread := maps.Clone(table.added[0])
		unread["manifest_path"], unread["partitions"] = fmt.Sprint(table.Location, "/unread", id), []avroRow{{"contains_null": false, "lower_bound": singleValue(1 + id), "upper_bound": singleValue(1 + id)}}
		table.added = append(table.added, unread)
	}
	table.commit()
	if plan := l.exec("EXPLAIN SELECT * FROM t"); !strings.Contains(plan, "rows=131 ") {
		t.Errorf("got %s", plan)
	}
	l.expect("SELECT count(*) FROM t a JOIN t b USING (id) WHERE a.id < 1 AND b.id < 1", "[[1]]")
}

var icebergSeeds = flag.Int("iceberg-seeds", 2, "how many random Iceberg tables to read")

// A table with random partitioning and deletes must answer as a managed one that holds the rows which a model leaves.
func TestIcebergPruningChangesNoAnswer(t *testing.T) {
	l := newLake(t)
	for seed := range *icebergSeeds {
		random := rand.New(rand.NewPCG(uint64(seed), 21))
		m := &icebergModel{theirTable: l.newTheirTable(fmt.Sprint("t", seed), 3, modelColumns(false)...), random: random}
		for step := range 7 {
			if m.promoted = step > 3; step == 4 {
				m.evolve(modelColumns(true)...)
			}
			m.step()
		}
		m.attach("")
		if seed%2 == 1 {
			l.exec("ANALYZE " + m.name)
			m.step()
		}
		l.exec("DROP TABLE IF EXISTS model; CREATE TABLE model (id bigint, n bigint, s text, x float8, d date, at timestamp); INSERT INTO model VALUES " + m.values())
		for range 40 {
			condition := m.condition()
			if random.IntN(3) == 0 {
				condition += oneOf(random, " AND ", " OR ", " AND NOT ") + m.condition()
			}
			query := "SELECT count(*), sum(id), count(n), min(s), max(x), min(d), max(at) FROM %s WHERE " + strings.ReplaceAll(condition, "%", "%%")
			want := l.exec(fmt.Sprintf(query, "model"))
			rows, err := strconv.Atoi(strings.Fields(want[2:])[0])
			l.must(err)
			l.expectEstimateHolds("SELECT id FROM "+m.name+" WHERE "+condition, rows)
			l.expect(fmt.Sprintf(query, m.name), want)
		}
		l.expect("SELECT count(*) FROM "+m.name, l.exec("SELECT count(*) FROM model"))
	}
}

type icebergModel struct {
	*theirTable
	random   *rand.Rand
	promoted bool
	written  []*modelFile
	lastID   int64
}

type modelFile struct {
	entry     avroRow
	rows      []iceRow
	spec      int
	deleted   map[int]bool
	positions []uint64
	hasVector bool
}

func modelColumns(promoted bool) []iceberg.Field {
	integer, float := iceberg.Int, iceberg.Float
	if promoted {
		integer, float = iceberg.Long, iceberg.Double
	}
	return []iceberg.Field{idColumn, iceField(2, "n", integer), iceField(3, "s", iceberg.String), iceField(4, "x", float), iceField(5, "d", iceberg.Date), iceField(6, "at", iceberg.Timestamp)}
}

func (m *icebergModel) value(id int32) any {
	r := m.random
	n, x := oneOf[int32](r, -11, -10, -1, 0, 1, 9, 10, 34, math.MaxInt32, math.MinInt32), oneOf(r, -1.5, 0, 0.25, 7, math.NaN(), math.Inf(1))
	day := oneOf[int32](r, -366, -32, -1, 0, 30, 31, 365, 19782)
	switch {
	case r.IntN(6) == 0:
		return nil
	case id == 2 && m.promoted:
		return int64(n)
	case id == 4 && m.promoted:
		return x
	}
	return map[int32]any{
		2: n, 3: oneOf(r, "", "a", "ab", "abc", "abd", "ac", "b", "é", "éé€", "😀😀z"), 4: float32(x), 5: day,
		6: (int64(day)*86400 + oneOf[int64](r, 0, 3599, 3600, 86399)) * 1_000_000,
	}[id]
}

func iceLiteral(id int32, value any) string {
	switch {
	case value == nil:
		return "NULL"
	case id == 5:
		return time.Unix(int64(asFloat(value))*86400, 0).UTC().Format("'2006-01-02'")
	case id == 6:
		return time.UnixMicro(value.(int64)).UTC().Format("'2006-01-02 15:04:05'")
	}
	return fmt.Sprintf("'%v'", value)
}

func (m *icebergModel) condition() string {
	f := oneOf(m.random, m.columns()[1:]...)
	draw := func() string { return iceLiteral(f.ID, m.value(f.ID)) }
	return f.Name + oneOf(m.random, " = "+draw(), " = "+draw(), " < "+draw(), " <= "+draw(), " > "+draw(), " >= "+draw(), " <> "+draw(), " IN ("+draw()+", "+draw()+")", " IS NULL", " IS NOT NULL")
}

func (m *icebergModel) step() {
	r := m.random
	if r.IntN(2) == 0 {
		choices := []iceberg.PartitionField{
			partitionOn(2, iceberg.Identity), partitionOn(2, "truncate[10]"), partitionOn(2, "bucket[3]"), partitionOn(3, iceberg.Identity), partitionOn(3, "truncate[2]"), partitionOn(3, "bucket[3]"), partitionOn(4, iceberg.Identity), partitionOn(4, iceberg.Void),
			partitionOn(5, iceberg.Year), partitionOn(5, iceberg.Month), partitionOn(5, iceberg.Day), partitionOn(5, "bucket[2]"), partitionOn(6, iceberg.Month), partitionOn(6, iceberg.Day), partitionOn(6, iceberg.Hour), partitionOn(6, "bucket[2]"), partitionOn(6, "zigzag"),
		}
		r.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
		m.partitionBy(choices[:r.IntN(3)]...)
	}
	m.deleteSome()
	var rows []iceRow
	for range 8 {
		m.lastID++
		rows = append(rows, iceRow{1: m.lastID, 2: m.value(2), 3: m.value(3), 4: m.value(4), 5: m.value(5), 6: m.value(6)})
	}
	for _, group := range m.byPartition(rows) {
		m.written = append(m.written, &modelFile{entry: m.file(m.columns(), group...), rows: group, spec: m.DefaultSpecID, deleted: map[int]bool{}})
		m.add(m.written[len(m.written)-1].entry)
	}
	m.commit()
}

func (m *icebergModel) deleteSome() {
	if len(m.written) == 0 {
		return
	}
	victim, current := oneOf(m.random, m.written...), m.DefaultSpecID
	position := m.random.IntN(len(victim.rows))
	m.DefaultSpecID = victim.spec
	defer func() { m.DefaultSpecID = current }()
	if !victim.hasVector && !victim.deleted[position] {
		victim.deleted[position], victim.positions, victim.hasVector = true, append(victim.positions, uint64(position)), m.random.IntN(2) == 0
		if victim.hasVector {
			m.add(m.deletionVector(victim.entry, victim.positions...))
		} else {
			m.add(m.positionDeletes(victim.entry, position))
		}
	}
	key, row := oneOf(m.random, m.columns()[1], m.columns()[2], m.columns()[4]), maps.Clone(oneOf(m.random, victim.rows...))
	if n, narrow := row[2].(int32); narrow && m.promoted {
		row[2] = int64(n)
	}
	deletes := m.equalityDeletes([]iceberg.Field{key}, []int32{key.ID}, row)
	deletes["partition"] = victim.entry["partition"]
	m.add(deletes)
	isGlobal := !slices.ContainsFunc(m.PartitionSpecs[victim.spec].Fields, func(f iceberg.PartitionField) bool { return f.Transform != iceberg.Void })
	for _, f := range m.written {
		applies := isGlobal || f.spec == victim.spec && fmt.Sprint(f.entry["partition"]) == fmt.Sprint(victim.entry["partition"])
		for i, other := range f.rows {
			f.deleted[i] = f.deleted[i] || applies && fmt.Sprint(other[key.ID]) == fmt.Sprint(row[key.ID])
		}
	}
}

func (m *icebergModel) values() string {
	var tuples []string
	for _, f := range m.written {
		for i, row := range f.rows {
			var literals []string
			for _, c := range m.columns() {
				literals = append(literals, iceLiteral(c.ID, row[c.ID]))
			}
			if !f.deleted[i] {
				tuples = append(tuples, "("+strings.Join(literals, ", ")+")")
			}
		}
	}
	return strings.Join(tuples, ", ")
}

func (l *lake) refuseWithDetail(sql, code string) string {
	l.Helper()
	_, err := servertest.Query(l.conn, l.placed(sql))
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != code {
		l.Fatalf("%s: got %v, want %s", sql, err, code)
	}
	return failure.Detail
}
