package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/mcp"
)

func (c *cli) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve the commands as MCP tools, on standard input and output",
		Long: `Serve the commands as MCP tools, on standard input and output.

An orchestrator starts this itself, once "route install" has told it how. Jobs run detached, and
outlive both the server and its host.`,
		Example: "  route mcp\n  route mcp --config team.toml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c.printed = true // Standard output is the protocol's, even for an error under --json.
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			return mcp.Serve(command.Context(), mcp.Options{Dir: dir, Runner: c.runner}, c.stdin, c.out.Out)
		},
	}
}
