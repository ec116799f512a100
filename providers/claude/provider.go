package claude

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/registry"
)

// Provider returns the provider type "claude", which lists and runs models through `claude -p`.
func Provider() adapter.ProviderType {
	return adapter.ProviderType{
		Name: "claude", Command: "claude", Install: "npm install -g @anthropic-ai/claude-code", ByHand: "claude --model {name}",
		Lister: func(p adapter.Provider) registry.Lister { return lister(p) },
		Agent:  func(p adapter.Provider) adapter.Agent { return agent(p) },
	}
}

type lister adapter.Provider

func (l lister) List(ctx context.Context) ([]registry.Model, error) {
	answer, err := ask(ctx, l.Command, l.Env)
	if err != nil {
		return nil, err
	}
	var greeting struct {
		Models []struct {
			Value, DisplayName    string
			SupportedEffortLevels []string
		}
	}
	if json.Unmarshal(answer, &greeting) != nil || len(greeting.Models) == 0 {
		return nil, errors.New("claude listed no models: run `claude update`")
	}
	var models []registry.Model
	for _, listed := range greeting.Models {
		// "default" stands for whichever model the account prefers, so no rule could tell its weight.
		if listed.Value != "default" {
			models = append(models, registry.Model{
				ID: l.Name + "/" + listed.Value, Title: listed.DisplayName, Variants: listed.SupportedEffortLevels,
				Input: []string{"text", "image"}, Output: []string{"text"}, Tools: true,
			})
		}
	}
	return models, nil
}
