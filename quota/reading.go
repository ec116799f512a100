package quota

import (
	"context"
	"time"
)

// A Reading is what a vendor said of an account at one instant.
type Reading struct {
	// At is when the vendor was asked. Readers leave it zero and the broker stamps it.
	At      time.Time `json:"at"`
	Windows []Window  `json:"windows,omitempty"`
	// Standing is set when the account cannot be used whatever its windows say.
	Standing Standing `json:"standing,omitempty"`
	// BalanceUSD is the prepaid balance, nil where the vendor gives none in dollars.
	BalanceUSD *float64 `json:"balance_usd,omitempty"`
	// Plan is the vendor's own name for the subscription.
	Plan string `json:"plan,omitempty"`
	// Partial marks a reading that was overheard, from a status line or a run's events. It may
	// leave windows out or repeat old numbers, so it only moves a window forward.
	Partial bool `json:"-"`
}

// Standing says why an account cannot be used at all.
type Standing string

// The standings that a reader can report.
const (
	StandingNoCredit Standing = "no_credit"
	StandingNoPlan   Standing = "no_plan"
)

// A Window is one limit of a pool, as its vendor reports it.
type Window struct {
	// Name follows the declared length: "5h", "1d", "7d", or "month" for a calendar or billing
	// month. A window with a scope carries a prefix, as in "sonnet:7d". Names are unique in a reading.
	Name string `json:"name"`
	// Length is zero for a calendar or billing month.
	Length time.Duration `json:"length,omitempty"`
	// Used is the fraction spent: 0 to 1, or more where the vendor allows overage.
	Used float64 `json:"used"`
	// ResetsAt is zero when it is unknown or the window has not started.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Scope is the models that the window limits.
	Scope Scope `json:"scope,omitempty"`
	// Size is the limit in the vendor's own Unit ("credits", "usd", "requests"), or zero if unknown.
	Size float64 `json:"size,omitempty"`
	Unit string  `json:"unit,omitempty"`
	// Calls is the limit in calls of weight 1, or zero if unknown.
	Calls float64 `json:"calls,omitempty"`
	// Estimated marks Calls as worked out from a typical call, not stated by the vendor.
	Estimated bool `json:"estimated,omitempty"`
}

// A Reader asks a vendor what an account has left.
type Reader interface {
	// Read spends no quota. An error, which must not hold the credential, leaves the last reading
	// and every breaker as they were. Readers count relative times from now.
	Read(ctx context.Context, now time.Time) (Reading, error)
}

// A PollError is a failed read that the vendor explained.
type PollError struct {
	Message string
	// Auth is set when the vendor refused the credential.
	Auth bool
	// RetryAfter is how long the vendor asked us to stay away, or zero.
	RetryAfter time.Duration
}

func (e *PollError) Error() string { return e.Message }
