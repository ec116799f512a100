package testenv

import "path/filepath"

var buildClaude = builder("./internal/standin/claude", "claude-standin.test")

// Claude puts a stand-in for Claude Code on the world's PATH as "claude", logged in to a plan. It
// lists exactly the named models, each with the efforts "low" and "high", all served by the
// OpenAI-compatible API at baseURL. It reads its usage from /api/oauth/usage there.
func (w *World) Claude(baseURL string, models ...string) {
	w.t.Helper()
	w.Link("claude", buildClaude(w.t))
	w.Write(filepath.Join(w.Home, ".claude", "standin.json"), w.encode(map[string]any{"url": baseURL, "models": models}))
	w.Write(filepath.Join(w.Home, ".claude.json"), `{"oauthAccount": {"emailAddress": "user@example.com"}}`)
}
