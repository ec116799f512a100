package setup

import (
	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/alibaba"
	"github.com/route/route/providers/anthropic"
	"github.com/route/route/providers/claude"
	"github.com/route/route/providers/codex"
	"github.com/route/route/providers/copilot"
	"github.com/route/route/providers/deepseek"
	"github.com/route/route/providers/elevenlabs"
	"github.com/route/route/providers/gemini"
	"github.com/route/route/providers/generic"
	"github.com/route/route/providers/kimi"
	"github.com/route/route/providers/mimo"
	"github.com/route/route/providers/minimax"
	"github.com/route/route/providers/openai"
	"github.com/route/route/providers/opencodego"
	"github.com/route/route/providers/opencodezen"
	"github.com/route/route/providers/openrouter"
	"github.com/route/route/providers/zai"
)

// vendors lists every vendor. Where two can pay for the same models, the plan comes before the one
// that bills by the token.
func vendors() []adapter.Vendor {
	return []adapter.Vendor{
		zai.Vendor(),
		zai.Zhipu(),
		opencodego.Vendor(),
		opencodezen.Vendor(),
		codex.Vendor(),
		openai.Vendor(),
		claude.Vendor(),
		anthropic.Vendor(),
		minimax.Vendor(),
		mimo.Vendor(),
		kimi.Vendor(),
		copilot.Vendor(),
		alibaba.Vendor(),
		deepseek.Vendor(),
		gemini.Vendor(),
		elevenlabs.Vendor(),
		openrouter.Vendor(),
		generic.Vendor(),
	}
}
