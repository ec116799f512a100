package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/run/folder"
)

func (c *cli) resumeCommand() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "resume [RUN] [NOTE]",
		Short: "Continue a run that was cut off, in the same session",
		Long: `Continue a run that was cut off, in the same session, at most twice.

The note gives the worker what it lacked: a decision, the file to start in, what not to redo. The
patch and the review then cover the whole task. Delivered work is sent back only with --rework.`,
		Example: `  route resume
  route resume k3x9 "use the table widget; start in ui/list.go"
  route resume k3x9 --rework 1`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := c.runner()
			if err != nil {
				return err
			}
			named, note := args[:min(len(args), 1)], args[min(len(args), 1):]
			// One argument of several words is a note. One word may be a mistyped run, and is never sent.
			if len(args) == 1 && len(strings.Fields(args[0])) > 1 {
				if _, err := runner.Runs().Find(args[0]); errors.Is(err, folder.ErrNotFound) {
					named, note = nil, args
				}
			}
			resumed, err := findRun(cmd.Context(), runner, named, "can be resumed", func(r *folder.Run) bool {
				return r.Resumable() || f.Rework > 0 && r.Reworkable()
			})
			if err != nil {
				return err
			}
			if err := c.readTask(&f, note); err != nil {
				return err
			}
			f.Resume = resumed.ID
			return c.launch(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.specFile, "spec", "", "read the note from this `file`, or - for standard input")
	flags.IntVar(&f.Rework, "rework", 0, "send delivered work back with the findings, up to `N` times")
	flags.StringVar(&f.Verify, "verify", "", "replace the run's check with this shell `command`")
	flags.StringVar(&f.Reviewer, "reviewer", "", "ask the reviewer with this `id` first")
	f.addModel(c, cmd)
	f.addLaunch(cmd)
	f.addAllowances(cmd)
	f.addLimits(cmd)
	f.addInspection(cmd)
	return cmd
}
