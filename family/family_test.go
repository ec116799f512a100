package family

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// wantLineages checks ids against their lineages, written as "maker base". The key "" is unknown.
func wantLineages(t *testing.T, of func(string) Result, cases map[string][]string) {
	t.Helper()
	for want, ids := range cases {
		for _, id := range ids {
			got := of(id)
			wantCoherent(t, id, got)
			if strings.Join(got.Lineages, " ") != want {
				t.Errorf("%q has lineages %q (%s), want %q", id, got.Lineages, got.Rule, want)
			}
		}
	}
}

func wantCoherent(t *testing.T, id string, got Result) {
	t.Helper()
	first := Unknown
	if len(got.Lineages) > 0 {
		first = got.Lineages[0]
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(got.Lineages)))
	if got.ID != id || got.Rule == "" || got.Family != first || got.Lineages == nil ||
		len(distinct) != len(got.Lineages) || slices.Contains(distinct, Unknown) || slices.Contains(distinct, "") {
		t.Errorf("%q gave the incoherent %+v", id, got)
	}
}

func TestResellersSpellingsKeepTheFamily(t *testing.T) {
	wantLineages(t, Of, map[string][]string{
		"openai": {
			"codex/gpt-6-luna", "amazon-bedrock/us.openai.gpt-5.6-sol", "host/openai-o3-mini", "host/o4-mini@eu",
			"host/cerebras-gpt-oss-120b", "groq/whisper-large-v3", "nano-gpt/openai/o1",
		},
		"claude": {
			"claude/sonnet", "claude/opus", "claude/haiku", "claude/fable", "claude/sonnet[1m]", "claude/opusplan",
			"vertex/claude-opus-4@20250514", "gitlab/duo-chat-haiku-4-5", "kilo/stealth/claude-opus-4.8",
			"openrouter/~anthropic/claude-fable-latest",
		},
		"glm": {
			"glm-5.3", " ZAI/GLM-5.3\r\n", "zai/glm-5.3/", "openrouter/z-ai/glm-5.3", "alibaba/glm-5.2",
			"fireworks-ai/accounts/fireworks/models/glm-5p3-flash", "gateway/openrouter/z-ai/glm-5.3",
		},
		"kimi":     {"kimi-code-plan-cn/k3.1-pro", "host/k2p5", "fireworks-ai/accounts/fireworks/routers/kimi-latest", "host/nvidia/Kimi-K2.6-NVFP4"},
		"deepseek": {"alibaba-cn/siliconflow/deepseek-v3.2", "morph/morph-dsv4flash"},
		"gemini":   {"ollama-cloud/gemma4:31b", "host/medgemma-4b", "host/gemini-mercury", "vertex/codechat-bison@002"},
		"qwen":     {"host/qwq-plus", "host/tongyi-intent-detect-v3", "host/Qwen3_5-9B-Q4_K_M"},
		"llama":    {"opencode/muse-ember-1.0", "host/us.meta.llama4-scout-17b-instruct-v1:0"},
		"step":     {"host/tencent/step-5-preview", "nano-gpt/step-3.7-flash"},
	})
}

func TestDerivedModelsKeepTheirBase(t *testing.T) {
	wantLineages(t, Of, map[string][]string{
		"deepseek qwen":      {"host/deepseek-r1-distill-qwen-32b", "host/DeepSeek-R1-0528-Qwen3-8B"},
		"qwen claude":        {"host/Qwen3.5-27B-Claude-4.6-Opus-Reasoning-Distilled"},
		"nemotron llama":     {"host/nvidia/Llama-3.1-Nemotron-70B-Instruct"},
		"nousresearch llama": {"host/hermes-4-405b", "host/nousresearch/tune-of-llama-4"},
		"nousresearch qwen":  {"host/Hermes-4-14B"},
		"aion-labs glm":      {"venice/aion-labs-aion-3-0"},
		"aion-labs deepseek": {"venice/aion-labs-aion-3-0-mini"},
		"fireworks kimi":     {"openrouter/fireworks/ember-1"},
	})
}

func TestAnAuthorCountsOnlyWhereItIsTheMaker(t *testing.T) {
	wantLineages(t, Of, map[string][]string{
		"minimax": {"host/minimax/m3.1-flash"},
		"hunyuan": {"openrouter/tencent/novelty"},
		"upstage": {"host/upstage/mercury-1"},
		"llm360":  {"host/LLM360/K2-Think"},
		"": {
			"lab/anything", "claude/anything", "openai/anything", "deepseek/anything", "nano-gpt/anything",
			"gateway/openai/anything", "gateway/tencent/anything", "openrouter/newlab/beam-7b",
		},
	})
}

func TestDoubtIsUnknown(t *testing.T) {
	wantLineages(t, Of, map[string][]string{"": {
		"", "/", "host/anthropic/...", "host/" + strings.Repeat("glm-", maxID),
		// Routers and stealth models.
		"openrouter/openrouter/auto", "host/step-router-v1", "host/claude-code-router", "openrouter/sakana/fugu-max",
		"openrouter/nvidia/switchyard", "opencode/big-pickle", "openrouter/stealth/mercury", "opencode/beam-alpha-free",
		// Words that only resemble a family's.
		"host/sparkling-2", "host/ollama", "host/gpt-j-6b", "host/opus-mt-en-de", "host/Muse-12B", "host/nova-3",
		"host/K2-Think", "host/step-by-step", "host/marco-o1", "host/hermes-high", "host/fastgpt",
	}})
}

func TestAFreeModelIsOfItsNamedMakersFamily(t *testing.T) {
	wantLineages(t, OfFree, map[string][]string{
		"newlab": {"openrouter/newlab/novelty:free", "openrouter/~NewLab/novelty-alpha", "openrouter/newlab/beam-7b:free", "host/newlab/novelty"},
		"glm":    {"opencode/glm-5.3-flash-free", "openrouter/newlab/glm-5.3-tuned:free"},
		"": {
			"opencode/novelty-free", "openrouter/openrouter/free", "openrouter/stealth/novelty", "kilo/kilo-auto/free",
			"openrouter/newlab/novelty-router:free", "host/host/novelty", "host/deepinfra/novelty", "host/unknown/novelty",
		},
	})
}

func TestCanonical(t *testing.T) {
	for typed, want := range map[string]string{
		"Anthropic": "claude", "GPT": "openai", "Open AI": "openai", "zhipu": "glm", "Z.AI": "glm", "xAI": "grok",
		" Google ": "gemini", "meta": "llama", "Moonshot AI": "kimi", "aion_labs": "aion-labs",
		" My-Lab ": "my-lab", "Unknown": Unknown, "": "",
	} {
		if got := Canonical(typed); got != want {
			t.Errorf("Canonical(%q) = %q, want %q", typed, got, want)
		}
	}
}

func TestAnUnknownResultHasAnEmptyListInJSON(t *testing.T) {
	got, err := json.Marshal(Of("lab/anything"))
	want := `{"id":"lab/anything","family":"unknown","lineages":[],"rule":"no rule knows this name"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func FuzzOf(f *testing.F) {
	for _, seed := range []string{"", "//", "a/~/b", "openrouter/new lab/x:free", "h/us.openai.o3", "h/deepseek-r1-distill-qwen-7b", "模型/\xff/glm"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		paid, free := Of(id), OfFree(id)
		wantCoherent(t, id, paid)
		wantCoherent(t, id, free)
		if paid.Family != Unknown && !slices.Equal(paid.Lineages, free.Lineages) {
			t.Errorf("%q is %q, but %q when free", id, paid.Lineages, free.Lineages)
		}
		if again := Canonical(free.Family); again != free.Family {
			t.Errorf("the family %q of %q cannot be excluded by name: it reads as %q", free.Family, id, again)
		}
		if asProvider := Of(strings.ReplaceAll(id, "/", "") + "/anything"); asProvider.Family != Unknown {
			t.Errorf("a provider alone gave %+v", asProvider)
		}
	})
}

func BenchmarkOf(b *testing.B) {
	for b.Loop() {
		Of("openrouter/deepseek/deepseek-r1-distill-llama-70b")
	}
}

func BenchmarkReadRules(b *testing.B) {
	for b.Loop() {
		readRules()
	}
}
