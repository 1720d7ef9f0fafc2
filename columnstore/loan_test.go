package columnstore

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/vectortest"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// readPassing looks at the values only after the reader is closed, when the memory of its pages has served others.
func readPassing(t *testing.T, f *File) (texts []string, _ Traffic) {
	r, c := NewReader(t.Context()), &ColumnReader{}
	r.Pass()
	var pages []*vector.Vector
	for g := range f.RowGroups() {
		_, rows := f.RowGroup(g)
		*c = r.Column(f, g, 0)
		r.Plan(f.cache.Budget(), []*ColumnReader{c}, 0, rows)
		for from := uint32(0); from < rows; {
			_, to, err := c.Seek(from)
			check(t, err)
			check(t, c.Load())
			values := &vector.Vector{}
			c.Read(values, Selection{From: from, To: to})
			pages, from = append(pages, values), to
		}
	}
	r.Close()
	for _, values := range pages {
		texts = append(texts, vectortest.Texts(values)...)
	}
	return texts, r.Traffic
}

func TestPassingPagesAreCachedWhenWantedAgain(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(4 * len(vectortest.ColumnTypes)) {
		random := rand.New(rand.NewPCG(seed, 3))
		values := vectortest.Column(random, vectortest.ColumnTypes[int(seed)%len(vectortest.ColumnTypes)], 4000)
		options := Options{PageRows: 300 + random.IntN(700), Compression: []string{"", "none"}[random.IntN(2)]}
		f, err := openBytes(t, dir, encodeAs(t, random.IntN(2) == 0, options, 2500, values), 1<<30)
		check(t, err)
		for pass := 1; pass <= 3; pass++ {
			got, traffic := readPassing(t, f)
			if !slices.Equal(got, vectortest.Texts(values)) {
				t.Fatalf("seed %d: a column of %s changed in pass %d", seed, values.Type, pass)
			}
			isCached := pass == 3 || pass == 2 && values.Type.IsArray()
			if isCached && traffic.Misses > 0 || !isCached && traffic.Hits > 0 {
				t.Fatalf("seed %d: pass %d over a column of %s had %+v", seed, pass, values.Type, traffic)
			}
		}
	}
}
