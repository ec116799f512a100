package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/run/folder"
)

func (c *cli) investigateCommand() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "investigate [QUESTION | --spec FILE]",
		Short: "Have a question about the code answered, read-only, and check what the answer cites",
		Long: `Have a question about the code answered, read-only, and check what the answer cites.

The model can read and search, and cannot write. Exit 4 means that the answer cites a file or a
line that does not exist.`,
		Example:           `  route investigate "why does the cache miss after a restart?"`,
		Args:              oneTask,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.readTask(&f, args); err != nil {
				return err
			}
			f.Kind = folder.KindInvestigate
			return c.launch(cmd.Context(), &f)
		},
	}
	cmd.Flags().SortFlags = false
	f.addTask(cmd)
	f.addLaunch(cmd)
	f.addWorker(c, cmd)
	f.addReach(cmd)
	f.addLimits(cmd)
	f.addInspection(cmd)
	return cmd
}
