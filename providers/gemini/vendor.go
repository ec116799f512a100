// Package gemini knows Google's Gemini API, whose limits are by project and model.
package gemini

import (
	_ "embed"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes the API. Nothing shows whether a key is billed, so it counts as prepaid. A key
// cannot read its quota: a usage_url is taken to answer as Code Assist's retrieveUserQuota does.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "gemini",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"gemini"}, KeyEnv: []string{"GEMINI_API_KEY"}, Opencode: []string{"google"}, Fix: "export GEMINI_API_KEY=<your key>",
		}},
		Reader:  usage.Endpoint{Post: "{}", Parse: parseUsage}.Reader,
		Dialect: dialect.New(classify),
	}
}

// parseUsage gives each model a day of its own, as full as its fullest bucket.
func parseUsage(reply usage.Reply) (quota.Reading, error) {
	var body struct {
		Buckets []struct {
			ModelID           string
			RemainingFraction wire.Number
			ResetTime         wire.Text
		}
	}
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	var meters []usage.Meter
	for _, bucket := range body.Buckets {
		if bucket.ModelID != "" {
			meters = append(meters, usage.Meter{
				Label: bucket.ModelID, Scope: quota.Scope(bucket.ModelID), Length: wire.Day,
				Used: bucket.RemainingFraction.Rest(), ResetsAt: bucket.ResetTime.Time(),
			})
		}
	}
	return usage.Reading("", meters...)
}
