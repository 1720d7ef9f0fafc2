package index

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// sortedPageRows is small, since a lookup reads a whole page for one key.
const sortedPageRows = 1024

// Builders starts the builds of some keys, for any number of data files.
type Builders struct {
	Access
	tempDir string
	columns []expr.Column
	keys    []*key
}

// NewBuilders compiles the given definitions of the table. Sorts spill to tempDir.
func (a Access) NewBuilders(definitions []Definition, tempDir string) (*Builders, error) {
	b := &Builders{Access: a, tempDir: tempDir, columns: a.Table.NewColumns()}
	for _, d := range definitions {
		k, err := d.compile(a.Env, a.Table, a.Compiler, b.columns)
		if err != nil {
			return nil, err
		}
		b.keys = append(b.keys, k)
	}
	return b, nil
}

// In returns the builders of the keys that cover a partition.
func (b *Builders) In(p *snapshot.Partition) *Builders {
	own := *b
	own.keys = slices.DeleteFunc(slices.Clone(b.keys), func(k *key) bool { return !k.Covers(p) })
	return &own
}

// Builder builds the indexes of one data file. It must be closed.
type Builder struct {
	*Builders
	file  *snapshot.File
	parts []part
}

// part is the index of one key: entries to be sorted, or else a filter for each row group.
type part struct {
	*key
	sorter  *extsort.Sorter
	mutex   sync.Mutex
	filters map[int][]byte
}

// Start begins with a file that has its name.
func (b *Builders) Start(f *snapshot.File) *Builder {
	builder := &Builder{Builders: b, file: f, parts: make([]part, len(b.keys))}
	for i, k := range b.keys {
		p := &builder.parts[i]
		if p.key, p.filters = k, map[int][]byte{}; k.method != schema.BloomIndex {
			p.sorter = extsort.New(b.Env.Context, extsort.Options{
				Types: []types.Type{k.storedType(), types.Int8}, Keys: []extsort.Key{{Column: 0}}, Memory: b.Env.Memory, TempDir: b.tempDir,
			})
		}
	}
	return builder
}

// Close frees what the builder holds.
func (b *Builder) Close() {
	for i := range b.parts {
		if sorter := b.parts[i].sorter; sorter != nil {
			sorter.Close()
		}
	}
}

// Add takes a whole row group, whose first row is at position first. It may be called from several goroutines at once.
func (b *Builder) Add(ordinal int, first int64, rows *vector.Batch) error {
	for i := range b.parts {
		feed, err := b.newFeed(&b.parts[i], ordinal)
		for from := 0; err == nil && from < rows.Rows; from += vector.BatchRows {
			err = feed.add(rows.Slice(from, min(from+vector.BatchRows, rows.Rows)), vector.All(min(vector.BatchRows, rows.Rows-from)), first+int64(from))
		}
		if err != nil {
			return err
		}
		feed.finish()
	}
	return nil
}

// feed gives one part the rows of one row group.
type feed struct {
	*part
	env     *expr.Env
	ordinal int
	program *expr.Program
	run     *extsort.Run
	hashes  []uint64

	canonical, keys, positions vector.Vector
	present                    []uint32
}

func (b *Builder) newFeed(p *part, ordinal int) (*feed, error) {
	program, err := expr.Compile(b.Env, []*expr.Expr{p.built}, b.columns)
	f := &feed{part: p, env: b.Env, ordinal: ordinal, program: program}
	if p.sorter != nil {
		f.run = p.sorter.NewRun()
	}
	return f, err
}

// add takes some rows of a batch whose row 0 is at position first.
func (f *feed) add(batch *vector.Batch, rows []uint32, first int64) error {
	result, err := f.program.EvalSelected(batch, rows)
	if err = cmp.Or(err, f.env.Context.Err()); err != nil {
		return err
	}
	if f.method != schema.TextIndex {
		f.findKeys(result.Columns[0])
	} else if f.hasTerms() {
		f.findTerms(result.Columns[0])
	} else if err := f.findLexemes(result.Columns[0]); err != nil {
		return err
	}
	if f.run == nil {
		for i := range f.present {
			f.hashes = append(f.hashes, hashOf(&f.keys, i))
		}
		return nil
	}
	f.positions.Reset(types.Int8)
	for _, i := range f.present {
		f.positions.AppendInt(first + int64(rows[i]))
	}
	return f.run.Add(f.ordinal, &vector.Batch{Columns: []*vector.Vector{&f.keys, &f.positions}, Rows: len(f.present)})
}

// findKeys fills keys, and present with the entry of values that each came from.
func (f *feed) findKeys(values *vector.Vector) {
	f.present = values.SelectNotNull(f.present[:0], vector.All(values.Len()))
	f.keys.Gather(vector.Canonical(f.expr.Type, values, &f.canonical), f.present)
	f.keys.Type, f.keys.Scale, f.keys.Dict, f.keys.Nulls = f.storedType(), 0, nil, f.keys.Nulls[:0]
	for i, span := range f.keys.Spans {
		f.keys.Spans[i] = vector.NewSpan(span.Offset(), min(span.Len(), maxKeyBytes))
	}
}

func (f *feed) finish() {
	if f.run == nil {
		filter := newFilter(f.hashes, f.falsePositives)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.filters[f.ordinal] = filter
	}
}

// Finish writes the index files, in place of any that there are.
func (b *Builder) Finish() error {
	if len(b.parts) == 0 {
		return nil
	}
	keys := make([]string, len(b.parts))
	var file objstore.Ref
	for i := range b.parts {
		p := &b.parts[i]
		file = p.fileFor(b.file)
		if err := file.Write(b.Env.Context, objstore.Batched, func(out io.Writer) error { return p.write(out, p.fileColumns(b.file)) }); err != nil {
			return err
		}
		keys[i] = file.Key
	}
	return file.Store.Sync(b.Env.Context, keys...)
}

func (p *part) write(out io.Writer, columns []columnstore.Column) error {
	options, writeEntries := columnstore.Options{PageRows: sortedPageRows}, p.writeSorted
	if p.sorter == nil {
		options, writeEntries = columnstore.Options{MaxBoundLength: 1, OmitLongBounds: true}, p.writeFilters
	}
	encoder, err := columnstore.NewEncoder(columns, options)
	if err != nil {
		return err
	}
	file := columnstore.NewWriter(out, columns)
	err = writeEntries(func(entries *vector.Batch) error {
		group, err := encoder.Encode(entries)
		if err != nil {
			return err
		}
		return file.Append(group)
	})
	if err == nil {
		_, _, err = file.Finish()
	}
	return err
}

func (p *part) writeFilters(writeGroup func(*vector.Batch) error) error {
	filters := vector.NewBatch([]types.Type{types.Bytea})
	for _, ordinal := range slices.Sorted(maps.Keys(p.filters)) {
		filters.Columns[0].AppendBytes(p.filters[ordinal])
		filters.Rows++
	}
	return writeGroup(filters)
}

func (p *part) writeSorted(writeGroup func(*vector.Batch) error) error {
	const groupRows = 64 * sortedPageRows
	merge, err := p.sorter.Sorted()
	entries := vector.NewBatch([]types.Type{p.storedType(), types.Int8})
	for more := true; more && err == nil; {
		var batch *vector.Batch
		if batch, err = merge.Next(); batch != nil {
			entries.Append(batch)
		}
		if more = batch != nil; err == nil && (entries.Rows >= groupRows || !more && entries.Rows > 0) {
			err = writeGroup(entries)
			entries.Reset()
		}
	}
	return err
}
