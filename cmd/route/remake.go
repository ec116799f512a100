package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/media"
)

func (c *cli) remakeCommand() *cobra.Command {
	var request media.RemakeRequest
	command := &cobra.Command{
		Use:     "remake FILE",
		Short:   "Make a file again from its sidecar",
		Example: "  route remake fox.png --force\n  route remake fox.png -o fox2.png",
		Args:    cobra.ExactArgs(1),
		RunE: c.paid(&request.Terms, func(ctx context.Context, service *media.Service, args []string) error {
			request.File = args[0]
			return c.showMade(service.Remake(ctx, request))
		}),
	}
	command.Flags().StringVarP(&request.Output, "output", "o", "", "write this `file` instead")
	command.Flags().BoolVar(&request.Force, "force", false, "replace the file if it exists")
	c.addPaidFlags(command, &request.Model, &request.Terms)
	command.Flags().Lookup("model").Usage = "use this `model` (default: the sidecar's)"
	return command
}
