// Package opencodezen knows OpenCode Zen: a prepaid balance, which a key cannot read, and the free
// models, which need no login.
package opencodezen

import (
	_ "embed"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/zengate"
)

//go:embed defaults.toml
var defaults string

// Vendor describes OpenCode Zen. No login pays for its pool of free models.
func Vendor() adapter.Vendor {
	pools, ids := []string{"opencode_zen"}, []string{"opencode"}
	return adapter.Vendor{
		Name:     "opencode-zen",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{
			{Pools: pools, KeyEnv: []string{"OPENCODE_API_KEY"}, Opencode: ids, Fix: "opencode auth login"},
			{Pools: pools, Opencode: ids, OAuth: true, Fix: "opencode console login"},
		},
		Dialect: dialect.New(zengate.Classify),
	}
}
