package function

import (
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The casts through the text form. Of each pair, the second is for types whose form depends on the session.
var (
	castToText   = [2]*Function{batchwise(printAll).infallible().named("text"), batchwise(printAll).infallible().stable().named("text")}
	castFromText = [2]*Function{lift1(parseAsResult).named("input"), lift1(parseAsResult).stable().named("input")}
	castToName   = lift(func(c *call) (string, error) { return types.ClipName(c.argText(0)), nil }).infallible().stable().named("name")
)

func init() {
	defineCast("text", "varchar bpchar", Implicit, relabel)
	defineCast("varchar", "text bpchar", Implicit, relabel)
	defineCast("name pg_node_tree", "text", Implicit, relabel)
	defineCast("name", "varchar bpchar", Assignment, relabel)
	defineCast("bpchar", "text varchar", Implicit, Function{Infallible: true, NewKernel: newPaddingTrimmer})
	defineCast("text varchar", "name", Implicit, pure1(types.ClipName))
	defineCast("bpchar", "name", Implicit, pure1(func(text string) string { return types.TrimPadding(types.ClipName(text)) }))
	defineCast("bool", "text varchar bpchar", Assignment, pure1(strconv.FormatBool))

	defineCast("char", "text", Implicit, batchwise(printAll).infallible())
	defineCast("char", "varchar bpchar", Assignment, batchwise(printAll).infallible())
	defineCast("text varchar bpchar", "char", Assignment, lift1(parseAsResult).infallible())
	defineCast("char", "int4", Explicit, pure1(func(c int64) int64 { return int64(int8(c)) }))
	defineCast("int4", "char", Explicit, checked1(func(i int64) (int64, error) {
		if i != int64(int8(i)) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, `"char" out of range`)
		}
		return i & 0xff, nil
	}))
	defineCast("text varchar", "regclass", Implicit, lift1(parseAsResult).stable())
}

func readsBySettings(t types.Type) bool {
	switch t.Info().Category {
	case types.DateTimeCategory, types.TimespanCategory, types.ArrayCategory, types.PseudoCategory:
		return true
	}
	switch t.Base {
	case types.RegProcOID, types.RegClassOID, types.RegTypeOID, types.RegNamespaceOID, types.RegRoleOID:
		return true
	}
	return false
}

func printsBySettings(t types.Type) bool { return t.Base != types.TimeOID && readsBySettings(t) }

func newPaddingTrimmer(*Env) Kernel {
	return func(args []*vector.Vector, _ int, out *vector.Vector) error {
		out.TrimPadding(args[0])
		return nil
	}
}

func parseAsResult(c *call, text string) (types.Value, error) {
	return types.ParseText(&c.Env.Env, c.out.Type.Bare(), text)
}

func printAll(c *call, rows int) error {
	for row := range rows {
		c.out.AppendBuilt(appendEntryText(c.out.Data, c.Env, c.args[0], row))
	}
	return c.reserve(0)
}

// appendEntryText appends the text form of an entry that is not NULL.
func appendEntryText(dst []byte, env *Env, v *vector.Vector, row int) []byte {
	switch {
	case v.IsScaled():
		return types.AppendScaled(dst, v.Ints[row], v.Scale)
	case v.Kind == types.Int:
		return types.AppendIntText(dst, &env.Env, v.Type, v.Ints[row])
	case v.Kind == types.Float:
		return types.AppendFloatText(dst, &env.Env, v.Type, v.Floats[row])
	}
	return types.AppendBytesText(dst, &env.Env, v.Type, v.Bytes(row))
}

func (c *call) argText(i int) string { return string(appendEntryText(nil, c.Env, c.args[i], c.row)) }
