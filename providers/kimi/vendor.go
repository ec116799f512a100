// Package kimi knows the Kimi for Coding plan. Moonshot's platform keys are another product.
package kimi

import (
	_ "embed"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

const (
	globalID  = "kimi-code-plan-global"
	usagePath = "/coding/v1/usages"
)

// Vendor describes the plan.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "kimi",
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools:    []string{"kimi"},
			KeyEnv:   []string{"KIMI_CODE_API_KEY", "KIMI_API_KEY"},
			Opencode: []string{"kimi-code-plan-cn", globalID, "kimi-for-coding"},
			Fix:      "opencode auth login",
		}},
		Reader:  usage.Endpoint{URL: "https://api.kimi.com" + usagePath, URLFor: regionURL, Parse: parseUsage}.Reader,
		Dialect: dialect.New(classify),
	}
}

// regionURL sends a key to the host that opencode sends it to.
func regionURL(credential adapter.Credential) string {
	if credential.Opencode == globalID {
		return "https://api.kimi.ai" + usagePath
	}
	return ""
}

// classify goes by the wording, since spent quota and a refused client are the same kind of 403.
func classify(e *dialect.Error) quota.Fault {
	return e.Classify(
		dialect.Rule{Class: quota.Auth, Says: []string{"only available for coding agents"}},
		dialect.Rule{Class: quota.QuotaExhausted, Says: []string{"usage limit"}, Under: []int{402, 403, 429}},
	)
}
