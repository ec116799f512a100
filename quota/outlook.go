package quota

import (
	"sort"
	"time"
)

// An Outlook is where one window is heading, if its pool goes on being used as it has been.
type Outlook struct {
	Window   string
	ResetsAt time.Time
	// RunsOutAt is when the window will be full, or zero if it lasts until its reset.
	RunsOutAt time.Time
	// Unused is the fraction of the window that will be left at its reset.
	Unused float64
}

// Outlook returns that of the shared window which will run out first or, if none will, of the
// longest. It returns false for a pool that is full, or has no window with a known reset.
func (s *State) Outlook(pool *Pool, now time.Time) (outlook Outlook, found bool) {
	status := s.Status(pool, now)
	for i := range status.Gauges {
		g := &status.Gauges[i]
		if g.Void || g.Scope != ScopePool || g.ResetsAt.IsZero() {
			continue
		}
		if g.Full() {
			return Outlook{}, false
		}
		next := g.outlook(now, s.expectedUse(&status, g))
		if outlook.RunsOutAt.IsZero() || !next.RunsOutAt.IsZero() && next.RunsOutAt.Before(outlook.RunsOutAt) {
			outlook, found = next, true
		}
	}
	return outlook, found
}

func (g *Gauge) outlook(now time.Time, use func(ahead time.Duration) float64) Outlook {
	outlook := Outlook{Window: g.Name, ResetsAt: g.ResetsAt}
	usedAfter := func(ahead time.Duration) float64 { return g.usedAfter(use(ahead)) }
	minutes := int(g.Left(now) / time.Minute)
	if full := sort.Search(minutes, func(m int) bool { return usedAfter(time.Duration(m)*time.Minute) >= g.FullAt }); full < minutes {
		outlook.RunsOutAt = now.Add(time.Duration(full) * time.Minute)
	} else {
		outlook.Unused = max(1-usedAfter(g.Left(now)), 0)
	}
	return outlook
}

// expectedUse returns the calls that a pool will take in a time ahead: the owner's by their own
// rhythm, and the rest of last week's rate by the rhythm of our work.
func (s *State) expectedUse(status *Status, g *Gauge) func(ahead time.Duration) float64 {
	d, now := &s.account(status.Pool.Name).Demand, status.Now
	if now.Sub(d.Since) < minRecord || g.Confidence == Unknown {
		// The window's own pace so far says more than so short a record, or one in nominal calls.
		perDay := g.Used * g.Calls / days(max(g.span()-g.Left(now), min(g.span()/2, day)))
		return func(ahead time.Duration) float64 { return perDay * days(ahead) }
	}
	owner, _ := d.Owner.forecast(d.Since, now)
	work, rhythmic := s.Forecast(now)
	ours := max(status.CallsPerDay-owner.PerDay, 0)
	return func(ahead time.Duration) float64 {
		if rhythmic {
			return owner.Calls(ahead) + ours*work.Calls(ahead)/work.PerDay
		}
		return owner.Calls(ahead) + ours*days(ahead)
	}
}

// Course returns the outlook of one gauge of a status, and the fraction of that window that will
// have been used at any time ahead, until its reset.
func (s *State) Course(status *Status, g *Gauge) (outlook Outlook, usedAfter func(ahead time.Duration) float64) {
	use := s.expectedUse(status, g)
	return g.outlook(status.Now, use), func(ahead time.Duration) float64 { return g.usedAfter(use(ahead)) }
}

func (g *Gauge) usedAfter(calls float64) float64 { return g.Used + (g.Held+calls)/g.Calls }
