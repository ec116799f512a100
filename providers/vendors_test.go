// Package providers_test holds every vendor to the same promises, through what it exports.
package providers_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/providers/kimi"
	"github.com/route/route/providers/mimo"
	"github.com/route/route/providers/minimax"
	"github.com/route/route/providers/openai"
	"github.com/route/route/providers/opencodego"
	"github.com/route/route/providers/opencodezen"
	"github.com/route/route/providers/openrouter"
	"github.com/route/route/providers/zai"
	"github.com/route/route/quota"
)

func vendors() []adapter.Vendor {
	return []adapter.Vendor{
		zai.Vendor(), zai.Zhipu(), opencodego.Vendor(), opencodezen.Vendor(), codex.Vendor(), openai.Vendor(),
		claude.Vendor(), anthropic.Vendor(), minimax.Vendor(), mimo.Vendor(), kimi.Vendor(), copilot.Vendor(),
		alibaba.Vendor(), deepseek.Vendor(), gemini.Vendor(), elevenlabs.Vendor(), openrouter.Vendor(), generic.Vendor(),
	}
}

func vendor(t testing.TB, name string) adapter.Vendor {
	t.Helper()
	for _, v := range vendors() {
		if v.Name == name {
			return v
		}
	}
	t.Fatalf("no vendor is named %q", name)
	return adapter.Vendor{}
}

const testKey = "made-up.credential.0123456789"

func holding(credential adapter.Credential) func(context.Context) (adapter.Credential, bool) {
	return func(context.Context) (adapter.Credential, bool) { return credential, true }
}

func account(usageURL string) adapter.Account {
	return adapter.Account{UsageURL: usageURL, Credential: holding(adapter.Credential{Secret: testKey})}
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// read polls a server that gives one reply, at one path.
func read(t *testing.T, name, path string, status int, body string) (quota.Reading, error) {
	t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/usage"
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		w.WriteHeader(max(status, http.StatusOK))
		_, _ = io.WriteString(w, body)
	})
	return vendor(t, name).Reader(account(url+path)).Read(t.Context(), samples.Now())
}
