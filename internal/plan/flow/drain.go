package flow

import (
	"cmp"
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Consumer takes the morsels of one worker. Either function may be nil.
type Consumer struct {
	Add       func(morsel int, batch *vector.Batch) error
	EndMorsel func(morsel int) error
}

// Drain reads all of input in parallel, and closes it. newConsumer is called once for each worker that gets a morsel,
// and never twice at once. Of several errors it returns that of the earliest morsel, as one worker would have.
func (w Workers) Drain(input plan.Morsels, newConsumer func() (Consumer, error)) error {
	defer input.Close()
	d := &draining{Workers: w, input: input, newConsumer: newConsumer}
	d.failedAt.Store(1<<63 - 1)
	var group task.Group
	wanted := w.useful(input) - 1
	if wanted > 0 {
		countDrains(w.Context, 1)
		defer countDrains(w.Context, -1)
	}
	d.work(func() {
		if wanted > 0 && !w.crowded() {
			for ; wanted > 0; wanted-- {
				group.Go(func() error {
					d.work(func() {})
					return nil
				})
			}
		}
	})
	err := group.Wait()
	return cmp.Or(d.failure, err)
}

// Job is work that gives no rows.
type Job func() error

// Each does count jobs in parallel or, if that is -1, as many as come before take returns nil.
// take is called in order and under a lock. The job runs outside the lock.
func (w Workers) Each(count int, take func(number int) (Job, error)) error {
	jobs := Tasks(count, func(number int) (Next, error) {
		job, err := take(number)
		if job == nil || err != nil {
			return nil, err
		}
		return func() (*vector.Batch, error) { return nil, job() }, nil
	})
	return w.Drain(jobs, func() (Consumer, error) { return Consumer{}, nil })
}

// Do is Each for jobs that are listed.
func (w Workers) Do(jobs ...Job) error {
	if w.Count > 1 && len(jobs) > 1 {
		return w.Each(len(jobs), func(number int) (Job, error) { return jobs[number], nil })
	}
	for _, job := range jobs {
		if err := cmp.Or(w.Context.Err(), job()); err != nil {
			return err
		}
	}
	return nil
}

// busy counts the calls of Drain that could use several workers, by the context of their statement.
var busy = struct {
	sync.Mutex
	drains map[context.Context]int
}{drains: map[context.Context]int{}}

// countDrains returns how many statements have such a call.
func countDrains(ctx context.Context, change int) int {
	busy.Lock()
	defer busy.Unlock()
	if busy.drains[ctx] += change; busy.drains[ctx] == 0 {
		delete(busy.drains, ctx)
	}
	return len(busy.drains)
}

// crowded reports whether other statements keep every processor busy. More workers would then gain no time, and each would
// have a table of its own to fill and merge. A statement that runs alone always gets its workers, whatever the collector is doing.
// The scheduler is asked as well, since the others may be waiting for a lock or a client.
func (w Workers) crowded() bool {
	if countDrains(w.Context, 0) <= w.Count {
		return false
	}
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64() > uint64(runtime.GOMAXPROCS(0))
}

type draining struct {
	Workers
	input       plan.Morsels
	newConsumer func() (Consumer, error)

	mutex    sync.Mutex
	failure  error
	failedAt atomic.Int64
}

// work calls recruit before each morsel.
func (d *draining) work(recruit func()) {
	morsel := 0
	if err := d.consume(&morsel, recruit); err != nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if int64(morsel) < d.failedAt.Load() {
			d.failure = err
			d.failedAt.Store(int64(morsel))
		}
	}
}

func (d *draining) consume(current *int, recruit func()) (err error) {
	defer pgerr.Recover(&err)
	reader, err := d.input.NewReader()
	if err != nil {
		return err
	}
	var consumer *Consumer
	for {
		recruit()
		morsel, ok, err := reader.NextMorsel()
		if !ok || err != nil {
			return err
		}
		if *current = morsel; consumer == nil {
			if consumer, err = d.startConsumer(); err != nil {
				return err
			}
		}
		if whole, err := d.consumeMorsel(reader, morsel, consumer); !whole || err != nil {
			return err
		}
	}
}

func (d *draining) startConsumer() (*Consumer, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	consumer, err := d.newConsumer()
	return &consumer, err
}

func (d *draining) consumeMorsel(reader plan.Reader, morsel int, consumer *Consumer) (whole bool, err error) {
	for int64(morsel) < d.failedAt.Load() {
		if err := d.Context.Err(); err != nil {
			return false, err
		}
		switch batch, err := reader.NextBatch(); {
		case err != nil:
			return false, err
		case batch == nil && consumer.EndMorsel != nil:
			return true, consumer.EndMorsel(morsel)
		case batch == nil:
			return true, nil
		case batch.Rows > 0 && consumer.Add != nil:
			if err := consumer.Add(morsel, batch); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}
