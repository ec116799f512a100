package elevenlabs

import (
	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/call"
	"github.com/route/route/registry"
)

// Provider returns the provider type "elevenlabs".
func Provider() adapter.ProviderType {
	return adapter.ProviderType{
		Name:      "elevenlabs",
		BaseURL:   "https://api.elevenlabs.io",
		UsagePath: "/v1/user/subscription",
		KeyEnv:    []string{"ELEVENLABS_API_KEY"},
		Lister:    func(p adapter.Provider) registry.Lister { return newClient(p) },
		Direct:    func(p adapter.Provider) adapter.Direct { return adapter.Direct{Maker: newClient(p)} },
	}
}

// A client lists models and voices, and makes speech, sound and music.
type client struct {
	api    call.API
	models call.Memo[[]listedModel]
	voices call.Memo[[]adapter.Voice]
}

func newClient(p adapter.Provider) *client {
	return &client{api: call.API{Provider: p, KeyHeader: "xi-api-key"}}
}
