package run

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/route/route/internal/run/course"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
)

// Inspect returns a run's record with a fresh Inspection. It never disturbs the worker.
func (r *Runner) Inspect(ctx context.Context, run *folder.Run) (*folder.Record, error) {
	task, err := run.Read(folder.SpecFile)
	if err != nil {
		return nil, err
	}
	record := run.Record
	snapshot, _ := r.host().Open(run.SnapshotDir()) // A run that changes nothing, or is just starting, has none.
	var prefix string
	if snapshot != nil {
		prefix = snapshot.Prefix
	}
	if snapshot != nil && run.Phase == folder.Working {
		changes, err := snapshot.Changes(ctx)
		if err != nil {
			return nil, err
		}
		record.Files = changes.Files
	}
	var edited []string
	for _, file := range record.Files {
		edited = append(edited, file.Path)
	}
	trail := course.New(spec.Parse(task), prefix, run.Kind != folder.KindImplement)
	if err := run.Events(func(event folder.Event) error { trail.Add(event); return nil }); err != nil {
		return nil, err
	}
	record.Inspection = new(trail.Judge(run.StartedAt.Add(run.Elapsed(time.Now())), edited, false))
	return &record, nil
}

// WritePatch writes a run's patch. While the worker is still at it, that is the edits so far.
func (r *Runner) WritePatch(ctx context.Context, run *folder.Run, w io.Writer) error {
	snapshot, err := r.host().Open(run.SnapshotDir())
	if err != nil || !run.Live() || run.Phase != folder.Working {
		return run.Copy(w, folder.PatchFile)
	}
	app, err := r.Open(ctx, run.Project)
	if err != nil {
		return err
	}
	defer app.Close()
	hide := redactor{app.Secrets()}
	if len(hide.secrets) == 0 {
		return snapshot.Diff(ctx, w)
	}
	plain, into := io.Pipe()
	defer plain.Close()
	go func() { into.CloseWithError(snapshot.Diff(ctx, into)) }()
	_, err = hide.copy(w, plain)
	return err
}

// inspect is the supervisor's own inspection, which goes into the log and the record.
func (j *Job) inspect(ctx context.Context, s *shift) error {
	if s.reviews() {
		return nil
	}
	err := j.checkCourse(ctx, s)
	j.say(folder.EventInspection, "%s: %s", j.run.Inspection.Verdict, strings.Join(j.run.Inspection.Evidence, "; "))
	j.save()
	return err
}

// checkCourse judges the worker, and returns a halt if it is wandering past its limit on exploring.
func (j *Job) checkCourse(ctx context.Context, s *shift) error {
	if s.reviews() {
		return nil
	}
	limits := j.options.Limits
	impatient := time.Since(s.started) >= limits.ExploreAfter.Duration() || limits.ExploreReads > 0 && j.trail.Reads() >= limits.ExploreReads
	inspection := j.trail.Judge(time.Now(), j.edited(ctx), impatient)
	if j.run.Inspection = &inspection; impatient && inspection.Verdict == folder.Wandering {
		return halted(folder.Stopped, "the worker was wandering past --explore-limit: %s", strings.Join(inspection.Evidence, "; "))
	}
	return nil
}
