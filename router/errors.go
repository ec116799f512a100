package router

import (
	"errors"
	"time"
)

// Errors that a Broker returns, wrapped with their details.
var (
	// ErrInvalid is a request that is wrong in itself, such as an unknown tier.
	ErrInvalid = errors.New("invalid request")
	// ErrNotFound is a pool or a lease that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrLeaseConflict is a lease id that was used for another request, or a lease that has ended.
	ErrLeaseConflict = errors.New("lease conflict")
)

// A Refusal says that no model can take the work. Nothing was held or spent.
type Refusal struct {
	// Reason tallies the causes in one sentence, with the fix where there is one.
	Reason string
	// RetryAt is the earliest time that the request could fit, or zero if waiting will not help.
	RetryAt time.Time
	// Wait is RetryAt as a time from now, on the store's clock.
	Wait time.Duration
}

func (r *Refusal) Error() string { return r.Reason }
