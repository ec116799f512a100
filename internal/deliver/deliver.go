// Package deliver brings a run's changes into the user's folder, and takes them out again.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/workspace"
)

// A Service applies and undoes runs.
type Service struct {
	host workspace.Host
	runs folder.Store
}

// New returns the service for a runner's runs.
func New(runner *run.Runner) Service {
	return Service{workspace.Host{Env: runner.Env, State: runner.State}, runner.Runs()}
}

// Options say how a run is applied or undone.
type Options struct {
	// Markers writes what merges and marks the conflicts. Without it, a conflict changes nothing.
	Markers bool `json:"markers,omitempty"`
	// Tick marks the task of an accepted run as done in its task file. An undo takes no notice of it.
	Tick bool `json:"tick,omitempty"`
}

// A Result is what an apply or an undo did. Its lists are never nil.
type Result struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	workspace.Merge
	// Earlier are the runs that this one builds on, and that were applied first.
	Earlier []string `json:"earlier"`
	// Ticked are the tasks that were marked as done.
	Ticked []string `json:"ticked"`
	Notes  []string `json:"notes"`

	undo, markers bool
}

// ExitCode is 1 where there are conflicts.
func (r *Result) ExitCode() exit.Code {
	if len(r.Conflicts) > 0 {
		return exit.Failure
	}
	return exit.OK
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func newResult(run *folder.Run, options Options) *Result {
	return &Result{ID: run.ID, Project: run.Project, Earlier: []string{}, Ticked: []string{}, Notes: []string{}, markers: options.Markers,
		Merge: workspace.Merge{Files: []workspace.File{}, Conflicts: []workspace.Conflict{}}}
}

// HasChanges reports whether a run changed any file, whatever has become of the changes.
func HasChanges(run *folder.Run) bool { return run.Kind == folder.KindImplement && len(run.Files) > 0 }

// Waiting reports whether a run has ended with changes that were neither applied nor turned down.
func (s Service) Waiting(run *folder.Run) bool {
	snapshot, err := s.host.Open(run.SnapshotDir())
	return err == nil && !run.Live() && snapshot.Unapplied()
}

// Applied reports whether a run has ended with changes that are in the user's folder.
func (s Service) Applied(run *folder.Run) bool {
	snapshot, err := s.host.Open(run.SnapshotDir())
	return err == nil && !run.Live() && snapshot.Delivered != snapshot.Base
}

// Apply merges a run's changes into its project, after those of the waiting runs that it builds on. It
// stops at the first run with a conflict. It is safe to repeat.
func (s Service) Apply(ctx context.Context, run *folder.Run, options Options) (*Result, error) {
	lock, err := s.lock(ctx, run)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if options.Tick {
		if _, err := originOf(run); err != nil {
			return nil, err
		}
	}
	result := newResult(run, options)
	for _, next := range append(s.waitingBefore(run), run) {
		merge, err := s.merge(next, func(snapshot *workspace.Snapshot) (workspace.Merge, error) {
			return snapshot.Apply(ctx, options.Markers)
		})
		if err != nil {
			return nil, err
		}
		result.Files, result.Conflicts = append(result.Files, merge.Files...), merge.Conflicts
		if len(merge.Conflicts) > 0 {
			if next != run {
				result.note("the conflict is with run %s, which %s builds on", next.ID, run.ID)
			}
			break
		}
		if next != run {
			result.Earlier = append(result.Earlier, next.ID)
		}
		if err := result.settle(next, options.Tick); err != nil {
			return nil, fmt.Errorf("run %s was applied, but its task was not ticked: %w", next.ID, err)
		}
	}
	return result, nil
}

// settle says what an applied run still lacks, and ticks its task.
func (r *Result) settle(run *folder.Run, tick bool) error {
	if len(run.Ignored) > 0 && run.Worktree != "" {
		r.note("edits to git-ignored files, such as %s, stay in %s", run.Ignored[0].Path, run.Worktree)
	}
	if !run.Accepted {
		r.note("run %s was not accepted: %s", run.ID, run.Reason)
		if tick {
			r.note("its task stays open: tick it yourself once you have mended the work")
		}
	}
	if !tick || !run.Accepted {
		return nil
	}
	origin, err := originOf(run)
	if err != nil {
		return err
	}
	r.Ticked = append(r.Ticked, origin.Task)
	return origin.tick()
}

// waitingBefore returns the waiting runs that a run builds on, oldest first.
func (s Service) waitingBefore(run *folder.Run) []*folder.Run {
	snapshot, err := s.host.Open(run.SnapshotDir())
	if err != nil || snapshot.After == "" {
		return nil
	}
	earlier, err := s.runs.Open(snapshot.After)
	if err != nil || !s.Waiting(earlier) { // A run that was pruned had nothing waiting.
		return nil
	}
	return append(s.waitingBefore(earlier), earlier)
}

// Undo takes a run's changes out of its project, and keeps the user's. A run that was never applied is
// turned down, so that it can be pruned. It is safe to repeat.
func (s Service) Undo(ctx context.Context, run *folder.Run, options Options) (*Result, error) {
	lock, err := s.lock(ctx, run)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	result := newResult(run, options)
	if result.undo = true; s.Waiting(run) && !s.Applied(run) {
		result.note("it was never applied, and now counts as turned down")
	}
	result.Merge, err = s.merge(run, func(snapshot *workspace.Snapshot) (workspace.Merge, error) {
		return snapshot.Undo(ctx, options.Markers)
	})
	if err != nil {
		return nil, err
	}
	if len(run.Ignored) > 0 && run.Worktree == "" {
		result.note("edits to git-ignored files, such as %s, cannot be undone: the report lists them", run.Ignored[0].Path)
	}
	return result, nil
}

// merge holds a run, so that nobody resumes or prunes it meanwhile.
func (s Service) merge(run *folder.Run, change func(*workspace.Snapshot) (workspace.Merge, error)) (workspace.Merge, error) {
	if err := run.Claim(); errors.Is(err, folder.ErrSupervised) {
		return workspace.Merge{}, stillRunning(run)
	} else if err != nil {
		return workspace.Merge{}, err
	}
	defer run.Release()
	snapshot, err := s.host.Open(run.SnapshotDir())
	if err != nil {
		return workspace.Merge{}, fmt.Errorf("the snapshot of run %s cannot be read, so use git apply on %s: %w", run.ID, run.Path(folder.PatchFile), err)
	}
	return change(snapshot)
}

func stillRunning(run *folder.Run) error {
	return exit.Errorf(exit.Usage, "run %s is still running: `route wait %[1]s` or `route stop %[1]s` first", run.ID)
}

// lockPatience is how long another apply or undo may hold the folder.
const lockPatience = time.Minute

// lock claims the project of a run that can be applied. It waits for another apply, but not for a job.
func (s Service) lock(ctx context.Context, run *folder.Run) (io.Closer, error) {
	switch {
	case run.Kind != folder.KindImplement:
		return nil, exit.Errorf(exit.Usage, "run %s only read, and has no changes: name one that implemented", run.ID)
	case run.Live():
		return nil, stillRunning(run)
	case run.Orphaned():
		return nil, exit.Errorf(exit.Usage, "the supervisor of run %s died, and its worker may still be editing: `route stop %[1]s` first", run.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for {
		lock, err := s.host.Lock(ctx, run.Project)
		if !errors.Is(err, workspace.ErrBusy) {
			return lock, err
		}
		live := s.runs.Live()
		if at := slices.IndexFunc(live, func(other *folder.Run) bool {
			return other.Project == run.Project && other.Kind == folder.KindImplement && other.Worktree == "" && other.State == folder.Running
		}); at >= 0 {
			return nil, exit.Errorf(exit.Usage, "run %s is editing %s: `route wait %[1]s` first", live[at].ID, run.Project)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: try again when it has ended", err)
		case <-time.After(folder.PollInterval):
		}
	}
}
