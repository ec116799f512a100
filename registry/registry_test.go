package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/route/route/registry"
)

type listFunc func(context.Context) ([]registry.Model, error)

func (f listFunc) List(ctx context.Context) ([]registry.Model, error) { return f(ctx) }

// A shop is a source whose answer a test sets.
type shop struct {
	models []registry.Model
	err    error
	calls  atomic.Int32
}

func selling(ids ...string) *shop {
	s := &shop{}
	for _, id := range ids {
		s.models = append(s.models, registry.Model{ID: id})
	}
	return s
}

func (s *shop) List(context.Context) ([]registry.Model, error) {
	s.calls.Add(1)
	return s.models, s.err
}

// A machine is one cache folder and one clock.
type machine struct {
	dir string
	now time.Time
}

func newMachine(t testing.TB) *machine {
	return &machine{t.TempDir(), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}
}

func (m *machine) open(sources ...registry.Source) *registry.Registry {
	return registry.New(m.dir, sources, func() time.Time { return m.now })
}

func (m *machine) pass(d time.Duration) { m.now = m.now.Add(d) }

func refresh(t testing.TB, r *registry.Registry) *registry.Catalog {
	t.Helper()
	if err := r.Refresh(t.Context(), false); err != nil {
		t.Error(err)
	}
	return r.Catalog()
}

func ids(c *registry.Catalog) string {
	var all []string
	for _, m := range c.Models {
		all = append(all, m.ID)
	}
	return strings.Join(all, " ")
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFailingSourceKeepsItsListAndBacksOff(t *testing.T) {
	m, a, b := newMachine(t), selling("a/2", "a/1", "a/1", "a/", "a/\x1b[2J"), selling("b/1")
	sources := []registry.Source{{Provider: "a", Lister: a}, {Provider: "b", Lister: b}}
	same(t, "", ids(m.open(sources...).Catalog()))
	same(t, "a/1 a/2 b/1", ids(refresh(t, m.open(sources...))))
	first := m.now

	m.pass(time.Hour)
	a.err, b.models = errors.New("down"), selling("b/2").models
	refresh(t, m.open(sources...))
	catalog := refresh(t, m.open(sources...))
	same(t, "a/1 a/2 b/2", ids(catalog))
	same(t, registry.List{Provider: "a", FetchedAt: first, TriedAt: m.now, DueAt: m.now.Add(5 * time.Second), Err: "down"}, catalog.Lists[0])
	same(t, int32(2), a.calls.Load())

	m.pass(5 * time.Second)
	same(t, m.now.Add(10*time.Second), refresh(t, m.open(sources...)).Lists[0].DueAt)
	m.pass(10 * time.Second)
	a.err = nil
	same(t, "", refresh(t, m.open(sources...)).Lists[0].Err)
	same(t, int32(2), b.calls.Load())
}

func TestSourcesAreFetchedSideBySideWithinTheirLimits(t *testing.T) {
	var meeting sync.WaitGroup
	meeting.Add(2)
	meet := listFunc(func(context.Context) ([]registry.Model, error) {
		meeting.Done()
		meeting.Wait()
		return []registry.Model{{ID: "a/1"}}, nil
	})
	hang := listFunc(func(ctx context.Context) ([]registry.Model, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	catalog := refresh(t, newMachine(t).open(registry.Source{Provider: "hung", Lister: hang, Timeout: time.Millisecond},
		registry.Source{Provider: "a", Lister: meet}, registry.Source{Provider: "b", Lister: meet}))
	same(t, "a/1", ids(catalog))
	same(t, "no complete answer within 1ms", catalog.Lists[0].Err)
}

func TestCallersShareOneFetch(t *testing.T) {
	m, a := newMachine(t), selling("a/1")
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() { same(t, "a/1", ids(refresh(t, m.open(registry.Source{Provider: "a", Lister: a})))) })
	}
	group.Wait()
	same(t, int32(1), a.calls.Load())
}

func TestACancelledRefreshBlamesNoSource(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newMachine(t).open(registry.Source{Provider: "a", Lister: listFunc(func(context.Context) ([]registry.Model, error) {
		cancel()
		return nil, ctx.Err()
	})})
	same(t, true, errors.Is(r.Refresh(ctx, false), context.Canceled))
	same(t, registry.List{Provider: "a"}, r.Catalog().Lists[0])
}

func TestAServerSeesAnotherProcessRefresh(t *testing.T) {
	m, a := newMachine(t), selling("a/1")
	source := registry.Source{Provider: "a", Lister: a}
	server := m.open(source)
	before := refresh(t, server)
	m.pass(time.Minute)
	same(t, true, server.Catalog() == before)

	a.models = selling("a/2").models
	same(t, nil, m.open(source).Refresh(t.Context(), true))
	m.pass(time.Second)
	same(t, "a/2", ids(server.Catalog()))
	same(t, "a/1", ids(before))
}

func TestWhatMakesAListDueAtOnce(t *testing.T) {
	files := func(m *machine) []string {
		paths, _ := filepath.Glob(filepath.Join(m.dir, "*", "*"))
		return paths
	}
	for name, change := range map[string]func(*machine, *registry.Source){
		"another URL":      func(_ *machine, s *registry.Source) { s.Identity = "elsewhere" },
		"a new login":      func(_ *machine, s *registry.Source) { s.Stamp = func() string { return "two logins" } },
		"a clock set back": func(m *machine, _ *registry.Source) { m.pass(-time.Hour) },
		"a cut file":       func(m *machine, _ *registry.Source) { _ = os.Truncate(files(m)[0], 2) },
		"a changed byte": func(m *machine, _ *registry.Source) {
			data, _ := os.ReadFile(files(m)[0])
			_ = os.WriteFile(files(m)[0], []byte(strings.Replace(string(data), "a/1", "a/9", 1)), 0o600)
		},
		"no usable folder": func(m *machine, _ *registry.Source) { m.dir = files(m)[0] },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			source := registry.Source{Provider: "a", Lister: selling("a/1"), Stamp: func() string { return "one login" }}
			refresh(t, m.open(source))
			source.Lister = selling("a/2")
			same(t, "a/1", ids(refresh(t, m.open(source))))
			change(m, &source)
			same(t, "a/2", ids(refresh(t, m.open(source))))
		})
	}
}

func TestOneIDFromTwoProviders(t *testing.T) {
	const id = "openrouter/z-ai/glm-5.3"
	m := newMachine(t)
	seller := &shop{models: []registry.Model{{ID: id, Price: &registry.Price{Input: 2}, Strength: new(70.0), Expires: &m.now, Variants: []string{"low"}}}}
	agent := &shop{models: []registry.Model{{ID: id, Price: &registry.Price{Input: 1}, Tools: true, Context: 9, Variants: []string{"max"}}}}
	catalog := refresh(t, m.open(registry.Source{Provider: "openrouter", Lister: seller}, registry.Source{Provider: "opencode", Lister: agent, Agent: true}))
	same(t, []registry.Model{{
		ID: id, Provider: "opencode", Family: "glm", Lineages: []string{"glm"}, Input: []string{}, Output: []string{}, Tools: true, Context: 9,
		Variants: []string{"max"}, Price: &registry.Price{Input: 2}, Strength: new(70.0), Expires: &m.now,
	}}, catalog.Models)
}

func TestFactsSurviveTheCache(t *testing.T) {
	m := newMachine(t)
	source := registry.Source{Provider: "r", Lister: &shop{models: []registry.Model{
		{ID: "r/acme/zorp"},
		{ID: "r/acme/zorp:free", Free: true, Price: &registry.Price{}},
	}}}
	fetched := refresh(t, m.open(source))
	same(t, []string{"unknown", "acme"}, []string{fetched.Models[0].Family, fetched.Models[1].Family})
	cached := m.open(source).Catalog()
	same(t, fetched, cached)
	encoded, _ := json.Marshal(cached.Models[0])
	same(t, true, strings.Contains(string(encoded), `"lineages":[]`))
}

func BenchmarkLoad600Models(b *testing.B) {
	m, a := newMachine(b), &shop{}
	for i := range 600 {
		a.models = append(a.models, registry.Model{
			ID: fmt.Sprintf("a/z-ai/glm-%d-flash", i), Title: "Z.ai: GLM Flash", Input: []string{"text", "image"}, Output: []string{"text"},
			Variants: []string{"low", "high"}, Context: 200_000, Price: &registry.Price{Input: 1.4, Output: 4.4}, Strength: new(70.1), Released: &m.now,
		})
	}
	source := registry.Source{Provider: "a", Lister: a}
	refresh(b, m.open(source))
	for b.Loop() {
		if len(m.open(source).Catalog().Models) != 600 {
			b.Fatal("the cache was not read")
		}
	}
}
