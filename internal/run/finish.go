package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/route/route/internal/audit"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
)

// capture records the patch as it stands, and flags what deserves a look in it.
func (j *Job) capture(ctx context.Context) error {
	run, path := j.run, j.run.Path(folder.PatchFile)
	changes, err := j.snapshot.Record(ctx, path)
	if err != nil {
		return fmt.Errorf("record the patch: %w", err)
	}
	run.Files, run.Ignored = changes.Files, changes.Ignored
	if changes.IgnoredPartial {
		j.remark("there are too many git-ignored files to list every edit to them")
	}
	if found, err := j.hide.file(path); err != nil {
		return errors.Join(fmt.Errorf("mask the keys in the patch: %w", err), os.Remove(path))
	} else if found {
		j.remark("one of your keys is in the changed files: it is masked in the patch and for the reviewer, but not in the files")
	}
	if j.patch, err = patch.ReadFile(path); err != nil {
		j.remark("the patch was not searched for flags: %s", err)
	}
	run.Flags, j.captured = audit.Check(j.patch, j.spec, j.snapshot.Prefix), true
	return nil
}

// finish is every way out of a run: it ends the job's processes, counts its calls and writes its
// folder. The cause is what ended the work, or nil. It returns an error only for a fault of route's own.
func (j *Job) finish(ctx context.Context, cause error) error {
	run := j.run
	j.closeSession(ctx)
	if cause != nil {
		if found := j.sweep(ctx); found > 0 {
			run.Interrupt = cmp.Or(run.Interrupt, folder.Interrupted)
		}
		run.Reason = cause.Error()
	} else if run.Interrupt == folder.Interrupted {
		run.Interrupt = "" // That was a model that another took over from.
	}
	run.Reason = j.hide.text(run.Reason)
	run.Accepted = run.Accepted && cause == nil
	run.State, run.ExitCode = stateOf(cause, run.Accepted)
	run.EndedAt = new(time.Now())
	if run.State == folder.Stopped {
		run.Interrupt = cmp.Or(run.Interrupt, folder.Idle)
	}
	j.settle(ctx)
	j.recordOutcomes(ctx)
	if err := j.conclude(ctx); err != nil {
		// The phase stays set, so whoever next waits for or stops the run tries again.
		run.State, run.Accepted, run.ExitCode = folder.Failed, false, exit.Failure
		run.Reason = fmt.Sprintf("its result could not be written: %s. The edits are in %s; once that is mended, `route stop %s` writes the result", err, run.WorkDir, run.ID)
		_ = run.Save() // If this fails too, the run reads as one whose supervisor died.
		return errors.New(run.Reason)
	}
	if run.ExitCode == exit.Failure {
		return cause
	}
	return nil
}

// conclude writes the files of a run that has ended.
func (j *Job) conclude(ctx context.Context) error {
	run := j.run
	if run.Interrupt != folder.Unconfirmed {
		_ = os.RemoveAll(run.ScratchDir()) // Otherwise it goes with the run.
	}
	// In a later phase the patch is recorded already, and what the check wrote is not the worker's.
	if j.snapshot != nil && run.Phase == folder.Working && !j.captured {
		if _, err := os.Stat(j.snapshot.WorkRoot()); err != nil {
			j.remark("no patch could be recorded: %s", err)
		} else if err := j.capture(ctx); err != nil {
			return err
		}
	}
	if _, err := os.Stat(run.Path(folder.PatchFile)); err != nil {
		if err := run.Write(folder.PatchFile, ""); err != nil {
			return err
		}
	}
	final, err := run.Read(folder.FinalFile)
	if j.lastWords != "" {
		final = term.Clean(j.lastWords) + "\n"
	}
	ended := run.Record
	ended.Phase = ""
	if err := errors.Join(err, run.Write(folder.FinalFile, final), run.Write(folder.ReportFile, report.Markdown(&ended, final))); err != nil {
		return err
	}
	j.say(folder.EventEnd, "%s: %s", report.Headline(&ended), run.Reason)
	// The folder is free before the run shows as ended, for whoever is waiting to use it.
	j.leaveTree()
	return run.Conclude()
}

// bury finishes a claimed run whose supervisor died, as far as the supervisor got. It does nothing to
// any other run.
func (r *Runner) bury(ctx context.Context, run *folder.Run) (err error) {
	if !run.Orphaned() {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	// Readers see that the run has failed, even while it is claimed.
	saveErr := run.Save()
	j := &Job{runner: r, run: run}
	run.Interrupt = folder.Idle
	found, sweepErr := proc.Sweep(ctx, proc.Marker(run.Marker), sweepGrace)
	if sweepErr != nil {
		run.Interrupt, run.Notes = folder.Unconfirmed, append(run.Notes, sweepErr.Error())
	} else if found > 0 {
		run.Interrupt = folder.Interrupted
	}
	if j.log, err = run.OpenLog(); errors.Join(saveErr, err) != nil {
		return errors.Join(saveErr, err)
	}
	defer j.log.Close()
	for _, attempts := range [][]folder.Attempt{run.Attempts, run.ReviewAttempts} {
		if last := len(attempts) - 1; last >= 0 && attempts[last].Outcome == string(folder.Running) {
			attempts[last].Outcome = string(folder.Failed)
		}
	}
	if j.options, err = readOptions(run); err != nil {
		return err
	}
	// Without the settings, no key would be masked in the patch.
	if j.app, err = r.Open(ctx, j.options.Dir); err != nil {
		return fmt.Errorf("the result of run %s cannot be written yet: %w", run.ID, err)
	}
	defer j.app.Close()
	j.hide, j.spec = redactor{j.app.Secrets()}, spec.Parse(j.options.Task)
	if run.Kind == folder.KindImplement && run.Phase == folder.Working {
		if j.snapshot, err = r.host().Open(run.SnapshotDir()); err != nil {
			return err
		}
	}
	j.tidy()
	j.settle(ctx)
	return j.conclude(ctx)
}
