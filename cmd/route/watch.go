package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/term"
)

// Silence is shown in yellow from longSilence, and in red from worryingSilence.
const (
	longSilence     = 2 * time.Minute
	worryingSilence = 5 * time.Minute
)

func (c *cli) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch [RUN]",
		Short: "Show a run's steps as they happen",
		Long: `Show a run's steps as they happen, and the time since its last sign of progress: yellow from
2 minutes, red from 5. Leaving with Ctrl-C does not touch the run.`,
		Example:           "  route watch\n  route watch k3x9",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := c.runner()
			if err != nil {
				return err
			}
			watched, err := findRun(cmd.Context(), runner, args, "can be watched", isLive, anyRun)
			if err != nil {
				return err
			}
			p := c.out
			if c.json {
				p = c.progress
			}
			status := statusLine{printer: p, redraws: term.IsTerminal(p.Out)}
			err = watched.Follow(cmd.Context(), 0, func(event folder.Event) error {
				if status.clear(); event.Kind != folder.EventEnd {
					showEvent(p, event)
				}
				return nil
			}, func() { status.show(&watched.Record, time.Now()) })
			if status.clear(); err != nil && cmd.Context().Err() == nil {
				return err
			}
			return c.print(watched, func() { report.Print(c.out, &watched.Record) })
		},
	}
}

// A statusLine is redrawn in place on a terminal. Elsewhere it is printed as a silence changes colour.
type statusLine struct {
	printer term.Printer
	redraws bool
	shown   term.Styled
}

func (s *statusLine) show(r *folder.Record, now time.Time) {
	silence, colour := now.Sub(r.ActiveAt), term.Dim
	if silence >= worryingSilence {
		colour = term.Red
	} else if silence >= longSilence {
		colour = term.Yellow
	}
	line := colour.Of(fmt.Sprintf("%s: %s in, %s, last event %s ago", r.Phase, human.Span(r.Elapsed(now)), human.Count(r.Usage.Calls, "call"), human.Span(silence)))
	switch {
	case s.redraws && line != s.shown:
		s.clear()
		s.printer.Printf("%s", line)
	case !s.redraws && colour != s.shown.Colour:
		s.printer.Printf("%s\n", line)
	}
	s.shown = line
}

func (s *statusLine) clear() {
	if s.redraws && s.shown.Text != "" {
		_, _ = io.WriteString(s.printer.Out, "\r\x1b[K")
		s.shown = term.Styled{}
	}
}
