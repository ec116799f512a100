package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/quota"
	"github.com/route/route/registry"
	"github.com/route/route/router"
)

const (
	// tick is how often a supervisor that is waiting does its chores.
	tick = 250 * time.Millisecond
	// interruptPatience is how long an agent may take to obey an interrupt before it is killed.
	interruptPatience = 15 * time.Second
	// A rate limit that ends within shortWait, or a dropped request, is waited out, up to maxWaits
	// times in a row.
	shortWait = 20 * time.Second
	maxWaits  = 3
)

// A shift is one model's part in the job, while it lasts.
type shift struct {
	row     *router.Row
	phase   folder.Phase
	started time.Time
	// list and index locate its attempt in the record.
	list  *[]folder.Attempt
	index int
	// price is nil unless the model is billed at a listed price. budget is what its pool may still
	// be billed this month, and zero where there is no limit.
	price  *registry.Price
	budget float64
}

func (s *shift) attempt() *folder.Attempt { return &(*s.list)[s.index] }
func (s *shift) reviews() bool            { return s.phase == folder.Reviewing }

// beginShift adds an attempt to the list. Where the user named the model with a variant, that one is used.
func (j *Job) beginShift(ctx context.Context, row *router.Row, named string, list *[]folder.Attempt) *shift {
	attempt := folder.Attempt{Model: row.ID, Pool: row.Pool, Agent: agentOf(row), Lineages: row.Lineages, Outcome: string(folder.Running)}
	if id, variant := splitVariant(named); variant != "" && strings.EqualFold(id, row.ID) {
		attempt.Variant = variant
	} else if row.Variant != nil {
		attempt.Variant = *row.Variant
	}
	s := &shift{row: row, phase: j.run.Phase, started: time.Now(), list: list, index: len(*list)}
	if *list = append(*list, attempt); row.Paid {
		s.price, s.budget = j.price(ctx, row), j.budgetLeft(ctx, row.Pool)
	}
	return s
}

// close notes how the shift ended.
func (s *shift) close(err error) {
	attempt := s.attempt()
	state, _ := stateOf(err, true)
	attempt.Outcome, attempt.Seconds = string(state), time.Since(s.started).Seconds()
	if refused, ok := errors.AsType[*setback](err); ok {
		attempt.Outcome = string(refused.Class)
	} else if errors.Is(err, errNoVerdict) {
		attempt.Outcome = folder.OutcomeInvalid
	}
	if err != nil {
		attempt.Detail = err.Error()
	}
}

// converse prompts the session until the model answers, through any passing fault. The error is a
// [*setback], a [*halt], or one of route's own.
func (j *Job) converse(ctx context.Context, s *shift, prompt string) (answer string, err error) {
	for waits := 0; ; waits++ {
		before := s.attempt().Usage.Calls
		answer, err = j.turn(ctx, s, prompt)
		refused, isSetback := errors.AsType[*setback](err)
		if !isSetback {
			return answer, err
		}
		j.say(folder.EventLimit, "%s", refused)
		if s.attempt().Usage.Calls > before {
			waits, prompt = 0, carryOn
		}
		wait := time.Second << waits
		if refused.UsableAt != nil {
			wait = time.Until(*refused.UsableAt)
		}
		if refused.Class != quota.RateLimited && refused.Class != quota.Transport || wait > shortWait || waits == maxWaits {
			return answer, err
		}
		j.pause(ctx, wait)
	}
}

// pause waits, for no longer than the run lasts.
func (j *Job) pause(ctx context.Context, wait time.Duration) {
	j.say(folder.EventNote, "trying again in %s", report.Duration(max(wait, 0)))
	j.attend(ctx, func() {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	})
}

// turn runs one prompt under all the limits.
func (j *Job) turn(ctx context.Context, s *shift, prompt string) (string, error) {
	if err := cmp.Or(context.Cause(ctx), j.overLimit(s)); err != nil {
		return "", err
	}
	turn, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	events := make(chan adapter.Event)
	var outcome adapter.Outcome
	var broken error
	agent, ask := j.session, adapter.Turn{Model: s.row.ID, Variant: s.attempt().Variant, Text: prompt}
	go func() {
		defer close(events)
		outcome, broken = agent.Prompt(turn, ask, func(event adapter.Event) { events <- event })
	}()
	j.watch(turn, s, events, cut)

	answer := j.hide.text(strings.TrimSpace(outcome.Text))
	switch {
	case broken == nil && outcome.End == adapter.EndDone:
		return answer, nil
	case broken == nil && outcome.End == adapter.EndRefused:
		refused := j.diagnose(ctx, s, outcome)
		return answer, cmp.Or(context.Cause(ctx), refused)
	case turn.Err() != nil:
		j.run.Interrupt = cmp.Or(j.run.Interrupt, folder.Interrupted)
		return answer, context.Cause(turn)
	case errors.Is(broken, adapter.ErrNoSession):
		return answer, halted(folder.Failed, "%w", adapter.ErrNoSession)
	case broken != nil:
		return answer, halted(folder.Failed, "%s crashed: %s", agent.agent, j.hide.text(broken.Error()))
	}
	return answer, halted(folder.Failed, "%s ended early: %s", s.row.ID, j.hide.text(cmp.Or(outcome.Detail, string(outcome.End))))
}

// watch takes in a turn's events until it has ended, and cuts it short when it passes a limit.
func (j *Job) watch(turn context.Context, s *shift, events <-chan adapter.Event, cut context.CancelCauseFunc) {
	idle := j.options.IdleTimeout.Duration()
	silent := halted(folder.Stalled, "STALLED: %s showed no progress for %s", s.row.ID, report.Duration(idle))
	// Some agents start their process only with the prompt.
	first := min(idle, j.options.StartTimeout.Duration())
	silence, stall := time.NewTimer(first), startStall(j.session.agent, first)
	chores, inspections := time.Tick(tick), time.Tick(max(j.options.InspectEvery.Duration(), tick))
	explored := time.After(j.options.ExploreAfter.Duration())
	interrupted := turn.Done()
	var overdue <-chan time.Time
	for {
		var err error
		select {
		case event, open := <-events:
			if !open {
				return
			}
			err = j.observe(turn, s, event)
			if event.Kind != adapter.EventNotice && event.Kind != adapter.EventReading {
				j.run.ActiveAt, j.unsaved, stall = time.Now(), true, silent
				silence.Reset(idle)
			}
		case <-silence.C:
			err = stall
		case <-chores:
			err = j.chores(turn, s)
		case <-inspections:
			err = j.inspect(turn, s)
		case <-explored:
			err = j.inspect(turn, s)
		case <-interrupted:
			interrupted, overdue = nil, time.After(interruptPatience)
		case <-overdue:
			j.sweep(turn)
		}
		if err != nil {
			cut(err)
		}
	}
}

// attend runs wait, which must not touch the job, and does the chores until it returns.
func (j *Job) attend(ctx context.Context, wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	for chores := time.Tick(tick); ; {
		select {
		case <-done:
			return
		case <-chores:
			_ = j.chores(ctx, nil) // No model is at work, so there is none to cut off.
		}
	}
}

// chores keeps status.json and the lease fresh. The shift is nil between turns.
func (j *Job) chores(ctx context.Context, s *shift) error {
	if j.unsaved {
		j.save()
	}
	if time.Now().Before(j.renewAt) {
		return nil
	}
	return j.renew(ctx, s)
}

// observe takes in one event, and returns why the turn must end, if it must.
func (j *Job) observe(ctx context.Context, s *shift, event adapter.Event) error {
	logged := folder.Event{Kind: folder.EventKind(event.Kind), Model: s.row.ID, Text: event.Text, Tool: event.Tool}
	switch event.Kind {
	case adapter.EventSession:
		if s.attempt().Session = event.Text; !s.reviews() {
			j.run.Session = event.Text
		}
		j.save()
	case adapter.EventReading:
		if event.Reading != nil {
			_ = j.app.Broker.Observe(ctx, s.row.Pool, *event.Reading) // The next poll says the same.
		}
	case adapter.EventStep:
		logged.Usage = j.count(s, event.Usage)
		j.emit(logged)
		j.save()
		return cmp.Or(j.overLimit(s), j.renew(ctx, s))
	case adapter.EventTool:
		reads := j.trail.Reads()
		logged.Paths = j.fromRoot(event.Paths)
		j.emit(logged)
		// Past the limit, each further read is another chance to find the worker wandering.
		if limit := j.options.ExploreReads; limit > 0 && j.trail.Reads() > reads && j.trail.Reads() >= limit {
			return j.checkCourse(ctx, s)
		}
	case adapter.EventText:
		if !s.reviews() {
			j.lastWords = j.hide.text(event.Text)
		}
		j.emit(logged)
	case adapter.EventNotice:
		j.emit(logged)
	}
	return nil
}

// fromRoot respells an agent's paths from the root of the tree, as the patch has them.
func (j *Job) fromRoot(paths []string) (respelt []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(j.run.WorkDir, path)
		}
		if inside, err := filepath.Rel(cmp.Or(j.run.Worktree, j.place.Root), path); err == nil && filepath.IsLocal(inside) {
			path = filepath.ToSlash(inside)
		}
		respelt = append(respelt, j.hide.text(path))
	}
	return respelt
}

// overLimit returns a halt once the steps or the money have run out.
func (j *Job) overLimit(s *shift) error {
	steps := s.attempt().Usage.Calls
	if !s.reviews() {
		for _, earlier := range (*s.list)[j.firstAttempt:s.index] {
			steps += earlier.Usage.Calls
		}
	}
	switch spent := j.run.Usage.CostUSD; {
	case j.options.MaxSteps > 0 && steps >= j.options.MaxSteps:
		return halted(folder.Stopped, "%s reached the limit of %d steps (--max-steps), and may be in a loop", s.row.ID, j.options.MaxSteps)
	case s.row.Paid && j.options.MaxUSD > 0 && spent >= j.options.MaxUSD:
		return halted(folder.Stopped, "the run has been billed %s, and its limit is %s (--max-usd)", report.Dollars(spent), report.Dollars(j.options.MaxUSD))
	case s.budget > 0 && s.attempt().Usage.CostUSD >= s.budget:
		return j.outOfRoom(s, fmt.Sprintf("%s has used its budget_usd for this month", s.row.Pool))
	}
	return nil
}

// diagnose reports a vendor's refusal, which opens the breaker, and returns it as a setback.
func (j *Job) diagnose(ctx context.Context, s *shift, outcome adapter.Outcome) error {
	raw := router.Report{Pool: s.row.Pool, Model: s.row.ID, Fault: outcome.Fault}
	if reply := outcome.Refusal; reply != nil {
		raw.Status, raw.Header, raw.Body = reply.Status, reply.Header, reply.Body
	}
	diagnosis, err := j.app.Broker.Report(context.WithoutCancel(ctx), raw)
	if err != nil {
		j.remark("the refusal from %s could not be recorded: %s", s.row.Pool, err)
	}
	diagnosis.Class, diagnosis.Pool = cmp.Or(diagnosis.Class, quota.Unrecognized), s.row.Pool
	diagnosis.Message = j.hide.text(cmp.Or(diagnosis.Message, raw.Body))
	return &setback{s.row.ID, diagnosis}
}
