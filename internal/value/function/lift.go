package function

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A function that is not hot is written for one row, in plain Go types, and lifted to a kernel:
// by Pure1 or Pure2 if it cannot fail and needs only its arguments, and otherwise by Lift and its kin.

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

// Call is the state of one lifted call in one goroutine.
type Call struct {
	*Env
	Args []*vector.Vector
	Row  int
	Out  *vector.Vector
	// rows is the size of a kernel's batch.
	rows int
	// scratch is for building a result.
	scratch []byte
	// document builds a result of type jsonb.
	document *jsonb.Builder
	// compiled is what the function last made of the text source, such as a pattern.
	source   string
	compiled any
	// arrays holds those of the first argument, for this batch.
	arrays vector.Arrays
	// wides is scratch for the first two arguments, and declined lists the rows of which they leave the result open.
	wides    [2][]types.Wide
	declined []int

	held     memory.Reservation
	reserved int
}

// NewCall returns the state for one kernel or accumulator.
func NewCall(env *Env) *Call {
	if env == nil {
		env = &Env{}
	}
	return &Call{Env: env, held: env.Memory.NewReservation(), reserved: unreservedBytes}
}

// unreservedBytes is how much of a batch's results goes uncounted.
const unreservedBytes = 2 * vector.BatchBytes

// ErrTooLong refuses a result that no value can hold.
var ErrTooLong = pgerr.New(pgerr.ProgramLimitExceeded, "requested length too large")

// Reserve is called before a result of the given length is built.
func (c *Call) Reserve(length int64) error {
	if length > vector.MaxValueBytes-4 {
		return ErrTooLong
	}
	if c.IsFull(c.Out, c.rows) {
		return ErrBatchFull
	}
	// The result exists twice for a while: where it is built, and in the vector.
	needed := len(c.Out.Data) + 2*int(length)
	if needed <= c.reserved {
		return nil
	}
	if err := c.held.Resize(int64(needed + needed/4)); err != nil {
		return err
	}
	c.reserved = needed + needed/4
	return c.Canceled()
}

// Built keeps the memory of a result that was appended to c.scratch[:0].
func (c *Call) Built(result []byte) ([]byte, error) {
	c.scratch = result
	return result, c.Reserve(int64(len(result)))
}

// Arg returns an argument of the current row.
func (c *Call) Arg(i int) types.Value { return copied(c.Args[i], c.Row) }

// maxPatternBytes bounds a pattern or a template, whose compiled form is many times its size.
const maxPatternBytes = 1 << 20

// compiledFrom returns compile(source), and remembers it for as long as the source stays the same.
func compiledFrom[T any, S types.Text8](c *Call, source S, compile func(string) (T, error)) (T, error) {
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

// Vectorized is the body of a function whose kernel keeps no state.
func Vectorized(kernel Kernel) Function {
	return Function{NewKernel: func(*Env) Kernel { return kernel }}
}

// Batchwise is the body of a function that handles a whole batch, and needs a call.
func Batchwise(compute func(c *Call, rows int) error) Function {
	return Function{NewKernel: func(env *Env) Kernel {
		c := NewCall(env)
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			c.Args, c.Out, c.rows = args, out, rows
			c.arrays.Reset()
			return compute(c, rows)
		}
	}}
}

// Lift is for a function that reads its own arguments.
func Lift[R datum](compute func(*Call) (R, error)) Function {
	write := writerOf[R]()
	return Batchwise(func(c *Call, rows int) error {
		for c.Row = 0; c.Row < rows; c.Row++ {
			result, err := compute(c)
			if err != nil {
				return err
			}
			write(c.Out, result)
			if len(c.Out.Data) > vector.BatchBytes {
				err = c.Reserve(0)
			} else if c.Row%16 == 15 {
				err = c.Canceled()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Lift1 to Lift4 are for a function that takes so many arguments in Go types.
func Lift1[A, R datum](f func(*Call, A) (R, error)) Function {
	a := readerOf[A]()
	return Lift(func(c *Call) (R, error) { return f(c, a(c.Args[0], c.Row)) })
}

func Lift2[A, B, R datum](f func(*Call, A, B) (R, error)) Function {
	a, b := readerOf[A](), readerOf[B]()
	return Lift(func(c *Call) (R, error) { return f(c, a(c.Args[0], c.Row), b(c.Args[1], c.Row)) })
}

func Lift3[A, B, C, R datum](f func(*Call, A, B, C) (R, error)) Function {
	third := readerOf[C]()
	return Lift2(func(c *Call, a A, b B) (R, error) { return f(c, a, b, third(c.Args[2], c.Row)) })
}

func Lift4[A, B, C, D, R datum](f func(*Call, A, B, C, D) (R, error)) Function {
	fourth := readerOf[D]()
	return Lift3(func(c *Call, a A, b B, third C) (R, error) { return f(c, a, b, third, fourth(c.Args[3], c.Row)) })
}

// Checked1 and Checked2 are for functions that can fail, but need only their arguments.
func Checked1[A, R datum](f func(A) (R, error)) Function {
	return Lift1(func(_ *Call, a A) (R, error) { return f(a) })
}

func Checked2[A, B, R datum](f func(A, B) (R, error)) Function {
	return Lift2(func(_ *Call, a A, b B) (R, error) { return f(a, b) })
}

// Pure1 and Pure2 are for functions that cannot fail, and need only their arguments.
func Pure1[A, R datum](f func(A) R) Function {
	a, write := readerOf[A](), writerOf[R]()
	return Batchwise(func(c *Call, rows int) error {
		arg, out := c.Args[0], c.Out
		for row := range rows {
			if write(out, f(a(arg, row))); c.IsFull(out, rows) {
				return ErrBatchFull
			}
		}
		return nil
	}).AsInfallible()
}

func Pure2[A, B, R datum](f func(A, B) R) Function {
	a, b, write := readerOf[A](), readerOf[B](), writerOf[R]()
	return Batchwise(func(c *Call, rows int) error {
		args, out := c.Args, c.Out
		for row := range rows {
			if write(out, f(a(args[0], row), b(args[1], row))); c.IsFull(out, rows) {
				return ErrBatchFull
			}
		}
		return nil
	}).AsInfallible()
}

// SetOf is the body of a function that returns a set of scalars. start returns the function that gives each in turn.
func SetOf(start func(c *Call, argTypes []types.Type, args []types.Value) (next func() (types.Value, bool, error), err error)) Function {
	return Function{Expand: func(env *Env, argTypes []types.Type, args []types.Value) (RowSet, error) {
		next, err := start(NewCall(env), argTypes, args)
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

// ListOf is SetOf for a set that is computed at once.
func ListOf(compute func(c *Call, argTypes []types.Type, args []types.Value) ([]types.Value, error)) Function {
	return SetOf(func(c *Call, argTypes []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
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

// AppendEntryText appends the text form of an entry that is not NULL.
func AppendEntryText(dst []byte, env *Env, v *vector.Vector, row int) []byte {
	return vector.Encoder{Env: &env.Env}.Append(dst, v, row)
}

// ArgText returns the text form of an argument of the current row.
func (c *Call) ArgText(i int) string { return string(AppendEntryText(nil, c.Env, c.Args[i], c.Row)) }
