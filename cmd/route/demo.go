package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/demo"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/show"
	"github.com/route/route/internal/term"
	"github.com/route/route/router"
)

func (c *cli) demoCommand() *cobra.Command {
	var keep, serve bool
	var address string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See a whole job, with a limit and a failover, on stand-in vendors",
		Long: `See a whole job, with a limit and a failover, on stand-in vendors.

It needs no account, network or agent, and leaves your own state alone.`,
		Example: "  route demo\n  route demo --keep\n  route demo --serve",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			world, err := demo.Start(cmd.Context(), c.getenv("PATH"))
			if err != nil {
				return err
			}
			if !keep {
				defer world.Close()
			}
			if serve {
				return c.serveDemo(cmd.Context(), world, address)
			}
			return c.playDemo(cmd.Context(), world, keep)
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the scratch repository and the run's folder")
	cmd.Flags().BoolVar(&serve, "serve", false, "serve the dashboard, filled with a week of stand-in data, until Ctrl-C")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "the `address` for --serve; port 0 picks a free one")
	return cmd
}

// A demoResult is the demo's job, and the ranking before and after it. It encodes as the job's result.
type demoResult struct {
	*folder.Record
	Notice string                 `json:"notice"`
	Before *router.Recommendation `json:"before"`
	After  *router.Recommendation `json:"after"`
}

func (c *cli) playDemo(ctx context.Context, world *demo.World, kept bool) error {
	p := c.out
	if c.json {
		p = c.progress
	}
	app, err := world.Open(ctx, world.Project)
	if err != nil {
		return err
	}
	defer app.Close()
	app.Freshen(ctx)
	result, options := demoResult{Notice: demo.Notice}, world.Job()
	heading := func(text string) { p.Printf("\n%s\n", term.Bold.Of(text)) }
	p.Printf("%s\n", demo.Notice)

	heading("$ route recommend")
	if result.Before, err = app.Broker.Recommend(ctx, router.Request{}); err != nil {
		return err
	}
	show.Ranking(p, result.Before.Ranking, true)

	heading(`$ route implement "` + options.Task + `" --verify "` + options.Verify + `"`)
	job, err := world.Runner.Begin(ctx, options)
	if err != nil {
		return err
	}
	if result.Record, err = runAloud(ctx, world.Runner, job, p); err != nil {
		return err
	}
	report.Print(p, result.Record)
	if !result.Accepted {
		return c.showResult(result.Record, false)
	}

	heading("$ route recommend")
	if result.After, err = app.Broker.Recommend(ctx, router.Request{}); err != nil {
		return err
	}
	show.Recommendation(p, result.After, true)
	if !kept {
		p.Printf("\n%s\n", term.Dim.Of("The scratch folder is gone again; --keep keeps it. To see what route finds of your own plans: route doctor"))
	}
	return c.print(result, func() {})
}
