package sqlfront

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The bits of WindowDef.FrameOptions. The bit for the end of a frame is the one above that for its start.
const (
	frameWritten            = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	startUnboundedPreceding = 0x20
	startUnboundedFollowing = 0x80
	startPreceding          = 0x800
	startFollowing          = 0x2000
	excludeCurrentRow       = 0x8000
	excludeGroup            = 0x10000
	excludeTies             = 0x20000
)

func (s *scope) frame(w *window) plan.Frame {
	var frame plan.Frame
	options := w.def.FrameOptions
	switch {
	case options&frameRows != 0:
		frame.Unit = plan.FrameRows
	case options&frameGroups != 0:
		frame.Unit = plan.FrameGroups
		if len(w.orderBy) == 0 {
			s.fail(w.def.Location, pgerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
		}
	}
	switch {
	case options&excludeCurrentRow != 0:
		frame.Exclude = plan.ExcludeCurrentRow
	case options&excludeGroup != 0:
		frame.Exclude = plan.ExcludeGroup
	case options&excludeTies != 0:
		frame.Exclude = plan.ExcludeTies
	}
	frame.Start = s.frameBound(w, frame.Unit, boundKind(options), w.def.StartOffset, true)
	frame.End = s.frameBound(w, frame.Unit, boundKind(options>>1), w.def.EndOffset, false)
	return frame
}

func boundKind(options int32) plan.BoundKind {
	switch {
	case options&startUnboundedPreceding != 0:
		return plan.UnboundedPreceding
	case options&startUnboundedFollowing != 0:
		return plan.UnboundedFollowing
	case options&startPreceding != 0:
		return plan.Preceding
	case options&startFollowing != 0:
		return plan.Following
	}
	return plan.CurrentRow
}

func (b *binding) sameFrame(x, y plan.Frame) bool {
	sameBound := func(x, y plan.FrameBound) bool { return x.Kind == y.Kind && b.same(x.Offset, y.Offset) }
	return x.Unit == y.Unit && x.Exclude == y.Exclude && sameBound(x.Start, y.Start) && sameBound(x.End, y.End)
}

func (s *scope) frameBound(w *window, unit plan.FrameUnit, kind plan.BoundKind, offset *pg.Node, isStart bool) plan.FrameBound {
	switch {
	case offset == nil:
		return plan.FrameBound{Kind: kind}
	case unit == plan.FrameRows:
		return plan.FrameBound{Kind: kind, Offset: s.count(rowsClause, offset)}
	case unit == plan.FrameGroups:
		return plan.FrameBound{Kind: kind, Offset: s.count(groupsClause, offset)}
	case len(w.orderBy) != 1:
		s.fail(w.def.Location, pgerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		return plan.FrameBound{}
	}
	return s.rangeBound(w, kind, s.exprIn(rangeClause, offset), isStart)
}

// count binds a number of rows, which may depend on outer queries but not on this one.
func (s *scope) count(clause Clause, node *pg.Node) *expr.Expr {
	if node == nil {
		return nil
	}
	construct := strings.TrimPrefix(clause.name(), "window ")
	v := s.exprIn(clause, node)
	e := s.argument(v, types.Int8, construct)
	s.requireFixed(v, construct)
	return e
}

func (s *scope) requireFixed(v value, construct string) {
	if v.Has(expr.OpColumn) {
		s.fail(v.at(), pgerr.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
}

// rangeTypes returns the type of an offset from a key, and a type in which the key moves without overflow or wrapping.
func rangeTypes(key, offset types.Type) (offsetAs, movedAs types.Type, ok bool) {
	switch key.Base {
	case types.Int2OID, types.Int4OID:
		if offset.Base == types.Int8OID {
			return types.Int8, types.Numeric, true
		}
		return types.Int4, types.Int8, true
	case types.Int8OID:
		return types.Int8, types.Numeric, true
	case types.Float4OID, types.Float8OID:
		return types.Float8, types.Float8, true
	case types.NumericOID:
		return types.Numeric, types.Numeric, true
	case types.DateOID, types.TimestampOID:
		return types.Interval, types.Timestamp, true
	case types.TimestampTZOID:
		return types.Interval, types.TimestampTZ, true
	case types.TimeOID, types.IntervalOID:
		return types.Interval, types.Interval, true
	}
	return offset, key, false
}

func (s *scope) rangeBound(w *window, kind plan.BoundKind, offset value, isStart bool) plan.FrameBound {
	defer s.enter(windowClause)()
	key := w.orderValues[0]
	offsetAs, movedAs, ok := rangeTypes(key.Type, offset.Type)
	const unsupported = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s"
	switch {
	case !ok:
		s.fail(offset.at(), pgerr.FeatureNotSupported, unsupported, key.Type.Bare())
	case !canCast(offset.Type, offsetAs, implicit):
		s.report(offset.at(), pgerr.New(pgerr.FeatureNotSupported, unsupported+" and offset type %s", key.Type.Bare(), offset.Type.Bare()).
			WithHint("Cast the offset value to an appropriate type."))
	case key.IsVolatile() || offset.IsVolatile():
		s.refuse(offset.at(), "RANGE with an offset over a volatile expression")
	}
	s.requireFixed(offset, "RANGE")
	offset = offset.with(s.coerce(offset, offsetAs, implicit))
	widened := func() value { return key.with(s.coerce(key.with(s.again(key)), movedAs, explicit)) }

	symbol, farthest := "+", "Infinity"
	if (kind == plan.Preceding) != w.orderBy[0].Descending {
		symbol = "-"
	}
	if isStart != w.orderBy[0].Descending {
		farthest = "-Infinity"
	}
	edge := share(widened(), func(key value) *expr.Expr {
		moved := s.operator(symbol, nowhere, key, offset.with(s.again(offset)))
		if key.Type.Base != types.Float8OID && w.orderValues[0].Type.Bare() != types.Numeric {
			return moved.Expr
		}
		// An infinite offset reaches every number, even from the opposite infinity, where arithmetic gives NaN.
		literal := func(text string) *expr.Expr {
			return s.readLiteral(value{Expr: expr.Const(types.Unknown, types.BytesValue(text))}, movedAs)
		}
		return share(moved, func(moved value) *expr.Expr {
			lost := expr.And(expr.Predicate(expr.OpEq, moved.Expr, literal("NaN")), expr.Predicate(expr.OpNe, key.Expr, literal("NaN")))
			return expr.Case(movedAs, lost, literal(farthest), moved.Expr)
		})
	})
	return plan.FrameBound{Kind: kind, Offset: offset.Expr, Key: expr.Relabel(widened().Expr, movedAs), Edge: edge}
}
