package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/route/route/config"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/term"
)

// runner returns what starts and controls runs. It reads no settings, so that a run can be
// stopped even when they are at fault.
func (c *cli) runner() (*run.Runner, error) {
	places, err := config.Locate(c.configOptions())
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	places.Store = c.store
	return &run.Runner{State: places.StateDir, Env: c.childEnv(places), Open: c.openIn, Supervisor: []string{self, "supervise"}}, nil
}

// supervising prepares this process to run one job.
func supervising(runner *run.Runner) {
	// A reader that goes away, as `| head` does, must not take the job with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if reaper, err := proc.Adopt(); err == nil {
		runner.Reaper = &reaper
	}
}

// launch plans, detaches or runs a job, as its flags say, and prints what comes of it.
func (c *cli) launch(ctx context.Context, flags *jobFlags) error {
	runner, err := c.runner()
	if err != nil {
		return err
	}
	switch {
	case flags.dryRun:
		plan, err := runner.Plan(ctx, flags.Options)
		if err != nil {
			return err
		}
		return c.print(plan, func() {
			showPlan(c.out, plan)
			c.out.Printf("%s\n", term.Dim.Of("This was a dry run: nothing was held or spent."))
		})
	case flags.detach:
		started, err := runner.Detach(ctx, flags.Options)
		if err != nil {
			return err
		}
		showPlan(c.progress, started.Plan)
		return c.print(started, func() {
			c.out.Printf("started run %s\n  folder  %s\n", started.ID, started.Dir)
			for _, step := range report.Next(&started.Record) {
				c.out.Printf("  next    %s\n", step)
			}
		})
	}
	supervising(runner)
	job, err := runner.Begin(ctx, flags.Options)
	if err != nil {
		return err
	}
	record, err := runAloud(ctx, runner, job, c.progress)
	return errors.Join(err, c.showResult(record, err != nil))
}

func showPlan(p term.Printer, plan *run.Plan) {
	for _, line := range plan.Lines() {
		p.Printf("%s\n", line)
	}
}

// runAloud runs a job and shows its steps. They are read back from the run's folder, so that a
// terminal that is slow or paused holds nothing up.
func runAloud(ctx context.Context, runner *run.Runner, job *run.Job, p term.Printer) (*folder.Record, error) {
	begun := job.Record()
	p.Printf("%s\n", term.Dim.Of("run "+begun.ID))
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	var follower sync.WaitGroup
	defer follower.Wait()
	defer stop()
	if watched, err := runner.Runs().Open(begun.ID); err == nil {
		follower.Go(func() {
			_ = watched.Follow(following, 0, func(event folder.Event) error { // The result is printed in any case.
				if !event.At.Before(begun.ActiveAt) && event.Kind != folder.EventEnd {
					showEvent(p, event)
				}
				return nil
			}, nil)
		})
	}
	return job.Run(ctx)
}

func showEvent(p term.Printer, event folder.Event) {
	label, line := event.Describe()
	if label == "" {
		return
	}
	colour := term.Dim
	switch event.Kind {
	case folder.EventLimit, folder.EventFailover, folder.EventNote:
		colour = term.Yellow
	case folder.EventStart, folder.EventVerify, folder.EventReview, folder.EventEnd:
		colour = term.Bold
	}
	p.Printf("  %s%s %s\n", colour.Of(label), strings.Repeat(" ", max(8-len(label), 0)), line)
}

// showResult prints a run that has ended, and unless the caller has an error of its own, ends with its exit code.
func (c *cli) showResult(record *folder.Record, failed bool) error {
	err := c.print(record, func() {
		if answer, _ := (&folder.Run{Record: *record}).Read(folder.FinalFile); record.Kind == folder.KindInvestigate && answer != "" {
			c.out.Printf("%s\n", answer)
		}
		report.Print(c.out, record)
	})
	if c.json {
		c.progress.Printf("%s: %s\n", report.Headline(record), record.Reason)
		for _, step := range report.Next(record) {
			c.progress.Printf("  next    %s\n", step)
		}
	}
	if err != nil || failed {
		return err
	}
	return endWith(record.ExitCode)
}

// findRun returns the run that the first argument names or, without one, the only run of the
// working folder's project that fits. See [folder.Store.Only] for what and fits.
func findRun(ctx context.Context, runner *run.Runner, args []string, what string, fits ...func(*folder.Run) bool) (*folder.Run, error) {
	if len(args) > 0 {
		return runner.Runs().Find(args[0])
	}
	return runner.Only(ctx, "", what, fits...)
}

func isLive(r *folder.Run) bool { return r.Live() }
func anyRun(*folder.Run) bool   { return true }

// completeRuns offers the ids of the runs, newest first.
func (c *cli) completeRuns(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if runner, err := c.runner(); err == nil {
		runs, _ := runner.Runs().List("") // Those that can be read will do.
		for _, r := range runs {
			ids = append(ids, cobra.CompletionWithDesc(r.ID, string(r.State)+": "+r.Title))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// keepTasksText keeps a quoted task that starts with a dash, such as "--json prints twice: mend it",
// from being read as a flag. No flag has a space in its name.
func keepTasksText(root *cobra.Command, args []string) []string {
	if command, _, err := root.Find(args); err != nil || !slices.Contains([]string{"implement", "investigate", "resume"}, command.Name()) {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") && strings.ContainsAny(name, " \t\n") {
			args[i] = " " + arg
		}
	}
	return args
}
