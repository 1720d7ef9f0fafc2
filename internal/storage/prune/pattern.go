package prune

import (
	"strings"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// prefixTest is a condition that is false of any text that does not start with prefix.
type prefixTest struct {
	arg    node
	prefix string
	// suffices says that it is true of all that does.
	suffices bool
}

// pattern compiles LIKE, NOT LIKE and starts_with. For anything else it returns nil.
func (c *compiler) pattern(e *expr.Expr) node {
	if e.Op != expr.OpCall || len(e.Args) != 2 || !e.Args[0].Type.Bytewise() || e.Args[1].Op != expr.OpConst || e.Args[1].Value.Null {
		return nil
	}
	pattern := e.Args[1].Value.Bytes
	switch e.Func.Name {
	case "^@", "starts_with":
		return &prefixTest{c.compile(e.Args[0]), pattern, true}
	case "~~", "!~~":
		prefix, _ := function.LikePrefix(pattern)
		test := &prefixTest{c.compile(e.Args[0]), prefix, pattern == prefix+"%" && !strings.ContainsAny(prefix, `\%`)}
		if e.Func.Name == "!~~" {
			return negation{test}
		}
		return test
	}
	return nil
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
