package flow

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Stage is one worker's part of a streaming operator.
type Stage interface {
	// Push gives it a batch of a morsel, which stays valid until Pull has returned nil.
	Push(morsel int, batch *vector.Batch) error
	// Pull returns the next rows made from that batch, which may be none, or nil when there are no more.
	Pull() (*vector.Batch, error)
}

// Closer is a stage that holds something until the operator is closed.
type Closer interface {
	Close()
}

// Through passes the rows of input through a stage for each reader.
func Through(ctx context.Context, input plan.Morsels, newStage func() (Stage, error)) plan.Morsels {
	return &staged{Morsels: input, ctx: ctx, newStage: newStage}
}

type staged struct {
	plan.Morsels
	ctx      context.Context
	newStage func() (Stage, error)

	mutex   sync.Mutex
	closers []Closer
}

func (s *staged) Close() plan.Funnel {
	for _, closer := range s.closers {
		closer.Close()
	}
	return s.Morsels.Close()
}

func (s *staged) NewReader() (plan.Reader, error) {
	input, err := s.Morsels.NewReader()
	if err != nil {
		return nil, err
	}
	stage, err := s.newStage()
	if closer, ok := stage.(Closer); ok {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.closers = append(s.closers, closer)
	}
	return &stageReader{ctx: s.ctx, input: input, stage: stage}, err
}

type stageReader struct {
	ctx    context.Context
	input  plan.Reader
	stage  Stage
	morsel int
	pushed bool
}

func (r *stageReader) NextMorsel() (morsel int, ok bool, err error) {
	r.morsel, ok, err = r.input.NextMorsel()
	return r.morsel, ok, err
}

func (r *stageReader) NextBatch() (*vector.Batch, error) {
	for {
		if !r.pushed {
			batch, err := r.input.NextBatch()
			if batch == nil || err != nil {
				return nil, err
			}
			if err := r.stage.Push(r.morsel, batch); err != nil {
				return nil, err
			}
		}
		batch, err := r.stage.Pull()
		if err != nil {
			return nil, err
		}
		if r.pushed = batch != nil; r.pushed && batch.Rows > 0 {
			return batch, nil
		}
		if err := r.ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// Step is a stage that makes one batch of each.
type Step func(morsel int, batch *vector.Batch) (*vector.Batch, error)

// Map passes the rows of input through a step for each reader.
func Map(ctx context.Context, input plan.Morsels, newStep func() (Step, error)) plan.Morsels {
	return Through(ctx, input, func() (Stage, error) {
		step, err := newStep()
		return &stepStage{step: step}, err
	})
}

type stepStage struct {
	step Step
	made *vector.Batch
}

func (s *stepStage) Push(morsel int, batch *vector.Batch) (err error) {
	s.made, err = s.step(morsel, batch)
	return err
}

func (s *stepStage) Pull() (*vector.Batch, error) {
	made := s.made
	s.made = nil
	return made, nil
}

// Pick returns some rows of batch, in rising order: batch itself if they are all, and otherwise scratch.
func Pick(batch *vector.Batch, rows []uint32, scratch *vector.Batch) *vector.Batch {
	if len(rows) == batch.Rows {
		return batch
	}
	scratch.Gather(batch, rows)
	return scratch
}

// Columns returns the columns of batch at the given positions, in dst's memory.
func Columns(dst []*vector.Vector, batch *vector.Batch, positions []int) []*vector.Vector {
	dst = dst[:0]
	for _, position := range positions {
		dst = append(dst, batch.Columns[position])
	}
	return dst
}
