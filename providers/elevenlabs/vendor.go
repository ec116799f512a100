// Package elevenlabs knows ElevenLabs: its voices and sounds, and the monthly credits that pay for them.
package elevenlabs

import (
	_ "embed"
	"net/http"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes a subscription, whose credits all products share.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "elevenlabs",
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"elevenlabs"}, KeyEnv: []string{"ELEVENLABS_API_KEY", "XI_API_KEY"}, Fix: "export ELEVENLABS_API_KEY=<your key>",
		}},
		Reader:  usage.Endpoint{URL: "https://api.elevenlabs.io/v1/user/subscription", Sign: signUsage, Parse: parseUsage}.Reader,
		Dialect: dialect.New(classify),
	}
}

func signUsage(header http.Header, credential adapter.Credential) {
	header.Del("Authorization")
	header.Set("Xi-Api-Key", string(credential.Secret))
}

// classify reads detail.status, since spent quota and a bad key are both 401s.
func classify(e *dialect.Error) quota.Fault {
	fault := e.Classify(
		dialect.Rule{Class: quota.QuotaExhausted, Codes: "quota_exceeded", Says: []string{"exceeds your*quota"}},
		dialect.Rule{Class: quota.RateLimited, Codes: "too_many_concurrent_requests concurrent_limit_exceeded", Says: []string{"too many concurrent"}},
		dialect.Rule{Class: quota.Overloaded, Codes: "system_busy", Says: []string{"heavy traffic"}},
		dialect.Rule{Class: quota.BadRequest, Codes: "max_character_limit_exceeded voice_not_found", Says: []string{"exceeds the character limit"}},
	)
	switch {
	case e.Has("missing_permissions", "paid_plan_required") && e.Model != "":
		fault.Scope = e.ModelScope("") // The key's other products still work.
	case fault.Class == quota.ModelGone && !e.Has("model_not_found") && !e.Says("model"):
		fault.Class = quota.BadRequest // A 404 is mostly about a voice.
	}
	return fault
}

func parseUsage(reply usage.Reply) (quota.Reading, error) {
	if e, failed := reply.Failure(); failed && e.Has("missing_permissions") {
		return quota.Reading{}, usage.Refusal(e, false) // Such a key may still make speech.
	}
	var body struct {
		Tier  wire.Text
		Used  wire.Number `json:"character_count"`
		Limit wire.Number `json:"character_limit"`
		Reset wire.Number `json:"next_character_count_reset_unix"`
	}
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	return usage.Reading(body.Tier, usage.Meter{
		Length: wire.Month, Used: body.Used.Over(body.Limit), ResetsAt: body.Reset.Unix(), Size: body.Limit, Unit: "credits",
	})
}
