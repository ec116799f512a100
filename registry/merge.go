package registry

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/route/route/family"
)

const maxIDBytes = 512

// tidy turns a lister's models into a cached list: sorted, each id once, with provider and family.
// It drops an id that could not be typed or passed on as it is.
func tidy(provider string, listed []Model) []Model {
	models := slices.DeleteFunc(slices.Clone(listed), func(m Model) bool {
		return m.Name() == "" || len(m.ID) > maxIDBytes || strings.ContainsFunc(m.ID, unicode.IsControl)
	})
	slices.SortStableFunc(models, func(a, b Model) int { return strings.Compare(a.ID, b.ID) })
	models = slices.CompactFunc(models, func(a, b Model) bool { return a.ID == b.ID })
	for i := range models {
		m := &models[i]
		m.Provider = provider
		if len(m.Lineages) > 0 {
			m.Family = cmp.Or(m.Family, m.Lineages[0])
		} else if m.Family != "" && m.Family != family.Unknown {
			m.Lineages = []string{m.Family}
		}
		if m.Family == "" {
			of := family.Of
			if m.Free {
				of = family.OfFree
			}
			descent := of(m.ID)
			m.Family, m.Lineages = descent.Family, descent.Lineages
		}
	}
	return models
}

// merge builds a catalog in which each id appears once.
func merge(caches []*cache) *Catalog {
	total := 0
	for _, c := range caches {
		total += len(c.saved.Models)
	}
	catalog := &Catalog{Models: make([]Model, 0, total), Lists: make([]List, 0, len(caches))}
	for _, c := range caches {
		catalog.Lists = append(catalog.Lists, c.list())
		for i := range c.saved.Models {
			m := c.saved.Models[i]
			if c.owns(&m, caches) {
				catalog.Models = append(catalog.Models, withEmptyLists(m))
			}
		}
	}
	return catalog
}

// owns reports whether the model is listed under c, and if so adds what other sources know of it.
// An agent comes before any other source, and otherwise the first one does.
func (c *cache) owns(m *Model, caches []*cache) bool {
	earlier := true
	for _, other := range caches {
		if other == c {
			earlier = false
			continue
		}
		twin := find(other.saved.Models, m.ID)
		if twin == nil {
			continue
		}
		if other.Agent && !c.Agent || other.Agent == c.Agent && earlier {
			return false
		}
		m.learn(twin)
	}
	return true
}

func find(sorted []Model, id string) *Model {
	if len(sorted) == 0 || id < sorted[0].ID || id > sorted[len(sorted)-1].ID {
		return nil
	}
	i, found := sort.Find(len(sorted), func(i int) int { return strings.Compare(id, sorted[i].ID) })
	if !found {
		return nil
	}
	return &sorted[i]
}

// learn takes in the seller's own listing of a model that an agent lists from a third party's
// catalog. The seller's facts win, but for the variants, which are the agent's to accept.
func (m *Model) learn(seller *Model) {
	if len(seller.Lineages) > len(m.Lineages) {
		m.Family, m.Lineages = seller.Family, seller.Lineages
	}
	if len(seller.Input) > 0 {
		m.Input = seller.Input
	}
	if len(seller.Output) > 0 {
		m.Output = seller.Output
	}
	m.Title = cmp.Or(seller.Title, m.Title)
	m.Context = cmp.Or(seller.Context, m.Context)
	m.Price = cmp.Or(seller.Price, m.Price)
	m.Strength = cmp.Or(seller.Strength, m.Strength)
	m.Released = cmp.Or(seller.Released, m.Released)
	m.Expires = cmp.Or(seller.Expires, m.Expires)
	m.Free = m.Free || seller.Free
	m.Trains = m.Trains || seller.Trains
	m.Tools = m.Tools || seller.Tools
	m.Retired = m.Retired || seller.Retired
}

// withEmptyLists keeps null out of a model's JSON lists.
func withEmptyLists(m Model) Model {
	for _, list := range [...]*[]string{&m.Lineages, &m.Input, &m.Output, &m.Variants} {
		if *list == nil {
			*list = []string{}
		}
	}
	return m
}
