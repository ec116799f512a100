package providers_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/quota"
)

// The tests here are faults that the users of other quota trackers have reported.

func checkNamed(t *testing.T, names ...string) {
	t.Helper()
	usages, faults := samples.Usages(t), errorSamples(t)
	for _, name := range names {
		if i := slices.IndexFunc(faults, func(s errorSample) bool { return s.ID == name }); i >= 0 {
			faults[i].check(t, faults[i].reply())
		} else {
			checkUsageSample(t, usages[name])
		}
	}
}

// can1357/oh-my-pi#11014
func TestZaiResetIsInChinaTimeAndWithinItsWindow(t *testing.T) {
	checkNamed(t, "zai-1308-anthropic-wire-next-day")
	for _, name := range []string{"zai", "zhipu"} {
		checkVariants(t, name,
			variant{429, "", coded("1308", "Your limit will reset at 2026-11-11 01:00:00"), "quota_exhausted until 2026-11-10 17:00:00"},
			variant{429, "", coded("1308", "Your limit will reset at 2026-11-11 09:00:00"), "quota_exhausted"},
		)
	}
}

// steipete/CodexBar#2724
func TestZaiCreditRowsAreReadAndNoRowIsUnknown(t *testing.T) {
	checkNamed(t, "zai-credits.json", "zhipu-team-empty.json")
}

// tombii/better-ccflare#448
func TestZaiWeekDoesNotOverwriteFiveHours(t *testing.T) {
	checkNamed(t, "zai-legacy-weekly-resets-first.json")
}

// steipete/CodexBar#3216
func TestOnePercentIsNotAFullPool(t *testing.T) {
	checkNamed(t, "opencode-go-one-percent.json", "claude-classic.json")
}

// nesquena/hermes-webui#6825
func TestCodexWindowsAreNamedByLengthNotBySlot(t *testing.T) {
	for name, want := range map[string]string{
		"codex-weekly-in-primary.json": "7d 1% for 151h45m0s",
		"codex-30-day-primary.json":    "30d 55% for 574h0m0s, 7d 20% for 118h0m0s",
	} {
		if got := outline(read(t, "codex", "", 200, samples.File(t, "usage/"+name))); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

// Yeachan-Heo/oh-my-claudecode#2609
func TestMiniMaxCountsFollowTheEndpointsPath(t *testing.T) {
	checkNamed(t, "minimax-counts-are-remaining.json", "minimax-counts-are-used.json", "minimax-percent-only.json")
}

// MoonshotAI/kimi-code#3951
func TestKimiTakesTheWorseFigureAndItsForbiddenIsQuota(t *testing.T) {
	checkNamed(t, "kimi-ratio-contradicts-counts.json", "kimi-weekly-403")
}

// router-for-me/CLIProxyAPI#1666
func TestCodexLimitEndsAtItsNamedReset(t *testing.T) {
	checkNamed(t, "codex-usage-limit-5h", "codex-usage-limit-relative-only")
}

// bozdemir/claude-usage-widget#11
func TestAThrottledPollIsNotABadLogin(t *testing.T) {
	body := samples.File(t, "usage/claude-poll-throttled.json")
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, body)
	})
	for _, v := range readers() {
		_, err := v.Reader(account(url)).Read(t.Context(), samples.Now())
		if refusal, ok := errors.AsType[*quota.PollError](err); !ok || refusal.Auth || refusal.RetryAfter != time.Hour {
			t.Errorf("%s: error = %#v, want a wait of an hour", v.Name, err)
		}
	}
}

// steipete/CodexBar#1161
func TestAnExpiredTokenIsLeftForItsOwnToolToRenew(t *testing.T) {
	var sent []string
	intercept(t, func(r *http.Request) string {
		sent = append(sent, r.URL.String()+" "+r.Header.Get("Authorization")+" "+r.Header.Get("Anthropic-Beta"))
		return `{"five_hour":{"utilization":5}}`
	})
	home := scratchHome(t)
	login := account("")
	login.Credential, login.Env, login.ReadToken = nil, []string{"HOME=" + string(home)}, true
	reader := vendor(t, "claude").Reader(login)

	home.write(t, ".claude/.credentials.json", `{"claudeAiOauth":{"accessToken":"old","refreshToken":"once","expiresAt":1794311000000}}`)
	if got := outline(reader.Read(t.Context(), samples.Now())); got != "unknown" || len(sent) > 0 {
		t.Fatalf("with an expired token: %s, after asking %v", got, sent)
	}
	home.write(t, ".claude/.credentials.json", `{"claudeAiOauth":{"accessToken":"new","refreshToken":"once","expiresAt":1794399000000}}`)
	got := outline(reader.Read(t.Context(), samples.Now()))
	if want := []string{"https://api.anthropic.com/api/oauth/usage Bearer new oauth-2025-04-20"}; got != "5h 5%" || !slices.Equal(sent, want) {
		t.Errorf("with a renewed token: %s, after asking %v", got, sent)
	}
}

// diegosouzapw/OmniRoute#9504
func TestGeminiMinuteIsNotItsDay(t *testing.T) {
	checkNamed(t, "gemini-per-minute", "gemini-per-day-long-delay")
}
