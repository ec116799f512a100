package main

import (
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/term"
)

func (c *cli) runsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List this project's runs, newest first, or show one",
		Long: `List this project's runs, newest first, or show one. Outside a project, all runs are listed.

A run is named by its id, the id's last four characters, its folder or its session. Runs are
removed 30 days after their end, but never one with work that has not been applied.`,
		Example:           "  route runs\n  route runs --all --json\n  route runs k3x9",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := c.runner()
			if err != nil {
				return err
			}
			if len(args) > 0 {
				one, err := runner.Runs().Find(args[0])
				if err != nil {
					return err
				}
				return c.print(one, func() { report.Print(c.out, &one.Record) })
			}
			runner.Prune(cmd.Context(), time.Now())
			project, err := runner.Project(cmd.Context(), "")
			if all = all || err != nil; all {
				project.Root = ""
			}
			runs, unreadable := runner.Runs().List(project.Root)
			if len(runs) == 0 && project.Plain {
				runs, unreadable = runner.Runs().List("")
				all = true
			}
			if unreadable != nil {
				c.progress.Printf("%s\n", term.Yellow.Of(unreadable.Error()))
			}
			return c.print(runs, func() { showRuns(c.out, runs, all) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the runs of every project")
	return cmd
}

func showRuns(p term.Printer, runs []*folder.Run, withProject bool) {
	if len(runs) == 0 {
		p.Printf("No runs yet. Start one with: route implement \"TASK\"\n")
		return
	}
	now, rows := time.Now(), []term.Row{term.Header("RUN", "STATE", "STARTED", "TOOK", "MODEL", "TASK")}
	for _, r := range runs {
		model, title := r.Implementer, term.Line(r.Title, 60)
		if r.Kind == folder.KindReview && r.Review != nil {
			model = r.Review.Reviewer
		}
		if withProject {
			title = filepath.Base(r.Project) + ": " + title
		}
		state := report.Headline(&r.Record)
		if r.State == folder.Done {
			state.Text = "done, " + state.Text
		}
		rows = append(rows, term.Row{r.ID, state, human.Span(now.Sub(r.StartedAt)) + " ago", report.Duration(r.Elapsed(now)), model, title})
	}
	p.Table(rows)
}
