package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/term"
	"github.com/route/route/quota"
	"github.com/route/route/router"
)

// A setback is a turn that a vendor refused, or that its pool had no more room for.
type setback struct {
	model string
	router.Diagnosis
}

// noRoom is the class of a setback that the broker, not the vendor, gave.
const noRoom quota.Class = folder.OutcomeReserve

func (s *setback) Error() string {
	text := fmt.Sprintf("%s: %s", s.model, s.Class)
	if s.UsableAt != nil {
		text += " for " + human.Span(time.Until(*s.UsableAt))
	}
	if s.Message != "" {
		text += " (" + term.Line(s.Message, 300) + ")"
	}
	return text
}

// spent reports whether the pool has run out, which says nothing of any other pool.
func (s *setback) spent() bool {
	return s.Class == quota.QuotaExhausted || s.Class == quota.NoCredit || s.Class == noRoom
}

// passing reports whether the vendor is merely busy. A rate limit ends an attempt only once it has
// outlasted the short waits, which makes it an overload.
func (s *setback) passing() bool { return s.Class == quota.Overloaded || s.Class == quota.RateLimited }

// failsOver reports whether another model could do better.
func (s *setback) failsOver() bool {
	return s.spent() || s.passing() || s.Class == quota.Auth || s.Class == quota.ModelGone
}

// repeats reports whether two setbacks are the same fault. Spent quota is that only where it is
// the same allowance: the same pool, and for one model's own limit the same model.
func (s *setback) repeats(earlier *setback) bool {
	if s.spent() {
		return earlier.spent() && s.Pool == earlier.Pool && (!earlier.ofOneModel() || s.model == earlier.model)
	}
	return s.Class == earlier.Class
}

func (s *setback) ofOneModel() bool { return s.Scope == "model" }

// avoid keeps a request off what the setback struck, whether or not a breaker could be opened.
func (s *setback) avoid(exclude *router.Exclusions) {
	if s.ofOneModel() {
		exclude.Models = append(slices.Clip(exclude.Models), s.model)
	} else {
		exclude.Pools = append(slices.Clip(exclude.Pools), s.Pool)
	}
}

// work has the leased model carry out the task, and the next one whenever a vendor refuses. When it
// returns, no process of the worker's is left. The instruction, which may be empty, comes on top of the task.
func (j *Job) work(ctx context.Context, instruction string) error {
	j.captured = false
	j.enter(folder.Working)
	defer j.closeSession(ctx)
	var setbacks []*setback
	for {
		err := j.attempt(ctx, j.lease.Implementer, instruction, len(setbacks) > 0)
		refused, isSetback := errors.AsType[*setback](err)
		switch {
		case !isSetback:
			return err
		case !refused.failsOver() || j.options.NoFailover:
			return halted(folder.Failed, "%s", refused)
		case slices.ContainsFunc(setbacks, refused.repeats):
			return halted(folder.Failed, "the same fault twice: %s", refused)
		}
		setbacks = append(setbacks, refused)
		if err := j.failOver(ctx, setbacks); err != nil {
			return halted(folder.Failed, "%s; and %s", refused, err)
		}
	}
}

// attempt gives one model one turn at the task.
func (j *Job) attempt(ctx context.Context, row *router.Row, instruction string, takingOver bool) error {
	run := j.run
	var earlier folder.Attempt
	if len(run.Attempts) > 0 {
		earlier = run.Attempts[len(run.Attempts)-1]
	}
	// The conversation goes on for as long as the agent stays the same.
	var resume string
	if earlier.Agent == agentOf(row) {
		resume = earlier.Session
	}
	s := j.beginShift(ctx, row, j.options.Model, &run.Attempts)
	run.Implementer, s.attempt().Session = row.ID, resume
	j.save()
	j.say(folder.EventStart, "%s, on %s", row.ID, agentOf(row))

	err := j.instruct(ctx, s, instruction, takingOver)
	if resume != "" && errors.Is(err, adapter.ErrNoSession) {
		j.say(folder.EventNote, "%s no longer has the session, so a new one gets the task and the edits", agentOf(row))
		j.closeSession(ctx)
		s.attempt().Session = ""
		err = j.instruct(ctx, s, instruction, takingOver)
	}
	s.close(err)
	return err
}

// instruct prompts the worker in the shift's session, or in a new one where it has none.
func (j *Job) instruct(ctx context.Context, s *shift, instruction string, takingOver bool) error {
	session := s.attempt().Session
	prompt := j.workerPrompt(ctx, session, instruction, takingOver)
	if err := j.openSession(ctx, s, session); err != nil {
		return err
	}
	answer, err := j.converse(ctx, s, prompt)
	if answer != "" || err == nil {
		j.lastWords = answer
	}
	return err
}

func (j *Job) workerPrompt(ctx context.Context, session, instruction string, takingOver bool) string {
	// A conversation in which no model has answered may not have kept the task.
	knowsTask := session != "" && slices.ContainsFunc(j.run.Attempts, func(a folder.Attempt) bool { return a.Session == session && a.Usage.Calls > 0 })
	var parts []string
	switch {
	case knowsTask && (takingOver || instruction == ""):
		parts = []string{carryOn}
	case knowsTask:
	case slices.ContainsFunc(j.run.Attempts, func(a folder.Attempt) bool { return a.Usage.Calls > 0 }):
		parts = []string{firstPrompt(j.options), handover(j.edited(ctx), j.lastWords)}
	default:
		parts = []string{firstPrompt(j.options)}
	}
	return strings.TrimSpace(strings.Join(append(parts, instruction), "\n\n"))
}

// edited returns the files that have changed so far, as far as that can be told.
func (j *Job) edited(ctx context.Context) (paths []string) {
	if j.snapshot == nil {
		return nil
	}
	changes, _ := j.snapshot.Changes(ctx) // A tree that cannot be read fails the run when its patch is recorded.
	for _, file := range changes.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// wantedReview is what a lease in mid-job asks for. By then, work with no reviewer beats no work.
func (j *Job) wantedReview() router.Review {
	if j.options.Review.byModel() {
		return router.ReviewIfPossible
	}
	return router.NoReview
}

// overloadPatience is how long a job with no other model waits for a busy vendor.
const overloadPatience = 30 * time.Second

// failOver settles the lease, and takes one on the next model.
func (j *Job) failOver(ctx context.Context, setbacks []*setback) error {
	j.settle(ctx)
	plain := j.request(j.wantedReview())
	request := plain
	for _, s := range setbacks {
		s.avoid(&request.Exclude)
	}
	if err := j.take(ctx, j.keepingReviewer(request)...); err != nil {
		// Without the exclusions, a refusal says when each pool comes back.
		_, explained := j.app.Broker.Plan(ctx, plain)
		refusal, refused := errors.AsType[*router.Refusal](explained)
		if !refused || !setbacks[len(setbacks)-1].passing() || refusal.Wait <= 0 || refusal.Wait > overloadPatience {
			return cmp.Or(explained, err)
		}
		j.pause(ctx, refusal.Wait)
		if err := j.take(ctx, j.keepingReviewer(plain)...); err != nil {
			return err
		}
	}
	next := j.lease.Implementer
	text := fmt.Sprintf("%s carries on, in pool %s", next.ID, next.Pool)
	if reviewer := j.lease.Reviewer; reviewer != nil {
		text += ", and " + reviewer.ID + " is to review"
	}
	j.say(folder.EventFailover, "%s", text)
	if next.Paid {
		j.say(folder.EventNote, "%s", j.costNote(ctx, next, typicalCalls))
	}
	return nil
}

// rehire leases a worker again, for work that is sent back.
func (j *Job) rehire(ctx context.Context) error {
	j.settle(ctx)
	return j.take(ctx, j.staying(j.request(j.wantedReview()))...)
}

func agentOf(row *router.Row) string {
	if row.Agent == nil {
		return ""
	}
	return *row.Agent
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return term.Line(text[strings.LastIndexByte(text, '\n')+1:], 300)
}
