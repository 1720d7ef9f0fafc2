package storage_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// firstLocationIndex lays out version 1 of the index, for one file of 100 rows whose column is said to lie from 50 to 60.
func firstLocationIndex(digest []byte, file os.FileInfo) []byte {
	data := append(frame.Format{Kind: 'l', Version: 1}.Start(), digest...)
	data = append(data, 1, 1, 1, 0, 0, 1) // the totals, and a partition with no key, no name and one file
	data = frame.AppendBytes(binary.LittleEndian.AppendUint64(data, 77), file.Name())
	data = append(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(data, file.Size()), file.ModTime().UnixNano()), 100), 1)
	for _, number := range []int64{1, 0, 40, 0} { // field, flags, NULLs, NaNs
		data = binary.AppendVarint(data, number)
	}
	return frame.Seal(snapshot.AppendValue(snapshot.AppendValue(data, types.IntValue(50)), types.IntValue(60)))
}

func TestFalseBoundsInAnOldLocationIndexAreDropped(t *testing.T) {
	l := newLake(t)
	l.export("f/a.parquet", "SELECT g AS n FROM generate_series(1, 100) g")
	file, err := os.Stat(l.path("f/a.parquet"))
	l.must(err)
	for _, options := range []string{"", ", refresh 'manual'"} {
		l.exec("DROP FOREIGN TABLE IF EXISTS f; CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '@/f'" + options + ")")
		path := filepath.Join(l.server.Dir(), "tables", strings.Trim(l.exec("SELECT 'f'::regclass::oid"), "[]"), "locations")
		current, err := os.ReadFile(path)
		l.must(err)
		l.must(os.WriteFile(path, firstLocationIndex(current[2:10], file), 0o600))
		l.restart()
		l.expectNotice("SELECT count(n), min(n), max(n) FROM f", "")
		l.expect("SELECT count(n), min(n), max(n) FROM f", "[[100 1 100]]")
		l.expect("SELECT count(*) FROM f WHERE n < 10", "[[9]]")
		if groups := l.figure("Row Groups Read", "SELECT * FROM f WHERE n > 100"); groups != "0" {
			t.Errorf("%s row groups were read", groups)
		}
	}
}

func TestMiniblocksAreSkippedInEveryUnitAndForEverySet(t *testing.T) {
	type row struct {
		Millis   int64  `parquet:"millis,timestamp(millisecond),delta"`
		Nanos    int64  `parquet:"nanos,timestamp(nanosecond),delta"`
		Unsigned uint32 `parquet:"unsigned,delta"`
		Huge     uint64 `parquet:"huge,delta"`
		Sparse   int64  `parquet:"sparse,optional,delta"` // zero is NULL
	}
	l, rows := newLake(t), make([]row, 6400)
	for i := range int64(len(rows)) {
		rows[i] = row{Millis: (i - 3000) * 1000, Nanos: (i-3000)*1e9 + i%900, Unsigned: math.MaxInt32 - 3000 + uint32(i), Huge: uint64(i)}
		if i%100 != 99 {
			rows[i].Sparse = i
		}
	}
	l.must(parquet.WriteFile(l.path("f/a.parquet"), rows))
	l.create("f", "")
	l.exec("SET TimeZone = 'UTC'; CREATE TABLE managed AS TABLE f")
	for condition, count := range map[string]int{
		"millis = '1970-01-01 00:00:07'": 1, "nanos BETWEEN '1969-12-31 23:59:58' AND '1970-01-01 00:00:02'": 5, "unsigned = 2147483650": 1, "huge = 77": 1,
		"millis < '1969-12-31 23:10:03' OR millis > '1970-01-01 00:56:36'": 6, "nanos NOT BETWEEN '1969-12-31 23:10:03' AND '1970-01-01 00:56:36'": 6,
		"unsigned IN (2147480650, 2147487040)": 2, "sparse < 3 OR sparse > 6395 OR sparse IS NULL": 70, "NOT (sparse >= 3 AND sparse <= 6395)": 5,
		"sparse BETWEEN 1 AND 2 OR sparse BETWEEN 6301 AND 6302": 4,
	} {
		for _, table := range []string{"f", "managed"} {
			query := fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", table, condition)
			l.expect(query, fmt.Sprintf("[[%d]]", count))
			// A decimal of 20 digits is not delta-encoded in our own files.
			if table == "managed" && strings.HasPrefix(condition, "huge") {
				continue
			}
			if read, total := l.figure("Miniblocks Read", query), l.figure("Miniblocks Total", query); len(read) > 1 || len(total) < 3 {
				t.Errorf("%s read %s miniblocks of %s", query, read, total)
			}
		}
	}
}

func TestALongValueCostsOnlyItsOwnPage(t *testing.T) {
	l := newLake(t)
	l.exec(`CREATE TABLE t WITH (page_rows = 100, minmax_long_values = 'omit') AS
		SELECT CASE g WHEN 1450 THEN repeat('z', 300) ELSE 'k' || 10000 + g END AS note FROM generate_series(1, 5000) g`)
	for condition, pages := range map[string]string{"note = 'k13333'": "2", "note > 'y'": "1"} {
		l.expect("SELECT count(*) FROM t WHERE "+condition, "[[1]]")
		if read := l.figure("Pages Read", "SELECT * FROM t WHERE "+condition); read != pages {
			t.Errorf("%s read %s pages, want %s", condition, read, pages)
		}
	}
}
