package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/run/cite"
	"github.com/route/route/internal/run/course"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/run/verdict"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/workspace"
	"github.com/route/route/router"
)

// A Job is a run in the hands of its supervisor. All of it belongs to one goroutine.
type Job struct {
	runner  *Runner
	app     *setup.App
	options Options
	spec    spec.Spec
	place   workspace.Place
	hide    redactor
	plan    *Plan

	run *folder.Run
	log *folder.Log
	// tree is the claim on the user's folder, and displaced is set where another job had it.
	tree      io.Closer
	displaced bool
	// snapshot is nil for a job that changes nothing. patch is its last recorded one, or that under review.
	snapshot *workspace.Snapshot
	patch    []patch.File
	// captured is set while no worker has been at the tree since the patch was recorded.
	captured bool

	// resumed is set for a resume, note is what came with it, and sendBack is set where the work had been delivered.
	resumed, sendBack bool
	note              string
	// firstAttempt and firstReview are where this sitting's attempts start in the record.
	firstAttempt, firstReview int

	// title, authors and reviewed are a review's: what it is of, the lineages that wrote it, and its run or nil.
	title    string
	authors  []string
	reviewed *folder.Run
	// direct is set for a review that calls its model with no agent, and takes no lease.
	direct bool

	lease *router.Lease
	// renewAt is when the lease is next renewed, and storeRetryAt when a store that failed is next asked.
	renewAt, storeRetryAt time.Time
	session               *session
	trail                 *course.Trail
	// lastWords is the last thing that the worker said.
	lastWords string
	// unsaved is set while the record has changed since status.json was written.
	unsaved bool
	// end cuts the run off, with a [*halt] or an error as the cause.
	end context.CancelCauseFunc
}

// A halt is why work ended early. It is a cut-off, from which the run can be resumed.
type halt struct {
	state  folder.State
	reason error
}

func (h *halt) Error() string { return h.reason.Error() }
func (h *halt) Unwrap() error { return h.reason }

func halted(state folder.State, format string, args ...any) error {
	return &halt{state, fmt.Errorf(format, args...)}
}

// Record returns the run as it stands. It must not be called while [Job.Run] runs.
func (j *Job) Record() folder.Record { return j.run.Record }

// Plan returns who is to do the job.
func (j *Job) Plan() *Plan { return j.plan }

// Run sees the job through and returns its record, whose ExitCode says how it went. The end of ctx
// stops the job. An error, which comes with the record, says that route itself could not go on,
// as on a full disk. When Run returns, none of the job's processes is left, unless the record's
// Interrupt says otherwise.
func (j *Job) Run(ctx context.Context) (*folder.Record, error) {
	defer j.release()
	calm := context.WithoutCancel(ctx)
	work, end := context.WithCancelCause(calm)
	j.end, j.trail = end, course.New(j.spec, j.place.Prefix, j.options.Kind != folder.KindImplement)
	var helpers sync.WaitGroup
	helpers.Go(func() { j.guard(ctx, work) })
	helpers.Go(func() { j.keepPolling(work) })
	helpers.Go(func() { j.runner.Prune(calm, time.Now()) })

	for _, line := range j.plan.Lines() {
		j.say(folder.EventPlan, "%s", line)
	}
	err := j.perform(work)
	if err != nil && work.Err() != nil {
		err = context.Cause(work)
	}
	end(nil)
	helpers.Wait()
	err = j.finish(calm, err)
	return &j.run.Record, err
}

// guard ends the work on a signal, on a request to stop, and when its time is up.
func (j *Job) guard(caller, work context.Context) {
	limit := j.options.Timeout.Duration()
	timeout, poll := time.After(limit), time.Tick(folder.PollInterval)
	// It reads only the folder's path, which never changes.
	for !j.run.AskedToStop() {
		select {
		case <-poll:
		case <-timeout:
			j.end(halted(folder.Timeout, "TIMED OUT at the limit of %s", report.Duration(limit)))
			return
		case <-caller.Done():
			j.end(halted(folder.Stopped, "stopped by a signal"))
			return
		case <-work.Done():
			return
		}
	}
	j.end(halted(folder.Stopped, "stopped on request"))
}

// perform does the job, and leaves Accepted and Reason set unless it returns an error.
func (j *Job) perform(ctx context.Context) error {
	switch j.options.Kind {
	case folder.KindInvestigate:
		return j.investigate(ctx)
	case folder.KindReview:
		return j.reviewOnly(ctx)
	default:
		return j.implement(ctx)
	}
}

func (j *Job) implement(ctx context.Context) error {
	if err := j.setUp(ctx); err != nil {
		return err
	}
	instruction, reworks := j.note, j.options.Rework
	if j.sendBack {
		if reworks--; j.reworkable() {
			instruction = reworkPrompt(&j.run.Record) + "\n\n" + j.note
		}
	}
	for {
		// A run that was cut off in its check or review needs no more of the worker.
		if !j.run.Delivered || instruction != "" {
			if err := j.deliver(ctx, instruction); err != nil {
				return err
			}
		} else if err := j.capture(ctx); err != nil {
			return err
		}
		if err := j.judge(ctx); err != nil || j.run.Accepted || reworks <= 0 || !j.reworkable() {
			return err
		}
		reworks--
		instruction = reworkPrompt(&j.run.Record)
		j.say(folder.EventNote, "%s: sending the work back", j.run.Reason)
		if err := j.rehire(ctx); err != nil {
			j.remark("the work was not sent back: %s", err)
			return context.Cause(ctx)
		}
	}
}

// deliver has the worker do its part, and records the patch.
func (j *Job) deliver(ctx context.Context, instruction string) error {
	if j.run.Verify != nil && !j.sendBack {
		// What the check wrote is not the worker's.
		if err := j.snapshot.Absorb(ctx); err != nil {
			return err
		}
	}
	j.run.Delivered, j.run.Verify, j.run.Review, j.run.Reason, j.sendBack = false, nil, nil, "", false
	if err := j.work(ctx, instruction); err != nil {
		return err
	}
	if err := j.capture(ctx); err != nil {
		return err
	}
	if endsOnQuestion(j.lastWords, len(j.run.Files) > 0) {
		return halted(folder.Failed, "the worker ended on a question, which a note can answer: %s", lastLine(j.lastWords))
	}
	j.run.Delivered = true
	return nil
}

// judge checks and reviews delivered work.
func (j *Job) judge(ctx context.Context) error {
	run := j.run
	if len(run.Files) == 0 {
		run.Reason = "the patch is empty: the worker changed nothing, whatever it says"
		return nil
	}
	if err := j.verify(ctx); err != nil {
		return err
	}
	checked := "NOT VERIFIED"
	if run.Verify != nil {
		if checked = "the check passed"; !run.Verify.Passed {
			run.Reason = fmt.Sprintf("the check failed with exit %d", run.Verify.ExitCode)
			return nil
		}
	}
	if j.options.Review.byModel() {
		err := j.review(ctx)
		run.Reason = checked + "; " + run.Reason
		return err
	}
	run.Accepted, run.Reason = true, checked+"; not reviewed, as asked"
	if j.options.Review == ReviewSmoke && len(run.Flags) > 0 {
		j.remark("the smoke check raised %s: read the patch, or `route review %s`", human.Count(len(run.Flags), "flag"), run.ID)
	}
	return nil
}

// reworkable reports whether the worker could mend what keeps its work from being accepted.
func (j *Job) reworkable() bool {
	run := j.run
	return len(run.Files) == 0 || run.Verify != nil && !run.Verify.Passed ||
		run.Review != nil && (run.Review.Verdict == verdict.ApproveAfterFixes || run.Review.Verdict == verdict.Rework)
}

func (j *Job) investigate(ctx context.Context) error {
	if err := j.work(ctx, j.note); err != nil {
		return err
	}
	run := j.run
	run.Citations = cite.Check(j.lastWords, j.place.Root, run.WorkDir)
	missing := 0
	for _, citation := range run.Citations {
		if !citation.Exists {
			missing++
		}
	}
	switch {
	case len(run.Citations) == 0 && endsOnQuestion(j.lastWords, true):
		return halted(folder.Failed, "the investigation ended on a question, which a note can answer: %s", lastLine(j.lastWords))
	case j.lastWords == "":
		run.Reason = "the model gave no answer"
	case missing > 0:
		run.Reason = fmt.Sprintf("%d of the %s that the answer cites cannot be found", missing, human.Count(len(run.Citations), "place"))
	case len(run.Citations) == 0:
		run.Accepted, run.Reason = true, "NOT VERIFIED: the answer cites no file"
	default:
		run.Accepted, run.Reason = true, "every place that the answer cites exists"
	}
	run.Delivered = true
	return nil
}

// userDir is the real path of the folder that the job was started for.
func (j *Job) userDir() string { return filepath.Join(j.place.Root, j.place.Prefix) }

// enter moves the run on to a phase.
func (j *Job) enter(phase folder.Phase) {
	j.run.State, j.run.Phase, j.run.ActiveAt = folder.Running, phase, time.Now()
	j.save()
}

// save writes status.json. A run that cannot be recorded does not go on.
func (j *Job) save() {
	j.unsaved = false
	j.mustWrite(j.run.Save())
}

func (j *Job) mustWrite(err error) {
	if err != nil && j.end != nil {
		j.end(fmt.Errorf("cannot write the run's folder: %w", err))
	}
}

// emit logs an event.
func (j *Job) emit(event folder.Event) {
	event.At, event.Phase = time.Now(), j.run.Phase
	if j.trail != nil {
		j.trail.Add(event)
	}
	if j.log.Keeps(event) {
		event.Text = j.hide.text(event.Text)
		j.mustWrite(j.log.Append(event))
	}
}

func (j *Job) say(kind folder.EventKind, format string, args ...any) {
	j.emit(folder.Event{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

// remark says something that also goes into the report.
func (j *Job) remark(format string, args ...any) {
	text := j.hide.text(fmt.Sprintf(format, args...))
	j.run.Notes = append(j.run.Notes, text)
	j.say(folder.EventNote, "%s", text)
}

// release lets go of all that the job holds in this process.
func (j *Job) release() {
	if j.log != nil {
		_ = j.log.Close() // Every write has been checked.
	}
	j.leaveTree()
	if j.run != nil {
		j.run.Release()
	}
	if j.app != nil {
		_ = j.app.Close()
	}
}

func (j *Job) leaveTree() {
	if j.tree != nil {
		_ = j.tree.Close()
		j.tree = nil
	}
}

// stateOf returns the state and the exit code of a run whose work ended with err.
func stateOf(err error, accepted bool) (folder.State, exit.Code) {
	if h, ok := errors.AsType[*halt](err); ok {
		return h.state, exit.CutOff
	}
	switch {
	case err != nil:
		return folder.Failed, exit.Failure
	case accepted:
		return folder.Done, exit.OK
	}
	return folder.Done, exit.NotAccepted
}
