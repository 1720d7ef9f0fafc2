package cast

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The casts through the text form. Of each pair, the second is for types whose form depends on the session.
var (
	castToText   = [2]*function.Function{function.Batchwise(printAll).AsInfallible().Named("text"), function.Batchwise(printAll).AsInfallible().AsStable().Named("text")}
	castFromText = [2]*function.Function{parsing().Named("input"), parsing().AsStable().Named("input")}
	castToName   = function.Lift(func(c *function.Call) (string, error) { return types.ClipName(c.ArgText(0)), nil }).AsInfallible().AsStable().Named("name")
)

func init() {
	define("text", "varchar bpchar", Implicit, relabel)
	define("varchar", "text bpchar", Implicit, relabel)
	define("name pg_node_tree", "text", Implicit, relabel)
	define("name", "varchar bpchar", Assignment, relabel)
	define("bpchar", "text varchar", Implicit, function.Function{Infallible: true, NewKernel: newPaddingTrimmer})
	define("text varchar", "name", Implicit, function.Pure1(types.ClipName))
	define("bpchar", "name", Implicit, function.Pure1(func(text string) string { return types.TrimPadding(types.ClipName(text)) }))
	define("bool", "text varchar bpchar", Assignment, function.Pure1(strconv.FormatBool))

	define("char", "text", Implicit, function.Batchwise(printAll).AsInfallible())
	define("char", "varchar bpchar", Assignment, function.Batchwise(printAll).AsInfallible())
	define("text varchar bpchar", "char", Assignment, function.Lift1(parseAsResult).AsInfallible())
	define("char", "int4", Explicit, function.Pure1(func(c int64) int64 { return int64(int8(c)) }))
	define("int4", "char", Explicit, function.Checked1(func(i int64) (int64, error) {
		if i != int64(int8(i)) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, `"char" out of range`)
		}
		return i & 0xff, nil
	}))
	define("text varchar", "regclass", Implicit, function.Lift1(parseAsResult).AsStable())
}

func readsBySettings(t types.Type) bool {
	switch t.Info().Category {
	case types.DateTimeCategory, types.TimespanCategory, types.ArrayCategory, types.PseudoCategory, types.EnumCategory, types.CompositeCategory,
		types.RangeCategory:
		return true
	}
	switch t.Base {
	case types.RegProcOID, types.RegProcedureOID, types.RegClassOID, types.RegTypeOID, types.RegNamespaceOID, types.RegRoleOID, types.RegCollationOID:
		return true
	}
	return false
}

func printsBySettings(t types.Type) bool { return t.Base != types.TimeOID && readsBySettings(t) }

func newPaddingTrimmer(*function.Env) function.Kernel {
	return func(args []*vector.Vector, _ int, out *vector.Vector) error {
		out.TrimPadding(args[0])
		return nil
	}
}

func parseAsResult(c *function.Call, text string) (types.Value, error) {
	return types.ParseText(&c.Env.Env, c.Out.Type.Bare(), text)
}

// parsing reads numbers and times as COPY does, which allocates nothing for their usual spellings.
func parsing() function.Function {
	general := function.Lift1(parseAsResult)
	return function.Function{NewKernel: func(env *function.Env) function.Kernel {
		parseEach, decoder := general.NewKernel(env), vector.Decoder{Env: &function.NewCall(env).Env.Env}
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			if t := out.Type; t.Mod < 0 && (t.Kind() != types.Bytes || t.Base == types.NumericOID && !mayBeLong(args[0])) {
				return decoder.AppendAll(out, args[0].Data, args[0].Spans)
			}
			return parseEach(args, rows, out)
		}
	}}
}

// mayBeLong reports whether a text could have an exponent, and so stand for a numeric of very many digits.
func mayBeLong(texts *vector.Vector) bool {
	return slices.ContainsFunc(texts.Spans, func(span vector.Span) bool {
		text := span.In(texts.Data)
		return bytes.IndexByte(text, 'e') >= 0 || bytes.IndexByte(text, 'E') >= 0
	})
}

func printAll(c *function.Call, rows int) error {
	for row := range rows {
		if c.Out.AppendBuilt(function.AppendEntryText(c.Out.Data, c.Env, c.Args[0], row)); c.IsFull(c.Out, rows) {
			return function.ErrBatchFull
		}
	}
	return c.Reserve(0)
}
