package function

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A function that is not hot is written for one row, in plain Go types, and lifted to a kernel:
// by pure if it cannot fail and needs only its arguments, and otherwise by lift.

// datum is a Go type in which a value can be read or returned. A []byte argument is a view, a numeric
// is a string, and only a types.Value can be NULL.
type datum interface {
	int64 | float64 | bool | string | []byte | types.Period | types.Value
}

func readerOf[T datum]() (read func(v *vector.Vector, row int) T) {
	switch read := any(&read).(type) {
	case *func(*vector.Vector, int) int64:
		*read = func(v *vector.Vector, row int) int64 { return v.Ints[row] }
	case *func(*vector.Vector, int) float64:
		*read = func(v *vector.Vector, row int) float64 { return v.Floats[row] }
	case *func(*vector.Vector, int) bool:
		*read = func(v *vector.Vector, row int) bool { return v.Ints[row] != 0 }
	case *func(*vector.Vector, int) string:
		*read = func(v *vector.Vector, row int) string { return copied(v, row).Bytes }
	case *func(*vector.Vector, int) []byte:
		*read = (*vector.Vector).Bytes
	case *func(*vector.Vector, int) types.Period:
		*read = func(v *vector.Vector, row int) types.Period { return types.UnpackInterval(v.Bytes(row)) }
	case *func(*vector.Vector, int) types.Value:
		*read = copied
	}
	return read
}

// workingCopies is how many times its size a function may take to work on a value, as in quoting it.
const workingCopies = 5

func copied(v *vector.Vector, row int) types.Value {
	if v.Kind == types.Bytes {
		memory.Expect(workingCopies * v.Spans[row].Len())
	}
	return v.Value(row)
}

func writerOf[T datum]() (write func(v *vector.Vector, value T)) {
	switch write := any(&write).(type) {
	case *func(*vector.Vector, int64):
		*write = (*vector.Vector).AppendInt
	case *func(*vector.Vector, float64):
		*write = (*vector.Vector).AppendFloat
	case *func(*vector.Vector, bool):
		*write = func(v *vector.Vector, b bool) { v.AppendInt(types.BoolInt(b)) }
	case *func(*vector.Vector, string):
		*write = func(v *vector.Vector, s string) { v.AppendValue(types.BytesValue(s)) }
	case *func(*vector.Vector, []byte):
		*write = func(v *vector.Vector, b []byte) {
			v.Expect(len(b))
			v.AppendBytes(b)
		}
	case *func(*vector.Vector, types.Period):
		*write = func(v *vector.Vector, p types.Period) { v.AppendBuilt(p.Append(v.Data)) }
	case *func(*vector.Vector, types.Value):
		*write = (*vector.Vector).AppendValue
	}
	return write
}

// call is the state of one lifted call in one goroutine.
type call struct {
	*Env
	args []*vector.Vector
	row  int
	out  *vector.Vector
	// scratch is for building a result.
	scratch []byte
	// compiled is what the function last made of the text source, such as a pattern.
	source   string
	compiled any
	// arrays holds those of the first argument, for this batch.
	arrays vector.Arrays

	held     memory.Reservation
	reserved int
}

func newCall(env *Env) *call {
	if env == nil {
		env = &Env{}
	}
	return &call{Env: env, held: env.Memory.NewReservation(), reserved: unreservedBytes}
}

// unreservedBytes is how much of a batch's results goes uncounted.
const unreservedBytes = 1 << 20

var errTooLong = pgerr.New(pgerr.ProgramLimitExceeded, "requested length too large")

// reserve is called before a result of the given length is built.
func (c *call) reserve(length int64) error {
	if length > vector.MaxValueBytes-4 {
		return errTooLong
	}
	// The result exists twice for a while: where it is built, and in the vector.
	needed := len(c.out.Data) + 2*int(length)
	if needed <= c.reserved {
		return nil
	}
	if err := c.held.Resize(int64(needed + needed/4)); err != nil {
		return err
	}
	c.reserved = needed + needed/4
	return c.Canceled()
}

// built keeps the memory of a result that was appended to c.scratch[:0].
func (c *call) built(result []byte) ([]byte, error) {
	c.scratch = result
	return result, c.reserve(int64(len(result)))
}

// arg returns an argument of the current row.
func (c *call) arg(i int) types.Value { return copied(c.args[i], c.row) }

// maxPatternBytes bounds a pattern or a template, whose compiled form is many times its size.
const maxPatternBytes = 1 << 20

// compiledFrom returns compile(source), and remembers it for as long as the source stays the same.
func compiledFrom[T any, S types.Text8](c *call, source S, compile func(string) (T, error)) (T, error) {
	if known, ok := c.compiled.(T); ok && c.source == string(source) {
		return known, nil
	}
	if len(source) > maxPatternBytes {
		return *new(T), pgerr.New(pgerr.ProgramLimitExceeded, "pattern is longer than %d bytes", maxPatternBytes)
	}
	fresh, err := compile(string(source))
	if err == nil {
		c.source, c.compiled = string(source), fresh
	}
	return fresh, err
}

// vectorized is the body of a function whose kernel keeps no state.
func vectorized(kernel Kernel) Function {
	return Function{NewKernel: func(*Env) Kernel { return kernel }}
}

// batchwise is the body of a function that handles a whole batch, and needs a call.
func batchwise(compute func(c *call, rows int) error) Function {
	return Function{NewKernel: func(env *Env) Kernel {
		c := newCall(env)
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			c.args, c.out = args, out
			c.arrays.Reset()
			return compute(c, rows)
		}
	}}
}

// lift is for a function that reads its own arguments.
func lift[R datum](compute func(*call) (R, error)) Function {
	write := writerOf[R]()
	return batchwise(func(c *call, rows int) error {
		for c.row = 0; c.row < rows; c.row++ {
			result, err := compute(c)
			if err != nil {
				return err
			}
			write(c.out, result)
			if len(c.out.Data) > c.reserved {
				err = c.reserve(0)
			} else if c.row%16 == 15 {
				err = c.Canceled()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func lift1[A, R datum](f func(*call, A) (R, error)) Function {
	a := readerOf[A]()
	return lift(func(c *call) (R, error) { return f(c, a(c.args[0], c.row)) })
}

func lift2[A, B, R datum](f func(*call, A, B) (R, error)) Function {
	a, b := readerOf[A](), readerOf[B]()
	return lift(func(c *call) (R, error) { return f(c, a(c.args[0], c.row), b(c.args[1], c.row)) })
}

func lift3[A, B, C, R datum](f func(*call, A, B, C) (R, error)) Function {
	third := readerOf[C]()
	return lift2(func(c *call, a A, b B) (R, error) { return f(c, a, b, third(c.args[2], c.row)) })
}

func lift4[A, B, C, D, R datum](f func(*call, A, B, C, D) (R, error)) Function {
	fourth := readerOf[D]()
	return lift3(func(c *call, a A, b B, third C) (R, error) { return f(c, a, b, third, fourth(c.args[3], c.row)) })
}

// checked1 and checked2 are for functions that can fail, but need only their arguments.
func checked1[A, R datum](f func(A) (R, error)) Function {
	return lift1(func(_ *call, a A) (R, error) { return f(a) })
}

func checked2[A, B, R datum](f func(A, B) (R, error)) Function {
	return lift2(func(_ *call, a A, b B) (R, error) { return f(a, b) })
}

func pure1[A, R datum](f func(A) R) Function {
	a, write := readerOf[A](), writerOf[R]()
	return vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			write(out, f(a(args[0], row)))
		}
		return nil
	}).infallible()
}

func pure2[A, B, R datum](f func(A, B) R) Function {
	a, b, write := readerOf[A](), readerOf[B](), writerOf[R]()
	return vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			write(out, f(a(args[0], row), b(args[1], row)))
		}
		return nil
	}).infallible()
}

// setOf is the body of a function that returns a set of scalars. start returns the function that gives each in turn.
func setOf(start func(c *call, argTypes []types.Type, args []types.Value) (next func() (types.Value, bool, error), err error)) Function {
	return Function{Expand: func(env *Env, argTypes []types.Type, args []types.Value) (RowSet, error) {
		next, err := start(newCall(env), argTypes, args)
		return func(out []*vector.Vector, limit int) (int, error) {
			for row := range limit {
				value, ok, err := next()
				if !ok || err != nil {
					return row, err
				}
				out[0].AppendValue(value)
			}
			return limit, nil
		}, err
	}}
}

// listOf is setOf for a set that is computed at once.
func listOf(compute func(c *call, argTypes []types.Type, args []types.Value) ([]types.Value, error)) Function {
	return setOf(func(c *call, argTypes []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
		values, err := compute(c, argTypes, args)
		return func() (first types.Value, ok bool, _ error) {
			if ok = len(values) > 0; ok {
				first, values = values[0], values[1:]
			}
			return first, ok, nil
		}, err
	})
}

func invalidParameter(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}
