package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/setup"
	"github.com/route/route/router"
)

// withApp makes a command's RunE from work that needs the App.
func (c *cli) withApp(work func(ctx context.Context, app *setup.App, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		app, err := c.open(command.Context())
		if err != nil {
			return err
		}
		defer app.Close()
		return work(command.Context(), app, args)
	}
}

// addRequestFlags adds the flags that describe a piece of work to the broker.
func (c *cli) addRequestFlags(command *cobra.Command, request *router.Request) {
	flags := command.Flags()
	flags.StringVar((*string)(&request.Tier), "tier", "heavy", "how hard the work is: heavy or light")
	flags.StringVar((*string)(&request.ReviewTier), "review-tier", "", "the reviewer's tier (default: the same)")
	flags.BoolVar(&request.Public, "public", false, "the work is public: free models and any pool may see it")
	flags.StringSliceVar(&request.Exclude.Families, "exclude-family", nil, "leave out this `family`; repeatable")
	flags.StringSliceVar(&request.Exclude.Pools, "exclude-pool", nil, "leave out this `pool`; repeatable")
	flags.StringSliceVar(&request.Exclude.Models, "exclude-model", nil, "leave out this `model`, or a pattern with *; repeatable")
	tiers := cobra.FixedCompletions([]string{string(router.Heavy), string(router.Light)}, cobra.ShellCompDirectiveNoFileComp)
	for flag, complete := range map[string]cobra.CompletionFunc{"tier": tiers, "review-tier": tiers, "exclude-pool": c.completePools, "exclude-model": c.completeModels} {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
	}
}

func (c *cli) completePools(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if app, err := c.open(command.Context()); err == nil {
		defer app.Close()
		for _, pool := range app.Broker.Pools() {
			names = append(names, pool.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
