package scan

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *scan) checkFiles() error {
	if s.Check == nil {
		return nil
	}
	files := make([]*snapshot.File, len(s.opening.units))
	for i, u := range s.opening.units {
		files[i] = u.file
	}
	return s.Check(files, s.Rows.Totals().Files)
}

// openForeign fills in where the columns of another writer's file come from.
func (s *scan) openForeign(file *dataFile) error {
	for i, column := range s.columns {
		if value, ok := file.Constant(column.field); ok {
			file.stored[i], file.absent[i] = -1, value
		} else if file.stored[i] = file.footer.Find(int32(column.field)); file.stored[i] >= 0 {
			if err := file.footer.Readable(file.stored[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxProbedValues is the longest list that a bloom filter is asked about. A longer one would pass most filters by chance.
const maxProbedValues = 128

// bloomProbe is a condition that only rows with one of some values pass.
type bloomProbe struct {
	column int
	values []types.Value
}

// bloomProbes returns the conditions that the bloom filters within foreign files can judge.
func (s *scan) bloomProbes() []bloomProbe {
	if !s.Settings.IndexPruning {
		return nil
	}
	return s.equalities()
}

func (s *scan) equalities() (probes []bloomProbe) {
	for _, c := range s.conditions {
		e := c.expr
		if e.Op != expr.OpEq && e.Op != expr.OpIn || len(e.Args) > maxProbedValues+1 || e.Args[0].Unwrap().Op != expr.OpColumn {
			continue
		}
		probe, t := bloomProbe{column: c.columns[0]}, e.Args[0].Unwrap().Type
		for _, arg := range e.Args[1:] {
			if arg.Op == expr.OpConst && (arg.Type.Is(t) || arg.Type.IsInteger() && t.IsInteger() || arg.Type.Bytewise() && t.Bytewise()) {
				probe.values = append(probe.values, arg.Value)
			}
		}
		if len(probe.values) == len(e.Args)-1 {
			probes = append(probes, probe)
		}
	}
	return probes
}

// passesBlooms reports whether the file's own filters leave any row of a row group that could match.
func (o *opener) passesBlooms(files *columnstore.Reader, file *dataFile, group int) (bool, error) {
	if file.Foreign == nil {
		return true, nil
	}
	for _, probe := range o.judge.scan.probes() {
		if stored := file.stored[probe.column]; stored >= 0 {
			if may, err := files.MayContain(file.footer, group, stored, probe.values); err != nil || !may {
				o.counts.skipped(byBloom)
				return false, err
			}
		}
	}
	return true, nil
}
