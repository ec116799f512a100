// Package run sees a delegated job through: it leases a pair, supervises the worker, fails over,
// runs the check, has another family review the patch, and writes the run's folder.
//
// The CLI, HTTP and MCP all come here. A [Runner] begins a [Job] in the calling process or detaches
// one, and can wait for, inspect and stop a run of any process.
package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
	"github.com/route/route/internal/workspace"
)

// depthEntry is in the environment of all that a job starts, so that a worker cannot delegate again.
const depthEntry = "ROUTE_DEPTH=1"

// A Runner starts and controls runs. It is safe for concurrent use.
type Runner struct {
	// State is route's state folder, and Env the user's environment.
	State string
	Env   []string
	// Open wires the broker and the agents, with the settings of the project that dir is in. The
	// runner closes what it opens.
	Open func(ctx context.Context, dir string) (*setup.App, error)
	// Supervisor is the command line of a process that calls [Runner.Supervise].
	Supervisor []string
	// Reaper may be set in a process that runs one job at a time. The job then also ends those of
	// its processes that shed their environment.
	Reaper *proc.Reaper
}

// Runs returns the runs on disk.
func (r *Runner) Runs() folder.Store { return folder.Store{State: r.State} }

// Project returns the root of the project that dir is in, as runs record it.
func (r *Runner) Project(ctx context.Context, dir string) (workspace.Place, error) {
	return r.host().Locate(ctx, dir)
}

func (r *Runner) host() workspace.Host { return workspace.Host{Env: r.Env, State: r.State} }

// Plan returns who would do the job, or why nobody can. It holds, spends and writes nothing.
func (r *Runner) Plan(ctx context.Context, options Options) (*Plan, error) {
	j := &Job{runner: r}
	defer j.release()
	if err := j.preflight(ctx, options); err != nil {
		return nil, err
	}
	if err := j.choose(ctx, false); err != nil {
		return nil, err
	}
	return j.plan, nil
}

// Begin leases a pair, makes the run's folder and snapshots the tree. On an error nothing was
// spent, and no run is left. Otherwise the caller must call [Job.Run].
func (r *Runner) Begin(ctx context.Context, options Options) (*Job, error) {
	j := &Job{runner: r}
	err := j.preflight(ctx, options)
	if err == nil {
		err = j.claimTree(ctx)
	}
	if err == nil {
		err = j.choose(ctx, true)
	}
	if err == nil {
		err = j.openFolder(ctx)
	}
	if err == nil {
		return j, nil
	}
	j.abandon(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return nil, exit.Errorf(exit.CutOff, "interrupted before the job began: nothing was spent")
	}
	return nil, err
}

// Run is [Runner.Begin] and then [Job.Run].
func (r *Runner) Run(ctx context.Context, options Options) (*folder.Record, error) {
	j, err := r.Begin(ctx, options)
	if err != nil {
		return nil, err
	}
	return j.Run(ctx)
}

// preflight checks the options and gathers what the job needs to know.
func (j *Job) preflight(ctx context.Context, options Options) (err error) {
	if slices.Contains(j.runner.Env, depthEntry) {
		return exit.Errorf(exit.Usage, "this is already delegated work (%s is set), and cannot be delegated again: do it yourself", depthEntry)
	}
	if options.Resume != "" {
		if options, err = j.reopen(ctx, options); err != nil {
			return err
		}
	}
	if options.Kind == folder.KindReview && options.Run != "" {
		if options, err = j.lookAtRun(options); err != nil {
			return err
		}
	}
	if j.options, err = options.checked(); err != nil {
		return err
	}
	if j.place, err = j.runner.host().Locate(ctx, j.options.Dir); err != nil {
		return err
	}
	if j.app, err = j.runner.Open(ctx, j.options.Dir); err != nil {
		return err
	}
	j.hide = redactor{j.app.Secrets()}
	j.options.Task, j.note = j.hide.text(j.options.Task), j.hide.text(j.note)
	j.spec = spec.Parse(j.options.Task)
	if j.options.Kind == folder.KindReview {
		if err := j.readSubject(ctx); err != nil {
			return err
		}
	}
	j.app.FreshenForJob(ctx)
	return nil
}

// reopen claims a run that is to be resumed, and returns its options.
func (j *Job) reopen(ctx context.Context, change Options) (Options, error) {
	run, err := j.runner.Runs().Find(change.Resume)
	if err != nil {
		return change, err
	}
	if err := run.Claim(); errors.Is(err, folder.ErrSupervised) {
		return change, exit.Errorf(exit.Usage, "run %s is still running: `route stop %[1]s` first", run.ID)
	} else if err != nil {
		return change, err
	}
	j.run, j.resumed, j.note = run, true, change.Task
	if err := j.runner.bury(ctx, run); err != nil {
		return change, err
	}
	if problem := whyNotResume(run, change); problem != "" {
		return change, exit.Errorf(exit.Usage, "run %s %s", run.ID, problem)
	}
	options, err := readOptions(run)
	if j.note != "" {
		options.Task += "\n\n## Note on resuming\n\n" + j.note
	}
	return options.resumedWith(change), err
}

func whyNotResume(run *folder.Run, change Options) string {
	_, missing := os.Stat(run.WorkDir)
	switch {
	case run.Kind == folder.KindReview:
		return "is a review, which is not resumed: run `route review` again"
	case run.SessionDeleted:
		return "cannot be resumed, as its session was deleted: start a new run"
	case run.Resumes >= folder.MaxResumes:
		return "has been resumed twice, which is the limit: change the spec or the model in a new run, or take the work over"
	case run.State == folder.Done && change.Rework == 0:
		return "was delivered, and delivered work is not sent back: mend it yourself, or pass --rework 1 to send the findings"
	case run.Accepted && change.Task == "":
		return "was accepted, so there are no findings to send back: add a note that says what to change"
	case missing != nil && len(run.Attempts) > 0:
		return fmt.Sprintf("worked in %s, which is gone: its changes.patch still holds the work", run.WorkDir)
	}
	return ""
}

// readOptions returns what a run was started with, and its whole task.
func readOptions(run *folder.Run) (options Options, err error) {
	text, err := run.Read(folder.OptionsFile)
	if err != nil {
		return options, err
	}
	if err := json.Unmarshal([]byte(text), &options); err != nil {
		return options, fmt.Errorf("%s is damaged: %w", run.Path(folder.OptionsFile), err)
	}
	options.Task, err = run.Read(folder.SpecFile)
	return options, err
}

// claimTree takes the user's folder for a job that edits it. A busy one means a worktree.
func (j *Job) claimTree(ctx context.Context) (err error) {
	if j.options.Kind != folder.KindImplement || j.options.Worktree {
		return nil
	}
	j.tree, err = j.runner.host().Lock(ctx, j.options.Dir)
	if !errors.Is(err, workspace.ErrBusy) {
		return err
	}
	if j.resumed {
		return exit.Errorf(exit.Usage, "another job is working in %s: `route wait` for it, and resume then", j.place.Root)
	}
	j.options.Worktree, j.displaced = true, true
	return nil
}

// openFolder writes the run's folder and takes its snapshot.
func (j *Job) openFolder(ctx context.Context) (err error) {
	now := time.Now()
	if !j.resumed {
		record := folder.NewRecord(j.options.Kind, now)
		record.Title, record.Project = term.Line(cmp.Or(j.title, j.spec.Title, j.options.Task), 100), j.place.Root
		record.Marker, record.WorkDir = string(proc.NewMarker()), j.userDir()
		if j.run, err = j.runner.Runs().Create(record); err != nil {
			return fmt.Errorf("make the run's folder: %w", err)
		}
	}
	if j.log, err = j.run.OpenLog(); err != nil {
		return err
	}
	j.run.PID = os.Getpid()
	if !j.resumed {
		j.noteLease()
		if err := errors.Join(j.writeOptions(), j.run.Save()); err != nil {
			return err
		}
	}
	if err := j.openSnapshot(ctx); err != nil {
		return err
	}
	if j.resumed {
		j.restart(now)
		return errors.Join(j.writeOptions(), j.run.Reopen())
	}
	return j.run.Save()
}

func (j *Job) writeOptions() error {
	kept := j.options
	kept.Task, kept.Patch = "", ""
	kept.Verify, kept.Setup = j.hide.text(kept.Verify), j.hide.text(kept.Setup)
	return errors.Join(j.run.Write(folder.SpecFile, j.options.Task+"\n"), atomicfile.WriteJSON(j.run.Path(folder.OptionsFile), kept, 0o600))
}

// restart makes the record that of a run under way again.
func (j *Job) restart(now time.Time) {
	run := j.run
	j.sendBack = run.State == folder.Done
	run.State, run.Phase, run.ExitCode, run.Reason = folder.Starting, folder.Preparing, exit.StillRunning, ""
	run.Accepted, run.Interrupt, run.Inspection, run.Notes, run.EndedAt, run.ActiveAt = false, "", nil, []string{}, nil, now
	run.Resumes++
	j.firstAttempt, j.firstReview = len(run.Attempts), len(run.ReviewAttempts)
	j.noteLease()
}

// openSnapshot snapshots the tree, or takes up the snapshot of a resumed run.
func (j *Job) openSnapshot(ctx context.Context) error {
	if j.options.Kind != folder.KindImplement {
		return nil
	}
	host := j.runner.host()
	if j.resumed {
		earlier, err := host.Open(j.run.SnapshotDir())
		if len(j.run.Attempts) > 0 {
			if j.snapshot = earlier; err != nil {
				return err
			}
			// What changed while the run was cut off is the user's.
			return earlier.Absorb(ctx)
		}
		// No model has worked yet, and the snapshot may be half made.
		if err == nil {
			err = earlier.Remove(ctx)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	take := workspace.Options{Dir: j.options.Dir, ID: j.run.ID, Store: j.run.SnapshotDir(), Worktree: j.options.Worktree, Copy: j.options.Copy}
	if j.options.After != "" {
		earlier, err := j.runner.Runs().Find(j.options.After)
		if err != nil {
			return err
		}
		take.After = earlier.SnapshotDir()
	}
	snapshot, err := host.Take(ctx, take)
	if err != nil {
		return err
	}
	j.snapshot, j.run.WorkDir, j.run.Worktree = snapshot, snapshot.WorkDir(), snapshot.Worktree
	return nil
}

// abandon takes back all that a job that could not begin has made.
func (j *Job) abandon(ctx context.Context) {
	defer j.release()
	if j.lease != nil && j.options.Lease == "" {
		_, _ = j.app.Broker.Release(ctx, j.lease.ID) // Otherwise it expires.
	}
	if j.run != nil && !j.resumed {
		_ = j.runner.remove(ctx, j.run) // Otherwise it shows as a run that failed.
	}
}
