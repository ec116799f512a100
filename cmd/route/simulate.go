package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/sim"
	"github.com/route/route/internal/textfile"
)

func (c *cli) simulateCommand() *cobra.Command {
	var history bool
	var since string
	command := &cobra.Command{
		Use:   "simulate FILE | --history",
		Short: "Replay a scenario, or your own record, under route's choice and under simpler rules",
		Long: `Replay a scenario, or your own record, under route's choice and under simpler rules.

FILE is JSON with "pools", "models" and "events", of at most 64 MiB; docs/choosing.md has an example.
No config and no store is read for it, and --json prints route's decision for each job.

--history also says which of your plans you outgrow or barely use.`,
		Example: "  route simulate scenario.json --json\n  route simulate --history --since 8w",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case history && len(args) == 0:
				return c.simulateHistory(command.Context(), since)
			case history || len(args) == 0 || command.Flags().Changed("since"):
				return exit.Errorf(exit.Usage, "give either a scenario's FILE, or --history with or without --since")
			}
			return c.simulateFile(command.Context(), args[0])
		},
	}
	command.Flags().BoolVar(&history, "history", false, "replay your own record")
	command.Flags().StringVar(&since, "since", "all", "the record's start: 30d, 8w, a date, or all")
	return command
}

func (c *cli) simulateFile(ctx context.Context, path string) error {
	text, err := textfile.Read(path, sim.MaxBytes)
	if err != nil {
		return err
	}
	scenario, err := sim.Parse(text)
	if err != nil {
		return exit.Errorf(exit.Usage, "%s: %w", path, err)
	}
	if c.json {
		result, err := sim.Replay(ctx, scenario)
		if err != nil {
			return err
		}
		return c.print(map[string][]*sim.Decision{"decisions": result.Decisions}, nil)
	}
	results, err := sim.Compare(ctx, scenario)
	if err != nil {
		return err
	}
	return c.print(nil, func() { sim.ShowResults(c.out, results) })
}

func (c *cli) simulateHistory(ctx context.Context, since string) error {
	app, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer app.Close()
	from, err := human.ParseSince(since, app.Now())
	if err != nil {
		return exit.Errorf(exit.Usage, "--since: %w", err)
	}
	app.Freshen(ctx)
	record, err := sim.ReadRecord(ctx, app.Broker, app.Ledger, from)
	if err != nil {
		return err
	}
	review, err := record.Review(ctx)
	if err != nil {
		return err
	}
	return c.print(review, func() { review.Show(c.out) })
}
