package main

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/route/route/config"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/statusline"
)

// configOptions say where the settings for the working folder are.
func (c *cli) configOptions() config.Options {
	return config.Options{File: c.configFile, Store: c.store, Env: c.env}
}

func (c *cli) loadConfig() (*config.Config, error) { return config.Load(c.configOptions()) }

// open returns the App for the working folder, which the caller closes. It fetches nothing.
func (c *cli) open(ctx context.Context) (*setup.App, error) { return c.openIn(ctx, "") }

// openIn is open for the repository around dir, whose route.toml then applies.
func (c *cli) openIn(ctx context.Context, dir string) (*setup.App, error) {
	options := c.configOptions()
	options.Dir = dir
	cfg, err := config.Load(options)
	if err != nil {
		return nil, err
	}
	var parts setup.Options
	if c.refreshApart {
		parts.Refresher = func() error { return c.startRefresher(cfg) }
	}
	app, err := setup.Open(ctx, cfg, parts)
	if err == nil {
		statusline.Collect(ctx, app)
	}
	return app, err
}

// childEnv is the environment in which another route process has this one's flags. They go in
// variables, as any user can read a command line, and a store's URL may hold its password.
func (c *cli) childEnv(cfg *config.Config) []string {
	env := slices.Clone(c.env)
	if c.configFile != "" || c.getenv("ROUTE_CONFIG") != "" {
		env = append(env, "ROUTE_CONFIG="+cfg.File)
	}
	if cfg.Store != "" {
		env = append(env, "ROUTE_STORE="+cfg.Store)
	}
	return env
}

func (c *cli) startRefresher(cfg *config.Config) error { return c.startApart(cfg, "refresh") }

// startApart starts a route command that outlives this one.
func (c *cli) startApart(cfg *config.Config, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = cfg.Project, c.childEnv(cfg)
	_, err = proc.Detach(cmd)
	return err
}
