package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/adapter"
)

func (c *cli) imageCommand() *cobra.Command {
	f := &assetFlags{}
	f.Kind = adapter.Image
	command := &cobra.Command{
		Use:   "image PROMPT -o FILE",
		Short: "Make or edit a picture, with the cost said first",
		Example: `  route image "a red fox, flat icon" -o fox.png --transparent
  route image "make it blue" --from fox.png -o blue.png -n 3
  route image --batch icons.csv -o assets --dry-run`,
	}
	flags := command.Flags()
	flags.StringVar(&f.Size, "size", "", "the size: pixels such as 1024x768, or 512, 1K, 2K or 4K")
	flags.StringVar(&f.Aspect, "aspect", "", "the shape, as a `ratio` such as 16:9")
	flags.StringVar(&f.Quality, "quality", "", "low, medium or high")
	flags.BoolVar(&f.Transparent, "transparent", false, "leave the background transparent")
	flags.StringArrayVar(&f.From, "from", nil, "edit this `picture`; repeatable")
	f.addSeed(command)
	return c.makesAssets(command, f)
}
