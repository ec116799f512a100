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

// A ranking is the choices for a role, best first. It keeps indexes, since pointers to hundreds of
// models cost a quarter of a decision's time in the garbage collector.
type ranking struct {
	candidates []*candidate
	verdicts   []verdict
	// passed has, for each candidate that passed the filter, its verdict's index plus one.
	passed []int32
	// seats has the indexes of those candidates, best first.
	seats []int32
}

func (r *ranking) len() int { return len(r.seats) }

func (r *ranking) at(i int) choice {
	return choice{r.candidates[r.seats[i]], &r.verdicts[r.passed[r.seats[i]]-1].merit}
}

// indexFunc returns the place of the first choice that fits, or -1.
func (r *ranking) indexFunc(fits func(choice) bool) int {
	for i := range r.seats {
		if fits(r.at(i)) {
			return i
		}
	}
	return -1
}

// first returns the best choice that fits, or nil.
func (r *ranking) first(fits func(choice) bool) *choice {
	if i := r.indexFunc(fits); i >= 0 {
		return new(r.at(i))
	}
	return nil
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
// the models to their places in the roster's order.
func (d *Decision) place(verdicts []verdict, passed []int32) ranking {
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
	seats := make([]int32, start)
	for order, verdict := range passed {
		if verdict > 0 {
			next := verdicts[verdict-1].next
			seats[*next] = int32(order)
			*next++
		}
	}
	return ranking{d.roster.candidates, verdicts, passed, seats}
}
