package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/stats"
)

func (c *cli) statsCommand() *cobra.Command {
	var all, asCSV bool
	var since string
	command := &cobra.Command{
		Use:     "stats",
		Short:   "Show how each model has done in this project, by role",
		Example: "  route stats\n  route stats --all --since 30d --csv > models.csv",
		Args:    cobra.NoArgs,
	}
	command.RunE = c.withApp(func(ctx context.Context, app *setup.App, _ []string) error {
		if asCSV && c.json {
			return exit.Errorf(exit.Usage, "give either --csv or --json")
		}
		from, err := human.ParseSince(since, app.Now())
		if err != nil {
			return exit.Errorf(exit.Usage, "--since: %w", err)
		}
		var tally stats.Tally
		if !all {
			tally.Project = app.Config.Project
		}
		if err := app.Broker.History(ctx, from, tally.Add); err != nil {
			return err
		}
		rows := tally.Rows()
		if asCSV {
			return stats.WriteCSV(c.out.Out, rows)
		}
		return c.print(rows, func() {
			switch {
			case len(rows) > 0:
				stats.Show(c.out, rows)
			case all:
				c.out.Printf("No finished job is on record. `route implement` runs one.\n")
			default:
				c.out.Printf("No finished job is on record for %s. `route stats --all` shows every project.\n", tally.Project)
			}
		})
	})
	command.Flags().BoolVar(&all, "all", false, "count the jobs of every project")
	command.Flags().BoolVar(&asCSV, "csv", false, "print the totals as CSV")
	command.Flags().StringVar(&since, "since", "all", "count from then: 24h, 4w, a date, or all")
	return command
}
