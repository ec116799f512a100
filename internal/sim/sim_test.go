package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/route/route/internal/testenv"
	"github.com/route/route/router"
)

var both = []router.Tier{router.Heavy, router.Light}

// A habit is the shape of a made-up scenario's demand.
type habit struct {
	// load is demand as a share of supply.
	load float64
	// Jobs come in the hours from start, and the owner from 9 to 19.
	start, hours Seconds
	poll         Seconds
}

// invent returns five weeks on five plans, of which two take only light work and the first has an owner.
func invent(seed uint64, h habit) *Scenario {
	random, s, supply := rand.New(rand.NewPCG(seed, 0)), &Scenario{}, 0.0
	for i := range 5 {
		name, weekly := fmt.Sprint("plan", i), math.Round(3000+3000*random.Float64())
		s.Pools = append(s.Pools, Pool{Name: name, Poll: h.poll, Windows: []Window{
			{Length: 5 * hour, Limit: math.Round(weekly / 5), FirstReset: Seconds(random.IntN(int(5 * hour)))},
			{Length: week, Limit: weekly, FirstReset: Seconds(random.IntN(int(week)))},
		}})
		s.Models = append(s.Models, Model{ID: name + "/model", Pool: name, Family: fmt.Sprint("family", i), Tiers: both[i/3:]})
		supply += weekly / 7
	}
	for today := range 35 {
		busy := math.Exp(0.5*random.NormFloat64()) * []float64{1.1, 1.1, 1.1, 1.1, 1.1, 0.3, 0.3}[today%7]
		within := func(start, hours Seconds) Seconds {
			return Seconds(today)*day + start*hour + Seconds(random.IntN(int(hours*hour)))
		}
		for range int(busy * s.Pools[0].Windows[1].Limit / 14 / 30) {
			s.Events = append(s.Events, Event{At: within(9, 10), Owner: "plan0", Calls: 10 + random.IntN(40)})
		}
		for range int(busy * supply * (h.load - 0.1) / 60) {
			calls := 20 + random.IntN(56)
			s.Events = append(s.Events, Event{At: within(h.start, h.hours), Job: both[random.IntN(2)], Calls: calls, ReviewCalls: calls / 4})
		}
	}
	slices.SortStableFunc(s.Events, func(x, y Event) int { return cmp.Compare(x.At, y.At) })
	return s
}

func mustReplay(t *testing.T, s *Scenario) Result {
	t.Helper()
	result, err := Replay(t.Context(), s)
	testenv.Must(t, err)
	return result
}

func TestThePlannerStaysAheadOfSpareCallsPerDay(t *testing.T) {
	plain := rules()[slices.IndexFunc(rules(), func(r rule) bool { return r.name == spareCalls })]
	for name, h := range map[string]habit{
		"office hours":          {load: 0.85, start: 8, hours: 12},
		"night work":            {load: 0.85, start: 21, hours: 9},
		"bursts":                {load: 0.7, start: 13, hours: 2},
		"overload":              {load: 1.3, start: 8, hours: 12},
		"late rounded readings": {load: 0.85, start: 8, hours: 12, poll: hour / 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var served, lockedOut [2]float64
			for seed := range uint64(3) {
				s := invent(seed, h)
				theirs, err := replay(t.Context(), s, plain.name, plain.follow)
				testenv.Must(t, err)
				for i, result := range []Result{mustReplay(t, s), theirs} {
					served[i], lockedOut[i] = served[i]+float64(result.ServedCalls), lockedOut[i]+float64(result.LockedOutCalls)
				}
			}
			t.Logf("served %.3f and locked out %.2f of the plain rule's calls", served[0]/served[1], lockedOut[0]/lockedOut[1])
			// In overload any rule empties every pool, so the two are level there.
			if served[0] < 0.999*served[1] || lockedOut[0] > 0.5*lockedOut[1] {
				t.Errorf("served %v and locked out %v, the planner's first", served, lockedOut)
			}
		})
	}
}

func TestDecisionsDependOnNeitherTheFutureNorNames(t *testing.T) {
	s := invent(7, habit{load: 0.9, start: 8, hours: 12})
	s.Events = s.Events[:600]
	all := mustReplay(t, s).Decisions

	text, err := json.Marshal(s)
	testenv.Must(t, err)
	renamed, err := Parse(strings.NewReplacer(`"plan1"`, `"claude"`, `"plan2"`, `"alibaba"`).Replace(string(text)))
	testenv.Must(t, err)
	renamed.Events = renamed.Events[:300]
	if early := mustReplay(t, renamed).Decisions; len(early) < 100 || !reflect.DeepEqual(early, all[:len(early)]) {
		t.Error("the decisions changed")
	}
}

const twoPlans = `{
	"pools": [
		{"name": "soon", "windows": [{"name": "7d", "length_s": 604800, "limit": 100, "first_reset_s": 7200}]},
		{"name": "late", "windows": [{"name": "7d", "length_s": 604800, "limit": 200, "first_reset_s": 600000}]}],
	"models": [
		{"id": "late/gpt", "pool": "Late", "tiers": ["Heavy", "light"]},
		{"id": "soon/x", "pool": "soon", "family": "glm", "tiers": ["heavy", "light"]}],
	"events": [%s]}`

func TestAJobNeedsRoomForBothHalvesAndAResetRenewsIt(t *testing.T) {
	s, err := Parse(fmt.Sprintf(twoPlans, `
		{"t": 0, "job": "heavy", "calls": 60, "review_calls": 10},
		{"t": 1, "owner": "soon", "calls": 41},
		{"t": 2, "owner": "soon", "calls": 35},
		{"t": 3, "job": "heavy", "calls": 60, "review_calls": 6},
		{"t": 4, "job": "LIGHT", "calls": 60, "review_calls": 5},
		{"t": 7199, "job": "light", "calls": 131},
		{"t": 7199, "job": "light", "calls": 130},
		{"t": 7200, "job": "light", "calls": 100}`))
	testenv.Must(t, err)
	result := mustReplay(t, s)
	got, _ := json.Marshal(result.Decisions)
	want := `[{"implementer":"soon/x","reviewer":"late/gpt"},null,{"implementer":"late/gpt","reviewer":"soon/x"},null,` +
		`{"implementer":"late/gpt","reviewer":null},{"implementer":"soon/x","reviewer":null}]`
	if string(got) != want || result.ServedCalls != 400 || result.LockedOutCalls != 41 || result.RefusedJobs != 2 {
		t.Errorf("got %s, %+v", got, result)
	}
}

func TestABadScenarioIsRefusedWithItsPlace(t *testing.T) {
	events := func(text string) string { return fmt.Sprintf(twoPlans, text) }
	for text, want := range map[string]string{
		"":   "not a scenario",
		"{}": `"pools"`,
		strings.Replace(events(""), `"limit": 100`, `"limit": 0`, 1):             "pools[0]: windows[0]",
		strings.Replace(events(""), `"name": "late"`, `"name": "SOON"`, 1):       "pools[1]",
		strings.Replace(events(""), `"pool": "soon"`, `"pool": "gone"`, 1):       `models[1]: there is no pool "gone"`,
		events(`{"t": 5, "job": "huge", "calls": 1}`):                            "heavy or light",
		events(`{"t": 5, "calls": 1}`):                                           `"job" or "owner"`,
		events(`{"t": 5, "job": "light", "calls": -1}`):                          "events[0]: calls",
		events(`{"t": 5, "job": "light", "calls": 1}, {"t": 4, "job": "light"}`): "events[1]: t must",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fmt.Sprintf(twoPlans, `{"t": 0, "job": "heavy", "calls": 9, "review_calls": 3}, {"t": 1e5, "owner": "soon", "calls": 9}, {"t": 3e9, "job": "light", "calls": 1}`))
	f.Add(`{"pools": [{"name": "a", "poll_s": 1}], "models": [{"id": "x", "pool": "a", "tiers": ["light"]}], "events": [{"job": "light", "calls": 1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		results, err := Compare(t.Context(), s)
		testenv.Must(t, err)
		for _, result := range results {
			if len(result.Decisions) != result.Jobs || result.Jobs != results[0].Jobs {
				t.Errorf("%+v has %d decisions", result, len(result.Decisions))
			}
		}
	})
}
