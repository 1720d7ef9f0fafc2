package function

// WindowKind says which of the executor's computations a window function is.
type WindowKind uint8

// The kinds. Those from Rank to CumulativeDistribution may also be called WITHIN GROUP.
const (
	NotWindow WindowKind = iota
	RowNumber
	Rank
	DenseRank
	PercentRank
	CumulativeDistribution
	Tile
	Lag
	Lead
	FirstValue
	LastValue
	NthValue
)

// IsWindow reports whether the function exists only with OVER.
func (f *Function) IsWindow() bool { return f.Window != NotWindow }

// IsHypothetical reports whether the function, WITHIN GROUP, says how a row would rank if it were added.
func (f *Function) IsHypothetical() bool {
	return f.Window >= Rank && f.Window <= CumulativeDistribution
}

func init() {
	Define("row_number() int8", Function{Window: RowNumber})
	Define("rank() int8", Function{Window: Rank})
	Define("dense_rank() int8", Function{Window: DenseRank})
	Define("percent_rank() float8", Function{Window: PercentRank})
	Define("cume_dist() float8", Function{Window: CumulativeDistribution})
	Define("ntile(int4) int4", Function{Window: Tile})
	for _, rest := range []string{"(anyelement) anyelement", "(anyelement, int4) anyelement", "(anycompatible, int4, anycompatible) anycompatible"} {
		Define("lag"+rest, Function{Window: Lag})
		Define("lead"+rest, Function{Window: Lead})
	}
	Define("first_value(anyelement) anyelement", Function{Window: FirstValue})
	Define("last_value(anyelement) anyelement", Function{Window: LastValue})
	Define("nth_value(anyelement, int4) anyelement", Function{Window: NthValue})
}
