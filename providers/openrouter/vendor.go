// Package openrouter knows OpenRouter: its models, its prepaid credit and its free allowance.
package openrouter

import (
	_ "embed"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// freeModels share one daily allowance, whatever the account's credit.
const freeModels quota.Scope = "*:free"

// Vendor describes OpenRouter. One key, and one reading, serves both of its pools.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "openrouter",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools:    []string{"openrouter", "openrouter_free"},
			KeyEnv:   []string{"OPENROUTER_API_KEY"},
			Opencode: []string{"openrouter"},
			Fix:      "export OPENROUTER_API_KEY=<your key>",
		}},
		Reader:  usageReader,
		Dialect: dialect.New(classify),
	}
}
