package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/adapter"
)

func (c *cli) musicCommand() *cobra.Command {
	f := &assetFlags{}
	f.Kind = adapter.Music
	command := &cobra.Command{
		Use:     "music PROMPT -o FILE",
		Short:   "Make a piece of music",
		Example: `  route music "calm piano for a menu screen" -o menu.mp3 --seconds 90 --instrumental`,
	}
	f.addSeconds(command, "the length, from 3 seconds to 10m (default 30)")
	command.Flags().BoolVar(&f.Instrumental, "instrumental", false, "leave out singing")
	return c.makesAssets(command, f)
}
