package gemini

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// A detail is a QuotaFailure, a RetryInfo or an ErrorInfo.
type detail struct {
	Violations []struct {
		QuotaID         string
		QuotaDimensions struct{ Model string }
	}
	RetryDelay string
	Reason     string
	Metadata   struct {
		Model, QuotaResetDelay string
		QuotaResetTimeStamp    wire.Text
	}
}

// facts are what an error's details say together.
type facts struct {
	daily, byMinute bool
	model           string
	// resets is when the quota comes back, and retry is the end of the suggested delay.
	resets, retry time.Time
}

var modelInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`, model: ([\w.-]*\w)`) })

// gather reads the details, and puts their reasons among the error's codes.
func gather(e *dialect.Error) (f facts) {
	var object struct{ Details []detail }
	e.Decode(&object)
	after := func(delay string) time.Time {
		wait, _ := time.ParseDuration(delay)
		return wire.After(e.At, wait)
	}
	var reasons []string
	for _, d := range object.Details {
		for _, violation := range d.Violations {
			f.daily = f.daily || strings.Contains(violation.QuotaID, "PerDay")
			f.byMinute = f.byMinute || strings.Contains(violation.QuotaID, "PerMinute")
			f.model = cmp.Or(f.model, violation.QuotaDimensions.Model)
		}
		reasons = append(reasons, strings.ToLower(d.Reason))
		f.model = cmp.Or(f.model, d.Metadata.Model)
		f.resets = e.First(f.resets, d.Metadata.QuotaResetTimeStamp.Time(), after(d.Metadata.QuotaResetDelay))
		f.retry = e.First(f.retry, after(d.RetryDelay))
	}
	e.Codes = append(reasons, e.Codes...)
	if found := modelInText().FindStringSubmatch(e.Message); found != nil {
		f.model = cmp.Or(f.model, found[1])
	}
	return f
}

// classify reads the details before any wording, since every 429 speaks of quota and billing.
func classify(e *dialect.Error) quota.Fault {
	if e.Says("prepayment credits") {
		return quota.Fault{Class: quota.NoCredit}
	}
	f := gather(e)
	fault := e.Classify(
		dialect.Rule{Class: quota.QuotaExhausted, Codes: "quota_exhausted", Says: []string{"quota reached", "exhausted your"}, Under: []int{429}},
		dialect.Rule{Class: quota.Overloaded, Codes: "model_capacity_exhausted unavailable"},
		dialect.Rule{Class: quota.Auth, Codes: "api_key_invalid", Says: []string{"api key expired"}, Under: []int{400}},
		dialect.Rule{Class: quota.ModelGone, Says: []string{"is not found for api version"}},
		dialect.Rule{
			Class: quota.RateLimited, Codes: "rate_limit_exceeded",
			Says: []string{"exceeded your current quota", "quota exceeded", "resource has been exhausted"}, Under: []int{429},
		},
	)
	fault.Until = e.First(f.resets, f.retry, fault.Until)
	long := fault.Until.Sub(e.At) > time.Hour
	switch {
	case fault.Class != quota.RateLimited && fault.Class != quota.QuotaExhausted:
		return fault
	case f.daily || !f.byMinute && e.Says("per day", "per_day"):
		fault.Class = quota.QuotaExhausted
		// A spent day is often given a delay of seconds, which is not when it ends.
		if !long && f.resets.IsZero() {
			fault.Until = wire.NextDay(e.At, pacific())
		}
	case f.byMinute:
		fault.Class = quota.RateLimited
	case long:
		fault.Class = quota.QuotaExhausted
	}
	fault.Scope = quota.Scope(cmp.Or(e.Model, f.model))
	return fault
}

func pacific() *time.Location {
	zone, _ := time.LoadLocation("America/Los_Angeles") // Package dialect embeds the zones.
	return zone
}
