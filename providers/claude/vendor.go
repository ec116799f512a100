// Package claude knows the Claude plan, and Claude Code, the only program that may work on it.
package claude

import (
	"context"
	_ "embed"
	"net/http"
	"slices"
	"strings"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/login"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes the Claude plan. Its terms keep its tokens for Anthropic's own programs, so a
// login that opencode holds does not count, and Claude Code's token is read only on request.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "claude",
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"claude"}, KeyEnv: []string{"CLAUDE_CODE_OAUTH_TOKEN"}, OAuth: true, Stored: stored, Fix: "claude auth login",
		}},
		Reader:  reader,
		Dialect: dialect.New(classify),
	}
}

// reader asks the CLI. It uses the token endpoint only for an account that opts in, or that names an address.
func reader(account adapter.Account) quota.Reader {
	if account.Command != "" && !account.ReadToken && account.UsageURL == "" {
		return cliReader(account)
	}
	endpoint := usage.Endpoint{Parse: parseUsage, Sign: func(header http.Header, _ adapter.Credential) {
		header.Set("Anthropic-Beta", "oauth-2025-04-20")
	}}
	if account.ReadToken {
		endpoint.URL = "https://api.anthropic.com/api/oauth/usage"
		account.Credential = withStoredToken(account)
	}
	return endpoint.Reader(account)
}

const loginSource = "Claude Code's login"

// stored reports a login without taking its token. On macOS the token is in the keychain, and only
// the CLI's settings tell of it.
func stored(getenv func(string) string) (adapter.Credential, bool) {
	var file struct{ ClaudeAiOauth, OauthAccount *struct{} }
	login.Read(login.Folder(getenv, "CLAUDE_CONFIG_DIR", ".claude"), ".credentials.json", &file)
	if file.ClaudeAiOauth == nil {
		login.Read(login.Folder(getenv, "CLAUDE_CONFIG_DIR", ""), ".claude.json", &file)
	}
	return adapter.Credential{OAuth: true, Source: loginSource}, file.ClaudeAiOauth != nil || file.OauthAccount != nil
}

// withStoredToken returns the account's credential where it has a secret, and else the CLI's
// current access token.
func withStoredToken(account adapter.Account) func(context.Context) (adapter.Credential, bool) {
	getenv := func(name string) string {
		for _, pair := range slices.Backward(account.Env) {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
	return func(ctx context.Context) (adapter.Credential, bool) {
		if account.Credential != nil {
			if credential, found := account.Credential(ctx); found && credential.Secret != "" {
				return credential, true
			}
		}
		var file struct {
			ClaudeAiOauth struct {
				AccessToken adapter.Secret
				ExpiresAt   wire.Number
			}
		}
		login.Read(login.Folder(getenv, "CLAUDE_CONFIG_DIR", ".claude"), ".credentials.json", &file)
		token := file.ClaudeAiOauth
		return adapter.Credential{Secret: token.AccessToken, OAuth: true, Expires: token.ExpiresAt.UnixMilli(), Source: loginSource}, token.AccessToken != ""
	}
}
