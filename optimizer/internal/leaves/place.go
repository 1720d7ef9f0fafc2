package leaves

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// source is a scan that takes on leaves.
type source struct {
	scan  *plan.Scan
	table *stats.Table
	// carriers are the projections that pass its leaves on.
	carriers []*plan.Project
	leaves   map[leafKey]*expr.Expr
	added    []expr.Column
	known    map[leafKey]stats.PathFacts
}

type leafKey struct {
	position int
	name     string
}

func newSource(scan *plan.Scan, table *stats.Table) *source {
	scan.Columns, scan.Positions, scan.Leaves = slices.Clip(scan.Columns), slices.Clip(scan.Positions), slices.Clip(scan.Leaves)
	return &source{scan: scan, table: table, leaves: map[leafKey]*expr.Expr{}, known: map[leafKey]stats.PathFacts{}}
}

func (s *source) carryThrough(project *plan.Project) {
	if !slices.Contains(s.carriers, project) {
		s.carriers = append(s.carriers, project)
		for _, leaf := range s.added {
			carry(project, leaf)
		}
	}
}

func carry(project *plan.Project, column expr.Column) {
	if expr.Position(project.Columns, column.ID) < 0 {
		project.Columns, project.Exprs = append(project.Columns, column), append(project.Exprs, column.Ref())
	}
}

// place is a path within the column at a position.
type place struct {
	*source
	position int
	path     shred.Path
}

func (p place) to(key string) place { return place{p.source, p.position, p.path.To(key)} }

// wholeType returns that of the column.
func (p place) wholeType() types.Type { return p.scan.Table.Columns[p.position].Type }

func (p place) facts() stats.PathFacts {
	key := leafKey{p.position, p.path.String()}
	facts, ok := p.known[key]
	if !ok {
		facts = p.table.PathFacts(p.position, p.path)
		if p.known[key] = facts; p.table.IsSettled() {
			p.scan.ProvedOf = p.table.Contents
		}
	}
	return facts
}

func (p place) mayBe(classes shred.Classes) bool { return p.facts().Possible&classes != 0 }

func (p place) leaf(form shred.Form) *expr.Expr {
	return p.column(shred.Leaf{Path: p.path, Form: form})
}

// holds tests the arrays at the place for a value of their ElementType.
func (p place) holds(element types.Value) *expr.Expr {
	key := types.AppendKey(nil, shred.ElementType(p.wholeType()), element)
	return p.column(shred.Leaf{Path: p.path, Form: shred.Holds, Element: string(key)})
}

func (p place) column(leaf shred.Leaf) *expr.Expr {
	key, scan := leafKey{p.position, leaf.Name() + leaf.Element}, p.scan
	if p.leaves[key] == nil {
		definition := scan.Table.Columns[p.position].LeafColumn(leaf)
		column := expr.NewColumn(definition.Name, definition.Type)
		scan.Columns, scan.Positions = append(scan.Columns, column), append(scan.Positions, len(scan.Table.Columns)+len(scan.Leaves))
		scan.Leaves, p.added, p.leaves[key] = append(scan.Leaves, definition), append(p.added, column), column.Ref()
		for _, project := range p.carriers {
			carry(project, column)
		}
	}
	return p.leaves[key]
}

// placeOf returns where the value of a document or an array lies.
func (s scope) placeOf(e *expr.Expr) (place, bool) {
	e = e.WithoutRelabel()
	if e.Op == expr.OpColumn {
		p, ok := s[e.ID]
		return p, ok
	}
	p, rest, ok := s.follow(e)
	return p, ok && len(rest) == 0 && e.Type.Base == types.JSONBOID
}

// follow takes the constant steps of a call that extracts. It leaves those from the first that may be a position in an array.
func (s scope) follow(e *expr.Expr) (p place, rest []string, ok bool) {
	if e.Op != expr.OpCall || e.Func.Access != function.GetsMember && e.Func.Access != function.FollowsPath {
		return p, nil, false
	}
	for _, arg := range e.Args[1:] {
		if arg.Op != expr.OpConst || arg.Value.Null {
			return p, nil, false
		}
		steps := []types.Value{arg.Value}
		if arg.Type.IsArray() {
			steps = types.UnpackArray(arg.Type, arg.Value.Bytes).Elements
		}
		for _, step := range steps {
			if rest = append(rest, step.Bytes); step.Null {
				return p, nil, false
			}
		}
	}
	for p, ok = s.placeOf(e.Args[0]); ok && len(rest) > 0; p, rest = p.to(rest[0]), rest[1:] {
		if _, isIndex := jsonb.ParseIndex([]byte(rest[0])); isIndex && e.Func.Access == function.FollowsPath && p.mayBe(shred.Arrays) {
			break
		}
	}
	return p, rest, ok
}

// withSteps returns a call that follows a path, for another document and other steps.
func withSteps(call, document *expr.Expr, steps []string) *expr.Expr {
	args, values, t := []*expr.Expr{document}, make([]types.Value, len(steps)), call.Args[1].Type
	for i, step := range steps {
		values[i] = types.BytesValue(step)
		args = append(args, expr.Const(types.Text, values[i]))
	}
	if t.IsArray() {
		return call.WithArgs(document, expr.Const(t, types.PackArray(t, values...)))
	}
	return call.WithArgs(args...)
}
