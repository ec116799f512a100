package main

import "github.com/spf13/cobra"

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "route",
		Short: "Hand coding work to the model whose quota would otherwise expire, and have another family review it",
		Example: `  route demo      # see it work, with stand-in models
  route doctor    # what it found on this machine
  route implement "add a --json flag" --verify "go test ./..."`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: c.accept,
	}
	root.SetIn(c.stdin)
	root.SetOut(c.out.Out)
	root.SetErr(c.progress.Out)
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON value on stdout")
	root.PersistentFlags().StringVar(&c.configFile, "config", "", "read this config `file` in place of the user's")
	root.PersistentFlags().StringVar(&c.store, "store", "", "keep state in this Redis `URL` or SQLite file")
	root.AddCommand(c.refreshCommand(), c.superviseCommand())

	addGroup(root, "Delegate work",
		c.implementCommand(), c.investigateCommand(), c.reviewCommand(),
		c.batchCommand(), c.trialCommand(), c.specCommand(),
	)
	addGroup(root, "Follow and finish runs",
		c.runsCommand(), c.watchCommand(), c.inspectCommand(), c.waitCommand(), c.stopCommand(), c.resumeCommand(),
		c.applyCommand(), c.undoCommand(),
	)
	addGroup(root, "Quota and models",
		c.recommendCommand(), c.quotaCommand(), c.avoidCommand(), c.breakerCommand(), c.leaseCommand(),
		c.familyCommand(), c.modelsCommand(), c.useCommand(), c.statsCommand(), c.simulateCommand(),
	)
	addGroup(root, "Media and direct calls",
		c.imageCommand(), c.speechCommand(), c.soundCommand(), c.musicCommand(), c.voicesCommand(), c.remakeCommand(),
		c.askCommand(), c.decideCommand(),
	)
	addGroup(root, "Set up and serve",
		c.demoCommand(), c.doctorCommand(), c.initCommand(), c.installCommand(), c.mcpCommand(), c.statuslineCommand(),
		c.serveCommand(), c.storeCommand(), c.versionCommand(),
	)

	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
