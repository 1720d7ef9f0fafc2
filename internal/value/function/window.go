package function

func init() {
	window := Function{Window: true}
	define("row_number rank dense_rank() int8", window)
	define("percent_rank cume_dist() float8", window)
	define("ntile(int4) int4", window)
	define("lag lead first_value last_value(anyelement) anyelement", window)
	define("lag lead nth_value(anyelement, int4) anyelement", window)
	define("lag lead(anycompatible, int4, anycompatible) anycompatible", window)
}
