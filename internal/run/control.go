package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
)

// Wait returns when all the runs have ended, or with anyOne set when one has, or with ctx's error.
// It keeps their records up to date, and writes the result of one whose supervisor has died.
func (r *Runner) Wait(ctx context.Context, runs []*folder.Run, anyOne bool) error {
	for {
		ended := 0
		for _, run := range runs {
			if done, err := r.settled(ctx, run); err != nil {
				return err
			} else if done {
				ended++
			}
		}
		if ended == len(runs) || anyOne && ended > 0 {
			return nil
		}
		select {
		case <-time.After(folder.PollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settled reloads a run, and reports whether it has its result.
func (r *Runner) settled(ctx context.Context, run *folder.Run) (bool, error) {
	if err := run.Reload(); err != nil || !run.Orphaned() {
		return !run.Live(), err
	}
	if err := run.Claim(); errors.Is(err, folder.ErrSupervised) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer run.Release()
	return true, r.bury(ctx, run)
}

// A Stop is how the stopping of one run went.
type Stop struct {
	ID        string           `json:"id"`
	Dir       string           `json:"dir"`
	Interrupt folder.Interrupt `json:"interrupt"`
	State     folder.State     `json:"state"`
	Deleted   bool             `json:"deleted"`
	// Problem says why the stop is unconfirmed, or what is left undone. It is empty if nothing is.
	Problem string `json:"problem"`
}

// Failed reports whether something may still run, or sessions that were to be deleted are left.
func (s Stop) Failed(deleteSessions bool) bool {
	return s.Interrupt == folder.Unconfirmed || deleteSessions && !s.Deleted
}

// A supervisor gets stopPatience to end its job, before the job's processes are ended for it, and
// as long again to notice.
const stopPatience = interruptPatience + 5*time.Second

// Stop interrupts a run and ends every process that it started, and no other, whether or not its
// supervisor lives. Unless the result is Unconfirmed, no file is written and no model is called
// afterwards. With deleteSessions, the run's sessions are deleted too, and it cannot be resumed.
func (r *Runner) Stop(ctx context.Context, run *folder.Run, deleteSessions bool) Stop {
	interrupt, err := r.halt(ctx, run)
	defer run.Release()
	if err == nil {
		err = r.bury(ctx, run)
	}
	if err == nil && run.Interrupt == folder.Unconfirmed {
		run.Interrupt = interrupt
		err = run.Conclude()
	}
	if err == nil && deleteSessions {
		err = r.deleteSessions(ctx, run)
	}
	stop := Stop{ID: run.ID, Dir: run.Dir, Interrupt: interrupt, State: run.State, Deleted: run.SessionDeleted}
	if err != nil {
		stop.Problem = err.Error()
	}
	return stop
}

// halt leaves the run claimed, with none of its processes alive, unless it returns an error.
func (r *Runner) halt(ctx context.Context, run *folder.Run) (folder.Interrupt, error) {
	sweep := func() (int, error) { return proc.Sweep(ctx, proc.Marker(run.Marker), sweepGrace) }
	wasLive := run.Live()
	err := awaitSupervisor(ctx, run)
	if errors.Is(err, folder.ErrSupervised) {
		_, _ = sweep() // The one below says how it went.
		err = awaitSupervisor(ctx, run)
	}
	found, sweepErr := sweep()
	switch {
	case errors.Is(err, folder.ErrSupervised):
		return folder.Unconfirmed, fmt.Errorf("its supervisor (pid %d) does not answer: end that process, and stop the run again", run.PID)
	case errors.Join(err, sweepErr) != nil:
		return folder.Unconfirmed, errors.Join(err, sweepErr)
	case found > 0 || wasLive && run.State == folder.Stopped:
		return folder.Interrupted, nil
	}
	return folder.Idle, nil
}

// awaitSupervisor asks whoever supervises the run to stop, and claims the run when it has.
func awaitSupervisor(ctx context.Context, run *folder.Run) error {
	for deadline := time.Now().Add(stopPatience); ; {
		// Asking again reaches a resume that was just beginning.
		if run.Live() {
			if err := run.AskToStop(); err != nil {
				return err
			}
		}
		err := run.Claim()
		if !errors.Is(err, folder.ErrSupervised) || time.Now().After(deadline) {
			return err
		}
		if err := errors.Join(ctx.Err(), run.Reload()); err != nil {
			return err
		}
	}
}

func (r *Runner) deleteSessions(ctx context.Context, run *folder.Run) error {
	app, err := r.Open(ctx, run.Project)
	if err != nil {
		return err
	}
	defer app.Close()
	j := &Job{runner: r, run: run, app: app}
	var deleted []string
	for _, attempt := range slices.Concat(run.Attempts, run.ReviewAttempts) {
		if attempt.Session == "" || slices.Contains(deleted, attempt.Session) {
			continue
		}
		agent, found := app.Agent(attempt.Agent)
		if !found {
			return fmt.Errorf("delete session %s: %s is no longer set up", attempt.Session, attempt.Agent)
		}
		spec := adapter.SessionSpec{Dir: run.WorkDir, Resume: attempt.Session, Models: []string{attempt.Model}}
		spec.Env, _ = j.environment(ctx)
		if err := agent.Delete(ctx, spec); err != nil {
			return fmt.Errorf("delete session %s: %w", attempt.Session, err)
		}
		deleted = append(deleted, attempt.Session)
	}
	run.SessionDeleted = true
	return run.Conclude()
}

// retention is how long a run is kept after its end.
const retention = 30 * 24 * time.Hour

// Prune removes the runs that ended more than 30 days before now, but never one with work that was
// not applied. A run that cannot be read or removed stays.
func (r *Runner) Prune(ctx context.Context, now time.Time) {
	ids, _ := r.Runs().IDs() // Then there is nothing to prune.
	for _, id := range ids {
		if run, err := r.Runs().Open(id); err == nil && expired(run, now) && run.Claim() == nil {
			if expired(run, now) && !r.holdsWork(run) {
				_ = r.deleteSessions(ctx, run) // The agent may be gone by now.
				_ = r.remove(ctx, run)
			}
			run.Release()
		}
	}
}

func expired(run *folder.Run, now time.Time) bool {
	return run.EndedAt != nil && now.Sub(*run.EndedAt) > retention
}

// holdsWork reports whether removing the run could lose changes.
func (r *Runner) holdsWork(run *folder.Run) bool {
	snapshot, err := r.host().Open(run.SnapshotDir())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return snapshot.Unapplied() || run.Orphaned() && run.Worktree != ""
}

// remove deletes a claimed run, with its worktree.
func (r *Runner) remove(ctx context.Context, run *folder.Run) error {
	if snapshot, err := r.host().Open(run.SnapshotDir()); err == nil {
		if err := snapshot.Remove(ctx); err != nil {
			return err
		}
	}
	return os.RemoveAll(run.Dir)
}
