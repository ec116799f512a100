// Package exit names the ways that a command can end. The HTTP and MCP faces map the same codes to
// their own statuses.
package exit

import (
	"errors"
	"fmt"

	"github.com/route/route/config"
	"github.com/route/route/router"
)

// Code is a process's exit status.
type Code int

// The exit codes. They are part of the public contract.
const (
	OK           Code = 0
	Failure      Code = 1
	Usage        Code = 2
	NoDelegate   Code = 3
	NotAccepted  Code = 4
	CutOff       Code = 5
	NeedsConsent Code = 6
	StillRunning Code = 7
)

type coded struct {
	error
	code Code
}

func (e *coded) Unwrap() error { return e.error }

// With gives err an exit code. It returns nil for a nil err.
func With(code Code, err error) error {
	if err == nil {
		return nil
	}
	return &coded{err, code}
}

// Errorf formats an error with an exit code.
func Errorf(code Code, format string, args ...any) error {
	return With(code, fmt.Errorf(format, args...))
}

// Of returns the code that err ends a command with.
func Of(err error) Code {
	if err == nil {
		return OK
	}
	if e, ok := errors.AsType[*coded](err); ok {
		return e.code
	}
	if _, ok := errors.AsType[*router.Refusal](err); ok {
		return NoDelegate
	}
	if _, ok := errors.AsType[*config.Error](err); ok || errors.Is(err, router.ErrInvalid) || errors.Is(err, router.ErrNotFound) {
		return Usage
	}
	return Failure
}

// A Description is the JSON of work that ended without a result.
type Description struct {
	Error        string `json:"error"`
	ExitCode     Code   `json:"exit_code"`
	NeedsConsent bool   `json:"needs_consent,omitempty"`
}

// Describe returns the description of an error that is not nil.
func Describe(err error) Description {
	return Description{Error: err.Error(), ExitCode: Of(err), NeedsConsent: Of(err) == NeedsConsent}
}
