package scan

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// opening turns the files that bounds have left into morsels, by their footers, bloom filters and indexes. The scan opens only
// as many as give its workers enough to do. A reader that then finds no morsel opens the next file.
type opening struct {
	scan  *scan
	units []unit
	// positions is how many the units have taken.
	positions int64
	// isUnfinished says that some were left to the readers. The scan's morsels are then guarded by the mutex.
	isUnfinished bool
	// known counts the morsels that there were by then, and one for each unit that was left.
	known int

	mutex    sync.Mutex
	advanced sync.Cond
	// The units before claimed have been given to some opener, and those before added have their morsels among the scan's.
	claimed, added int
	taken          int
	// found counts the morsels of all the open units, with those that wait for an earlier unit to be added.
	found int
	// prepared counts the units that the manifests' reader has been told of.
	prepared int
	openers  []*opener
}

// unit is a file, or else the intraday rows of a partition.
type unit struct {
	file          *snapshot.File
	position      int64
	proved        proofs
	partitionSeen *atomic.Bool
	morsels       []morsel
	isOpen        bool
	// rank is set in a scan that has a ranking.
	rank *rankedZone
}

// add takes the next unit in the order of the table, whose morsels need so many positions.
func (o *opening) add(u unit, positions int64) {
	u.position = o.positions
	o.units, o.positions = append(o.units, u), o.positions+positions
}

// opener is what one goroutine needs to open files.
type opener struct {
	judge  judge
	lookup *index.Lookup
	counts counts
}

// newOpener returns the first opener.
func (s *scan) newOpener() (*opener, error) {
	lookup, err := s.newLookup()
	first := &opener{judge: s.newJudge(), lookup: lookup}
	s.opening.scan, s.opening.advanced.L, s.opening.openers = s, &s.opening.mutex, []*opener{first}
	return first, err
}

// patience is how long one goroutine opens files before others join it. That is enough for many whose metadata is cached.
const patience = 150 * time.Microsecond

// start opens the first files, for as long as wantsMore says so. That is called with the mutex held.
func (o *opening) start(first *opener, wantsMore func() bool) error {
	s, began, failed := o.scan, time.Now(), false
	var helpers task.Group
	work := func(own *opener, recruit func()) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		for !failed && o.claimed < len(o.units) && wantsMore() {
			recruit()
			if !o.openNext(&own) {
				failed = true
			}
		}
	}
	wanted := o.concurrency() - 1
	work(first, func() {
		for wanted = min(wanted, len(o.units)-o.claimed-1); wanted > 0 && time.Since(began) > patience; wanted-- {
			helpers.Go(func() error {
				work(nil, func() {})
				return nil
			})
		}
	})
	err := helpers.Wait()
	for i := 0; failed && i < len(s.morsels) && err == nil; i++ {
		err = s.morsels[i].failure
	}
	if o.isUnfinished = o.claimed < len(o.units); !o.isUnfinished || err != nil {
		o.close()
	}
	o.known = len(s.morsels) + len(o.units) - o.claimed
	return err
}

// openNext claims a unit and opens it. The mutex is held, and is let go meanwhile.
func (o *opening) openNext(own **opener) (ok bool) {
	s, u, first := o.scan, &o.units[o.claimed], o.openers[0]
	o.fetchFooters(o.claimed)
	coming := o.comingSifted()
	if o.claimed++; u.file != nil {
		o.mutex.Unlock()
		isNew := *own == nil
		err := task.Do(func() (err error) {
			if isNew {
				*own = &opener{judge: s.newJudge(), lookup: first.lookup.Another()}
			}
			if coming != nil {
				s.sifted.Prepare(coming)
			}
			u.morsels, err = (*own).groupMorsels(u.file, u.proved)
			return err
		})
		if o.mutex.Lock(); isNew && *own != nil {
			o.openers = append(o.openers, *own)
		}
		if err != nil {
			u.morsels = []morsel{{failure: err}}
		} else if len(u.morsels) > 0 {
			s.hold(u.morsels[0].group.file)
		}
	}
	u.isOpen, ok = true, len(u.morsels) == 0 || u.morsels[0].failure == nil
	o.found += len(u.morsels)
	for ; o.added < o.claimed && o.units[o.added].isOpen; o.added++ {
		next := &o.units[o.added]
		for _, m := range next.morsels {
			m.partitionSeen, m.position = next.partitionSeen, next.position+m.position
			s.morsels = append(s.morsels, m)
		}
		next.morsels = nil
	}
	o.advanced.Broadcast()
	return ok
}

// next takes a morsel. One that fails has its place in the order, so that a LIMIT met before it does not see it.
func (o *opening) next(own **opener) (m morsel, number int, ok bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	// Only the row groups of open files can be fetched ahead.
	for o.scan.fetching.isCold.Load() && o.claimed < len(o.units) && len(o.scan.morsels)+o.claimed-o.added <= o.taken+groupsAhead(o.taken) {
		o.openNext(own)
	}
	for o.taken == len(o.scan.morsels) {
		switch {
		case o.added == len(o.units):
			return m, 0, false
		case o.claimed < len(o.units):
			o.openNext(own)
		default:
			o.advanced.Wait()
		}
	}
	// A file's footer is let go with its last morsel.
	m, o.scan.morsels[o.taken] = o.scan.morsels[o.taken], morsel{}
	o.taken++
	return m, o.taken - 1, true
}

// close adds up what the openers did, and gives their warnings. It may be called again.
func (o *opening) close() {
	s := o.scan
	for _, u := range o.units[o.claimed:] {
		if u.file != nil {
			s.countUnopened(u.file)
		}
	}
	warned := map[string]bool{}
	for _, opener := range o.openers {
		opener.counts.work.Indexes = opener.lookup.Uses()
		s.counts.add(&opener.counts)
		for _, warning := range opener.lookup.Close() {
			if s.Notify != nil && !warned[warning.Message] {
				s.Notify(pgerr.Warning, warning)
			}
			warned[warning.Message] = true
		}
	}
	o.units, o.claimed, o.openers = nil, 0, nil
}
