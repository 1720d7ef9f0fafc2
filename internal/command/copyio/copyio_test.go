package copyio

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/testkit/seeded"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func newSource(t rapid.TB, direction Direction, options []string, columnTypes ...types.Type) *Source {
	source := &Source{Table: "t"}
	var names []string
	for i, columnType := range columnTypes {
		names = append(names, string(rune('a'+i)))
		source.Columns = append(source.Columns, Column{Name: names[i], Type: columnType})
	}
	var parsed []Option
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		parsed = append(parsed, Option{Name: name, Value: &value})
	}
	var err error
	if source.Format, err = NewFormat(direction, parsed, names); err != nil {
		t.Fatal(err)
	}
	return source
}

// load reads all the input with several workers, and returns its rows in the order of their morsels.
func load(source *Source, input io.Reader, chunkSize int, budget *memory.Budget) ([][]types.Value, error) {
	m := source.morsels(context.Background(), nil, budget, input, chunkSize)
	defer m.Close()
	var mu sync.Mutex
	byMorsel := map[int][][]types.Value{}
	work := func() error {
		r, err := m.NewReader()
		for err == nil {
			morsel, ok, err := r.NextMorsel()
			if !ok {
				return err
			}
			for batch, _ := r.NextBatch(); batch != nil; batch, _ = r.NextBatch() {
				mu.Lock()
				for row := range batch.Rows {
					byMorsel[morsel] = append(byMorsel[morsel], batch.Row(row))
				}
				mu.Unlock()
			}
		}
		return err
	}
	var workers sync.WaitGroup
	var failure error
	for range 3 {
		workers.Go(func() {
			err := work()
			mu.Lock()
			defer mu.Unlock()
			if failure == nil {
				failure = err
			}
		})
	}
	workers.Wait()
	var rows [][]types.Value
	for morsel := range m.taken {
		rows = append(rows, byMorsel[morsel]...)
	}
	return rows, failure
}

var formats = [][]string{
	{"format=text"},
	{"delimiter=|", "null=", "header=on"},
	{"format=csv"},
	{"format=csv", "header=on", "null=N"},
	{"format=csv", `escape=\`, "quote='", "delimiter=."},
	{"format=binary"},
}

var awkward = rapid.StringOf(rapid.SampledFrom([]rune("aN.,|'\"\\\n\r\té ")))

func TestWhatIsWrittenReadsBack(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		options := rapid.SampledFrom(formats).Draw(t, "options")
		columnTypes := slices.Repeat([]types.Type{types.Text}, rapid.IntRange(1, 3).Draw(t, "columns"))
		source := newSource(t, To, options, columnTypes...)
		batch := vector.NewBatch(columnTypes)
		var want [][]types.Value
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			row := make([]types.Value, len(columnTypes))
			for i := range row {
				row[i] = types.BytesValue(awkward.Draw(t, "value"))
				// The text format cannot tell its NULL marker from a value that is spelled the same.
				if rapid.IntRange(0, 5).Draw(t, "null") == 0 || slices.Contains(options, "null=") && row[i].Bytes == "" {
					row[i] = types.Null
				}
			}
			batch.AppendRow(row...)
			want = append(want, row)
		}

		var data bytes.Buffer
		w, err := NewWriter(&data, source.Format, nil, []string{"a", "b", "c"}[:len(columnTypes)])
		if err != nil || w.Write(batch) != nil || w.Finish() != nil {
			t.Fatal("cannot write")
		}
		got, err := load(source, iotest.HalfReader(&data), rapid.IntRange(1, 64).Draw(t, "chunk"), nil)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}

func TestBlocksAgreeWithSingleRows(t *testing.T) {
	pieces := []string{"1", "-20", "3.5", "7.", "N", `\N`, `"`, `""`, `"4"`, "'", ",", ",", "|", "\t", "\t", "\n", "\n", "long enough"}
	seeded.Check(t, func(t *rapid.T) {
		columnTypes := rapid.SliceOfN(rapid.SampledFrom([]types.Type{types.Text, types.Int2, types.NumericOf(3, 1)}), 1, 2).Draw(t, "types")
		source := newSource(t, From, rapid.SampledFrom(formats[:5]).Draw(t, "options"), columnTypes...)
		input := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "input"), "")
		var c chunk
		source.morsels(context.Background(), nil, nil, strings.NewReader(input), chunkBytes>>8).chunker.next(&c)
		outcome := func(p *parser) string {
			if err := p.parse(&c, true); err != nil {
				return fmt.Sprint(err, pgerr.From(err).Where)
			}
			return fmt.Sprint(vector.AppendBatch(nil, p.batch))
		}
		single := newParser(source, nil)
		single.block = nil
		if got, want := outcome(newParser(source, nil)), outcome(single); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestChunkSizeChangesNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		source := newSource(t, From, rapid.SampledFrom(formats).Draw(t, "options"), types.Text)
		input := awkward.Draw(t, "input")
		if source.Format.Binary {
			input = binaryHeader + string(rapid.SliceOf(rapid.SampledFrom([]byte{0, 0, 0, 1, 0xff})).Draw(t, "bytes"))
		}
		outcome := func(size int) string {
			rows, err := load(source, strings.NewReader(input), size, nil)
			if err != nil {
				return fmt.Sprint(pgerr.From(err).Code, err, pgerr.From(err).Where)
			}
			return fmt.Sprint(rows)
		}
		whole, cut := outcome(1<<12), outcome(rapid.IntRange(1, 8).Draw(t, "chunk"))
		if whole != cut || strings.HasPrefix(whole, string(pgerr.InternalError)) {
			t.Fatalf("in one chunk: %s\nin many: %s", whole, cut)
		}
	})
}

func TestFirstBadRowIsReported(t *testing.T) {
	input := strings.Repeat("1,\"two\nlines\"\n", 500) + "x,y\n" + strings.Repeat("z,y\n", 500)
	_, err := load(newSource(t, From, []string{"format=csv"}, types.Int4, types.Text), strings.NewReader(input), 256, nil)
	if !pgerr.Is(err, pgerr.InvalidTextRepresentation) || pgerr.From(err).Where != `COPY t, line 1001, column a: "x"` {
		t.Errorf("got %+v", err)
	}
}

func TestEndlessRowIsRefusedByTheBudget(t *testing.T) {
	budget := memory.NewBudget(1 << 16)
	input := strings.NewReader(`"` + strings.Repeat("a\n", 1<<16))
	_, err := load(newSource(t, From, []string{"format=csv"}, types.Text), input, 256, budget)
	if !pgerr.Is(err, pgerr.OutOfMemory) || budget.Used() != 0 {
		t.Errorf("got %v, with %d bytes still reserved", err, budget.Used())
	}
}

func BenchmarkParseCSV(b *testing.B) {
	source := newSource(b, From, []string{"format=csv"}, types.Int8, types.Int4, types.NumericOf(15, 2), types.Text, types.Date, types.Text)
	input := []byte(strings.Repeat("5999975,36381,57964.72,A,1993-11-02,quickly final ideas\n7,8,0.04,NO,1996-03-13,\"bold, even\"\n", 100_000))
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	for b.Loop() {
		r, err := source.morsels(context.Background(), nil, nil, bytes.NewReader(input), chunkBytes).NewReader()
		for more := err == nil; more; {
			_, more, err = r.NextMorsel()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzLoad checks that any input is either refused with a SQLSTATE or gives rows, however it is cut into chunks.
func FuzzLoad(f *testing.F) {
	for format, seed := range []string{
		"a\\tb\\x41\t1\t2.5\n\\N\t\\N\t\\N\n\\.\n", "a|b|c\r\nx||1\r\n", "\"a\"\"\n\",1,\n", "a,b,c\nN,N,1e3", "'\\''.1.2\n",
		"PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x01a\x00\x00\x00\x04\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff",
	} {
		f.Add(uint8(format), uint8(5), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, format, chunk uint8, data []byte) {
		read := func(chunkSize int) ([][]types.Value, error) {
			source := newSource(t, From, formats[int(format)%len(formats)], types.Text, types.Int4, types.Numeric)
			rows, err := load(source, bytes.NewReader(data), chunkSize, memory.NewBudget(16<<20))
			if pgerr.Is(err, pgerr.InternalError) {
				t.Fatal(err)
			}
			return rows, err
		}
		want, wantErr := read(len(data) + 1)
		if got, err := read(int(chunk) + 1); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v (%v) in small chunks, and %v (%v) in one", got, err, want, wantErr)
		}
	})
}
