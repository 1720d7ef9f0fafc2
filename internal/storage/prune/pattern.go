package prune

import (
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// prefixTest is a condition that is false of any text that does not start with prefix.
type prefixTest struct {
	arg    node
	prefix string
	// suffices says that it is true of all that does.
	suffices bool
}

// pattern compiles a test such as LIKE, NOT LIKE or starts_with. For anything else it returns nil.
func (c *compiler) pattern(e *expr.Expr) node {
	prefix, suffices, ok := e.Prefix()
	if !ok {
		return nil
	}
	test := &prefixTest{c.compile(e.Args[0]), prefix, suffices}
	if e.Func.Pattern.Negated {
		return negation{test}
	}
	return test
}

func (n *prefixTest) eval(zone Zone) span {
	s := n.arg.eval(zone)
	if !s.mayHaveValue || !s.bounded {
		return outcomes(s.mayHaveValue, s.mayHaveValue, s.mayBeNull)
	}
	low, high := n.head(s.low), n.head(s.high)
	return outcomes(low <= n.prefix && n.prefix <= high, !n.suffices || low != n.prefix || high != n.prefix, s.mayBeNull)
}

func (n *prefixTest) head(value types.Value) string {
	return value.Bytes[:min(len(value.Bytes), len(n.prefix))]
}
