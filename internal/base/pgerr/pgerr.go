// Package pgerr defines the errors and notices that reach a client.
//
// Every failure that a user can cause carries a SQLSTATE. A message is short, in lower case and
// without a full stop; detail and hint are sentences. An error without a code is our own fault,
// and is reported as XX000.
package pgerr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Error is a failure, or the content of a notice, in PostgreSQL's fields.
// The With methods return a copy, so an Error can be shared.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where says what was being done, such as the line of a COPY.
	Where string
	// Position is the byte of the query text at fault, counted from 1. Zero means none.
	Position int

	Schema, Table, Column, Constraint string
	// Routine is set only where a client is known to act on it.
	Routine string

	cause error
}

// New returns an error with a formatted message. A %w verb keeps its operand as the cause.
func New(code Code, format string, args ...any) *Error {
	formatted := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: formatted.Error(), cause: errors.Unwrap(formatted)}
}

// Unsupported refuses the named feature with 0A000.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Unplaced drops the position, for an error that arose in text which the client did not send.
func (e Error) Unplaced() *Error {
	e.Position = 0
	return &e
}

// WithDetail adds a sentence about the facts.
func (e Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return &e
}

// WithHint adds a sentence about what to do.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

// WithWhere adds what was being done, on a line after any that is there.
func (e Error) WithWhere(format string, args ...any) *Error {
	if e.Where != "" {
		e.Where += "\n"
	}
	e.Where += fmt.Sprintf(format, args...)
	return &e
}

// At points at a byte offset of the query, counted from 0 as the parser does.
// A negative offset means unknown, and a position already set is kept.
func (e Error) At(offset int32) *Error {
	if e.Position == 0 && offset >= 0 {
		e.Position = int(offset) + 1
	}
	return &e
}

// From returns the Error in err's chain, or else gives err the code that fits it.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return New(QueryCanceled, "canceling statement due to user request")
	case errors.Is(err, context.DeadlineExceeded):
		return New(QueryCanceled, "canceling statement due to statement timeout")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return New(DiskFull, "%w", err)
	case errors.Is(err, fs.ErrNotExist):
		return New(UndefinedFile, "%w", err)
	case isFileError:
		return New(IOError, "%w", err)
	}
	return New(InternalError, "%w", err)
}

// Is reports whether err would reach the client with the given code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Severity ranks a message to the client.
type Severity string

// The severities of notices.
const (
	Info    Severity = "INFO"
	Notice  Severity = "NOTICE"
	Warning Severity = "WARNING"
)

// Notifier takes the notices that a statement raises.
type Notifier func(Severity, *Error)
