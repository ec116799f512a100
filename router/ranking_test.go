package router_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/route/route/internal/testenv"
	"github.com/route/route/quota"
	"github.com/route/route/quota/sqlite"
	"github.com/route/route/router"
)

// Excluding a model that is not listed changes nothing, except that every model is filtered by itself.
func TestJudgingByKindAgreesWithFilteringEachModel(t *testing.T) {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "route.db"), func() time.Time { return monday })
	testenv.Must(t, err)
	ledger := quota.NewLedger(store)
	defer ledger.Close()
	rapid.Check(t, func(rt *rapid.T) {
		flag := func(name string) bool { return rapid.IntRange(0, 4).Draw(rt, name) == 0 }
		setup := router.Setup{Pools: []router.Pool{counted("a", 30), counted("b", 100), plain("c")}, Agents: map[string]string{"agent": "agent"}}
		var ids []string
		for i := range rapid.IntRange(1, 30).Draw(rt, "models") {
			ids = append(ids, fmt.Sprintf("%s/%s-%d", rapid.SampledFrom([]string{"a", "b", "c"}).Draw(rt, "pool"),
				rapid.SampledFrom([]string{"glm", "gpt", "nameless"}).Draw(rt, "family"), i))
		}
		catalog := catalogOf(ids...)
		for i := range catalog.Models {
			m := &catalog.Models[i]
			m.Free, m.Trains, m.Retired = flag("free"), flag("trains"), flag("retired")
			if flag("expired") {
				m.Expires = new(monday.Add(-time.Hour))
			}
			if flag("chats") {
				m.Provider = "chat"
			}
			if flag("own rule") {
				setup.Rules = append(setup.Rules, router.Rule{Match: m.ID, Pool: m.ID[:1], Tiers: bothTiers[:1+i%2], Weight: float64(1 + i%3)})
			}
			if flag("excluded") {
				setup.Policy.Exclude.Models = append(setup.Policy.Exclude.Models, m.ID)
			}
		}
		if flag("chained") {
			setup.Policy.ImplementChain = []string{"*/gpt-*", "b/*"}
		}
		broker := router.New(router.Options{Ledger: ledger, Registry: &world{catalog: catalog}, Setup: withPoolRules(setup)})
		request := router.Request{Tier: rapid.SampledFrom(bothTiers).Draw(rt, "tier"), Public: flag("public"), Job: flag("job")}
		if flag("review") {
			request.Review = router.ReviewOnly
		}
		byKind, err := broker.Recommend(t.Context(), request)
		request.Exclude.Models = []string{"not-listed"}
		oneByOne, _ := broker.Recommend(t.Context(), request)
		if err != nil || asJSON(byKind) != asJSON(oneByOne) {
			rt.Fatalf("%v\nby kind: %s\none by one: %s", err, asJSON(byKind), asJSON(oneByOne))
		}
	})
}

func TestModelsOfEqualMeritKeepTheOrderOfTheRules(t *testing.T) {
	setup := router.Setup{Pools: []router.Pool{counted("a", 500), counted("b", 500)}}
	for _, id := range []string{"a/glm-1", "b/gpt-1", "a/glm-2", "b/gpt-2"} {
		setup.Rules = append(setup.Rules, router.Rule{Match: id, Pool: id[:1], Tiers: bothTiers})
	}
	newWorldWith(t, setup, catalogOf("a/glm-1", "a/glm-2", "b/gpt-1", "b/gpt-2")).wantRanking(router.Request{}, "a/glm-1 b/gpt-1 a/glm-2 b/gpt-2")
}
