package estimate

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// A walk runs a join on the samples, from the leaves of its tree to the root. Each sampled row gets a weight: how many
// rows of the join below it it is part of. So filters and keys that favour the same rows show in the result.

// weighted is some rows of a sample.
type weighted struct {
	rows    []uint32
	weights []float64
}

func (w weighted) sum() (total float64) {
	for _, weight := range w.weights {
		total += weight
	}
	return total
}

// drawn returns the rows that more likely than not are part of the join.
func (w weighted) drawn() (rows []uint32) {
	for i, row := range w.rows {
		if w.weights[i] >= 0.5 {
			rows = append(rows, row)
		}
	}
	return rows
}

func evenly(rows []uint32) weighted { return weighted{rows, slices.Repeat([]float64{1}, len(rows))} }

const (
	// fewHits is the number of sampled rows below which they say too little of a condition.
	fewHits = 8
	// enoughRows of a root's sample serve to choose a plan.
	enoughRows = 4096
)

// start returns the sampled rows that stand for those of a scan, and how many of the scan's rows there are for each that they stand for.
func (r *relation) start() (rows []uint32, scale float64) {
	s := r.sample()
	if rows = r.inUse(); len(rows) == 0 && !s.Whole {
		rows = vector.All(s.Rows)
	}
	return rows, r.estimate().Rows / max(1e-9, float64(len(rows))/r.sampledShare())
}

func (r *relation) sampledShare() float64 { return min(1, float64(r.sample().Rows)/r.rows) }

// walkKey names the weights of a relation's rows once some inputs are joined below it.
type walkKey struct {
	relation *relation
	with     Set
}

// maxWalks bounds the memory of the weights that are remembered.
const maxWalks = 32

// walk returns rows of a relation of an input, weighted by the links that lead from there, and the inputs that those reach.
func (g *Graph) walk(input int, r *relation, rows []uint32, links []*link) (weighted, Set) {
	w, with := weighted{rows: rows}, Set(0)
	own := slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return l.from != input || g.routeOf(l) == nil || l.route.source != r })
	slices.SortStableFunc(own, func(a, b *link) int { return cmp.Compare(a.route.turn(), b.route.turn()) })
	for _, l := range own {
		with |= g.reach(l, links)
		next, known := g.walks[walkKey{r, with}]
		if !known {
			if w.weights == nil {
				w = evenly(rows)
			}
			next = g.follow(l, w, links)
			if len(g.walks) == maxWalks {
				clear(g.walks)
			}
			g.walks[walkKey{r, with}] = next
		}
		w = next
	}
	if with == 0 {
		w = evenly(rows)
	}
	return w, with
}

// reach returns the inputs that a walk comes to through a link.
func (g *Graph) reach(through *link, links []*link) Set {
	set := Only(through.to)
	for _, l := range links {
		if l.from == through.to && g.routeOf(l) != nil && l.route.source == through.route.target {
			set |= g.reach(l, links)
		}
	}
	return set
}

// follow multiplies the weights of some rows by what each finds through a link.
func (g *Graph) follow(l *link, w weighted, links []*link) (next weighted) {
	rewrite.CheckCancel(g.estimator.Env)
	rows, scale := l.route.target.start()
	below, _ := g.walk(l.to, l.route.target, rows, links)
	factors := l.route.factors(w, below, scale*l.share, l.kind)
	next = weighted{make([]uint32, 0, len(w.rows)), make([]float64, 0, len(w.rows))}
	for i, row := range w.rows {
		if weight := w.weights[i] * factors[l.route.from.OfRow[row]]; weight > 0 {
			next.rows, next.weights = append(next.rows, row), append(next.weights, weight)
		}
	}
	return next
}

// meanFanout returns the rows that a row of an input makes through the links that lead from one of its relations, and the inputs that those reach.
func (g *Graph) meanFanout(input int, r *relation, links []*link) (float64, Set) {
	rows, _ := r.start()
	w, with := g.walk(input, r, rows, links)
	if w.sum() == 0 && !r.sample().Whole {
		// Few rows find any, though each of those may find many.
		independent, most := 1.0, unseenShare/float64(len(rows))
		for _, l := range links {
			if with.Has(Only(l.to)) {
				independent, most = independent*g.fanout(l), most*max(1, g.fanout(l))
			}
		}
		return min(independent, most), with
	}
	return w.sum() / float64(max(1, len(rows))), with
}

const unseenShare = 0.5

// sampledFanout walks one link, from a part of its source's sample.
func (g *Graph) sampledFanout(l *link) float64 {
	rows, _ := l.route.source.start()
	part := thinned(rows, enoughRows)
	total := g.follow(l, evenly(part), nil).sum()
	if total == 0 && (len(part) < len(rows) || !l.route.source.sample().Whole) {
		total = min(unseenShare, l.factor(l.kind, minUnmatched)*float64(len(part)))
	}
	return total / float64(max(1, len(part)))
}

// thinned returns at most a number of some rows, evenly spread.
func thinned(rows []uint32, most int) []uint32 {
	if len(rows) <= most {
		return rows
	}
	part := make([]uint32, most)
	for i := range part {
		// An uneven step within each stretch keeps a pattern in the rows from passing for all of them.
		from, to := i*len(rows)/most, (i+1)*len(rows)/most
		part[i] = rows[from+int(uint32(i)*0x9e3779b9>>16)*(to-from)>>16]
	}
	return part
}
