// Package anthropic knows Anthropic's API, which is billed by the token.
package anthropic

import (
	_ "embed"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes the API. A key cannot read its balance.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "anthropic",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"anthropic"}, KeyEnv: []string{"ANTHROPIC_API_KEY"}, Opencode: []string{"anthropic"},
			Accepts: func(key string) bool { return !strings.HasPrefix(key, "sk-ant-oat") }, // That is a plan's token.
			Fix:     "export ANTHROPIC_API_KEY=<your key>",
		}},
		Dialect: dialect.New(classify),
	}
}

// tierCap is the vendor's own monthly cap, which ends with the month in UTC.
const tierCap = "enforced_spend_limit_reached"

// classify looks past the status: the user's own spending limit and an empty balance are both 400s.
func classify(e *dialect.Error) quota.Fault {
	fault := e.Classify(dialect.Rule{
		Class: quota.QuotaExhausted, Codes: tierCap, Says: []string{"reached your*usage limits"}, Under: []int{400, 429},
	})
	switch {
	case fault.Class == quota.QuotaExhausted:
		fault.Until = e.First(regainedAt(e), fault.Until)
		if e.Has(tierCap) {
			fault.Until = e.First(fault.Until, wire.NextMonth(e.At))
		}
	case fault.Class == quota.RateLimited:
		fault.Until = e.First(fault.Until, usage.FullUntil(minuteWindows(e.Header, e.At)))
	case e.Has("not_found_error") && e.Says("model"), fault.Class == quota.Unrecognized && strings.HasPrefix(e.Message, "model: "):
		fault.Class = quota.ModelGone
	case e.Has("not_found_error"):
		fault.Class = quota.BadRequest
	}
	return fault
}

var regainText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC`)
})

func regainedAt(e *dialect.Error) (at time.Time) {
	if found := regainText().FindStringSubmatch(e.Message); found != nil {
		at, _ = time.Parse("2006-01-02 at 15:04", found[1])
	}
	return at
}

func minuteWindows(header http.Header, now time.Time) []quota.Window {
	name := func(unit, field string) string { return "anthropic-ratelimit-" + unit + "-" + field }
	return usage.PerMinute(header, now, name, "requests", "tokens", "input-tokens", "output-tokens")
}
