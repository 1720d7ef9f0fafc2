package types

// Value is one datum. It owns its bytes, and its type, which is kept beside it, says which field is in use.
type Value struct {
	Null  bool
	Int   int64
	Float float64
	Bytes string
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// IntValue returns a value of the Int kind.
func IntValue(i int64) Value { return Value{Int: i} }

// FloatValue returns a value of the Float kind.
func FloatValue(f float64) Value { return Value{Float: f} }

// BytesValue returns a value of the Bytes kind.
func BytesValue(s string) Value { return Value{Bytes: s} }

// BoolValue returns a boolean.
func BoolValue(b bool) Value { return Value{Int: BoolInt(b)} }

// BoolInt returns 1 for true and 0 for false. The compiler makes it free of branches.
func BoolInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// IsTrue reports whether a boolean is true, and so neither false nor NULL.
func (v Value) IsTrue() bool { return !v.Null && v.Int != 0 }
