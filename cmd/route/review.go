package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/textfile"
)

func (c *cli) reviewCommand() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "review [RUN | RANGE | -]",
		Short: "Have a run, a git range or a patch reviewed by a family that did not write it",
		Long: `Have a run, a git range or a patch reviewed by a family that did not write it.

Without a run, say who wrote the change, with --implementer or --exclude-family. A patch too large
for the reviewer is read in parts. Exit 0 is an approval, and 4 any other verdict, or none.`,
		Example: `  route review k3x9 --second-opinion
  route review main..HEAD --exclude-family claude --spec task.md
  git diff | route review - --implementer zai-coding-plan/glm-5.3`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Kind = folder.KindReview
			if err := c.readTask(&f, nil); err != nil {
				return err
			}
			if err := c.readSubject(cmd.Context(), &f.Options, args); err != nil {
				return err
			}
			return c.launch(cmd.Context(), &f)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&f.Implementers, "implementer", nil, "the `id` of a model that wrote the change")
	f.addTask(cmd)
	f.addLaunch(cmd)
	f.addReviewer(c, cmd)
	cmd.Flags().StringVar(&f.Tier, "tier", "", "how hard the work is: heavy (default) or light")
	f.addReach(cmd)
	cmd.Flags().BoolVar(&f.Yes, "yes", false, "agree to the cost of a review by a direct call, where there is no agent")
	f.addLimits(cmd)
	return cmd
}

// readSubject tells a patch, a run and a range apart.
func (c *cli) readSubject(ctx context.Context, options *run.Options, args []string) (err error) {
	if len(args) > 0 && args[0] == "-" {
		options.Patch, err = textfile.ReadFrom(c.stdin, "the patch on standard input", patch.MaxText)
		return err
	}
	runner, err := c.runner()
	if err != nil {
		return err
	}
	reviewed, err := findRun(ctx, runner, args, "has a patch to review", run.Reviewable)
	switch {
	case err == nil:
		options.Run = reviewed.ID
	case len(args) > 0 && errors.Is(err, folder.ErrNotFound) && !folder.IsID(args[0]):
		options.Range = args[0]
	default:
		return err
	}
	return nil
}
