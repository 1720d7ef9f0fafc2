package stats

import (
	"errors"
	"math"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Glimpse is a few runs of rows of a column whose files have no summaries, from places spread over the table. They cost a page
// each, which a scan then finds in the cache. They are no random sample, so they bound nothing and cannot be joined.
type Glimpse struct {
	Values *vector.Vector
	// Distinct estimates the values of the whole column, NULL aside.
	Distinct float64
	// Clustered says that the runs lie in different ranges, so that they say little of the rows between them.
	Clustered bool
}

const (
	// With four runs of 2,048 rows, some 25 values are in two of them even if the column has a million.
	glimpsedRuns = 4
	runRows      = 2048
	// runBytes is where a run of long values ends.
	runBytes = 256 << 10
)

func (g *Glimpse) size() int64 { return 128 + g.Values.Size() }

// Glimpse returns that of the column at a position. It is nil unless only ANALYZE summarises the table, or if a file cannot be read.
func (t *Table) Glimpse(position int) *Glimpse {
	column, version := &t.Definition.Columns[position], fingerprint(0)
	// Documents and arrays would cost the pages that reading only their leaves saves.
	if !t.onRequest || t.rows == 0 || column.Leaf != nil || isAbridged(column.Type) {
		return nil
	}
	version.addType(column.Type)
	for file := range t.Contents.Files() {
		version.add(file.ID)
	}
	glimpse, _ := load(t.store, t.key(glimpseEntry, column.Field), uint64(version), func() (*Glimpse, error) {
		runs, length := make([]*vector.Vector, glimpsedRuns), min(runRows, (t.rows+glimpsedRuns-1)/glimpsedRuns)
		err := task.Each(t.ctx, t.settings.Workers, len(runs), func(i int) (err error) {
			runs[i], err = t.readRun(column, int64(i)*length+max(0, t.rows-glimpsedRuns*length)/(2*glimpsedRuns)*int64(2*i+1), length)
			return err
		})
		if err != nil {
			return nil, err
		}
		return t.glimpseOf(column, runs), nil
	})
	return glimpse
}

var (
	errRunIsFull = errors.New("the run is full")
	errOutline   = errors.New("the file only stands for those of a manifest")
)

// readRun returns up to length rows from a position in the table on, out of a few files.
func (t *Table) readRun(column *schema.Column, from, length int64) (*vector.Vector, error) {
	const mostFiles = 8
	run, pages, opened := vector.New(column.Type), columnstore.NewReader(t.ctx), 0
	defer pages.Close()
	for file := range t.Contents.Files() {
		if from >= file.Rows {
			from -= file.Rows
			continue
		}
		rows := min(length, file.Rows-from)
		if err := t.readRows(run, &pages, file, column, from, rows); errors.Is(err, errRunIsFull) {
			break
		} else if err != nil {
			return nil, err
		}
		if from, length, opened = 0, length-rows, opened+1; length == 0 || opened == mostFiles {
			break
		}
	}
	return run, nil
}

func (t *Table) readRows(run *vector.Vector, pages *columnstore.Reader, file *snapshot.File, column *schema.Column, from, rows int64) error {
	value, isConstant := file.Constant(column.Field)
	if !isConstant {
		if file.Path == "" && file.Foreign == nil {
			return errOutline
		}
		location := file.Location()
		if location.Version == 0 { // only a manifest has told of it
			found, err := location.Stat(t.ctx)
			if err != nil {
				return err
			}
			location.Object = found.Object
		}
		footer, err := columnstore.Open(t.ctx, t.store.files, location)
		if err != nil {
			return err
		}
		if stored := footer.Find(int32(column.Field)); stored >= 0 {
			return pages.EachIn(footer, stored, from, from+rows, func(_ int64, values *vector.Vector) error {
				for some := range slices.Chunk(vector.All(values.Len()), 64) {
					if appendSampled(run, values, some); len(run.Data) > runBytes {
						return errRunIsFull
					}
				}
				return nil
			})
		}
		value = column.MissingValue()
	}
	for range rows {
		run.AppendValue(value)
	}
	return nil
}

func (t *Table) glimpseOf(column *schema.Column, runs []*vector.Vector) *Glimpse {
	g := &Glimpse{Values: vector.New(column.Type)}
	for _, run := range runs {
		g.Values.Append(run)
	}
	keys := NumberKeys(HashValues(g.Values))
	// lastRun counts from 1, and inRuns says in how many runs a key is.
	lastRun, inRuns, numbers := make([]uint8, keys.Len()+1), make([]uint8, keys.Len()+1), keys.OfRow
	for i, run := range runs {
		for _, number := range numbers[:run.Len()] {
			if lastRun[number] != uint8(i+1) {
				lastRun[number], inRuns[number] = uint8(i+1), inRuns[number]+1
			}
		}
		numbers = numbers[run.Len():]
	}
	var keysIn [glimpsedRuns + 1]float64
	for _, count := range inRuns[1:] {
		keysIn[count]++
	}
	// At most, the rest of the table brings new values as fast as those that only one run has came.
	share, seen := float64(g.Values.Len())/float64(t.rows), float64(keys.Len())
	unseen := keysIn[1] * (1 - share) / max(share, math.SmallestNonzeroFloat64)
	if keysIn[2] > 0 {
		// Chao's estimator for incidence in several samples (1987).
		unseen = min(unseen, keysIn[1]*keysIn[1]/(2*keysIn[2])*(glimpsedRuns-1)/glimpsedRuns)
	}
	g.Distinct, g.Clustered = max(seen, min(seen+unseen, t.possibleValues(column))), areApart(runs)
	return g
}

// possibleValues returns how many integers lie within the bounds of the files, or else the rows.
func (t *Table) possibleValues(column *schema.Column) float64 {
	all := columnstore.NoRows()
	for file := range t.Contents.Files() {
		stored, _ := file.ColumnBounds(column.Field)
		all.Merge(column.Type, &stored.Bounds)
	}
	if low, high, known := all.Range(); known && !low.Null && column.Type.Kind() == types.Int {
		return min(float64(high.Int)-float64(low.Int)+1, float64(t.rows))
	}
	return float64(t.rows)
}

// areApart reports whether the values of some run all lie above those of another.
func areApart(runs []*vector.Vector) bool {
	const step = 16 // a few values show a run's range well enough
	var ranges []columnstore.Bounds
	for _, run := range runs {
		within := columnstore.NoRows()
		for row := 0; row < run.Len(); row += step {
			within.Merge(run.Type, new(columnstore.Point(run.Type, run.Value(row), 1)))
		}
		if !within.Min.Null {
			ranges = append(ranges, within)
		}
	}
	return slices.ContainsFunc(ranges, func(a columnstore.Bounds) bool {
		return slices.ContainsFunc(ranges, func(b columnstore.Bounds) bool { return types.Compare(runs[0].Type, a.Min, b.Max) > 0 })
	})
}
