package quota

import (
	"slices"
	"strings"
	"time"
)

// A counter is the calls counted against one [Limit] since its last reset.
type counter struct {
	Name     string    `json:"name"`
	Calls    float64   `json:"calls"`
	ResetsAt time.Time `json:"resets_at"`
}

// counter returns the limit's counter, or false if its window is not running at now.
func (a *account) counter(limit Limit, now time.Time) (counter, bool) {
	for _, c := range a.Counters {
		if c.Name == limit.Name && now.Before(c.ResetsAt) {
			return c, true
		}
	}
	return counter{Name: limit.Name, ResetsAt: limit.nextReset(now)}, false
}

// spending is the money billed to a pool in one calendar month.
type spending struct {
	Month time.Time `json:"month"`
	USD   float64   `json:"usd"`
}

func (s spending) at(now time.Time) spending {
	year, month, _ := now.UTC().Date()
	if start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); start.After(s.Month) {
		return spending{Month: start}
	}
	return s
}

// Record adds an entry to the history and, unless it is an outcome, counts its calls against the
// pool. Each call takes cost from the pool's windows.
// Calls of ours were answered, so they close the model's breakers that were waiting for a probe.
func (tx *Tx) Record(pool *Pool, entry Entry, cost float64) {
	tx.record(pool, entry, cost, false)
	if a := tx.edit(pool.Name); entry.Kind == EntryUse && entry.Calls > 0 {
		a.Breakers = slices.DeleteFunc(a.Breakers, func(b breaker) bool { return !b.open(tx.now) && b.Scope.Covers(bareName(entry.Model)) })
	}
}

// record is Record for calls that were, or were not, held by a lease while they were made.
func (tx *Tx) record(pool *Pool, entry Entry, cost float64, leased bool) {
	entry.At, entry.Pool = tx.now, pool.Name
	tx.entries = append(tx.entries, entry)
	a := tx.edit(pool.Name)
	if entry.Kind == EntryOutcome {
		tx.track(entry)
		return
	}
	if entry.CostUSD > 0 {
		a.Spending = a.Spending.at(tx.now)
		a.Spending.USD += entry.CostUSD
	}
	calls := float64(entry.Calls) * cost
	if calls <= 0 {
		return
	}
	a.CountedAt = tx.now
	if entry.Kind == EntryOwner {
		a.Demand.addOwners(tx.now, tx.now, calls)
	} else if a.Demand.add(tx.now, calls); !pool.Prepaid {
		tx.document().Work.add(tx.now, calls, entry.Tier == "heavy")
	}
	for _, limit := range pool.Limits {
		c, _ := a.counter(limit, tx.now)
		c.Calls += calls
		a.Counters = append(slices.DeleteFunc(a.Counters, func(old counter) bool { return old.Name == c.Name }), c)
	}
	for i := range a.Meters {
		if m := &a.Meters[i]; m.Scope.Covers(bareName(entry.Model)) {
			m.count(calls, leased, tx.now)
		}
	}
}

// bareName returns a model's id without its provider.
func bareName(id string) string {
	_, name, _ := strings.Cut(id, "/")
	return name
}
