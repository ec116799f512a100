package router_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/route/route/quota"
	"github.com/route/route/router"
)

// busyMarket returns models of eight families, spread over eight pools of two windows each, and a
// state with four weeks of work, of one owner's use and of the outcomes of ten models.
func busyMarket(models int) (roster *router.Roster, state *quota.State, now time.Time) {
	families := []string{"glm", "mimo", "gpt", "claude", "minimax", "kimi", "gemini", "qwen"}
	var setup router.Setup
	for i := range families {
		pool := plain(fmt.Sprint("pool", i))
		pool.Limits = []quota.Limit{
			{Name: "5h", Length: 5 * time.Hour, Calls: 2000, Anchor: monday},
			{Name: "7d", Length: week, Calls: 10_000, Anchor: monday.Add(time.Duration(i) * 20 * time.Hour)},
		}
		setup.Pools = append(setup.Pools, pool)
	}
	ids := make([]string, models)
	for i := range ids {
		ids[i] = fmt.Sprintf("pool%d/%s-%d", i%8, families[(i+i/8)%8], i)
	}
	state, now = &quota.State{}, monday
	for i := range 4 * 7 * 24 {
		now = now.Add(time.Hour)
		tx, pool := state.Begin(now), &setup.Pools[i%8].Pool
		tx.Record(pool, quota.Entry{Kind: quota.EntryUse, Tier: "heavy", Usage: quota.Usage{Calls: 200}}, 1)
		tx.Record(&setup.Pools[3].Pool, quota.Entry{Kind: quota.EntryOwner, Usage: quota.Usage{Calls: 20}}, 1)
		tx.Record(pool, quota.Entry{Kind: quota.EntryOutcome, Model: ids[i%10], Role: router.RoleImplement, Accepted: i%7 > 0, Usage: quota.Usage{Calls: 30}}, 1)
		state = tx.State()
	}
	return router.NewRoster(new(withPoolRules(setup)), catalogOf(ids...), now), state, now
}

// One decision with pairing, forecast and evidence, in which every model is ranked for both roles.
func BenchmarkDecide(b *testing.B) {
	for _, models := range []int{10, 100, 500, 5000} {
		b.Run(fmt.Sprint(models, "_models"), func(b *testing.B) {
			roster, state, now := busyMarket(models)
			b.ReportAllocs()
			for b.Loop() {
				decision, err := roster.Decide(state, router.Request{Review: router.ReviewRequired}, now)
				if err == nil {
					_, err = decision.Holds()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestADecisionAllocatesNoMoreOftenForMoreModels(t *testing.T) {
	allocations := func(models int) float64 {
		roster, state, now := busyMarket(models)
		return testing.AllocsPerRun(5, func() { _, _ = roster.Decide(state, router.Request{}, now) })
	}
	if few, many := allocations(100), allocations(2000); many > few+2 {
		t.Errorf("%v allocations for 100 models, but %v for 2,000", few, many)
	}
}
