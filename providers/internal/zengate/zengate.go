// Package zengate classifies the errors of the gateway that serves both OpenCode Go and OpenCode Zen.
package zengate

import (
	"strings"
	"time"

	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// Classify decides on the error's type, since the gateway's 401 has four meanings.
func Classify(e *dialect.Error) quota.Fault {
	if e.Says("error from provider") {
		return upstream(e)
	}
	const spendingCap = "monthly spending limit"
	fault := e.Classify(
		dialect.Rule{
			Class: quota.QuotaExhausted, Codes: "gousagelimiterror freeusagelimiterror blackusagelimiterror monthlylimiterror userlimiterror",
			Says: []string{"usage limit", "go limit reached", "free usage exceeded", "subscription quota exceeded", spendingCap},
		},
		dialect.Rule{Class: quota.RateLimited, Codes: "ratelimiterror"},
		dialect.Rule{Class: quota.Auth, Codes: "autherror", Says: []string{"missing api key"}},
		dialect.Rule{Class: quota.NoCredit, Codes: "creditserror entitlementerror", Says: []string{"no payment method", "subscription required"}},
		dialect.Rule{
			Class: quota.ModelGone, Codes: "modelerror regionerror datapolicyerror freetiererror",
			Says: []string{"model* not supported", "model is disabled", "not available in your"}, Under: []int{401, 403},
		},
	)
	switch {
	case e.Has("monthlylimiterror", "userlimiterror") || e.Says(spendingCap):
		fault.Until = e.First(fault.Until, wire.NextMonth(e.At))
	case fault.Class == quota.QuotaExhausted && e.RetryAfter().IsZero() && weekly(e):
		fault.Until = weekEnd(e, fault.Until)
	}
	return fault
}

// upstream classifies an error that the model's own maker sent to the gateway. Its limit, balance
// or key is the gateway's affair: to the user, one model is out of reach for a while.
func upstream(e *dialect.Error) quota.Fault {
	fault := e.Classify(dialect.Rule{Class: quota.RateLimited, Says: []string{"traffic is currently high"}})
	fault.Scope, fault.Until = e.ModelScope(""), e.RetryAfter()
	switch fault.Class {
	case quota.QuotaExhausted:
		fault.Class = quota.RateLimited
	case quota.NoCredit, quota.Auth, quota.Transport, quota.Unrecognized:
		fault.Class = quota.Overloaded
	}
	return fault
}

func weekly(e *dialect.Error) bool {
	var envelope struct{ Metadata struct{ LimitName string } }
	e.DecodeEnvelope(&envelope)
	return strings.EqualFold(envelope.Metadata.LimitName, "weekly") || e.Says("weekly usage limit")
}

// weekEnd prefers the calendar, in which Go's week ends on Monday at 00:00 UTC, to a message that
// gives no wait or has rounded it down to whole days.
func weekEnd(e *dialect.Error, stated time.Time) time.Time {
	monday := wire.NextWeek(e.At, time.UTC)
	if stated.IsZero() || e.Says(" day") && !monday.Before(stated) && monday.Sub(stated) < wire.Day {
		return monday
	}
	return stated
}
