package flow

import (
	"sync"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Chain gives the morsels of several parts in turn. A part is opened when it is reached, and closed once it is read.
func (w Workers) Chain(parts int, open func(part int) (plan.Morsels, error)) plan.Morsels {
	return &chain{workers: w, parts: parts, open: open, live: map[*link]bool{}}
}

type chain struct {
	workers Workers
	parts   int
	open    func(int) (plan.Morsels, error)

	mutex   sync.Mutex
	opened  int
	taken   int
	current *link
	live    map[*link]bool
}

// link is an open part, with the number of readers that are within it.
type link struct {
	plan.Morsels
	readers int
}

func (c *chain) Count() int                      { return -1 }
func (c *chain) NewReader() (plan.Reader, error) { return &chainReader{chain: c}, nil }

func (c *chain) Close() plan.Funnel {
	for part := range c.live {
		part.Close()
	}
	clear(c.live)
	return plan.Funnel{}
}

func (c *chain) openNext() error {
	part, err := c.open(c.opened)
	if err != nil {
		return err
	}
	if part.Count() < 0 && c.workers.Count > 1 {
		// Such a part may have a morsel for one reader after it has told another that there are no more.
		rows := c.workers.InOrder(part)
		part = Rechunk(rows.Next, rows.Close)
	}
	c.opened++
	c.current = &link{Morsels: part}
	c.live[c.current] = true
	return nil
}

type chainReader struct {
	chain  *chain
	within *link
	reader plan.Reader
}

func (r *chainReader) NextMorsel() (int, bool, error) {
	c := r.chain
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for {
		if r.within != c.current {
			r.leave()
		}
		if c.current == nil && c.opened == c.parts {
			return 0, false, nil
		}
		ok, err := r.takeMorsel()
		if err != nil {
			c.opened, c.current = c.parts, nil
			return 0, false, err
		}
		if ok {
			c.taken++
			return c.taken - 1, true, nil
		}
		c.current = nil
	}
}

func (r *chainReader) takeMorsel() (ok bool, err error) {
	c := r.chain
	if c.current == nil {
		if err := c.openNext(); err != nil {
			return false, err
		}
	}
	if r.within == nil {
		if r.reader, err = c.current.NewReader(); err != nil {
			return false, err
		}
		r.within = c.current
		r.within.readers++
	}
	_, ok, err = r.reader.NextMorsel()
	return ok, err
}

func (r *chainReader) leave() {
	if r.within == nil {
		return
	}
	if r.within.readers--; r.within.readers == 0 {
		delete(r.chain.live, r.within)
		r.within.Close()
	}
	r.within, r.reader = nil, nil
}

func (r *chainReader) NextBatch() (*vector.Batch, error) { return r.reader.NextBatch() }

// Then gives the morsels of first and lastly one more, which starts only when all the others have been read.
// The reader that finishes last gets it.
func Then(first plan.Morsels, last Next) plan.Morsels { return &sequel{Morsels: first, last: last} }

type sequel struct {
	plan.Morsels
	mutex         sync.Mutex
	last          Next
	active, taken int
}

func (s *sequel) Count() int { return -1 }

func (s *sequel) NewReader() (plan.Reader, error) {
	reader, err := s.Morsels.NewReader()
	return &sequelReader{Reader: reader, sequel: s}, err
}

type sequelReader struct {
	plan.Reader
	sequel *sequel
	active bool
	last   Next
}

func (r *sequelReader) NextMorsel() (int, bool, error) {
	s := r.sequel
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if r.last != nil {
		return 0, false, nil
	}
	if !r.active {
		r.active = true
		s.active++
	}
	if morsel, ok, err := r.Reader.NextMorsel(); ok || err != nil {
		s.taken++
		return morsel, ok, err
	}
	r.active = false
	if s.active--; s.active == 0 {
		r.last, s.last = s.last, nil
	}
	return s.taken, r.last != nil, nil
}

func (r *sequelReader) NextBatch() (*vector.Batch, error) {
	if r.last != nil {
		return r.last()
	}
	return r.Reader.NextBatch()
}

// Concat is Chain for parts that are open already.
func (w Workers) Concat(parts int, part func(int) plan.Morsels) plan.Morsels {
	reached := 0
	return OnClose(w.Chain(parts, func(i int) (plan.Morsels, error) {
		reached++
		return part(i), nil
	}), func() {
		for ; reached < parts; reached++ {
			part(reached).Close()
		}
	})
}
