package router

import "slices"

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

// A ranking is built in the roster's order, where neighbours mostly have the same merit. It sorts
// those runs, not the models.
type ranking struct {
	models []*candidate
	runs   []run
}

// A run is models[from:to].
type run struct {
	merit
	from, to int
}

func newRanking(size int) ranking {
	return ranking{make([]*candidate, 0, size), make([]run, 0, min(size, 16))}
}

func (r *ranking) add(c *candidate, m merit) {
	if len(r.runs) == 0 || r.runs[len(r.runs)-1].merit != m {
		r.runs = append(r.runs, run{merit: m, from: len(r.models)})
	}
	r.models = append(r.models, c)
	r.runs[len(r.runs)-1].to = len(r.models)
}

// sorted returns the models as [betterFirst] orders them.
func (r *ranking) sorted() []choice {
	runs := make([]*run, len(r.runs))
	for i := range runs {
		runs[i] = &r.runs[i]
	}
	slices.SortFunc(runs, func(x, y *run) int {
		return betterFirst(choice{r.models[x.from], &x.merit}, choice{r.models[y.from], &y.merit})
	})
	choices := make([]choice, 0, len(r.models))
	for _, run := range runs {
		for _, c := range r.models[run.from:run.to] {
			choices = append(choices, choice{c, &run.merit})
		}
	}
	return choices
}
