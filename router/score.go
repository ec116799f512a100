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
	price  price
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
	bandFailing
	bandOrchestrator
)

// A merit is what places a model in a ranking. The models of one pool mostly have the same.
type merit struct {
	// link is its place in the role's chain, which comes before all else.
	link int
	band band
	// cost is the price of one accepted job, or zero without a plan.
	cost float64
	// yield is score, scaled down for a model that takes more calls than usual to an accepted job.
	yield float64
	// score is spare calls of this model per day.
	score float64
	// calls is what the role would hold.
	calls int
}

func (d *Decision) score(c *candidate, r *role) merit {
	p, record := &d.pools[c.pool], r.record(c)
	m := merit{link: r.link(c), band: d.band(c, record), score: p.perDay, calls: r.callsOf(c)}
	cost, effort := d.cost(c), record.perAccepted(r.typical())/float64(r.typical())
	if p.paid(c) {
		m.score = 0
	} else if m.score > 0 && cost > 0 {
		m.score /= cost
	}
	if m.cost, m.yield = p.price.total*cost*effort, m.score/effort; m.score <= 0 {
		m.yield = (m.score - 1) * effort
	}
	return m
}

func (d *Decision) band(c *candidate, record record) band {
	switch p := &d.pools[c.pool]; {
	case p.Orchestrator:
		return bandOrchestrator
	case record.failing():
		return bandFailing
	case p.paid(c):
		return bandPrepaid
	case !p.sized():
		return bandUnknown
	case p.perDay >= 0, d.planned && p.price.total < d.dearestSpare:
		// A pool that is busy only because it is the cheapest stays ahead of dearer ones.
		return bandSpare
	default:
		return bandShort
	}
}

// compare is negative if m ranks before other.
func (m *merit) compare(other *merit) int {
	switch {
	case m.link != other.link:
		return m.link - other.link
	case m.band != other.band:
		return int(m.band - other.band)
	case m.cost != other.cost:
		return cmp.Compare(m.cost, other.cost)
	}
	return cmp.Compare(other.yield, m.yield)
}
