package router

import (
	"cmp"
	"time"

	"github.com/route/route/quota"
)

// minHorizon is the least time that spare calls are spread over. Without it, a nearly empty window
// that resets in a minute would outscore everything.
const minHorizon = time.Hour

// A prospect is how a pool stands, and what it can spare.
type prospect struct {
	*Pool
	quota.Status
	// rate is what a call of weight 1 costs at this hour.
	rate float64
	// tightest is the shared window with the least to spare, or nil if none is known.
	tightest *quota.Gauge
	// perDay is that window's spare calls per day until its reset, net of the reserve, held calls
	// and demand. It is negative where the pool will run dry first.
	perDay float64
}

func newProspect(pool *Pool, state *quota.State, now time.Time) prospect {
	p := prospect{Pool: pool, Status: state.Status(&pool.Pool, now), rate: pool.CostAt(now)}
	for i := range p.Gauges {
		g := &p.Gauges[i]
		if g.Void || g.Scope != quota.ScopePool {
			continue
		}
		days := max(g.Left(now), minHorizon).Hours() / 24
		if perDay := g.Spare()/days - p.CallsPerDay; p.tightest == nil || perDay < p.perDay {
			p.tightest, p.perDay = g, perDay
		}
	}
	return p
}

// sized reports whether perDay is in real calls. Otherwise it only orders such pools among themselves.
func (p *prospect) sized() bool { return p.tightest != nil && p.tightest.Confidence != quota.Unknown }

func (p *prospect) paid(c *candidate) bool { return p.Prepaid && !c.Free }

// A band is a part of the ranking. Every model of one band comes before all of the next.
type band int8

const (
	bandSpare band = iota
	bandUnknown
	bandPrepaid
	bandShort
	bandOrchestrator
)

// A choice is a model that can take a role.
type choice struct {
	*candidate
	// calls is what the role would hold.
	calls int
	// link is its place in the role's chain, which comes before all else.
	link int
	band band
	// score is spare calls of this model per day.
	score float64
	// order is its place in the roster, which breaks ties: the earlier rule, then the newer model.
	order int
}

func (d *Decision) score(c *candidate, r *role, order int) choice {
	p := &d.pools[c.pool]
	scored := choice{candidate: c, calls: r.calls, link: r.link(c), score: p.perDay, order: order}
	if cost := d.cost(c); scored.score > 0 && cost > 0 {
		scored.score /= cost
	}
	switch {
	case p.Orchestrator:
		scored.band = bandOrchestrator
	case p.paid(c):
		scored.band = bandPrepaid
	case !p.sized():
		scored.band = bandUnknown
	case scored.score < 0:
		scored.band = bandShort
	}
	if p.paid(c) {
		scored.score = 0
	}
	return scored
}

func betterFirst(x, y choice) int {
	return cmp.Or(x.link-y.link, int(x.band-y.band), cmp.Compare(y.score, x.score), x.order-y.order)
}
