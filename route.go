// Package route decides who does a piece of AI coding work, and on which model, so that the quota
// that would otherwise expire is spent first.
//
// [Open] gives a Go program the same broker that the route command has: the same config, logins and
// store. Its requests and answers are the types of package [router].
package route

import (
	"context"

	"github.com/route/route/config"
	"github.com/route/route/internal/setup"
	"github.com/route/route/router"
)

// A Broker recommends models and leases calls. It is safe for concurrent use.
type Broker struct {
	*router.Broker
	app *setup.App
}

// Open finds the agents, logins and keys that cfg allows, and opens its store. A nil cfg is the
// settings of this process's user and folder, as [config.Load] reads them.
//
// Lists and readings that were never fetched are fetched now, within a time limit, and stale ones
// in the background. A program that lives for longer than a few minutes should also keep
// [router.Broker.Watch] running.
func Open(ctx context.Context, cfg *config.Config) (*Broker, error) {
	if cfg == nil {
		var err error
		if cfg, err = config.Load(config.Options{}); err != nil {
			return nil, err
		}
	}
	app, err := setup.Open(ctx, cfg, setup.Options{})
	if err != nil {
		return nil, err
	}
	app.Freshen(ctx)
	return &Broker{app.Broker, app}, nil
}

// Close stops the background refresh and closes the store. A lease that is still held stays so
// until it expires.
func (b *Broker) Close() error { return b.app.Close() }
