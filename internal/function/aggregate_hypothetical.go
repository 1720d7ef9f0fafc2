package function

import "github.com/winnowdb/winnow/internal/types"

func init() {
	for signature, result := range map[string]func(p *placing) types.Value{
		"rank(any...) int8":           func(p *placing) types.Value { return types.IntValue(p.before + 1) },
		"dense_rank(any...) int8":     func(p *placing) types.Value { return types.IntValue(p.distinctBefore + 1) },
		"percent_rank(any...) float8": func(p *placing) types.Value { return types.FloatValue(float64(p.before) / float64(max(p.rows, 1))) },
		"cume_dist(any...) float8":    func(p *placing) types.Value { return types.FloatValue(float64(p.before+p.peers+1) / float64(p.rows+1)) },
	} {
		f := fold[placing]{add: (*placing).add, result: func(p *placing, _ *call) (types.Value, error) { return result(p), nil }}.body()
		f.OrderedSet, f.Hypothetical = true, true
		define(signature+" nulls", f)
	}
}

// OrderArgument describes one key of WITHIN GROUP. A Hypothetical aggregate takes one for each, after its other arguments.
func OrderArgument(descending, nullsFirst bool) types.Value {
	return types.IntValue(types.BoolInt(descending) | types.BoolInt(nullsFirst)<<1)
}

// placing counts the rows that sort before the hypothetical one, and with it.
type placing struct {
	rows, before, distinctBefore, peers int64
	previous                            []types.Value
}

func (p *placing) add(c *call) (grown int, _ error) {
	keys := len(c.args) / 3
	compareWith := func(other func(key int) types.Value) (order int) {
		for key := 0; key < keys && order == 0; key++ {
			a, b, flags := c.arg(keys+key), other(key), int(c.arg(2*keys+key).Int)
			if a.Null || b.Null {
				order = int(types.BoolInt(a.Null)-types.BoolInt(b.Null)) * (1 - flags&2)
			} else {
				order = types.Compare(c.args[key].Type, a, b) * (1 - flags&1*2)
			}
		}
		return order
	}
	order := compareWith(c.arg)
	p.rows, p.before, p.peers = p.rows+1, p.before+types.BoolInt(order < 0), p.peers+types.BoolInt(order == 0)
	if order < 0 && (p.previous == nil || compareWith(func(key int) types.Value { return p.previous[key] }) != 0) {
		if p.distinctBefore++; p.previous == nil {
			p.previous, grown = make([]types.Value, keys), keys*valueBytes
		}
		for key := range keys {
			p.previous[key] = c.arg(keys + key)
		}
	}
	return grown, nil
}
