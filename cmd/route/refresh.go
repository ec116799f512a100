package main

import "github.com/spf13/cobra"

// refreshCommand is what other commands start, detached, when they have answered from stale data.
func (c *cli) refreshCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "refresh",
		Short:   "Fetch the lists of models and the readings that are due",
		Example: "  route refresh",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			app, err := c.open(command.Context())
			if err != nil {
				return err
			}
			defer app.Close()
			if err := app.Refresh(command.Context(), false); err != nil {
				return err
			}
			return c.print(struct{}{}, func() {})
		},
	}
}
