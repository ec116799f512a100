package main

import (
	"github.com/spf13/cobra"

	"github.com/route/route/internal/adapter"
)

func (c *cli) speechCommand() *cobra.Command {
	f := &assetFlags{}
	f.Kind = adapter.Speech
	command := &cobra.Command{
		Use:   "speech [TEXT] -o FILE",
		Short: "Read a text of any length aloud into one MP3 or WAV file",
		Example: `  route speech "Level complete." -o done.mp3 --voice Rachel
  route speech --file chapter.txt -o chapter.mp3
  route speech --batch lines.csv -o voice`,
	}
	flags := command.Flags()
	flags.StringVar(&f.Voice, "voice", "", "the voice's `name` or id, from route voices (default: the first)")
	flags.Float64Var(&f.Speed, "speed", 0, "speak this many times as fast")
	flags.StringVar(&f.Language, "language", "", "the text's language, as a `code` such as de")
	f.addSeed(command)
	return c.makesAssets(command, f)
}
