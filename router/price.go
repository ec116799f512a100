package router

import (
	"math"

	"github.com/route/route/quota"
)

// The weights of a price were chosen on the scenarios that docs/choosing.md describes.
const (
	// burstWeight is what it costs to fill a window that only spreads use out, against 1 for the
	// window that holds the allowance: the calls are delayed or moved, not gone.
	burstWeight = 0.6
	// heavyWeight is how much dearer a pool is for being one of those that can take heavy work.
	heavyWeight = 1.1
	// ownerSurprise is calls that an owner may make at any hour, whatever their habit.
	ownerSurprise = 50
)

// A price is what one call costs a pool: roughly, the chance that it will be missed before a reset.
// Prices only compare pools with each other.
type price struct {
	total float64
	// dearest is the window that adds most to it, and work that window's share of the forecast work.
	dearest *quota.Gauge
	work    float64
	// owners is set where the owner's use adds more than work does.
	owners bool
}

// A market is the work to come, and the pools that can take it.
type market struct {
	work quota.Forecast
	// supply is the calls a day that all of them can keep up.
	supply float64
	// heavyPremium multiplies the price of those that can take heavy work.
	heavyPremium float64
}

// plan prices every pool of known size. With under a day of history it does nothing, and the score
// alone ranks.
func (d *Decision) plan(state *quota.State) {
	var m market
	if m.work, d.planned = state.Forecast(d.now); !d.planned {
		return
	}
	var heavySupply float64
	for i := range d.pools {
		if p, use := &d.pools[i], d.roster.uses[i]; p.priced() && use.ranked && (d.request.Public || use.private) {
			if m.supply += p.supply(); use.heavy {
				heavySupply += p.supply()
			}
		}
	}
	if d.planned = m.supply > 0; !d.planned {
		return
	}
	m.heavyPremium = 1 + heavyWeight*m.work.HeavyShare*m.supply/max(heavySupply, 1)
	for i := range d.pools {
		if p := &d.pools[i]; p.priced() {
			if p.price = m.price(p, d.roster.uses[i].heavy); p.perDay >= 0 && !p.Orchestrator && d.roster.uses[i].ranked {
				d.dearestSpare = max(d.dearestSpare, p.price.total)
			}
		}
	}
}

func (p *prospect) priced() bool { return p.sized() && !p.Prepaid }

// supply returns the calls a day that the pool can keep up.
func (p *prospect) supply() float64 {
	least := math.Inf(1)
	for i := range p.Gauges {
		if g := &p.Gauges[i]; g.Scope == quota.ScopePool {
			least = min(least, g.PerDay())
		}
	}
	return least
}

// price weighs what each window has left against what will be asked of it before its reset: the
// owner's use, and a share of all work in proportion to the pool's supply.
func (m *market) price(p *prospect, heavy bool) price {
	var sum price
	var most float64
	supply := p.supply()
	for i := range p.Gauges {
		g := &p.Gauges[i]
		if g.Scope != quota.ScopePool {
			continue
		}
		work := m.work.Calls(g.Left(p.Now)) * supply / m.supply
		// The owner draws on the reserve first.
		reserve := (1 - g.Ceiling) * g.Calls
		forWork := shortfall(work, g.Spare()-max(g.Owner-reserve, 0))
		if g.PerDay() > supply {
			forWork *= burstWeight
		}
		if heavy {
			forWork *= m.heavyPremium
		}
		var forOwner float64
		if g.Owner > 0 {
			forOwner = lockout(g.Owner+ownerSurprise, g.Spare()+reserve)
		}
		if sum.total += forWork + forOwner; forWork+forOwner >= most {
			most, sum.dearest, sum.work, sum.owners = forWork+forOwner, g, work, forOwner > forWork
		}
	}
	return sum
}

// shortfall is the chance that work which is expected to take some calls wants more than are left.
// It takes demand to be log-logistic, with a long tail: a half when the two are equal, and a fifth
// when twice as much is left.
func shortfall(expected, left float64) float64 {
	if left <= 0 {
		return 1
	}
	return expected * expected / (expected*expected + left*left)
}

// lockout is shortfall for the owner, whose use does not swell with what other pools turn away, and
// so has a shorter tail.
func lockout(expected, left float64) float64 {
	return shortfall(expected*expected, left*math.Abs(left))
}
