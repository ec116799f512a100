// Package openai holds all that route knows of OpenAI's API, and of the endpoints that imitate it.
package openai

import (
	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/call"
	"github.com/route/route/providers/internal/chat"
	"github.com/route/route/registry"
)

// Provider returns the provider type "openai": any OpenAI-compatible endpoint.
func Provider() adapter.ProviderType {
	return adapter.ProviderType{
		Name:    "openai",
		BaseURL: "https://api.openai.com/v1",
		KeyEnv:  []string{"OPENAI_API_KEY"},
		Lister:  func(p adapter.Provider) registry.Lister { return lister{p} },
		Direct: func(p adapter.Provider) adapter.Direct {
			return adapter.Direct{Chatter: chat.Client{API: call.Bearer(p)}}
		},
	}
}
