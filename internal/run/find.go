package run

import (
	"context"
	"slices"

	"github.com/route/route/internal/run/folder"
)

// Only is [folder.Store.Only] for the project that dir is in. An empty dir is the working folder.
func (r *Runner) Only(ctx context.Context, dir, what string, fits ...func(*folder.Run) bool) (*folder.Run, error) {
	project, err := r.Project(ctx, dir)
	if err != nil {
		return nil, err
	}
	return r.Runs().Only(project.Root, what, fits...)
}

// Unfinished returns the runs with no result yet of the project that dir is in.
func (r *Runner) Unfinished(ctx context.Context, dir string) ([]*folder.Run, error) {
	project, err := r.Project(ctx, dir)
	if err != nil {
		return nil, err
	}
	runs, _ := r.Runs().List(project.Root) // `route runs` names those that cannot be read.
	return slices.DeleteFunc(runs, func(run *folder.Run) bool { return !run.Unfinished() }), nil
}

// ToStop returns the run that a stop is meant for: the named one, or else the project's only one
// that may be running. Where none may, it is the newest, which the stop then confirms to be idle.
// Sessions are never deleted on that guess.
func (r *Runner) ToStop(ctx context.Context, dir, ref string, deleteSessions bool) (*folder.Run, error) {
	if ref != "" {
		return r.Runs().Find(ref)
	}
	project, err := r.Project(ctx, dir)
	if err != nil {
		return nil, err
	}
	runs, _ := r.Runs().List(project.Root) // Only reports those that cannot be read.
	return r.Runs().Only(project.Root, "can be stopped", (*folder.Run).MayRun,
		func(run *folder.Run) bool { return deleteSessions || len(runs) > 0 && run.ID == runs[0].ID })
}
