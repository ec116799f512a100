package providers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/quota"
)

// A variant is an error that is not among the samples. Its answer is "class", then " until " and a
// time in UTC if it ends, then " on " and the scope if that is not the class's usual one.
type variant struct {
	status             int
	header, body, want string
}

func coded(code, message string) string {
	return fmt.Sprintf(`{"error":{"code":%q,"message":%q}}`, code, message)
}

func typed(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
}

func describe(fault quota.Fault) string {
	text := string(fault.Class)
	if !fault.Until.IsZero() {
		text += " until " + fault.Until.UTC().Format(time.DateTime)
	}
	if usual := (errorSample{Class: fault.Class}).scope(); fault.Scope != usual {
		text += " on " + string(fault.Scope)
	}
	return text
}

func checkVariants(t *testing.T, name string, variants ...variant) {
	t.Helper()
	dialect := vendor(t, name).Dialect
	for _, v := range variants {
		got := describe(dialect(quota.Reply{Model: askedModel, Status: v.status, Header: headers(v.header), Body: v.body, At: samples.Now()}))
		if got != v.want {
			t.Errorf("%s: %d %q %s\n got %s\nwant %s", name, v.status, v.header, v.body, got, v.want)
		}
	}
}

// Each code decides, though its status and its wording say something else.
func TestCodesDecide(t *testing.T) {
	zai := map[quota.Class]string{
		quota.QuotaExhausted: "1304 1308 1310 1316 1317 1318 1319 1320 1321", quota.RateLimited: "1302 1303", quota.Overloaded: "1305 1312",
		quota.NoCredit: "1113 1309 1314", quota.Auth: "1000 1001 1002 1003 1004 1313 1315", quota.ModelGone: "1211 1311", quota.BadRequest: "1210 1214 1261 1301",
	}
	minimax := map[quota.Class]string{
		quota.QuotaExhausted: "2056", quota.RateLimited: "2062 1002 1039 1041", quota.Overloaded: "2064", quota.NoCredit: "1008",
		quota.Auth: "1004 2049", quota.ModelGone: "2061", quota.BadRequest: "2013 1026",
	}
	gateway := map[quota.Class]string{
		quota.QuotaExhausted: "GoUsageLimitError FreeUsageLimitError BlackUsageLimitError", quota.RateLimited: "RateLimitError", quota.Auth: "AuthError",
		quota.NoCredit: "CreditsError", quota.ModelGone: "ModelError RegionError DataPolicyError FreeTierError",
	}
	const code, kind = `{"error":{"code":"%s","message":"Insufficient balance"}}`, `{"error":{"type":"%s","message":"Rate limit exceeded"}}`
	for _, c := range []struct {
		vendor, body string
		status       int
		codes        map[quota.Class]string
	}{
		{"zai", code, 429, zai},
		{"zhipu", `{"error":{"code":%s,"message":"x"}}`, 429, zai},
		{"zai", `{"code":%s,"msg":"x","success":false}`, 200, zai},
		{"zai", `[%s][x][20261110]`, 0, zai},
		{"minimax", `{"base_resp":{"status_code":%s,"status_msg":"x"}}`, 200, minimax},
		{"minimax", typed("api_error", "messages[1008] is over the usage limit (%s)"), 500, minimax},
		{"opencode-go", kind, 401, gateway},
		{"opencode-zen", kind, 403, gateway},
		{"openai", `{"error":{"type":"insufficient_quota","code":"%s"}}`, 429, map[quota.Class]string{
			quota.QuotaExhausted: "organization_spend_limit_exceeded api_key_spend_limit_exceeded organization_usage_limit_exceeded", quota.RateLimited: "slow_down",
		}},
		{"codex", code, 401, map[quota.Class]string{quota.Auth: "refresh_token_reused refresh_token_invalidated", quota.Overloaded: "server_is_overloaded"}},
		{"copilot", code, 429, map[quota.Class]string{
			quota.QuotaExhausted: "user_weekly_rate_limited user_global_rate_limited:pro_plus", quota.NoCredit: "billing_not_configured",
		}},
		{"elevenlabs", `{"detail":{"code":"%s","message":"x"}}`, 402, map[quota.Class]string{quota.QuotaExhausted: "quota_exceeded", quota.Overloaded: "system_busy"}},
		{"alibaba", code, 429, map[quota.Class]string{quota.RateLimited: "insufficient_quota Throttling.RateQuota", quota.NoCredit: "Arrearage"}},
	} {
		for class, codes := range c.codes {
			for code := range strings.FieldsSeq(codes) {
				checkVariants(t, c.vendor, variant{c.status, "", fmt.Sprintf(c.body, code), string(class)})
			}
		}
	}
}

func TestZaiErrors(t *testing.T) {
	checkVariants(t, "zhipu",
		variant{429, "", coded("1308", "已达到 5 小时的使用上限。您的限额将在 2026-11-10 23:30:00 重置。"), "quota_exhausted until 2026-11-10 15:30:00"},
		variant{429, "", coded("1317", "Usage limit reached for the past 7 days. Resets at 2026-11-15 02:00:00."), "quota_exhausted until 2026-11-14 18:00:00"},
		variant{429, "Retry-After: 5", coded("1308", "Your limit will reset at 2026-11-10 21:00:00"), "quota_exhausted until 2026-11-10 13:00:00"},
		variant{429, "", coded("1308", "Your limit will reset at 2026-11-10 19:00:00"), "quota_exhausted"},
		variant{0, "", "Usage limit reached for 5 hour. Your limit will reset at 2026-11-10 21:00:00", "quota_exhausted until 2026-11-10 13:00:00"},
	)
}

func TestOpencodeErrors(t *testing.T) {
	checkVariants(t, "opencode-go",
		variant{429, "", typed("GoUsageLimitError", "5-hour usage limit reached. Resets in 2hr 15min."), "quota_exhausted until 2026-11-10 14:15:00"},
		variant{0, "", "Weekly usage limit reached. Resets in 5 days.", "quota_exhausted until 2026-11-16 00:00:00"},
		variant{0, "", "monthly usage limit reached. It will reset in 3 days 4 hours.", "quota_exhausted until 2026-11-13 16:00:00"},
		variant{401, "", typed("MonthlyLimitError", "x"), "quota_exhausted until 2026-12-01 00:00:00"},
		variant{401, "", typed("UserLimitError", "x"), "quota_exhausted until 2026-12-01 00:00:00"},
		variant{402, "", typed("error", "Error from provider (DeepSeek): Insufficient Balance"), "overloaded on asked-model"},
		variant{429, "", coded("1308", "Error from provider (Z.AI): Usage limit reached for 5 hour."), "rate_limited on asked-model"},
	)
}

// local writes a time on this machine's clock as variants do.
func local(month time.Month, day, hour, minute int) string {
	return time.Date(2026, month, day, hour, minute, 0, 0, time.Local).UTC().Format(time.DateTime)
}

func TestCodexErrors(t *testing.T) {
	limit := typed("usage_limit_reached", "The usage limit has been reached")
	soon := samples.Now().Add(3 * time.Hour).Local()
	checkVariants(t, "codex",
		variant{429, "Retry-After: 60", `{"error":{"type":"usage_limit_reached","resets_at":1794315600,"resets_in_seconds":5}}`, "quota_exhausted until 2026-11-10 13:00:00"},
		variant{429, "", `{"error":{"type":"usage_limit_reached","resets_at":1700000000,"resets_in_seconds":"60"}}`, "quota_exhausted until 2026-11-10 12:01:00"},
		variant{429, "", limit, "quota_exhausted"},
		variant{429, "x-codex-secondary-used-percent: 100|x-codex-secondary-window-minutes: 10080|x-codex-secondary-reset-at: 1794641400", limit, "quota_exhausted until 2026-11-14 07:30:00"},
		variant{429, "x-codex-rate-limit-reached-type: workspace_owner_credits_depleted", `{"error":{"type":"usage_limit_reached","resets_at":1794315600}}`, "quota_exhausted until 2026-11-10 13:00:00"},
		variant{429, "x-codex-active-limit: codex_bengalfox", limit, "quota_exhausted on asked-model"},
		variant{429, "x-codex-active-limit: codex_x|x-codex-x-limit-name: Asked", limit, "quota_exhausted on *asked*"},
		variant{429, "x-codex-active-limit: premium", limit, "quota_exhausted"},
		variant{200, "", "event: response.failed\ndata: " + `{"type":"response.failed","response":{"error":{"code":"server_is_overloaded","message":"x"}}}`, "overloaded"},
		variant{200, "", `data: {"type":"error","message":"Selected model is at capacity. Please try a different model."}`, "overloaded"},
		variant{0, "", "You’ve hit your usage limit. Visit the site or try again at Dec 28th, 2026 9:32 AM.", "quota_exhausted until " + local(12, 28, 9, 32)},
		variant{0, "", "You’ve hit your usage limit. Try again at " + soon.Format("3:04 PM."), "quota_exhausted until 2026-11-10 15:00:00"},
		variant{0, "", "You've hit your usage limit. Try again in 4 days 2 hours 9 minutes.", "quota_exhausted until 2026-11-14 14:09:00"},
		variant{0, "", "You've hit your usage limit for asked-model. Switch to another model now.", "quota_exhausted on *asked-model*"},
		variant{0, "", `{"type":"turn.failed","error":{"message":"Quota exceeded. Check your plan and billing details."}}`, "no_credit"},
		variant{0, "", "exceeded retry limit, last status: 429 Too Many Requests", "rate_limited"},
		variant{0, "", "unexpected status 401 Unauthorized: bad key, url: http://127.0.0.1:1/v1/responses", "auth"},
		variant{0, "", "We’re currently experiencing high demand, which may cause temporary errors.", "overloaded"},
		variant{0, "", "Reconnecting... waiting for network (Connection failed: error sending request)", "transport"},
	)
}

func TestClaudeErrors(t *testing.T) {
	unified := func(text string) string {
		return "anthropic-ratelimit-unified-" + strings.ReplaceAll(text, "|", "|anthropic-ratelimit-unified-")
	}
	limit := typed("rate_limit_error", "Error")
	checkVariants(t, "claude",
		variant{429, unified("5h-status: rejected|5h-reset: 1794321000|7d-status: rejected|7d-reset: 1794560400|reset: 1794321000"), limit, "quota_exhausted until 2026-11-13 09:00:00"},
		variant{429, unified("5h-status: rejected|5h-reset: 1794321000|7d_oi-status: rejected|7d_oi-reset: 1794560400"), limit, "quota_exhausted until 2026-11-10 14:30:00"},
		variant{429, unified("status: rejected|representative-claim: seven_day_opus|reset: 1794560400"), limit, "quota_exhausted until 2026-11-13 09:00:00 on *opus*"},
		variant{429, unified("status: rejected") + "|Retry-After: 600", limit, "quota_exhausted until 2026-11-10 12:10:00"},
		variant{429, unified("status: allowed|overage-status: rejected|reset: 1794560400"), limit, "rate_limited"},
		variant{529, unified("status: allowed|reset: 1794560400"), typed("overloaded_error", "x"), "overloaded"},
		variant{0, "", `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","rateLimitType":"five_hour","resetsAt":1794321000}}`, "quota_exhausted until 2026-11-10 14:30:00"},
		variant{0, "", "You've hit your limit · resets 2:10pm (America/Sao_Paulo)", "quota_exhausted until 2026-11-10 17:10:00"},
		variant{429, "", "You've hit your session limit · resets 7am (America/Sao_Paulo)", "quota_exhausted until 2026-11-11 10:00:00"},
		variant{0, "", "You've hit your limit · resets 12am (Asia/Kolkata)", "quota_exhausted until 2026-11-10 18:30:00"},
		variant{0, "", "You've hit your limit · resets 12:30pm (UTC)", "quota_exhausted until 2026-11-10 12:30:00"},
		variant{0, "", "You've hit your limit · resets 12pm (UTC)", "quota_exhausted"},
		variant{0, "", "You've hit your limit · resets 3pm (Nowhere/Land)", "quota_exhausted"},
		variant{0, "", "You've hit your limit · resets Apr 10 at 7am (America/New_York)", "quota_exhausted until 2027-04-10 11:00:00"},
		variant{0, "", "You've hit your weekly limit · resets Mon 12:00am (Europe/Berlin)", "quota_exhausted until 2026-11-15 23:00:00"},
		variant{0, "", "You've hit your Opus limit · resets Nov 13, 9am", "quota_exhausted until " + local(11, 13, 9, 0) + " on *opus*"},
		variant{0, "", "Claude AI usage limit reached|1794321000", "quota_exhausted until 2026-11-10 14:30:00"},
		variant{429, "", "API Error: Server is temporarily limiting requests (not your usage limit)", "rate_limited"},
		variant{0, "", "Not logged in · Please run /login", "auth"},
	)
}

func TestAPIKeyErrors(t *testing.T) {
	checkVariants(t, "openai",
		variant{429, "Retry-After: 60", coded("rate_limit_exceeded", "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 90000."), "bad_request"},
		variant{429, "", coded("rate_limit_exceeded", "Please try again in 1m30s."), "rate_limited until 2026-11-10 12:01:30"},
		variant{429, "x-ratelimit-remaining-requests: 0|x-ratelimit-reset-requests: 6m0s|x-ratelimit-remaining-tokens: 9|x-ratelimit-reset-tokens: 9m", coded("rate_limit_exceeded", "x"), "rate_limited until 2026-11-10 12:06:00"},
	)
	checkVariants(t, "anthropic",
		variant{400, "", typed("invalid_request_error", "You have reached your specified workspace API usage limits. You will regain access on 2026-11-20 at 08:30 UTC."), "quota_exhausted until 2026-11-20 08:30:00"},
		variant{429, "", `{"error":{"type":"rate_limit_error","message":"x","details":{"error_code":"enforced_spend_limit_reached"}}}`, "quota_exhausted until 2026-12-01 00:00:00"},
		variant{429, "anthropic-ratelimit-output-tokens-remaining: 0|anthropic-ratelimit-output-tokens-reset: 2026-11-10T12:00:58Z", typed("rate_limit_error", "x"), "rate_limited until 2026-11-10 12:00:58"},
		variant{402, "", typed("billing_error", "x"), "no_credit"},
		variant{404, "", typed("not_found_error", "File not found"), "bad_request"},
	)
	checkVariants(t, "deepseek",
		variant{401, "", coded("invalid_request_error", "x"), "auth"},
		variant{503, "", coded("rate_limit_error", "x"), "overloaded"},
		variant{400, "", coded("invalid_request_error", "Model Not Exist"), "model_gone"},
	)
	checkVariants(t, "elevenlabs",
		variant{422, "", `{"detail":[{"loc":["body","text"],"msg":"field required","type":"missing"}]}`, "bad_request"},
		variant{404, "", `{"detail":"Not Found"}`, "bad_request"},
		variant{400, "", `{"detail":{"status":"model_not_found","message":"x"}}`, "model_gone"},
		variant{401, "", `{"detail":{"status":"missing_permissions","message":"x"}}`, "auth on asked-model"},
	)
}

func TestOpenRouterErrors(t *testing.T) {
	source := func(name string) string {
		return `{"error":{"code":402,"message":"x","metadata":{"limit_source":"` + name + `"}}}`
	}
	generic := `{"error":{"code":429,"message":"Rate limit exceeded"}}`
	checkVariants(t, "openrouter",
		variant{402, "Retry-After: 12", source("openrouter_in_flight_budget"), "rate_limited until 2026-11-10 12:00:12"},
		variant{402, "", source("openrouter_key_limit"), "quota_exhausted"},
		variant{429, "X-RateLimit-Limit: 50|X-RateLimit-Reset: 1794355200000", generic, "quota_exhausted until 2026-11-11 00:00:00 on *:free"},
		variant{429, "X-RateLimit-Limit: 20|X-RateLimit-Reset: 1794312060000", generic, "rate_limited until 2026-11-10 12:01:00 on *:free"},
		variant{0, "", "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000", "quota_exhausted until 2026-11-11 00:00:00 on *:free"},
		variant{403, "", coded("403", "Key limit exceeded (monthly limit)"), "quota_exhausted until 2026-12-01 00:00:00"},
		variant{403, "", coded("403", "Your input was flagged"), "bad_request"},
		variant{200, "", `{"choices":[{"finish_reason":"error","error":{"code":502,"message":"x"}}]}`, "overloaded on asked-model"},
	)
}

func TestOtherPlansErrors(t *testing.T) {
	checkVariants(t, "minimax",
		variant{0, "", "weekly usage limit reached, resets at 2026-11-16T00:00:00+08:00 (2056)", "quota_exhausted until 2026-11-15 16:00:00"},
	)
	checkVariants(t, "mimo", variant{403, "", coded("403", "region"), "auth"})
	checkVariants(t, "kimi",
		variant{429, "", typed("rate_limit_error", "You've reached your usage limit for this period"), "quota_exhausted"},
		variant{403, "", typed("access_terminated_error", "Access terminated"), "auth"},
	)
	checkVariants(t, "copilot",
		variant{429, "Retry-After: 14400", coded("user_weekly_rate_limited:pro", "x"), "quota_exhausted until 2026-11-10 16:00:00"},
		variant{429, "Retry-After: 60", coded("user_model_rate_limited", "x"), "rate_limited until 2026-11-10 12:01:00 on asked-model"},
		variant{429, "x-ratelimit-exceeded: quota_exceeded", coded("rate_limited", "Too many requests"), "quota_exhausted"},
	)
	checkVariants(t, "alibaba",
		variant{429, "", coded("throttling", "month allocated quota exceeded."), "quota_exhausted"},
		variant{429, "", coded("throttling", "usage allocated quota exceeded."), "rate_limited"},
		variant{0, "", "You exceeded your current quota, please check your plan and billing details.", "rate_limited"},
	)
}

func TestGeminiErrors(t *testing.T) {
	exhausted := func(details string) string {
		return `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota","details":[` + details + `]}}`
	}
	checkVariants(t, "gemini",
		variant{429, "", exhausted(`{"violations":[{"quotaId":"TokensPerMinute"},{"quotaId":"RequestsPerDay"}]}`), "quota_exhausted until 2026-11-11 08:00:00 on asked-model"},
		variant{429, "", exhausted(`{"violations":[{"quotaId":"TokensPerMinute"}]},{"retryDelay":"7s"}`), "rate_limited until 2026-11-10 12:00:07 on asked-model"},
		variant{429, "", exhausted(`{"reason":"QUOTA_EXHAUSTED","metadata":{"quotaResetDelay":"20m"}}`), "quota_exhausted until 2026-11-10 12:20:00 on asked-model"},
		variant{429, "", exhausted(""), "rate_limited on asked-model"},
		variant{400, "", `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT"}}]`, "auth"},
		variant{402, "", coded("402", "Your prepayment credits are depleted."), "no_credit"},
		variant{404, "", coded("404", "x"), "model_gone"},
	)
	summer := time.Date(2026, time.July, 1, 6, 0, 0, 0, time.UTC)
	body := exhausted(`{"violations":[{"quotaId":"RequestsPerDay","quotaDimensions":{"model":"named"}}]}`)
	got := describe(vendor(t, "gemini").Dialect(quota.Reply{Status: 429, Body: body, At: summer}))
	if want := "quota_exhausted until 2026-07-01 07:00:00 on named"; got != want {
		t.Errorf("in summer time, and with no model given: %s, want %s", got, want)
	}
}

func TestGenericTellsQuotaByTheWait(t *testing.T) {
	checkVariants(t, "generic",
		variant{429, "Retry-After: 300", "", "rate_limited until 2026-11-10 12:05:00"},
		variant{429, "Retry-After: 301", "", "quota_exhausted until 2026-11-10 12:05:01"},
		variant{429, "Retry-After: Fri, 01 Jan 2027 00:00:00 GMT", coded("rate_limit_exceeded", "x"), "quota_exhausted until 2027-01-01 00:00:00"},
		variant{429, "Retry-After: 20", "Quota exceeded for this minute", "rate_limited until 2026-11-10 12:00:20"},
		variant{0, "", "Rate limit reached. Try again in 2 hours.", "quota_exhausted until 2026-11-10 14:00:00"},
		variant{429, "", coded("insufficient_quota", "x"), "no_credit"},
	)
}
