package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/adapter"
)

func (c *cli) soundCommand() *cobra.Command {
	f := &assetFlags{}
	f.Kind = adapter.Sound
	command := &cobra.Command{
		Use:     "sound PROMPT -o FILE",
		Short:   "Make a sound effect",
		Example: `  route sound "rain on a tin roof" -o rain.mp3 --seconds 10 --loop`,
	}
	f.addSeconds(command, "the length, from 0.5 to 30 seconds (default: the model's choice)")
	command.Flags().BoolVar(&f.Loop, "loop", false, "make it loop without a seam")
	return c.makesAssets(command, f)
}
