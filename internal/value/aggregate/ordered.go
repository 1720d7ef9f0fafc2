package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	function.DefineFor("float8 interval", "percentile_cont(float8, $) $", percentiles(interpolated))
	function.DefineFor("float8 interval", "percentile_cont(float8[], $) $[]", percentiles(interpolated))
	function.Define("percentile_disc(float8, anyelement) anyelement", percentiles(nearest))
	function.Define("percentile_disc(float8[], anyelement) anyarray", percentiles(nearest))

	mode := fold[longestRun]{add: (*longestRun).add, result: func(r *longestRun, c *function.Call) (types.Value, error) { return r.best.result(c) }}
	function.Define("mode(anyelement) anyelement", function.Function{OrderedSet: true, NewAccumulator: func(env *function.Env, _ []types.Type) function.Accumulator {
		return &discarder[longestRun]{folder: folder[longestRun]{fold: mode, call: function.NewCall(env)}, held: (*longestRun).held}
	}})
}

// locator returns where a percentile lies among count sorted values: some share of the way from a rank to the next.
type locator func(fraction float64, count int64) (rank int64, share float64)

func nearest(fraction float64, count int64) (int64, float64) {
	return max(int64(math.Ceil(fraction*float64(count)))-1, 0), 0
}

func interpolated(fraction float64, count int64) (int64, float64) {
	rank, share := math.Modf(fraction * float64(count-1))
	return int64(rank), share
}

// rankedValues keeps, of the sorted values of a group, only those at which the fractions lie.
type rankedValues struct {
	count, seen int64
	fractions   types.Value
	// picks is in the order of the ranks, and those before next have their values.
	picks []pick
	next  int
}

type pick struct {
	rank  int64
	value types.Value
}

const pickBytes = 48

func isFraction(f types.Value) bool { return !f.Null && f.Float >= 0 && f.Float <= 1 }

func checkFraction(f types.Value) error {
	if f.Null || isFraction(f) {
		return nil
	}
	return pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", f.Float)
}

// list returns the fractions as an array, even if there is just one.
func (q *rankedValues) list() (array types.Array, isArray bool) {
	if q.fractions.Bytes == "" {
		return types.Array{Elements: []types.Value{q.fractions}}, false
	}
	return types.UnpackArray(types.Of(types.Float8ArrayOID), q.fractions.Bytes), true
}

func (q *rankedValues) held() int {
	bytes := len(q.fractions.Bytes) + pickBytes*len(q.picks)
	for _, p := range q.picks {
		bytes += len(p.value.Bytes)
	}
	return bytes
}

func (locate locator) add(q *rankedValues, c *function.Call) (grown int, _ error) {
	if q.seen == 0 {
		q.fractions = c.Arg(0)
		fractions, _ := q.list()
		for _, fraction := range fractions.Elements {
			if isFraction(fraction) {
				rank, share := locate(fraction.Float, q.count)
				if q.picks = append(q.picks, pick{rank: rank}); share > 0 {
					q.picks = append(q.picks, pick{rank: rank + 1})
				}
			}
		}
		slices.SortFunc(q.picks, func(a, b pick) int { return cmp.Compare(a.rank, b.rank) })
		q.picks = slices.Compact(q.picks)
		grown = q.held()
	}
	if q.next < len(q.picks) && q.picks[q.next].rank == q.seen {
		q.picks[q.next].value = c.Arg(1)
		grown += len(q.picks[q.next].value.Bytes)
		q.next++
	}
	q.seen++
	return grown, nil
}

func (locate locator) result(q *rankedValues, c *function.Call) (_ types.Value, err error) {
	if q.count == 0 {
		return types.Null, nil
	}
	array, isArray := q.list()
	for i := 0; i < len(array.Elements) && err == nil; i++ {
		array.Elements[i], err = locate.percentile(q, array.Elements[i])
	}
	if !isArray || err != nil {
		return array.Elements[0], err
	}
	return array.Pack(c.Out.Type), nil
}

func (locate locator) percentile(q *rankedValues, fraction types.Value) (types.Value, error) {
	if err := checkFraction(fraction); err != nil || fraction.Null {
		return types.Null, err
	}
	rank, share := locate(fraction.Float, q.count)
	at, _ := slices.BinarySearchFunc(q.picks, rank, func(p pick, rank int64) int { return cmp.Compare(p.rank, rank) })
	low := q.picks[at].value
	if share == 0 {
		return low, nil
	}
	return interpolate(low, q.picks[at+1].value, share)
}

// interpolate takes floats or intervals.
func interpolate(low, high types.Value, share float64) (types.Value, error) {
	if low.Bytes == "" {
		return types.FloatValue(low.Float + float64(share*(high.Float-low.Float))), nil
	}
	p, err := types.UnpackInterval(high.Bytes).Sub(types.UnpackInterval(low.Bytes))
	if err == nil {
		p, err = p.Mul(share)
	}
	if err == nil {
		p, err = p.Add(types.UnpackInterval(low.Bytes))
	}
	return p.Value(), err
}

type percentileFolder struct {
	discarder[rankedValues]
}

func (a *percentileFolder) Count(groups []uint32) {
	for _, group := range groups {
		a.states[group].count++
	}
}

func percentiles(locate locator) function.Function {
	return function.Function{OrderedSet: true, DirectArgs: 1, NewAccumulator: ranking(fold[rankedValues]{add: locate.add, result: locate.result})}
}

func ranking(f fold[rankedValues]) func(*function.Env, []types.Type) function.Accumulator {
	return func(env *function.Env, _ []types.Type) function.Accumulator {
		return &percentileFolder{discarder[rankedValues]{folder: folder[rankedValues]{fold: f, call: function.NewCall(env)}, held: (*rankedValues).held}}
	}
}

type longestRun struct {
	best               optional
	current            types.Value
	bestLength, length int64
}

func (r *longestRun) add(c *function.Call) (int, error) {
	before := r.held()
	if value := c.Arg(0); r.length == 0 || types.Compare(c.Args[0].Type, value, r.current) != 0 {
		r.current, r.length = value, 0
	}
	if r.length++; r.length > r.bestLength {
		r.best, r.bestLength = optional{r.current, true}, r.length
	}
	return r.held() - before, nil
}

func (r *longestRun) held() int { return len(r.current.Bytes) + len(r.best.value.Bytes) }
