package router

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/route/route/quota"
	"github.com/route/route/registry"
)

// A Model is a listed model, as the config's rules amend it.
type Model struct {
	registry.Model
	// Pool is nil for a model that no rule gives one.
	Pool  *string `json:"pool"`
	Tiers []Tier  `json:"tiers"`
	// Paid is set for a model that is billed by the token.
	Paid bool `json:"paid"`
	// ListedAt is when its provider's list was fetched.
	ListedAt time.Time `json:"listed_at"`
}

// A ModelFilter keeps the models that fit all its fields that are not empty.
type ModelFilter struct {
	// Provider is a configured provider, or the start of an id, such as "zai-coding-plan".
	Provider string
	// Input and Output are modalities, such as "image". Several are separated by commas.
	Input, Output string
}

// Models returns every listed model that fits the filter, with a pool or not.
func (b *Broker) Models(ctx context.Context, filter ModelFilter) ([]Model, error) {
	view, err := b.ledger.View(ctx)
	if err != nil {
		return nil, err
	}
	roster, models := b.roster(view.Now), []Model{}
	provider := strings.TrimSpace(filter.Provider)
	input, output := names([]string{filter.Input}, strings.ToLower), names([]string{filter.Output}, strings.ToLower)
	for i := range roster.listed {
		c := &roster.listed[i]
		prefix, _, _ := strings.Cut(c.ID, "/")
		if (provider == "" || strings.EqualFold(provider, c.Provider) || strings.EqualFold(provider, prefix)) && hasAll(c.Input, input) && hasAll(c.Output, output) {
			models = append(models, roster.model(c))
		}
	}
	return models, nil
}

func hasAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(item string) bool { return !slices.Contains(have, item) })
}

// Model returns the listed model with the id, or a [*Refusal].
func (b *Broker) Model(ctx context.Context, id string) (Model, error) {
	view, err := b.ledger.View(ctx)
	if err != nil {
		return Model{}, err
	}
	roster := b.roster(view.Now)
	c := roster.find(strings.TrimSpace(id))
	if c == nil {
		return Model{}, roster.notListed(id)
	}
	return roster.model(c), nil
}

func (r *Roster) model(c *candidate) Model {
	m := Model{Model: c.Model, Pool: optional(r.poolName(c)), Tiers: []Tier{}}
	if c.pool != noPool {
		m.Paid = r.setup.Pools[c.pool].Prepaid && !c.Free
	}
	if c.heavy {
		m.Tiers = append(m.Tiers, Heavy)
	}
	if c.light {
		m.Tiers = append(m.Tiers, Light)
	}
	for _, list := range r.catalog.Lists {
		if list.Provider == c.Provider {
			m.ListedAt = list.FetchedAt
		}
	}
	return m
}

// A Gate checks a direct call, one that needs no agent and takes no lease, to the model with the
// id. It returns a [*Refusal] if exclusions, privacy, a breaker or lack of room stand in the way.
type Gate func(id string) error

// Gate returns the gate for a request as things stand now. A call needs room for request.Calls, or for 1.
func (b *Broker) Gate(ctx context.Context, request Request) (Gate, error) {
	view, err := b.ledger.View(ctx)
	if err != nil {
		return nil, err
	}
	roster := b.roster(view.Now)
	d, err := roster.begin(view.State, Request{Public: request.Public, Project: request.Project, Exclude: request.Exclude}, view.Now)
	if err != nil {
		return nil, err
	}
	return func(id string) error {
		c := roster.find(id)
		if c == nil {
			return roster.notListed(id)
		}
		return d.admit(c, &role{calls: max(request.Calls, 1)})
	}, nil
}

// Admit is a [Gate] for one model, which need not be listed: some APIs list only a part of theirs.
// It returns the model as the config's rules amend it.
func (b *Broker) Admit(ctx context.Context, model registry.Model, request Request) (Model, error) {
	view, err := b.ledger.View(ctx)
	if err != nil {
		return Model{}, err
	}
	roster := NewRoster(&b.setup, &registry.Catalog{Models: []registry.Model{model}}, view.Now)
	d, err := roster.begin(view.State, Request{Public: request.Public, Project: request.Project, Exclude: request.Exclude}, view.Now)
	if err != nil {
		return Model{}, err
	}
	c := &roster.listed[0]
	return roster.model(c), d.admit(c, &role{calls: max(request.Calls, 1)})
}

func (d *Decision) admit(c *candidate, r *role) error {
	p := &prospect{}
	if c.pool != noPool {
		p = &d.pools[c.pool]
	}
	if cause := d.request.forbids(c, p.Pool, d.now); cause != "" {
		return &Refusal{Reason: cause.describe(c, p.Pool)}
	}
	if p.Pool == nil {
		return nil
	}
	if obstacle, blocked := p.Obstacle(c.name, d.need(c, r)); blocked && obstacle.Kind != quota.AllBusy {
		return p.refuse(obstacle, d.need(c, r))
	}
	return nil
}
