package join

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// assembler makes batches of some columns from pairs of rows.
type assembler struct {
	columns []assembled
	out     vector.Batch
	scratch []uint32
}

type assembled struct {
	t types.Type
	// probe and build are the column's position on its side, or -1. The mark is on neither.
	probe, build int
	gathered     vector.Vector
}

func (s *Spec) newAssembler(columns []expr.Column) *assembler {
	a := &assembler{columns: make([]assembled, len(columns)), out: vector.Batch{Columns: make([]*vector.Vector, len(columns))}}
	for i, column := range columns {
		a.columns[i] = assembled{t: column.Type, probe: expr.Position(s.Probe.Columns, column.ID), build: expr.Position(s.Build.Columns, column.ID)}
	}
	return a
}

// pairs lists rows of the two sides, of which an unused one may be nil.
type pairs struct {
	probe, build []uint32
	// wholeProbe promises that probe is every row in order, and padded says that build may hold NoRow.
	wholeProbe, padded bool
}

// assemble gives NULLs for the probe's columns if probe is nil.
func (a *assembler) assemble(probe, build *vector.Batch, rows pairs, mark *vector.Vector) *vector.Batch {
	a.out.Rows = max(len(rows.probe), len(rows.build))
	for i := range a.columns {
		column := &a.columns[i]
		a.out.Columns[i] = &column.gathered
		switch {
		case column.build >= 0 && rows.padded:
			a.scratch = column.gathered.GatherOrNull(build.Columns[column.build], rows.build, a.scratch)
		case column.build >= 0:
			column.gathered.Gather(build.Columns[column.build], rows.build)
		case column.probe < 0:
			a.out.Columns[i] = mark
		case probe == nil:
			column.gathered.Fill(column.t, types.Null, a.out.Rows)
		case rows.wholeProbe:
			a.out.Columns[i] = probe.Columns[column.probe]
		default:
			column.gathered.Gather(probe.Columns[column.probe], rows.probe)
		}
	}
	return &a.out
}

// marks is a bit for each row of a side, which any worker may set.
type marks []atomic.Uint64

func newMarks(rows int64) marks {
	return make(marks, rows/64+1)
}

func (m marks) has(row uint64) bool { return m[row/64].Load()>>(row%64)&1 != 0 }

func (m marks) set(row uint64) {
	if !m.has(row) {
		m[row/64].Or(1 << (row % 64))
	}
}

// builtRows gives what the join makes of the built rows from up to to, once it is known which have a match.
func (s *Spec) builtRows(t *table, matched marks, from, to int) flow.Next {
	output, kind := s.newAssembler(s.Join.Output()), s.Join.Kind
	var rows []uint32
	var mark vector.Vector
	return func() (*vector.Batch, error) {
		rows = rows[:0]
		mark.Reset(types.Bool)
		for most := vector.BatchRows; from < to && len(rows) < most; from++ {
			if has := matched.has(uint64(from)); kind == plan.MarkJoin || has == (kind == plan.SemiJoin) {
				rows = append(rows, uint32(from))
				mark.AppendInt(types.BoolInt(has))
			}
		}
		if len(rows) == 0 {
			return nil, nil
		}
		return output.assemble(nil, t.rows, pairs{build: rows}, &mark), nil
	}
}
