package openai

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/route/route/internal/adapter"
)

func TestList(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `{"data": [{"id": "org/glm-5"}, {"id": "text-embedding-3"}, {"id": "gpt-4o-mini-tts"}]}`,
			"lab/org/glm-5 [text]; lab/text-embedding-3 [embeddings]; lab/gpt-4o-mini-tts [speech]; <nil>"},
		{200, `{"data": [{"id": "a", "created": 1.7e9, "permission": {}}]}`, "lab/a [text]; <nil>"},
		{200, `{"data": []}`, "<nil>"},
		{200, `{}`, "did not answer with a list of models"},
		{200, `{"data": [1]}`, "did not answer with a list of models"},
		{200, `<html>`, "did not answer with a list of models"},
		{401, `{"error": {"message": "Incorrect API key: planted"}}`, "HTTP 401: check the key in LAB_KEY"},
		{307, ``, "HTTP 307: check providers.lab.base_url"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/models" || r.Header.Get("Authorization") != "Bearer planted" {
				t.Errorf("asked for %s", r.URL)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		models, err := Provider().Lister(adapter.Provider{Name: "lab", BaseURL: server.URL + "/v1", Key: "planted", KeyEnv: "LAB_KEY"}).List(t.Context())
		server.Close()
		var got strings.Builder
		for _, m := range models {
			fmt.Fprint(&got, m.ID, " ", m.Output, "; ")
		}
		if fmt.Fprint(&got, err); !strings.HasSuffix(got.String(), c.want) {
			t.Errorf("%d %s: got %s", c.status, c.body, &got)
		}
	}
}
