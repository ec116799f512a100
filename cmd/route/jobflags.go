package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
	"github.com/route/route/internal/textfile"
)

// jobFlags are the flags of the commands that start a job. Each add method declares one group.
type jobFlags struct {
	run.Options
	specFile                  string
	trustSpec, dryRun, detach bool
}

// addLaunch declares how the job is started.
func (f *jobFlags) addLaunch(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say who would do it and who would see the code, and stop")
	cmd.Flags().BoolVar(&f.detach, "detach", false, "return at once, and let the job run on")
}

// addTask declares where the task is, and where it is done.
func (f *jobFlags) addTask(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.specFile, "spec", "", "read the task from this `file`, or - for standard input")
	cmd.Flags().StringVar(&f.Dir, "cwd", "", "work in this `folder` (default: the current one)")
}

// addReach declares which pools may see the work.
func (f *jobFlags) addReach(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.Public, "public", false, "the code is public, so free models and any pool may see it")
	flags.StringSliceVar(&f.ExcludeFamilies, "exclude-family", nil, "keep the work from this `family`")
	flags.StringSliceVar(&f.ExcludePools, "exclude-pool", nil, "keep the work from this `pool`")
	flags.StringSliceVar(&f.ExcludeModels, "exclude-model", nil, "keep the work from models that fit this `pattern`")
	f.addAllowances(cmd)
}

func (f *jobFlags) addAllowances(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.AllowPaid, "allow-paid", false, "allow pools that are billed by the token, up to --max-usd")
	cmd.Flags().BoolVar(&f.AllowClaude, "allow-claude", false, "allow the orchestrator's own pool")
}

// addWorker declares who does the work.
func (f *jobFlags) addWorker(c *cli, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Tier, "tier", "", "how hard the work is: heavy (default) or light")
	cmd.Flags().StringVar(&f.Lease, "lease", "", "work under the lease with this `id`")
	cmd.Flags().BoolVar(&f.NoFailover, "no-failover", false, "end the job when a vendor refuses, and try no other model")
	f.addModel(c, cmd)
}

func (f *jobFlags) addModel(c *cli, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Model, "model", "", "start on the model with this `id`, or id#variant")
	_ = cmd.RegisterFlagCompletionFunc("model", c.completeModels) // The flag exists.
}

// addReviewer declares who reviews.
func (f *jobFlags) addReviewer(c *cli, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Reviewer, "reviewer", "", "ask the reviewer with this `id` first, or id#variant")
	cmd.Flags().StringVar(&f.ReviewTier, "review-tier", "", "the reviewer's tier: heavy or light (default: the work's)")
	cmd.Flags().BoolVar(&f.SecondOpinion, "second-opinion", false, "add a reviewer of a third family; the stricter verdict wins")
	_ = cmd.RegisterFlagCompletionFunc("reviewer", c.completeModels) // The flag exists.
}

// addJudging declares how delivered work is judged.
func (f *jobFlags) addJudging(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Verify, "verify", "", "run this shell `command` afterwards; it must exit 0")
	flags.BoolVar(&f.trustSpec, "trust-spec", false, "run the task's own verify: line without asking")
	flags.StringVar((*string)(&f.Review), "review", "", "auto (default), full, smoke or none")
	flags.StringVar(&f.Level, "level", "", "how much the task leaves to the worker: default, high or full")
	flags.IntVar(&f.Rework, "rework", 0, "send the work back with the findings, up to `N` times")
}

// addWorktree declares what a worktree needs besides the tree.
func (f *jobFlags) addWorktree(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.Copy, "copy", nil, "copy this git-ignored `path` or glob into the worktree")
	cmd.Flags().StringVar(&f.Setup, "setup", "", "run this shell `command` in the worktree first")
}

// addLimits declares what ends a job that goes on too long.
func (f *jobFlags) addLimits(cmd *cobra.Command) {
	defaults := run.DefaultLimits()
	add := func(name, usage string, value limitFlag) { cmd.Flags().Var(value, name, usage) }
	add("timeout", "cut the run off after this long; 0 for never", spanLimit(&f.Timeout, defaults.Timeout))
	add("idle-timeout", "cut the run off after this long with no progress; 0 for never", spanLimit(&f.IdleTimeout, defaults.IdleTimeout))
	add("start-timeout", "how long an agent may take to start", spanLimit(&f.StartTimeout, defaults.StartTimeout))
	add("max-steps", "stop after this many model requests; 0 for no limit", limitFlag{"N", strconv.Itoa(defaults.MaxSteps), func(text string) error {
		steps, err := strconv.ParseUint(text, 10, 31)
		if f.MaxSteps = noneIfZero(int(steps)); err != nil {
			return errors.New("give a whole number")
		}
		return nil
	}})
	add("max-usd", "stop once prepaid pools have billed this much", limitFlag{"dollars", fmt.Sprint(defaults.MaxUSD), func(text string) (err error) {
		if f.MaxUSD, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64); err != nil || !(f.MaxUSD > 0) || math.IsInf(f.MaxUSD, 0) {
			return errors.New("give an amount above 0, such as 0.50")
		}
		return nil
	}})
}

// addInspection declares how the worker's course is watched.
func (f *jobFlags) addInspection(cmd *cobra.Command) {
	cmd.Flags().Var(spanLimit(&f.InspectEvery, run.DefaultLimits().InspectEvery), "inspect-every", "how often the worker's course is judged")
	cmd.Flags().Var(limitFlag{"limit", "", func(text string) error {
		if reads, err := strconv.ParseUint(text, 10, 31); err == nil {
			f.ExploreReads = noneIfZero(int(reads))
			return nil
		}
		return spanLimit(&f.ExploreAfter, 0).Set(text)
	}}, "explore-limit", "stop a wandering worker after this many reads (30), or this long (15m)")
}

// A limitFlag shows its default in the help, and sets nothing unless it is given, so that a resume
// keeps the run's own limits.
type limitFlag struct {
	kind, byDefault string
	set             func(text string) error
}

func (l limitFlag) Set(text string) error { return l.set(strings.TrimSpace(text)) }
func (l limitFlag) String() string        { return l.byDefault }
func (l limitFlag) Type() string          { return l.kind }

// spanLimit reads a length of time, where a bare number is seconds and 0 is no limit.
func spanLimit(into *run.Seconds, byDefault run.Seconds) limitFlag {
	flag := limitFlag{kind: "time", set: func(text string) error {
		span, err := parseSeconds(text)
		*into = noneIfZero(run.Seconds(span.Seconds()))
		return err
	}}
	if byDefault > 0 {
		flag.byDefault = human.Compact(byDefault.Duration())
	}
	return flag
}

func parseSeconds(text string) (time.Duration, error) {
	if span, err := human.ParseSpan(text + "s"); err == nil && strings.Trim(text, "0123456789.") == "" {
		return span, nil
	}
	return human.ParseSpan(text)
}

func noneIfZero[T int | run.Seconds](limit T) T {
	if limit == 0 {
		return -1
	}
	return limit
}

// oneTask accepts at most one argument, and explains the usual reason for more.
func oneTask(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("put the task in quotes, so that it is one argument")
	}
	return nil
}

// readTask fills in the task, from the argument or the spec, and the folder.
func (c *cli) readTask(f *jobFlags, args []string) (err error) {
	switch {
	case len(args) > 0 && f.specFile != "":
		return exit.Errorf(exit.Usage, "give a task or --spec, not both")
	case f.specFile == "-" || len(args) > 0 && args[0] == "-":
		f.Task, err = textfile.ReadFrom(c.stdin, "the task on standard input", spec.MaxSize)
	case f.specFile != "":
		f.Task, err = textfile.Read(f.specFile, spec.MaxSize)
	case len(args) > 0:
		f.Task = args[0]
	}
	if err == nil {
		f.Dir, err = filepath.Abs(f.Dir)
	}
	return err
}

// trusts reports whether a command from a spec may run: by --trust-spec, or by a yes on a terminal.
func (c *cli) trusts(f *jobFlags, command string) bool {
	if f.trustSpec || f.dryRun || !term.IsTerminal(c.stdin) {
		return f.trustSpec
	}
	c.progress.Printf("The task names this check, which would run in your shell:\n\n%s\n\nRun it? [y/N] ", term.Bold.Of(command))
	answer, _ := bufio.NewReader(c.stdin).ReadString('\n') // No answer is a no.
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
