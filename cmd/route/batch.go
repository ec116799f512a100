package main

import (
	"cmp"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/batch"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/term"
)

func (c *cli) batchCommand() *cobra.Command {
	var f jobFlags
	var width int
	cmd := &cobra.Command{
		Use:   "batch [TASKS.md]",
		Short: "Run the open tasks of a TASKS.md side by side, each in a worktree",
		Long: `Run the open tasks of a TASKS.md side by side, each in a worktree.

Tasks that name the same file run in turn, each on top of the last. Neither your folder nor the task
file is changed: route apply RUN --tick does that. The limits are for each task.

Exit 0 is every task accepted. Otherwise it is that of the worst task, or 3 if none could start.`,
		Example: `  route batch TASKS.md --trust-spec
  route batch TASKS.md --verify "go test ./..." --jobs 2`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			schedule, err := c.schedule(width)
			if err != nil {
				return err
			}
			if err := c.readTask(&f, nil); err != nil {
				return err
			}
			b, err := batch.Read(cmp.Or(strings.Join(args, ""), "TASKS.md"), f.Options)
			if err != nil {
				return err
			}
			if checks := b.Checks(); len(checks) > 0 && c.trusts(&f, strings.Join(checks, "\n")) {
				b.Trust()
			}
			if f.dryRun {
				err = b.Plan(cmd.Context(), schedule.Runner)
			} else {
				err = b.Run(cmd.Context(), schedule)
			}
			if err != nil {
				return err
			}
			return cmp.Or(c.print(b, func() { c.showBatch(b, f.dryRun) }), endWith(b.ExitCode))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.Dir, "cwd", "", "work on this `folder` (default: the current one)")
	f.addSideBySide(c, cmd, &width)
	f.addModel(c, cmd)
	return cmd
}

// addSideBySide declares the flags that a batch and a trial share.
func (f *jobFlags) addSideBySide(c *cli, cmd *cobra.Command, width *int) {
	cmd.Flags().IntVarP(width, "jobs", "j", 4, "run at most `N` jobs at a time")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would run, and stop")
	cmd.Flags().StringVar(&f.Tier, "tier", "", "how hard the work is: heavy (default) or light")
	f.addJudging(cmd)
	f.addReviewer(c, cmd)
	f.addReach(cmd)
	f.addWorktree(cmd)
	f.addLimits(cmd)
}

// schedule prepares this process to run several jobs, and to say when each starts and ends.
func (c *cli) schedule(width int) (batch.Schedule, error) {
	if width < 1 {
		return batch.Schedule{}, exit.Errorf(exit.Usage, "--jobs must be 1 or more")
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A reader that goes away must not take the jobs with it.
	runner, err := c.runner()
	return batch.Schedule{Runner: runner, Width: width, Changed: func(item *batch.Item) {
		name := term.Line(item.Name, 70)
		switch {
		case item.Run == nil:
			c.progress.Printf("%s %s: %s\n", outcomeOf(item), name, item.Problem)
		case item.Run.Live():
			c.progress.Printf("%s %s (run %s)\n", term.Bold.Of("started"), name, item.Run.ID)
			for _, line := range item.Plan.Lines() {
				c.progress.Printf("  %s\n", term.Dim.Of(line))
			}
		default:
			c.progress.Printf("%s %s: %s\n", outcomeOf(item), name, item.Run.Reason)
		}
	}}, err
}

func outcomeOf(item *batch.Item) term.Styled {
	if item.Run == nil {
		return term.Yellow.Of("not started")
	}
	return report.Headline(item.Run)
}

// judgements returns how a run's check and review went, in a word or two each.
func judgements(r *folder.Record) (check, review term.Styled) {
	check, review = term.Yellow.Of("NOT VERIFIED"), term.Dim.Of("not reviewed")
	if r.Verify != nil && r.Verify.Passed {
		check = term.Green.Of("passed")
	} else if r.Verify != nil {
		check = term.Red.Of("failed")
	}
	if r.Review != nil {
		review = term.Plain.Of(string(r.Review.Verdict))
	}
	return check, review
}

func (c *cli) showBatch(b *batch.Batch, dryRun bool) {
	switch {
	case len(b.Tasks) == 0:
		c.out.Printf("%s has no open task.\n", b.File)
	case dryRun:
		rows := []term.Row{term.Header("LANE", "TASK")}
		for _, item := range b.Tasks {
			rows = append(rows, term.Row{item.Lane, term.Line(item.Name, 70)})
		}
		c.out.Table(rows)
		c.out.Printf("\nLanes run side by side, and the tasks of a lane in turn. The first task would have:\n")
		showPlan(c.out, b.Tasks[0].Plan)
		c.out.Printf("%s\n", term.Dim.Of("This was a dry run: nothing was held or spent."))
	default:
		c.showTasks(b.Tasks)
	}
	for _, note := range b.Notes {
		c.out.Printf("%s  %s\n", term.Yellow.Of("note"), note)
	}
}

func (c *cli) showTasks(tasks []*batch.Item) {
	rows := []term.Row{term.Header("TASK", "RUN", "OUTCOME", "MODEL", "CHECK", "REVIEW", "FILES", "FLAGS")}
	var next []string
	for _, item := range tasks {
		r := item.Run
		if r == nil {
			rows = append(rows, term.Row{term.Line(item.Name, 40), "-", outcomeOf(item), term.Line(item.Problem, 60)})
			continue
		}
		check, review := judgements(r)
		rows = append(rows, term.Row{term.Line(item.Name, 40), r.ID, outcomeOf(item), r.Implementer, check, review, len(r.Files), len(r.Flags)})
		switch {
		case r.Accepted:
			next = append(next, "route apply "+r.ID+" --tick")
		case r.Resumable():
			next = append(next, "route resume "+r.ID)
		default:
			next = append(next, "route inspect "+r.ID)
		}
	}
	c.out.Table(rows)
	c.out.Printf("\n")
	for _, step := range next {
		c.out.Printf("next  %s\n", step)
	}
}
