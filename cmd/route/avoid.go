package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/setup"
)

func (c *cli) avoidCommand() *cobra.Command {
	var refresh bool
	command := &cobra.Command{
		Use:     "avoid",
		Short:   "List the pools that are full or have an open breaker",
		Example: "  route avoid --json",
		Args:    cobra.NoArgs,
		RunE: c.withApp(func(ctx context.Context, app *setup.App, _ []string) error {
			if err := freshen(ctx, app, refresh); err != nil {
				return err
			}
			pools, err := app.Broker.Avoid(ctx)
			if err != nil {
				return err
			}
			return c.print(pools, func() {
				for _, pool := range pools {
					c.out.Printf("%s\n", pool.Why)
				}
				if len(pools) == 0 {
					c.out.Printf("Nothing to avoid.\n")
				}
			})
		}),
	}
	command.Flags().BoolVar(&refresh, "refresh", false, "poll every pool first")
	return command
}
