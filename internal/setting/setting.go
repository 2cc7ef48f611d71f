// Package setting lets an error name a setting without knowing who set it. A Go caller reads
// "use a smaller size", and the command, which has a flag for each setting, "use a smaller --size".
package setting

import (
	"fmt"
	"slices"
	"strings"
)

// Name is a setting's name, as its flag spells it but with no dashes before it.
type Name string

// Error reports a value that a setting cannot have.
type Error struct {
	Name, Value string
	Err         error
}

// Invalid makes an [Error].
func Invalid(name string, value any, format string, args ...any) error {
	return &Error{name, fmt.Sprint(value), Errorf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s %q: %v", e.Name, e.Value, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

type namingError struct {
	plain     error
	withFlags string
}

func (e *namingError) Error() string { return e.plain.Error() }

func (e *namingError) Unwrap() []error { return causes(e.plain) }

// Errorf is [fmt.Errorf] that remembers which of its arguments are a [Name].
func Errorf(format string, args ...any) error {
	flags := slices.Clone(args)
	for i, arg := range flags {
		if name, ok := arg.(Name); ok {
			flags[i] = "--" + name
		}
	}
	return &namingError{fmt.Errorf(format, args...), fmt.Errorf(format, flags...).Error()}
}

// WithFlags is an error's text with a flag for each setting that it, or any error that it wraps, names.
func WithFlags(err error) string {
	var done strings.Builder
	rest := err.Error()
	switch err := err.(type) { //nolint:errorlint // The causes are visited below.
	case *namingError:
		rest = err.withFlags
	case *Error:
		rest = "--" + rest
	}
	for _, cause := range causes(err) {
		if before, after, found := strings.Cut(rest, cause.Error()); found {
			done.WriteString(before + WithFlags(cause))
			rest = after
		}
	}
	return done.String() + rest
}

func causes(err error) []error {
	switch wrapper := err.(type) { //nolint:errorlint // It takes one step down, not all.
	case interface{ Unwrap() []error }:
		return wrapper.Unwrap()
	case interface{ Unwrap() error }:
		if cause := wrapper.Unwrap(); cause != nil {
			return []error{cause}
		}
	}
	return nil
}
