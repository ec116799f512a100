package quota

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain seeds the property tests, so that a run repeats. -rapid.seed on the command line wins.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

const machineLimit = 100

// A machine drives one pool through leases, readings and resets, beside a plain model of the truth.
type machine struct {
	pool   Pool
	state  *State
	leases map[string]Lease
	now    time.Time
	ids    []string
	// resetsAt is when the vendor's window ends, and settled the calls that were settled in it.
	resetsAt time.Time
	settled  int
	// made is, for each open lease, the calls that the vendor has seen in this window.
	made map[string]int
}

// apply runs one change, and passes the state through its stored form as a commit does.
func (m *machine) apply(t *rapid.T, change func(*Tx)) {
	tx := m.state.Begin(m.now)
	tx.known = m.leases
	change(tx)
	data, err := json.Marshal(tx.State().doc)
	if err == nil {
		m.state, err = decodeState(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(m.leases, tx.leases)
}

func (m *machine) some(t *rapid.T) Lease {
	if len(m.ids) == 0 {
		t.Skip("no lease yet")
	}
	return m.leases[rapid.SampledFrom(m.ids).Draw(t, "lease")]
}

// truth returns the calls that live leases hold, and all that is spent or promised in this window.
func (m *machine) truth() (held, taken int) {
	taken = m.settled
	for _, lease := range m.leases {
		if lease.Live(m.now) {
			held, taken = held+lease.Holds[0].Calls, taken+lease.Holds[0].Calls
		}
	}
	return held, taken
}

func (m *machine) Lease(t *rapid.T) {
	calls := rapid.IntRange(1, 60).Draw(t, "calls")
	_, taken := m.truth()
	status := m.state.Status(&m.pool, m.now)
	fits := status.Fits("model", float64(calls))
	if fits && taken+calls > machineLimit {
		t.Fatalf("%d calls were admitted with %d taken", calls, taken)
	}
	if m.pool.Poll == 0 && !fits && taken+calls <= machineLimit {
		t.Fatalf("%d calls were refused with only %d taken", calls, taken)
	}
	if !fits {
		return
	}
	lease := Lease{ID: fmt.Sprint(len(m.ids)), TTL: time.Duration(rapid.IntRange(1, 90).Draw(t, "ttl")) * time.Minute}
	lease.Holds, m.ids = []Hold{{Pool: m.pool.Name, Model: "p/model", Calls: calls, Cost: 1}}, append(m.ids, lease.ID)
	m.apply(t, func(tx *Tx) { tx.Hold(lease) })
}

func (m *machine) Renew(t *rapid.T) {
	if lease := m.some(t); lease.Live(m.now) {
		m.apply(t, func(tx *Tx) { tx.Hold(lease) })
	}
}

// Work has the vendor see some of a live lease's calls.
func (m *machine) Work(t *rapid.T) {
	if lease := m.some(t); lease.Live(m.now) {
		m.made[lease.ID] = rapid.IntRange(m.made[lease.ID], lease.Holds[0].Calls).Draw(t, "made")
	}
}

func (m *machine) Settle(t *rapid.T) {
	lease := m.some(t)
	used := rapid.IntRange(m.made[lease.ID], lease.Holds[0].Calls).Draw(t, "used")
	m.apply(t, func(tx *Tx) {
		tx.Settle(lease, []Entry{{Usage: Usage{Calls: used}}}, func(string) *Pool { return &m.pool })
	})
	if !lease.Ended {
		m.settled += used
		delete(m.made, lease.ID)
	}
}

func (m *machine) Read(t *rapid.T) {
	if m.pool.Poll == 0 {
		t.Skip("the pool is counted")
	}
	used := m.settled
	for _, calls := range m.made {
		used += calls
	}
	window := Window{Name: "5h", Length: 5 * time.Hour, Used: float64(used) / machineLimit, Calls: machineLimit, ResetsAt: m.resetsAt}
	m.apply(t, func(tx *Tx) { tx.Observe(&m.pool, Reading{Windows: []Window{window}}) })
}

// Wait lets leases expire and the window reset.
func (m *machine) Wait(t *rapid.T) {
	if m.now = m.now.Add(time.Duration(rapid.IntRange(1, 100).Draw(t, "minutes")) * time.Minute); !m.now.Before(m.resetsAt) {
		m.resetsAt, m.settled, m.made = m.resetsAt.Add(5*time.Hour), 0, map[string]int{}
	}
}

// Check finds leaks: the state holds exactly what the live leases do.
func (m *machine) Check(t *rapid.T) {
	if held, _ := m.truth(); math.Abs(m.state.Status(&m.pool, m.now).HeldCalls-float64(held)) > epsilon {
		t.Fatalf("the state holds %v calls, and the leases %d", m.state.Status(&m.pool, m.now).HeldCalls, held)
	}
}

func TestLeasesNeverOvershootOrLeak(t *testing.T) {
	start := time.Date(2026, 12, 21, 0, 0, 0, 0, time.UTC)
	for name, pool := range map[string]Pool{
		"counted": {Name: "p", Limits: []Limit{{Name: "5h", Length: 5 * time.Hour, Calls: machineLimit, Anchor: start}}},
		"polled":  {Name: "p", Poll: time.Minute, FullPct: 100},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			m := &machine{pool: pool, state: &State{}, leases: map[string]Lease{}, now: start, resetsAt: start.Add(5 * time.Hour), made: map[string]int{}}
			if pool.Poll > 0 {
				m.Read(t)
			}
			t.Repeat(rapid.StateMachineActions(m))
		}))
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"a/*", "A/b/c", true}, {"*", "", true}, {"a*a", "a", false}, {"*-flash", "x-flash-2", false}, {"a*b*c", "acbc", true}, {"a.b", "axb", false},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}
