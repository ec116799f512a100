package setup

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/route/route/config"
	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/opencode"
	"github.com/route/route/quota"
	"github.com/route/route/registry"
	"github.com/route/route/router"
)

// What a pool has where neither the user nor its vendor says.
const (
	defaultPoll         = 5 * time.Minute
	orchestratorReserve = 20.0
)

// An App is a machine with its store open and its broker wired. It is safe for concurrent use.
type App struct {
	*Machine
	Broker   *router.Broker
	Ledger   *quota.Ledger
	Registry *registry.Registry

	// background is the refresh that runs in this process, and closing ends when the App is closed.
	background sync.WaitGroup
	closing    context.Context
	stop       context.CancelFunc
}

// Open discovers the machine and opens the store. It fetches nothing: see [App.Freshen].
func Open(ctx context.Context, cfg *config.Config, options Options) (*App, error) {
	machine, err := Discover(cfg, options)
	if err != nil {
		return nil, err
	}
	return machine.Open(ctx)
}

// Open opens the machine's store.
func (m *Machine) Open(ctx context.Context) (*App, error) {
	lists := registry.New(cmp.Or(m.Config.CacheDir, m.Config.StateDir), m.sources(), m.Now)
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { lists.Catalog() }) // Nearly every command needs it, and the store takes as long to open.
	store, err := OpenStore(ctx, m.Config, m.Config.Store, m.Now)
	if err != nil {
		return nil, err
	}
	a := &App{Machine: m, Ledger: quota.NewLedger(store), Registry: lists}
	a.closing, a.stop = context.WithCancel(context.WithoutCancel(ctx))
	a.Broker = router.New(router.Options{Ledger: a.Ledger, Registry: a.Registry, Setup: m.routing(), Redact: m.Redact, Backlog: backlog(m.Config, store)})
	return a, nil
}

// Close ends a refresh that is running in this process, and closes the store.
func (a *App) Close() error {
	a.stop()
	a.background.Wait()
	return a.Ledger.Close()
}

// routing puts what was found in the router's terms.
func (m *Machine) routing() router.Setup {
	cfg := m.Config
	setup := router.Setup{Agents: map[string]string{}, Advice: m.Advice(), Policy: router.Policy{
		ImplementChain: cfg.Roles.Implement.Chain,
		ReviewChain:    cfg.Roles.Review.Chain,
		Exclude:        router.Exclusions(cfg.Exclude),
	}}
	for _, dir := range cfg.Privacy.PublicDirs {
		setup.Policy.PublicDirs = append(setup.Policy.PublicDirs, dir)
		if target, err := filepath.EvalSymlinks(dir); err == nil && target != dir {
			setup.Policy.PublicDirs = append(setup.Policy.PublicDirs, target)
		}
	}
	for _, p := range m.providers {
		if p.runsJobs() {
			setup.Agents[p.Name] = cmp.Or(p.kind.ByHand, "route implement --model {id}")
		}
	}
	for _, p := range m.pools {
		setup.Pools = append(setup.Pools, m.routerPool(p))
	}
	setup.Rules = make([]router.Rule, len(m.rules))
	for i, rule := range m.rules {
		setup.Rules[i] = router.Rule{
			Match: rule.Match, Pool: rule.Pool, Family: rule.Family, Free: rule.Free, Trains: rule.Trains,
			Weight: rule.Weight, Variant: rule.Variant, Newest: rule.Newest, Default: i >= len(m.Config.Models),
		}
		for _, tier := range rule.Tiers {
			setup.Rules[i].Tiers = append(setup.Rules[i].Tiers, router.Tier(tier))
		}
	}
	return setup
}

func (m *Machine) routerPool(p *pool) router.Pool {
	out := router.Pool{
		Pool: p.limits(), Vendor: p.vendor.Name, Cleared: m.cleared(p), Orchestrator: p.isOrchestrator(),
		Implied: !p.named && !p.hasCredential(), Dialect: p.vendor.Dialect, Fix: p.fix(), Unrunnable: m.unrunnable(p),
	}
	if p.vendor.Reader != nil && (!out.Implied || p.UsageURL != "") && (p.named || !m.excluded(p)) {
		account := adapter.Account{UsageURL: p.UsageURL, Env: m.Config.Env, ReadToken: p.ReadToken}
		account.Credential = func(context.Context) (adapter.Credential, bool) { return m.credential(p) }
		if own := m.providerOfType(p.vendor.Name); own != nil {
			account.Command = own.Command
		}
		out.Reader = p.vendor.Reader(account)
	}
	// Pools share a reading only where one is a part of the other's account. Two whole pools on one
	// key are the user's own split, each with its own count.
	if p.hasCredential() && firstPool(m.pools, func(part *pool) bool { return part.Scope != "" && part.sharesLogin(p) }) != nil {
		out.Account = strings.Join([]string{p.vendor.Name, p.found.Source, p.UsageURL}, " ")
	}
	return out
}

func (p *pool) limits() quota.Pool {
	limits := quota.Pool{
		Name: p.name, Prepaid: p.prepaid(), BudgetUSD: p.BudgetUSD, MaxConcurrent: p.MaxConcurrent, Scope: quota.Scope(p.Scope),
		FullPct: *cmp.Or(p.FullPct, new(0.0)), Poll: *cmp.Or(p.Poll, new(defaultPoll)),
	}
	if p.ReservePct != nil {
		limits.ReservePct = *p.ReservePct
	} else if p.isOrchestrator() {
		limits.ReservePct = orchestratorReserve
	}
	for _, window := range p.Windows {
		limits.Limits = append(limits.Limits, quota.Limit{
			Name: window.Name, Length: window.Length, Calls: window.Limit, Anchor: window.Anchor, Estimated: !p.ownWindows,
		})
	}
	for _, rate := range p.Rates {
		limits.Rates = append(limits.Rates, quota.Rate(rate))
	}
	return limits
}

// unrunnable says why opencode cannot work on a pool: its login there has expired.
func (m *Machine) unrunnable(p *pool) map[string]string {
	var why error
	for _, login := range p.logins {
		for _, id := range login.Opencode {
			if credential := m.storedLogins()[id]; fits(login, credential) {
				if why = opencode.Usable(credential, m.Now()); why == nil {
					return nil
				}
			}
		}
	}
	if agent := m.providerOfType(opencodeType); why != nil && agent != nil {
		return map[string]string{agent.Name: why.Error()}
	}
	return nil
}
