// Package demo is a scratch world for the real broker and runner: scripted vendors on loopback, a
// scripted agent, and a small repository. It needs git and a shell, and touches nothing of the user's.
package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/route/route/config"
	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/standin"
	"github.com/route/route/internal/standin/agent"
	"github.com/route/route/registry"
)

// Notice is said wherever the demo's data is shown.
const Notice = "The broker and the runner are real. The vendors, their models and the agent are scripted stand-ins on loopback."

// settings has three plans. Two are read as their vendors' are, and one is counted here.
const settings = `discover = false
providers.agent.type = "standin"
pools.zai = { vendor = "zai", key_env = "ZAI_API_KEY", usage_url = "%[1]s/zai/usage", rates = [] }
pools.opencode_go = { vendor = "opencode-go", key_env = "OPENCODE_API_KEY", usage_url = "%[1]s/go/usage" }
pools.openai.windows = [{ name = "7d", length = "7d", limit = 900 }]
models = [
  { match = "zai-coding-plan/*", pool = "zai", weight = 3 },
  { match = "opencode-go/*", pool = "opencode_go", weight = 2 },
  { match = "openai/*", pool = "openai" },
]
`

// A World is the demo's own home, project and vendors.
type World struct {
	// Root holds all of it, and Project is the repository.
	Root, Project string
	Vendor        *standin.Vendor
	// Runner runs jobs in the world, in this process.
	Runner *run.Runner

	agent *agent.Agent
	// reset is when Z.AI's five-hour window ends, and spent is set once its limit has hit.
	reset time.Time
	spent atomic.Bool
}

// Start builds a world in a new temporary folder. Of the user's environment it takes only path, to find git.
func Start(ctx context.Context, path string) (_ *World, err error) {
	w := &World{reset: time.Now().Add(2*time.Hour + 8*time.Minute)}
	if w.Root, err = os.MkdirTemp("", "route-demo-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.Close())
		}
	}()
	if w.Vendor, err = standin.Start(); err != nil {
		return nil, err
	}
	w.Project = filepath.Join(w.Root, "fizzbuzz")
	w.Runner = &run.Runner{
		State: filepath.Join(w.Root, ".local", "state", "route"), Open: w.Open,
		Env: []string{"HOME=" + w.Root, "PATH=" + path, "GIT_CONFIG_NOSYSTEM=1", "ZAI_API_KEY=stand-in-zai-key", "OPENCODE_API_KEY=stand-in-go-key"},
	}
	w.agent = &agent.Agent{URL: w.Vendor.URL}
	for _, id := range []string{"zai-coding-plan/" + first, "opencode-go/" + second, "openai/" + reviewer} {
		w.agent.Models = append(w.agent.Models, registry.Model{ID: id, Tools: true, Input: []string{"text"}, Output: []string{"text"}})
	}
	w.Vendor.Handle("GET /zai/usage", w.serveZaiUsage)
	w.Vendor.Handle("GET /go/usage", w.serveGoUsage)
	w.script()
	for name, content := range map[string]string{
		".config/route/config.toml": fmt.Sprintf(settings, w.Vendor.Origin), "fizzbuzz/count.sh": counter, "fizzbuzz/test.sh": test,
	} {
		path := filepath.Join(w.Root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return nil, err
		}
	}
	return w, w.commit(ctx)
}

func (w *World) commit(ctx context.Context) error {
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=Demo", "-c", "user.email=demo@localhost", "commit", "-m", "Count"}} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir, git.Env = w.Project, w.Runner.Env
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("the demo needs git, for its scratch repository: %w %s", err, output)
		}
	}
	return nil
}

// Open returns an App on the world's store, which the caller closes.
func (w *World) Open(ctx context.Context, dir string) (*setup.App, error) {
	return w.openAt(ctx, dir, time.Now)
}

func (w *World) openAt(ctx context.Context, dir string, now func() time.Time) (*setup.App, error) {
	cfg, err := config.Load(config.Options{Dir: dir, Env: w.Runner.Env})
	if err != nil {
		return nil, err
	}
	return setup.Open(ctx, cfg, setup.Options{Now: now, Types: []adapter.ProviderType{w.agent.Type("standin")}})
}

// Close stops the vendors and removes the world.
func (w *World) Close() error {
	if w.Vendor != nil {
		w.Vendor.Close()
	}
	return os.RemoveAll(w.Root)
}

// serveZaiUsage shows a plan that is half used, and about to lose the other half.
func (w *World) serveZaiUsage(reply http.ResponseWriter, _ *http.Request) {
	used := 6000
	if w.spent.Load() {
		used = 12000
	}
	fmt.Fprintf(reply, `{"code":200,"success":true,"data":{"level":"pro","limits":[
		{"type":"CREDIT_LIMIT","unit":3,"number":5,"usage":12000,"currentValue":%d,"nextResetTime":%d},
		{"type":"CREDIT_LIMIT","unit":6,"number":1,"usage":60000,"currentValue":27000,"nextResetTime":%d}]}}`,
		used, w.reset.UnixMilli(), w.reset.Add(20*time.Hour).UnixMilli())
}

// serveGoUsage shows a plan that is fuller, and has weeks to go.
func (w *World) serveGoUsage(reply http.ResponseWriter, _ *http.Request) {
	meter := func(percent int, after time.Duration) string {
		return fmt.Sprintf(`{"status":"ok","percent":%d,"resetsAt":%q}`, percent, w.reset.Add(after).UTC().Format(time.RFC3339))
	}
	fmt.Fprintf(reply, `{"usage":{"rolling":%s,"weekly":%s,"monthly":%s}}`, meter(4, 2*time.Hour), meter(15, 5*day), meter(20, 23*day))
}
