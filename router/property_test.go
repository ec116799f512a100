package router_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/route/route/quota"
	"github.com/route/route/registry"
	"github.com/route/route/router"
)

// TestMain seeds the property tests, so that a run repeats. -rapid.seed on the command line wins.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

var lineageSets = [][]string{{}, {"glm"}, {"mimo"}, {"qwen"}, {"deepseek"}, {"deepseek", "qwen"}}

// A scene is a random catalog and quota, with a plain restatement of who may do what.
type scene struct {
	setup   router.Setup
	catalog registry.Catalog
	poolOf  map[string]int
	// left is the calls that each pool has, after its reserve.
	left    []int
	request router.Request
	state   *quota.State
}

func drawScene(t *rapid.T) *scene {
	s := &scene{poolOf: map[string]int{}}
	tx := new(quota.State).Begin(monday)
	for i := range rapid.IntRange(1, 4).Draw(t, "pools") {
		pool, used := counted(fmt.Sprint("p", i), 100), rapid.IntRange(0, 100).Draw(t, "used")
		pool.ReservePct, pool.Cleared = rapid.SampledFrom([]float64{0, 0, 20}).Draw(t, "reserve"), rapid.IntRange(0, 5).Draw(t, "cleared") > 0
		tx.Record(&pool.Pool, quota.Entry{Kind: quota.EntryUse, Usage: quota.Usage{Calls: used}}, 1)
		left := 100 - used - int(pool.ReservePct)
		if rapid.IntRange(0, 7).Draw(t, "tripped") == 0 {
			tx.Trip(&pool.Pool, quota.Fault{Class: quota.QuotaExhausted, Until: monday.Add(time.Hour)}, monday)
			left = 0
		}
		s.setup.Pools, s.left = append(s.setup.Pools, pool), append(s.left, left)
	}
	for i := range rapid.IntRange(0, 10).Draw(t, "models") {
		pool, lineages := rapid.IntRange(0, len(s.left)-1).Draw(t, "pool"), rapid.SampledFrom(lineageSets).Draw(t, "lineages")
		model := registry.Model{ID: fmt.Sprintf("p%d/m%d", pool, i), Family: append(slices.Clone(lineages), "unknown")[0], Lineages: lineages}
		model.Free = rapid.IntRange(0, 3).Draw(t, "free") == 0
		s.catalog.Models, s.poolOf[model.ID] = append(s.catalog.Models, model), pool
	}
	s.request = router.Request{
		Calls: rapid.IntRange(1, 40).Draw(t, "calls"), ReviewCalls: rapid.IntRange(1, 20).Draw(t, "review calls"), Public: rapid.Bool().Draw(t, "public"),
		Exclude: router.Exclusions{
			Pools:    rapid.SampledFrom([][]string{nil, nil, {"p0"}}).Draw(t, "excluded pools"),
			Families: rapid.SampledFrom([][]string{nil, nil, {"qwen"}}).Draw(t, "excluded families"),
		},
	}
	s.setup, s.state = withPoolRules(s.setup), tx.State()
	return s
}

func overlap(x, y []string) bool {
	return slices.ContainsFunc(x, func(name string) bool { return slices.Contains(y, name) })
}

func (s *scene) may(m registry.Model, calls int) bool {
	pool, exclude := s.setup.Pools[s.poolOf[m.ID]], s.request.Exclude
	return s.left[s.poolOf[m.ID]] >= calls && (s.request.Public || pool.Cleared && !m.Free) && !slices.Contains(exclude.Pools, pool.Name) &&
		(exclude.Families == nil || len(m.Lineages) > 0 && !overlap(m.Lineages, exclude.Families))
}

func (s *scene) mayPair(i, r registry.Model) bool {
	calls := s.request.Calls
	if s.poolOf[i.ID] == s.poolOf[r.ID] {
		calls += s.request.ReviewCalls
	}
	return s.may(i, calls) && s.may(r, s.request.ReviewCalls) && len(i.Lineages) > 0 && len(r.Lineages) > 0 && !overlap(i.Lineages, r.Lineages)
}

func (s *scene) model(id string) registry.Model {
	return s.catalog.Models[slices.IndexFunc(s.catalog.Models, func(m registry.Model) bool { return m.ID == id })]
}

func TestADecisionTakesOnlyWhatTheRulesAllowAndMissesNoPair(t *testing.T) {
	outcomes := map[int]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t)
		var anyone, anyPair bool
		for _, i := range s.catalog.Models {
			anyone = anyone || s.may(i, s.request.Calls)
			anyPair = anyPair || slices.ContainsFunc(s.catalog.Models, func(r registry.Model) bool { return s.mayPair(i, r) })
		}
		decision, err := router.NewRoster(&s.setup, &s.catalog, monday).Decide(s.state, s.request, monday)
		if err != nil {
			t.Fatal(err)
		}
		holds, err := decision.Holds()
		outcomes[len(holds)]++
		switch {
		case anyone != (err == nil):
			t.Fatalf("someone can take it: %v, but the decision is %v, %v", anyone, holds, err)
		case anyPair != (len(holds) == 2):
			t.Fatalf("a pair exists: %v, but the decision is %v", anyPair, holds)
		case anyone && !s.may(s.model(holds[0].Model), s.request.Calls):
			t.Fatalf("%s may not take it", holds[0].Model)
		case anyPair && !s.mayPair(s.model(holds[0].Model), s.model(holds[1].Model)):
			t.Fatalf("%v may not be paired", holds)
		}
	})
	if len(outcomes) != 3 {
		t.Fatalf("the scenes gave only these numbers of holds: %v", outcomes)
	}
}
