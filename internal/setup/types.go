package setup

import (
	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/claude"
	"github.com/route/route/providers/codex"
	"github.com/route/route/providers/elevenlabs"
	"github.com/route/route/providers/openai"
	"github.com/route/route/providers/opencode"
	"github.com/route/route/providers/openrouter"
)

// providerTypes lists every type of provider. Agents come first, the most useful one first.
func providerTypes() []adapter.ProviderType {
	return []adapter.ProviderType{
		opencode.Provider(),
		codex.Provider(),
		claude.Provider(),
		openrouter.Provider(),
		elevenlabs.Provider(),
		openai.Provider(),
	}
}
