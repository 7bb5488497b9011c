package core

import (
	"errors"
	"fmt"
)

// ErrInvalid marks a fault in what a user gave us, as opposed to a failure while working.
// Commands exit with status 2 on it, and the API answers 400.
var ErrInvalid = errors.New("invalid input")

type invalid struct{ error }

func (i invalid) Unwrap() []error { return []error{i.error, ErrInvalid} }

// Invalid marks err as an ErrInvalid and leaves its text alone. It returns nil for nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalid{err}
}

// Invalidf is fmt.Errorf, marked as an ErrInvalid.
func Invalidf(format string, args ...any) error { return Invalid(fmt.Errorf(format, args...)) }
