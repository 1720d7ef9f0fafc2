package pgerr

import "runtime/debug"

// Panic is the cause of an internal error that began as a panic. Its stack belongs in the log.
type Panic struct {
	Stack []byte
}

func (*Panic) Error() string { return "panic" }

// Recover, when deferred, turns a panic into an internal error in *err,
// so that a bug of ours fails one statement and not the server. A panic with an *Error is that error.
func Recover(err *error) {
	switch value := recover().(type) {
	case nil:
	case *Error:
		*err = value
	default:
		failure := New(InternalError, "internal error: %v", value)
		failure.cause = &Panic{Stack: debug.Stack()}
		*err = failure
	}
}
