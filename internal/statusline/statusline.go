// Package statusline is route's line in Claude Code, which is also the one free feed of that plan's
// quota. It runs at every redraw, so it opens the store only when there is something new.
package statusline

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/route/route/config"
	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/internal/setup"
	"github.com/route/route/providers/claude"
	"github.com/route/route/quota"
	"github.com/route/route/router"
)

const (
	// MaxInput bounds what is read from Claude Code, which sends about 2 KiB.
	MaxInput = 1 << 20
	// memoLife is how long the pools are shown without a look at the store.
	memoLife = 5 * time.Second
	// refreshEvery is the time between background refreshes, each of which fetches only what is due.
	refreshEvery = 5 * time.Minute
	// storeLimit bounds the wait for a store that another process is writing.
	storeLimit  = 2 * time.Second
	memoVersion = 1
)

// A memo is what the last look at the store left for the next redraw. It can always be rebuilt.
type memo struct {
	Version int `json:"version"`
	// At is when the store was last asked, and RefreshedAt when a refresh last started.
	At          time.Time `json:"at"`
	RefreshedAt time.Time `json:"refreshed_at"`
	// Heard is the windows that were last recorded.
	Heard []quota.Window `json:"heard"`
	Pools []Pool         `json:"pools"`
}

// A Source makes status lines.
type Source struct {
	Config *config.Config
	Now    time.Time
	// RecordApart has another process call [Source.Record] with the input, and Refresh starts one that
	// polls the vendors. Neither waits.
	RecordApart func(input string) error
	Refresh     func() error
}

// Line records the quota in Claude Code's input, and returns what there is to show. It waits for no
// vendor and for no store on another machine. With an error, it still returns what is known.
func (s Source) Line(ctx context.Context, input string) (Line, error) {
	m := s.load()
	reading, heard := claude.StatusLine(input, s.Now)
	news := heard && !slices.EqualFunc(reading.Windows, m.Heard, sameWindow)
	var err error
	if news || !s.within(m.At, memoLife) {
		err = s.update(ctx, &m, input)
	}
	return Line{Pools: m.Pools, Runs: liveRuns(s.Config.StateDir, s.Now), now: s.Now}, err
}

func (s Source) update(ctx context.Context, m *memo, input string) (err error) {
	refresh := !s.within(m.RefreshedAt, refreshEvery)
	if m.At = s.Now; refresh {
		m.RefreshedAt = s.Now
	}
	if setup.IsLocalStore(s.Config.Store) {
		err = s.record(ctx, m, input)
	} else if err = s.save(*m); err == nil {
		err = s.RecordApart(input)
	}
	if err == nil && refresh {
		return s.Refresh()
	}
	return err
}

func (s Source) within(then time.Time, span time.Duration) bool {
	return s.Now.Sub(then).Abs() < span
}

func sameWindow(a, b quota.Window) bool {
	return a.Name == b.Name && a.Used == b.Used && a.ResetsAt.Equal(b.ResetsAt)
}

// Record puts the quota in Claude Code's input in the store, wherever that is, and notes how the
// pools stand for the next line.
func (s Source) Record(ctx context.Context, input string) error {
	m := s.load()
	return s.record(ctx, &m, input)
}

func (s Source) record(ctx context.Context, m *memo, input string) error {
	ctx, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	app, err := setup.Open(ctx, s.Config, setup.Options{})
	if err != nil {
		return err
	}
	defer app.Close()
	reading, heard := claude.StatusLine(input, s.Now)
	pools := app.Broker.Pools()
	if i := slices.IndexFunc(pools, func(p router.Pool) bool { return p.Vendor == "claude" }); heard && i >= 0 {
		if err := app.Broker.Observe(ctx, pools[i].Name, reading); err != nil {
			return err
		}
	}
	quotas, err := app.Broker.Quota(ctx)
	if err != nil {
		return err
	}
	m.Heard, m.Pools = reading.Windows, summarize(quotas)
	return s.save(*m)
}

func (s Source) memoFile() string { return filepath.Join(s.Config.StateDir, "statusline.json") }

func (s Source) load() memo {
	var m memo
	data, _ := os.ReadFile(s.memoFile())
	if json.Unmarshal(data, &m) != nil || m.Version != memoVersion || m.Pools == nil {
		return memo{Version: memoVersion, Pools: []Pool{}}
	}
	return m
}

func (s Source) save(m memo) error {
	if err := os.MkdirAll(s.Config.StateDir, 0o700); err != nil {
		return err
	}
	return atomicfile.WriteJSON(s.memoFile(), m, 0o600)
}
