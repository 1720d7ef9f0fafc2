package aggregate

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for _, style := range function.JSONStyles() {
		args := "(anyelement) "
		if style.Object {
			args = "(any, any) "
		}
		function.Define(style.AggregateName()+args+style.Type().String()+" stable nulls", collectingJSON(style))
	}
}

type jsonState struct {
	function.JSONList
	seen bool
}

// collectingJSON gathers text, even for a jsonb, which it parses at the end.
func collectingJSON(style function.JSONStyle) function.Function {
	opening, closing := "[", "]"
	if style.Object {
		opening, closing = "{ ", " }"
	}
	collect := fold[jsonState]{
		add: func(state *jsonState, c *function.Call) (int, error) {
			before := state.Size()
			err := state.Add(c, style, 0, !style.Object)
			if state.seen = true; len(opening)+len(state.Text)+len(closing) > vector.MaxValueBytes {
				err = function.ErrTooLong
			}
			return state.Size() - before, err
		},
		result: func(state *jsonState, _ *function.Call) (types.Value, error) {
			if !state.seen {
				return types.Null, nil
			}
			memory.Expect(2 * len(state.Text))
			text := opening + string(state.Text) + closing
			if !style.Binary {
				return types.BytesValue(text), nil
			}
			document, err := jsonb.Parse([]byte(text))
			return types.BytesValue(string(document)), err
		},
	}
	return function.Function{NewAccumulator: func(env *function.Env, _ []types.Type) function.Accumulator {
		return &discarder[jsonState]{folder: folder[jsonState]{fold: collect, call: function.NewCall(env)}, held: (*jsonState).Size}
	}}
}
