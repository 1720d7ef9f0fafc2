package subscriber

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

const unchanged = "unchanged"

func appendTuple(data []byte, kind byte, values [2]string) []byte {
	data = append(data, kind, 0, 2)
	for _, value := range values {
		if value == unchanged {
			data = append(data, 'u')
		} else {
			data = append(binary.BigEndian.AppendUint32(append(data, 't'), uint32(len(value))), value...)
		}
	}
	return data
}

// Folding some changes, and applying the result to the rows from before, gives the rows from after.
func TestFoldKeepsTheOutcome(t *testing.T) {
	for seed := range uint64(400) {
		random, full := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		shape := &relation{Columns: []*pglogrepl.RelationMessageColumn{{Name: "key", Flags: 1}, {Name: "value", Flags: uint8(1 - seed%2)}}}
		stored := [][2]string{{"0", "a"}, {"1", "b"}, {"2", "b"}}
		f, rows := newFold(shape, &schema.Source{}), slices.Clone(stored)
		for range random.IntN(12) {
			next, at := [2]string{strconv.Itoa(random.IntN(5)), strconv.Itoa(random.IntN(2))}, random.IntN(len(rows)+1)
			holder := slices.IndexFunc(rows, func(row [2]string) bool { return row[0] == next[0] })
			c := change{kind: pglogrepl.MessageTypeUpdate}
			switch {
			case !full && holder >= 0 && holder != at:
				continue
			case at == len(rows):
				c, rows = change{kind: pglogrepl.MessageTypeInsert, body: appendTuple(nil, 'N', next)}, append(rows, next)
			case random.IntN(4) == 0:
				c = change{kind: pglogrepl.MessageTypeDelete, body: appendTuple(nil, 'O', rows[at])}
				rows = slices.Delete(rows, at, at+1)
			default:
				if full {
					c.body = appendTuple(nil, 'O', rows[at])
				} else if holder != at {
					c.body = append(binary.BigEndian.AppendUint32([]byte{'K', 0, 2, 't'}, 1), rows[at][0][0], 'n')
				}
				sent := next
				if random.IntN(2) == 0 {
					sent[1], next[1] = unchanged, rows[at][1]
				}
				c.body, rows[at] = appendTuple(c.body, 'N', sent), next
			}
			if err := f.add(c); err != nil {
				t.Fatal(seed, err)
			}
		}
		fields, origins := make([]field, 2), [][2]string(nil)
		for _, removed := range f.removed {
			cutTuple(removed, fields)
			at := slices.IndexFunc(stored, func(row [2]string) bool { return row[0] == string(fields[0].text()) })
			origins = append(origins, stored[at])
			stored = slices.Delete(stored, at, at+1)
		}
		for _, v := range f.versions {
			if cutTuple(v.tuple, fields); v.tuple != nil && v.partial {
				stored = append(stored, [2]string{string(fields[0].text()), origins[v.origin][1]})
			} else if v.tuple != nil {
				stored = append(stored, [2]string{string(fields[0].text()), string(fields[1].text())})
			}
		}
		inOrder := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
		slices.SortFunc(stored, inOrder)
		if slices.SortFunc(rows, inOrder); !slices.Equal(stored, rows) {
			t.Fatalf("seed %d: got %v, want %v", seed, stored, rows)
		}
	}
}

// FuzzDecode puts one message within a transaction. It may be refused, and must not panic.
func FuzzDecode(f *testing.F) {
	row := [2]string{"1", "a"}
	f.Add(appendTuple([]byte("I\x00\x00\x00\x01"), 'N', row))
	f.Add(appendTuple(appendTuple([]byte("U\x00\x00\x00\x01"), 'K', row), 'N', [2]string{"2", unchanged}))
	f.Add([]byte("D\x00\x00\x00\x01K\x00\x02t\xff\xff\xff\xff"))
	f.Add([]byte("R\x00"))
	f.Fuzz(func(t *testing.T, message []byte) {
		d := newDecoder(t.TempDir(), 16)
		defer d.close()
		shape := &relation{Columns: []*pglogrepl.RelationMessageColumn{{Flags: 1}, {}}}
		d.relations[1], d.open = shape, &transaction{}
		if _, err := d.decode(message); err != nil || d.open == nil {
			return
		}
		err := d.open.each(func(c change) error {
			if c.kind == pglogrepl.MessageTypeTruncate {
				return nil
			}
			return newFold(shape, &schema.Source{}).add(c)
		})
		if err != nil && !errors.Is(err, errMalformed) && !errors.Is(err, errUnsent) {
			t.Fatal(err)
		}
	})
}
