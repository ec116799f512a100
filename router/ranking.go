package router

import (
	"slices"

	"github.com/route/route/quota"
)

// A choice is a model that can take a role.
type choice struct {
	*candidate
	*merit
}

func betterFirst(x, y choice) int {
	if order := x.compare(y.merit); order != 0 {
		return order
	}
	return x.order - y.order
}

// A kind is all that [role.considers], [Decision.filter] and [Decision.score] see of a model, but
// for its name, its lineages and its record. Hundreds of models are of a few kinds, so a decision
// judges one model of each.
type kind struct {
	pool, implementLink, reviewLink int
	provider                        string
	weight                          float64
	excluded                        cause
	heavy, light, free, trains      bool
	known, retired                  bool
	// expires is in Unix nanoseconds, or zero.
	expires int64
}

func (c *candidate) kind() kind {
	k := kind{c.pool, c.implementLink, c.reviewLink, c.Provider, c.weight, c.excluded, c.heavy, c.light, c.Free, c.Trains, c.known(), c.Retired, 0}
	if c.Expires != nil {
		k.expires = c.Expires.UnixNano()
	}
	return k
}

// tellsApart reports whether the filter may treat the models of the candidate's kind differently.
func (d *Decision) tellsApart(c *candidate, r *role) bool {
	p := &d.pools[c.pool]
	return r.pin != nil || len(d.request.Exclude.Models)+len(d.request.Exclude.Families)+len(d.request.Worked) > 0 || len(p.Breakers) > 0 ||
		slices.ContainsFunc(p.Gauges, func(g quota.Gauge) bool { return g.Scope != quota.ScopePool })
}

// A verdict is what a role makes of the models of one kind, or of one model that has a record.
type verdict struct {
	merit
	// considered and cause hold for all of them, unless they must be filtered oneByOne.
	considered, oneByOne bool
	cause                cause
	// ranked counts those that passed the filter.
	ranked int
	// next is the place in the ranking of the next of them. Verdicts of equal merit share it.
	next *int
}

// verdictOf returns the index of a candidate's verdict. Those of kinds come first, then those of records.
func (r *role) verdictOf(roster *Roster, order int) int {
	if r.recordOf != nil && r.recordOf[order] > 0 {
		return len(roster.kinds) + int(r.recordOf[order]) - 1
	}
	return roster.kindOf[order]
}

// judge returns the verdicts of a role.
func (d *Decision) judge(r *role) []verdict {
	verdicts := make([]verdict, len(d.roster.kinds)+max(len(r.records)-1, 0))
	for i := range verdicts {
		var c *candidate
		if i < len(d.roster.kinds) {
			c = d.roster.kinds[i]
		} else {
			c = r.records[i-len(d.roster.kinds)+1].model
		}
		v := &verdicts[i]
		if v.considered, v.oneByOne = r.considers(c), d.tellsApart(c, r); v.considered || v.oneByOne {
			v.cause, v.merit = d.filter(c, r), d.score(c, r)
		}
	}
	return verdicts
}

// place lays out the ranking as [betterFirst] orders it. It sorts only the verdicts, and then deals
// the models to their places in the roster's order. passed has those models' places in the roster.
func (d *Decision) place(r *role, verdicts []verdict, passed []int32) []choice {
	sorted := make([]*verdict, 0, len(verdicts))
	for i := range verdicts {
		if verdicts[i].ranked > 0 {
			sorted = append(sorted, &verdicts[i])
		}
	}
	slices.SortFunc(sorted, func(x, y *verdict) int { return x.compare(&y.merit) })
	starts, start := make([]int, len(sorted)), 0
	for i, v := range sorted {
		if starts[i], v.next = start, &starts[i]; i > 0 && v.compare(&sorted[i-1].merit) == 0 {
			v.next = sorted[i-1].next
		}
		start += v.ranked
	}
	ranking := make([]choice, len(passed))
	for _, order := range passed {
		v := &verdicts[r.verdictOf(d.roster, int(order))]
		ranking[*v.next] = choice{d.roster.candidates[order], &v.merit}
		*v.next++
	}
	return ranking
}
