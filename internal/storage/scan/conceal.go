package scan

import "errors"

// conditionError is one that the query's own condition has raised. Any other tells of the files.
type conditionError struct{ error }

// reported returns the error that leaves the scan in place of one that may be nil.
func (s *scan) reported(err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[conditionError](err); ok {
		return own.error
	}
	if s.Conceal != nil {
		return s.Conceal(err)
	}
	return err
}
