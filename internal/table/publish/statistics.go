package publish

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

// Readers take a distinct count only with a theta sketch, which our own sketches cannot be turned into. So the rows are read for one.
const (
	// A load reads up to so much itself. More is left to the background, and later loads have the result.
	promptValues = 16 << 20
	promptBytes  = 64 << 20
	// tolerance is how far our count may lie from the sketch's and still be given with it: three of its standard errors.
	tolerance = 0.1
	// failurePause is how long sketches are done without after an error.
	failurePause = time.Minute
	// savedTally, in a table's folder, spares a large table that reading after a restart.
	savedTally = "theta" + snapshot.SummarySuffix
)

// counter keeps a table's tally up to date.
type counter struct {
	// tally is nil until there is one. snapshot is the last that it was up to date for, if any.
	tally    *tally
	snapshot int64
	// unsaved counts the values read since it was saved.
	unsaved int64
	// counting is set while the background is at work, and gives nil if that fails.
	counting    chan *tally
	pausedUntil time.Time
}

// statistics returns none, or the file of the distinct counts of a snapshot.
func (t *publication) statistics(s *subject, d *draft, id int64) ([]iceberg.StatisticsFile, error) {
	if err := t.count(s, id); err != nil {
		t.countingFailed(err)
		t.counter.pausedUntil = time.Now().Add(failurePause)
	}
	c := &t.counter
	if c.snapshot == 0 || c.tally.columns != columnsOf(s) || len(c.tally.sketches) == 0 {
		return nil, nil
	}
	known := s.access.Statistics(s.table)
	var counts []iceberg.Distinct
	for i, position := range sketched(s) {
		sketch := c.tally.sketches[i]
		count := sketch.Estimate
		// The sketch leaves out the empty string.
		if ours := known.Column(position); ours.Known() && math.Abs(ours.Distinct()-count) <= tolerance*count+1 {
			count = ours.Distinct()
		}
		counts = append(counts, iceberg.Distinct{Field: s.layout.Schema.Fields[position].ID, Count: int64(math.Round(count)), Sketch: sketch})
	}
	data, described, err := iceberg.EncodeStatistics(c.snapshot, counts)
	if err != nil {
		return nil, err
	}
	file, err := d.provideBytes(data, ".stats.puffin")
	described.SnapshotID, described.Path = id, locate(file.Ref)
	return []iceberg.StatisticsFile{described}, err
}

func (t *publication) countingFailed(err error) {
	if t.ctx.Err() == nil && !errors.Is(err, ErrNotPublished) {
		t.config.Log.Warn().Err(err).Uint32("table", uint32(t.oid)).Msg("cannot count distinct values for Iceberg")
	}
}

// count brings the tally up to date, or has the background start on that.
func (t *publication) count(s *subject, id int64) error {
	c := &t.counter
	if c.counting != nil {
		select {
		case counted := <-c.counting:
			if c.counting = nil; counted == nil {
				c.pausedUntil = time.Now().Add(failurePause)
			} else {
				c.tally, c.snapshot, c.unsaved = counted, 0, 0
			}
		default:
			return nil
		}
	}
	if time.Now().Before(c.pausedUntil) {
		return nil
	}
	if c.tally == nil {
		c.tally = t.readSaved(s)
	}
	step := c.tally.stepTo(s)
	if step.values > promptValues || step.bytes > promptBytes {
		t.countInBackground()
		return nil
	}
	counted, err := step.take()
	if err != nil {
		return err
	}
	if c.tally, c.snapshot, c.unsaved = counted, id, c.unsaved+step.values; c.unsaved > promptValues {
		c.unsaved = 0
		return t.save(t.ctx, counted)
	}
	return nil
}

func (t *publication) countInBackground() {
	from, done := t.counter.tally, make(chan *tally, 1)
	t.counter.counting = done
	t.running.Go(func() error {
		var counted *tally
		if err := task.Do(func() error {
			statement, access, end := t.config.Begin(t.ctx)
			defer end()
			s, err := t.subjectOf(statement, access)
			if err == nil {
				counted, err = from.stepTo(s).take()
			}
			if err != nil {
				return err
			}
			return t.save(t.ctx, counted)
		}); err != nil {
			t.countingFailed(err)
		}
		done <- counted
		return nil
	})
}

func (t *publication) saved() objstore.Ref { return t.config.DB.TableFolder(t.oid).Join(savedTally) }

// save is for one who has the table pinned, so that its folder is not removed meanwhile.
func (t *publication) save(ctx context.Context, counted *tally) error {
	return t.saved().WriteBytes(ctx, objstore.Volatile, counted.bytes())
}

// readSaved returns an empty tally unless one can be read.
func (t *publication) readSaved(s *subject) *tally {
	data, err := t.saved().ReadAll(t.ctx)
	if err == nil {
		var read *tally
		if read, err = parseTally(data); err == nil {
			return read.resumed(s)
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.countingFailed(err)
	}
	return newTally(s)
}
