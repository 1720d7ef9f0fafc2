package metastore

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, location)
	check(t, err)
	return s
}

var testTable = &schema.Table{OID: 20000, Database: 5, Schema: "public", Name: "t", Kind: schema.Managed, LastField: 3, Columns: []schema.Column{
	{Field: 1, Name: "x", Type: types.Float8},
	{Field: 3, Name: "y", Type: types.Bytea, Missing: &types.Value{Bytes: "\xff\x00"}},
}}

func describeRows(rows *snapshot.Table) string {
	var text strings.Builder
	for p := range rows.Partitions() {
		fmt.Fprintln(&text, p.Key, p.Name, p.Values)
		for _, f := range p.Files {
			fmt.Fprintln(&text, f.ID, f.Path, f.Rows, f.FirstRowID, f.Bounds, f.LiveRows())
		}
		for _, b := range p.Batches {
			for row, id := range b.RowIDs {
				fmt.Fprintln(&text, id, b.Data.Row(row))
			}
		}
	}
	return text.String()
}

func TestLoadGivesWhatWasSaved(t *testing.T) {
	dir, location := filepath.Join(t.TempDir(), "odd ?#% name"), testmeta.Location(t)
	s := open(t, dir, location)
	saved, err := s.Load(t.Context(), s.dir)
	check(t, err)
	random := rand.New(rand.NewPCG(1, 0))
	for step := range int64(150) {
		next, rows := *saved, saved.Rows(testTable.OID)
		key := strings.Repeat("\x00", random.IntN(3))
		p := &snapshot.Partition{Key: key, Name: fmt.Sprint(len(key)), Values: []types.Value{types.BytesValue(key), types.Null}}
		switch random.IntN(5) {
		case 0:
			bounds := snapshot.FileColumn{Field: 1, Bounds: columnstore.Bounds{Rows: 3, Known: columnstore.AllFacts &^ columnstore.NaNCount}}
			bounds.Min, bounds.Max = types.FloatValue(math.Inf(-1)), types.FloatValue(0)
			p.Files = []*snapshot.File{{ID: 999 - step, Path: "f", Rows: 3, FirstRowID: 3 * step, Bounds: []snapshot.FileColumn{bounds}}}
		case 1:
			ids := roaring64.New()
			from := random.Uint64N(3*uint64(step) + 1)
			ids.AddRange(from, from+8)
			rows, err = rows.Delete(ids, nil)
			check(t, err)
		default:
			data := vector.NewBatch(testTable.Types())
			data.AppendRow(types.FloatValue(math.NaN()), types.BytesValue(""))
			data.AppendRow(types.FloatValue(math.Copysign(0, -1)), types.Null)
			p.Batches = []*snapshot.Batch{{Fields: testTable.Fields(), Data: data, RowIDs: []int64{3 * step, 3*step + 1}}}
		}
		next.Catalog, next.LastFileID = next.Catalog.Put(testTable), step
		next.Tables = next.Tables.Set(testTable.OID, rows.Append(p))
		next.Sequences = next.Sequences.Set(testTable.OID, snapshot.SequencePosition{Last: step, Used: true, Set: true})
		check(t, s.Save(saved, &next))
		saved = &next
	}
	column := ColumnID{testTable.OID, 1}
	check(t, s.SaveSummaries([]ColumnStats{
		{ColumnID: column, Summary: []byte("old")},
		{ColumnID: column, Summary: []byte("table")},
		{ColumnID: column, PartitionKey: "gone", Summary: []byte("partition")},
		{ColumnID: ColumnID{Table: 1}, Summary: []byte("dropped")},
	}))
	check(t, s.PruneSummaries(t.Context(), testTable, saved.Rows(testTable.OID), nil))
	check(t, s.SaveTunedSize(column, 64))
	check(t, s.SaveSettings(map[string]string{"a": "b"}))
	check(t, s.Close())

	s = open(t, dir, location)
	defer s.Close()
	loaded, err := s.Load(t.Context(), s.dir)
	check(t, err)
	if got, want := describeRows(loaded.Rows(testTable.OID)), describeRows(saved.Rows(testTable.OID)); got != want {
		t.Fatalf("loaded\n%s\nwant\n%s", got, want)
	}
	if got := loaded.Catalog.Relation(testTable.OID); !reflect.DeepEqual(got, testTable) || loaded.LastFileID != 149 || loaded.Sequences.Get(got.OID).Last != 149 {
		t.Fatalf("loaded %+v and %+v", got, loaded)
	}
	summaries, err := s.Summaries(t.Context(), column, []string{"", "gone"})
	check(t, err)
	sizes, err := s.TunedSizes(t.Context())
	check(t, err)
	settings, err := s.Settings(t.Context())
	check(t, err)
	if len(summaries) != 1 || string(summaries[""]) != "table" || sizes[column] != 64 || settings["a"] != "b" {
		t.Fatalf("loaded %q, %v and %v", summaries, sizes, settings)
	}
}

func TestRefusesWhatItCannotOwn(t *testing.T) {
	identity := func(text string) func(*Store) error {
		return func(s *Store) error { return os.WriteFile(s.dir.Name(IdentityFile), []byte(text), 0o600) }
	}
	for want, damage := range map[string]func(*Store) error{
		"has format 4":          identity(`{"format": 4}`),
		"but its metastore has": identity(`{"format": 1, "store_id": "other"}`),
		"is damaged":            identity(`{`),
		"is missing or empty":   func(s *Store) error { return os.Remove(s.dir.Name(sqliteFile)) },
		"it has version 99": func(s *Store) error {
			_, err := s.writer.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1); UPDATE store SET last_commit = 99`)
			return err
		},
		"version is given as 2": func(s *Store) error {
			_, err := s.writer.Exec(`UPDATE goose_db_version SET version_id = 2 WHERE version_id > 2`)
			return err
		},
		"not a Winnow data directory": func(s *Store) error {
			check(t, os.Mkdir(s.dir.Name("tables"), 0o700))
			return os.Remove(s.dir.Name(IdentityFile))
		},
	} {
		s := open(t, t.TempDir(), "")
		if _, err := Open(t.Context(), s.dir.Name(""), ""); err == nil || !strings.Contains(err.Error(), "in use by another server") {
			t.Errorf("second open: %v", err)
		}
		check(t, damage(s))
		check(t, s.Close())
		if _, err := Open(t.Context(), s.dir.Name(""), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDamagedIndexIsNamed(t *testing.T) {
	s := open(t, t.TempDir(), "")
	before, err := s.Load(t.Context(), s.dir)
	check(t, err)
	after := *before
	after.Catalog = after.Catalog.Put(testTable)
	check(t, s.Save(before, &after))
	var page, pageSize int
	check(t, s.readers.QueryRow(`SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE type = 'index' AND tbl_name = 'objects'`).Scan(&page, &pageSize))
	check(t, s.Close())
	path := s.dir.Name(sqliteFile)
	data, err := os.ReadFile(path)
	check(t, err)
	data[page*pageSize-1] ^= 1 // entries fill a page from its end
	check(t, os.WriteFile(path, data, 0o600))

	if _, err := Open(t.Context(), s.dir.Name(""), ""); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), sqliteFile+" is damaged") {
		t.Errorf("got %v", err)
	}
}
