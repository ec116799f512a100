package quota

import (
	"encoding/json"
	"time"
)

// leaseMemory is how long after its expiry a lease's id is remembered.
const leaseMemory = week

// A Lease holds calls for work under way, until it is settled or expires.
type Lease struct {
	ID        string        `json:"id"`
	Holds     []Hold        `json:"holds"`
	TTL       time.Duration `json:"ttl"`
	ExpiresAt time.Time     `json:"expires_at"`
	// Ended is set by the first settle or release.
	Ended bool `json:"ended,omitempty"`
	// Detail is its taker's own record of it.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// A Hold is one model's part in a lease.
type Hold struct {
	Pool  string `json:"pool"`
	Model string `json:"model"`
	Role  string `json:"role"`
	Calls int    `json:"calls"`
	// Cost is what each call takes from the pool's windows.
	Cost float64 `json:"cost"`
	// Used is the calls that were settled.
	Used int `json:"used,omitempty"`
}

// Name returns the model's id without its provider.
func (h *Hold) Name() string { return bareName(h.Model) }

// Live reports whether the lease still holds its calls at now.
func (l *Lease) Live(now time.Time) bool { return !l.Ended && now.Before(l.ExpiresAt) }

// byPool returns what the lease holds in each pool, where it counts as one lease.
func (l *Lease) byPool() map[string]held {
	sums := make(map[string]held, len(l.Holds))
	for _, h := range l.Holds {
		sums[h.Pool] = held{Expires: l.ExpiresAt.UnixMilli(), Calls: sums[h.Pool].Calls + float64(h.Calls)*h.Cost, Leases: 1}
	}
	return sums
}

// Lease returns a lease whose id was named to [Ledger.Update], if it exists.
func (tx *Tx) Lease(id string) (Lease, bool) {
	if lease, found := tx.leases[id]; found {
		return lease, true
	}
	lease, found := tx.known[id]
	return lease, found
}

func (tx *Tx) put(lease Lease) Lease {
	if tx.leases == nil {
		tx.leases = map[string]Lease{}
	}
	tx.leases[lease.ID] = lease
	return lease
}

// Hold holds a new lease's calls for its TTL, or a live one's for its TTL from now. The caller has
// checked that they fit.
func (tx *Tx) Hold(lease Lease) Lease {
	if before, renewed := tx.Lease(lease.ID); renewed {
		tx.unhold(before)
	}
	// Leases that expire close together share an instant, and so one entry of the state.
	step := min(max(lease.TTL/100, time.Millisecond), time.Second).Truncate(time.Millisecond)
	lease.ExpiresAt = tx.now.Add(lease.TTL + step - 1).Truncate(step)
	for pool, sum := range lease.byPool() {
		tx.edit(pool).Holds.add(sum)
	}
	for _, h := range lease.Holds {
		tx.edit(h.Pool).startProbe(&lease, h.Model, tx.now)
	}
	return tx.put(lease)
}

func (tx *Tx) unhold(lease Lease) {
	if lease.Live(tx.now) {
		for pool, sum := range lease.byPool() {
			tx.edit(pool).Holds.remove(sum)
		}
	}
}

// Answered says that a pool's vendor has answered a lease's work, which closes the breakers that
// the lease was probing.
func (tx *Tx) Answered(lease Lease, pool string) { tx.edit(pool).endProbe(lease.ID, true) }

// Settle ends a lease, expired or not, and counts what it used: one entry for each of its holds,
// against the pool that poolNamed returns. A lease that has ended stays as it is.
func (tx *Tx) Settle(lease Lease, used []Entry, poolNamed func(string) *Pool) Lease {
	if lease.Ended {
		return lease
	}
	tx.unhold(lease)
	lease.Ended, lease.Holds = true, append([]Hold(nil), lease.Holds...)
	for i, entry := range used {
		h := &lease.Holds[i]
		if h.Used = entry.Calls; entry.Usage != (Usage{}) {
			entry.Kind, entry.Model, entry.Role = EntryUse, h.Model, h.Role
			tx.record(poolNamed(h.Pool), entry, h.Cost, true)
			tx.Answered(lease, h.Pool)
		}
	}
	for _, h := range lease.Holds {
		a := tx.edit(h.Pool)
		a.endProbe(lease.ID, false)
		for i := range a.Meters {
			a.Meters[i].Absorbed = min(a.Meters[i].Absorbed, a.Holds.total().Calls)
		}
	}
	return tx.put(lease)
}
