package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/deliver"
)

func (c *cli) applyCommand() *cobra.Command {
	var options deliver.Options
	cmd := &cobra.Command{
		Use:   "apply [RUN]",
		Short: "Bring a run's changes from its worktree into your folder",
		Long: `Bring a run's changes from its worktree into your folder.

They are merged three-way with what you have changed since. Nothing is staged or committed. On a
conflict nothing is written, the files are named, and the exit code is 1.`,
		Example: `  route apply
  route apply 7f3a --tick`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := c.runner()
			if err != nil {
				return err
			}
			service := deliver.New(runner)
			found, err := findRun(cmd.Context(), runner, args, "has changes to apply", service.Waiting, deliver.HasChanges)
			if err != nil {
				return err
			}
			result, err := service.Apply(cmd.Context(), found, options)
			if err != nil {
				return err
			}
			return c.showMerge(result)
		},
	}
	cmd.Flags().BoolVar(&options.Tick, "tick", false, "mark the run's task as done in its TASKS.md")
	addMarkersFlag(cmd, &options)
	return cmd
}

func addMarkersFlag(cmd *cobra.Command, options *deliver.Options) {
	cmd.Flags().BoolVar(&options.Markers, "markers", false, "write what merges, and mark the conflicts as git does")
}

func (c *cli) showMerge(result *deliver.Result) error {
	return cmp.Or(c.print(result, func() { result.Print(c.out) }), endWith(result.ExitCode()))
}
