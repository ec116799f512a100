package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/term"
)

func (c *cli) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect [RUN]",
		Short: "Judge whether a worker is on track or wandering, without disturbing it",
		Long: `Judge whether a worker is on track or wandering, without disturbing it.

The evidence is a long time with no edit, files read again and again, vendored or off-limits paths,
and edits outside the spec's list. No model is called.`,
		Example:           "  route inspect\n  route inspect k3x9 --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := c.runner()
			if err != nil {
				return err
			}
			inspected, err := findRun(cmd.Context(), runner, args, "can be inspected", isLive, anyRun)
			if err != nil {
				return err
			}
			record, err := runner.Inspect(cmd.Context(), inspected)
			if err != nil {
				return err
			}
			return c.print(record, func() { showInspection(c.out, record) })
		},
	}
}

func showInspection(p term.Printer, r *folder.Record) {
	wandering, colour := r.Inspection.Verdict == folder.Wandering, term.Green
	if wandering {
		colour = term.Yellow
	}
	p.Printf("%s: run %s, %s, %s in, %s\n", colour.Of(r.Inspection.Verdict), r.ID, r.State, report.Duration(r.Elapsed(time.Now())), report.Usage(r.Usage))
	for _, line := range r.Inspection.Evidence {
		p.Printf("  %s\n", term.Line(line, 400))
	}
	if r.Live() {
		p.Printf("  last event %s ago\n", human.Span(time.Since(r.ActiveAt)))
	}
	if r.Live() && wandering {
		p.Printf("Decide what it is looking for, then: route stop %s && route resume %s \"NOTE\"\n", r.ID, r.ID)
	}
}
