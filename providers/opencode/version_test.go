package opencode

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
	"github.com/route/route/internal/testenv"
)

func TestAnUnusableOpencodeIsExplained(t *testing.T) {
	for _, c := range []struct{ name, script, config, want string }{
		{name: "newer", script: "echo opencode v3.0.0", want: `"3.0.0", and route drives opencode 1 and 2`},
		{name: "crash", script: `[ "$1" = --version ] && echo 1.19.5 || { echo no port >&2; exit 3; }`, want: "no port"},
		{name: "config", script: "echo 1.19.5", config: `{"apiKey": planted}`, want: "$OPENCODE_CONFIG_CONTENT is not a JSON object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := testenv.NewWorld(t)
			command := w.Write("opencode", "#!/bin/sh\n"+c.script+"\n")
			testenv.Must(t, os.Chmod(command, 0o700))
			env := agentcli.Env(w.Env).With(configVariable, c.config)
			p := program{adapter.Provider{Command: command, Env: env, StateDir: filepath.Join(w.Home, "state")}}
			_, err := p.Start(t.Context(), adapter.SessionSpec{Dir: w.Dir, Scratch: t.TempDir(), Env: env, Models: []string{glm}})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "planted") {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if left, _ := filepath.Glob(filepath.Join(w.Home, ".local/share/opencode/route/*")); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestASessionIDIsNeverAPattern(t *testing.T) {
	root := t.TempDir()
	made, err := newFolder(root)
	testenv.Must(t, err)
	testenv.Must(t, made.label("ses_1"))
	for id, want := range map[string]folder{"ses_1": made, "ses_*": "", "session.db": "", "ses_1/..": "", "": ""} {
		got, _ := findFolder(root, id)
		same(t, id, got, want)
	}
}

func TestAServerThatIsNotReadyIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer slow.Close()
	s := &server{origin: slow.URL, client: slow.Client()}
	testenv.Must(t, s.call(t.Context(), "GET /api/model", nil, nil))
	same(t, "requests", asked.Load(), 3)
}
