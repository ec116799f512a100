// Package codex knows the ChatGPT plan, and the Codex CLI that works on it.
package codex

import (
	_ "embed"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/login"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes the ChatGPT plan. An OpenAI API key is another vendor, and another pool.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "codex",
		Defaults: defaults,
		Logins:   []adapter.Login{{Pools: []string{"openai"}, Opencode: []string{"openai"}, OAuth: true, Stored: stored, Fix: "codex login"}},
		Reader:   reader,
		Dialect:  dialect.New(classify),
	}
}

// reader asks the CLI, so that route need not hold its token. With no CLI, or with an address of the
// user's, it asks the endpoint that the CLI would.
func reader(account adapter.Account) quota.Reader {
	endpoint := usage.Endpoint{URL: "https://chatgpt.com/backend-api/wham/usage", Sign: signUsage, Parse: parseUsage}.Reader(account)
	if account.Command == "" || account.UsageURL != "" {
		return endpoint
	}
	return cliReader{account, endpoint}
}

func signUsage(header http.Header, credential adapter.Credential) {
	if credential.AccountID != "" {
		header.Set("ChatGPT-Account-Id", credential.AccountID)
	}
}

// stored returns the access token of the CLI's ChatGPT login.
func stored(getenv func(string) string) (adapter.Credential, bool) {
	var file struct {
		AuthMode string `json:"auth_mode"`
		APIKey   string `json:"OPENAI_API_KEY"`
		Tokens   struct {
			Access    string `json:"access_token"`
			AccountID string `json:"account_id"`
		}
	}
	login.Read(login.Folder(getenv, "CODEX_HOME", ".codex"), "auth.json", &file)
	// The CLI bills a key that it holds beside the tokens, unless the file says otherwise.
	if file.Tokens.Access == "" || file.APIKey != "" && !strings.HasPrefix(file.AuthMode, "chatgpt") {
		return adapter.Credential{}, false
	}
	return adapter.Credential{
		Secret: adapter.Secret(file.Tokens.Access), OAuth: true, AccountID: file.Tokens.AccountID,
		Expires: tokenExpiry(file.Tokens.Access), Source: "Codex's login",
	}, true
}

// tokenExpiry reads the end of a JSON Web Token, or returns the zero time.
func tokenExpiry(token string) time.Time {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct{ Exp wire.Number }
	_ = wire.Decode(string(text), &claims)
	return claims.Exp.Unix()
}
