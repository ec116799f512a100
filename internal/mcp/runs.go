package mcp

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/route/route/internal/deliver"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/show"
	"github.com/route/route/internal/term"
)

// longestWait keeps a wait under 50 s on a busy machine. opencode 1 cuts a call off at about 60 s.
const longestWait = 45 * time.Second

// maxAnswerChars is how much of an investigation's answer a reply holds. final.md has all of it.
const maxAnswerChars = 6000

func (s *server) addRunTools() {
	aliases := map[string]string{"id": "run", "run_id": "run"}
	add(s, tool{
		name: "wait", effect: reads, returns: []any{folder.Record{}}, aliases: map[string]string{"id": "run", "run_id": "run", "timeout": "timeout_s"},
		description: "Wait up to 45 s for a run to end, and return its verdict and findings. While its state is running, call again. The job goes on whatever happens to the wait. " +
			"The run's folder (dir) holds report.md, changes.patch, and an investigation's answer in final.md.",
	}, wait)
	add(s, tool{
		name: "inspect", effect: reads, returns: []any{folder.Record{}}, aliases: aliases,
		description: "Judge whether a worker is on track or wandering, without disturbing it or calling a model.",
	}, inspect)
	add(s, tool{
		name: "stop", effect: alters, returns: []any{run.Stop{}}, aliases: aliases,
		description: "Stop a run and all its processes. After interrupted or idle its files are safe to touch, and it can be resumed. After UNCONFIRMED, tell the user.",
	}, stop)
	add(s, tool{
		name: "apply", effect: alters, returns: []any{deliver.Result{}}, aliases: aliases,
		description: "Bring a run's changes from its worktree into the project, merged three-way. Nothing is staged or committed, and on a conflict nothing is written.",
	}, apply)
}

// oneRun is the arguments that name a run.
type oneRun struct {
	Run string `json:"run,omitempty" jsonschema:"The run's id. Default: the project's only run that fits"`
	place
}

// findRun returns the named run, or else the project's only one that fits. See [folder.Store.Only].
func (c *call) findRun(ctx context.Context, ref, what string, fits ...func(*folder.Run) bool) (*folder.Run, error) {
	if ref != "" {
		return c.runner.Runs().Find(ref)
	}
	return c.runner.Only(ctx, c.dir, what, fits...)
}

func anyRun(*folder.Run) bool { return true }

type waitArguments struct {
	oneRun
	Any     bool     `json:"any,omitempty" jsonschema:"In place of run: the first to end of the project's runs that are under way"`
	Timeout *float64 `json:"timeout_s,omitempty" jsonschema:"Return sooner than 45 s"`
}

func (in waitArguments) patience() time.Duration {
	if in.Timeout == nil || *in.Timeout > longestWait.Seconds() {
		return longestWait
	}
	return time.Duration(max(*in.Timeout, 0) * float64(time.Second))
}

func wait(ctx context.Context, c *call, in waitArguments) (reply, error) {
	waiting, cancel := context.WithTimeout(ctx, in.patience())
	defer cancel()
	runs, err := c.waitedFor(ctx, in)
	if err != nil {
		return reply{}, err
	}
	if err := c.runner.Wait(waiting, runs, true); err != nil && waiting.Err() == nil {
		return reply{}, err
	}
	first := runs[max(slices.IndexFunc(runs, func(r *folder.Run) bool { return !r.Live() }), 0)]
	return reply{&first.Record, func(p term.Printer) { showRun(p, first) }}, nil
}

// waitedFor returns at least one run, or an error.
func (c *call) waitedFor(ctx context.Context, in waitArguments) ([]*folder.Run, error) {
	if !in.Any || in.Run != "" {
		one, err := c.findRun(ctx, in.Run, "can be waited for", (*folder.Run).Live, anyRun)
		return []*folder.Run{one}, err
	}
	runs, err := c.runner.Unfinished(ctx, c.dir)
	if err == nil && len(runs) == 0 {
		err = exit.Errorf(exit.Usage, "no run of this project is under way: name a run to get its result")
	}
	return runs, err
}

func showRun(p term.Printer, r *folder.Run) {
	if r.Live() {
		p.Printf("%s: run %s is at its %s step, %s in. Call wait again.\n", r.State, r.ID, r.Phase, report.Duration(r.Elapsed(time.Now())))
		return
	}
	report.Print(p, &r.Record)
	p.Printf("That folder holds %s, %s and %s.\n", folder.ReportFile, folder.PatchFile, folder.FinalFile)
	if answer, _ := r.Read(folder.FinalFile); r.Kind == folder.KindInvestigate && answer != "" { // The path is given in any case.
		if chars := []rune(answer); len(chars) > maxAnswerChars {
			answer = string(chars[:maxAnswerChars]) + "…\nThe rest is in " + r.Path(folder.FinalFile)
		}
		p.Printf("\nThe answer:\n%s\n", answer)
	}
}

func inspect(ctx context.Context, c *call, in oneRun) (reply, error) {
	inspected, err := c.findRun(ctx, in.Run, "can be inspected", (*folder.Run).Live, anyRun)
	if err != nil {
		return reply{}, err
	}
	record, err := c.runner.Inspect(ctx, inspected)
	if err != nil {
		return reply{}, err
	}
	return reply{record, func(p term.Printer) { show.Inspection(p, record) }}, nil
}

type stopArguments struct {
	oneRun
	Delete bool `json:"delete,omitempty" jsonschema:"Also delete its sessions, so that it cannot be resumed"`
}

func stop(ctx context.Context, c *call, in stopArguments) (reply, error) {
	target, err := c.runner.ToStop(ctx, c.dir, in.Run, in.Delete)
	if err != nil {
		return reply{}, err
	}
	// A host that gives up on the call must not leave the run half stopped.
	stopped := c.runner.Stop(context.WithoutCancel(ctx), target, in.Delete)
	if stopped.Failed(in.Delete) {
		err = errors.New("the stop is not complete: tell the user")
	}
	return reply{stopped, func(p term.Printer) { show.Stops(p, []run.Stop{stopped}) }}, err
}

type applyArguments struct {
	oneRun
	Tick    bool `json:"tick,omitempty" jsonschema:"Mark the run's task as done in its TASKS.md"`
	Markers bool `json:"markers,omitempty" jsonschema:"Write what merges, and mark the conflicts as git does"`
}

func apply(ctx context.Context, c *call, in applyArguments) (reply, error) {
	service := deliver.New(c.runner)
	found, err := c.findRun(ctx, in.Run, "has changes to apply", service.Waiting, deliver.HasChanges)
	if err != nil {
		return reply{}, err
	}
	result, err := service.Apply(ctx, found, deliver.Options{Tick: in.Tick, Markers: in.Markers})
	if err != nil {
		return reply{}, err
	}
	if result.ExitCode() != exit.OK {
		err = errors.New("the changes did not apply cleanly")
	}
	return reply{result, result.Print}, err
}
