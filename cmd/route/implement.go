package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/spec"
)

func (c *cli) implementCommand() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "implement [TASK | --spec FILE]",
		Short: "Have a task done on spare quota, checked, and reviewed by another family",
		Long: `Have a task done on spare quota, checked, and reviewed by another family.

The worker edits your folder, or with --worktree a copy of it. Nothing is committed. If a vendor
refuses in mid-job, the next model carries on with the edits so far.

Exit 0 is accepted work, 3 no model with room, 4 work that was delivered but not accepted, and
5 a run that was cut off and can be resumed.`,
		Example: `  route implement "add a --json flag" --verify "go test ./..."
  route implement --spec task.md --worktree --detach`,
		Args:              oneTask,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.readTask(&f, args); err != nil {
				return err
			}
			if check := spec.Parse(f.Task).Verify; f.Verify == "" && check != "" && c.trusts(&f, check) {
				f.Verify = check
			}
			return c.launch(cmd.Context(), &f)
		},
	}
	cmd.Flags().SortFlags = false
	f.addTask(cmd)
	f.addJudging(cmd)
	f.addLaunch(cmd)
	f.addWorker(c, cmd)
	f.addReviewer(c, cmd)
	f.addReach(cmd)
	cmd.Flags().BoolVar(&f.Worktree, "worktree", false, "work in a copy of the tree, for route apply to bring in")
	f.addWorktree(cmd)
	f.addLimits(cmd)
	f.addInspection(cmd)
	return cmd
}
