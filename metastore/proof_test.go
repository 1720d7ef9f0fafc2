package metastore

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func withTable(t *testing.T, location string) *Store {
	s := open(t, t.TempDir(), location)
	before, err := s.Load(t.Context(), s.dir)
	check(t, err)
	after := *before
	after.Catalog = after.Catalog.Put(testTable)
	after.Sequences = after.Sequences.Set(testTable.OID, snapshot.SequencePosition{Last: 1, Set: true})
	check(t, s.Save(before, &after))
	return s
}

func TestAnyOneBitIsMended(t *testing.T) {
	sound := []any{int64(7), "text", []byte{0, 255}, int64(-1)}
	sum, mended := partitionsTable.checksum(sound), 0
	for bit := range 8 * len(partitionsTable.encode(sound)) {
		r := &row{values: slices.Clone(sound), sealed: true, checksum: sum}
		if partitionsTable.flip(r, bit); r.sound(partitionsTable) {
			continue // the bit is not of a value
		}
		if mended++; !partitionsTable.mend(r) || !reflect.DeepEqual(r.values, sound) {
			t.Fatalf("bit %d: got %v", bit, r.values)
		}
	}
	if mended != 8*(8+4+2+8) || partitionsTable.mend(&row{values: []any{int64(4), sound[1], sound[2], sound[3]}, sealed: true, checksum: sum}) {
		t.Errorf("mended %d single bits, or else two at once", mended)
	}
}

// A write that the disk has lost leaves a row that is sound, and of another time.
func TestOutdatedAndMissingRowsAreNoticed(t *testing.T) {
	outdated := []any{int64(testTable.OID), int64(0), int64(0), false}
	for _, damage := range []string{
		`DELETE FROM sequences`,
		fmt.Sprint(`UPDATE sequences SET last_value = 0, checksum = `, sequencesTable.checksum(outdated)),
	} {
		location := testmeta.Location(t)
		s := withTable(t, location)
		_, err := s.writer.Exec(damage)
		check(t, errors.Join(err, s.Close()))
		if _, err := Open(t.Context(), s.dir.Name(""), location); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "do not add up") {
			t.Errorf("%s: got %v", damage, err)
		}
	}
}

func TestCommitsStopWhenTheDatabaseFallsBehind(t *testing.T) {
	location := testmeta.Location(t)
	s := withTable(t, location)
	earlier := s.head
	check(t, s.write(func(w *writer) { w.head.lastFileID, w.essential = 5, true }))
	if s.LastCommit() != earlier.commit+1 {
		t.Errorf("commit %d follows %d", s.LastCommit(), earlier.commit)
	}
	_, err := s.writer.Exec(`UPDATE store SET last_file_id = $1, last_commit = $2, checksum = $3`, earlier.lastFileID, earlier.commit, storeTable.checksum(earlier.values()))
	check(t, err)
	if err := s.SaveSettings(nil); !errors.Is(err, ErrUnknownOutcome) {
		t.Errorf("a write gave %v", err)
	}
	check(t, s.Close())
	if _, err := Open(t.Context(), s.dir.Name(""), location); !strings.Contains(fmt.Sprint(err), "acknowledged commits are missing") {
		t.Errorf("a start gave %v", err)
	}
}

func TestDamagedSummaryIsPassedOver(t *testing.T) {
	s := withTable(t, testmeta.Location(t))
	defer s.Close()
	check(t, s.SaveSummaries([]ColumnStats{{ColumnID: ColumnID{testTable.OID, 1}, Summary: []byte("of x")}}))
	_, err := s.writer.Exec(`UPDATE column_stats SET field = 3`)
	check(t, err)
	if found, err := s.Summaries(t.Context(), ColumnID{testTable.OID, 3}, []string{""}); err != nil || len(found) > 0 {
		t.Errorf("got %q and %v", found, err)
	}
}

func TestUnknownKindOfObjectIsAnError(t *testing.T) {
	s := open(t, t.TempDir(), testmeta.Location(t))
	defer s.Close()
	check(t, s.write(func(w *writer) {
		w.insert(objectsTable, int64(1), "gadget", int64(5), "public", "g", `{"kind": "gadget"}`)
	}))
	if _, err := s.Load(t.Context(), s.dir); !errors.Is(err, errUnknownKind) {
		t.Errorf("got %v", err)
	}
}

func TestLogShrinksAfterAnOutsideReader(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir(), "")
	defer s.Close()
	outside, err := sql.Open("sqlite3", s.dir.Name(sqliteFile))
	check(t, err)
	defer outside.Close()
	reading, err := outside.Begin()
	check(t, err)
	check(t, reading.QueryRow(`SELECT id FROM store`).Scan(new(string)))
	for _, letter := range []string{"a", "b", "c"} {
		check(t, s.SaveSettings(map[string]string{"long": strings.Repeat(letter, maxLogBytes/2)}))
	}
	size := func() int64 {
		info, err := os.Stat(s.dir.Name(logFile))
		check(t, err)
		return info.Size()
	}
	if size() <= maxLogBytes {
		t.Fatalf("the reader did not hold the log, which has %d bytes", size())
	}
	check(t, reading.Rollback())
	for deadline := time.Now().Add(time.Minute); size() > maxLogBytes; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log still has %d bytes", size())
		}
	}
}

func BenchmarkSave(b *testing.B) {
	s, err := Open(b.Context(), b.TempDir(), testmeta.Location(b))
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	saved := &snapshot.Snapshot{}
	for id := int64(0); b.Loop(); id++ {
		next, data := *saved, vector.NewBatch(testTable.Types())
		data.AppendRow(types.FloatValue(1), types.BytesValue("a row"))
		if id == 0 {
			next.Catalog = next.Catalog.Put(testTable)
		}
		added := &snapshot.Partition{Batches: []*snapshot.Batch{{Fields: testTable.Fields(), Data: data, RowIDs: []int64{id}}}}
		next.Tables = next.Tables.Set(testTable.OID, next.Rows(testTable.OID).Append(added))
		if err := s.Save(saved, &next); err != nil {
			b.Fatal(err)
		}
		saved = &next
	}
}
