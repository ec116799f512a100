package main

import (
	"context"
	"log/slog"
	"sync"

	"github.com/route/route/internal/demo"
	"github.com/route/route/internal/server"
)

// serveDemo serves the dashboard of a world with a week behind it, until ctx ends.
func (c *cli) serveDemo(ctx context.Context, world *demo.World, address string) error {
	c.progress.Printf("%s\nMaking up a week of work...\n", demo.Notice)
	if err := world.LiveAWeek(ctx); err != nil {
		return err
	}
	app, err := world.Open(ctx, world.Project)
	if err != nil {
		return err
	}
	defer app.Close()
	job, err := world.WorkADay(ctx)
	if err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	working.Go(func() { _, _ = job.Run(ctx) }) // The dashboard shows how it ends.
	return c.serve(ctx, server.Options{App: app, Runner: world.Runner, Notice: "Demo. " + demo.Notice, Log: c.logger(slog.LevelWarn)}, address)
}
