package openai

import (
	_ "embed"
	"net/http"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/login"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes OpenAI's API, which is billed by the token. A key cannot read its balance.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "openai",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"openai_api"}, KeyEnv: []string{"OPENAI_API_KEY"}, Opencode: []string{"openai"},
			Stored: codexKey, Fix: "export OPENAI_API_KEY=<your key>",
		}},
		Dialect: dialect.New(classify),
	}
}

// codexKey returns the API key that the Codex CLI is logged in with.
func codexKey(getenv func(string) string) (adapter.Credential, bool) {
	var file struct {
		Key      adapter.Secret `json:"OPENAI_API_KEY"`
		AuthMode string         `json:"auth_mode"`
	}
	login.Read(login.Folder(getenv, "CODEX_HOME", ".codex"), "auth.json", &file)
	return adapter.Credential{Secret: file.Key, Source: "Codex's API key"}, file.Key != "" && !strings.HasPrefix(file.AuthMode, "chatgpt")
}

// classify reads the code, since every billing error is a 429 of the type insufficient_quota. A
// spending limit is monthly, but the vendor does not say when its month ends.
func classify(e *dialect.Error) quota.Fault {
	fault := e.Classify(
		dialect.Rule{
			Class: quota.QuotaExhausted,
			Codes: "organization_spend_limit_exceeded project_spend_limit_exceeded api_key_spend_limit_exceeded organization_usage_limit_exceeded",
			Says:  []string{"spend limit"}, Under: []int{429},
		},
		dialect.Rule{Class: quota.NoCredit, Codes: "credit_balance_exhausted insufficient_quota", Says: []string{"quota exceeded. check your plan"}},
		dialect.Rule{Class: quota.RateLimited, Codes: "slow_down"},
	)
	if fault.Class == quota.RateLimited {
		fault.Until = e.First(fault.Until, usage.FullUntil(minuteWindows(e.Header, e.At)))
	}
	return fault
}

func minuteWindows(header http.Header, now time.Time) []quota.Window {
	name := func(unit, field string) string { return "x-ratelimit-" + field + "-" + unit }
	return usage.PerMinute(header, now, name, "requests", "tokens")
}
