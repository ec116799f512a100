package sim

import "context"

// A policy chooses the models of each job. It learns of an event only when it happens.
type policy interface {
	// choose returns no implementer for a job that it refuses.
	choose(job Event) (implementer, reviewer *Model, err error)
	// saw tells it of use.Calls that a pool has served, for a model or, if that is nil, the owner.
	saw(use Event, pool string, model *Model)
}

// A Decision is the models that a job was given to. Reviewer is nil for a job that needs none.
type Decision struct {
	Implementer string  `json:"implementer"`
	Reviewer    *string `json:"reviewer"`
}

// A Result is how one rule did over a scenario.
type Result struct {
	Rule string `json:"rule"`
	// ServedCalls includes the owner's.
	ServedCalls int `json:"served_calls"`
	Jobs        int `json:"jobs"`
	// RefusedJobs includes those that were sent to a pool which turned out to be empty.
	RefusedJobs int `json:"refused_jobs"`
	OwnerCalls  int `json:"owner_calls"`
	// LockedOutCalls is the owner's calls that found their pool empty.
	LockedOutCalls int `json:"locked_out_calls"`
	// Decisions has one item for each job, in order, which is nil where the job was refused.
	Decisions []*Decision `json:"-"`
}

// Replay runs a scenario under the router's own decision.
func Replay(ctx context.Context, s *Scenario) (Result, error) {
	return replay(ctx, s, "route", newPlanner)
}

// Compare runs a scenario under the router's own decision, and then under each simple rule.
func Compare(ctx context.Context, s *Scenario) ([]Result, error) {
	own, err := Replay(ctx, s)
	if err != nil {
		return nil, err
	}
	results := []Result{own}
	for _, r := range rules() {
		result, err := replay(ctx, s, r.name, r.follow)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// A run is a replay under way.
type run struct {
	Result
	book   book
	policy policy
}

func replay(ctx context.Context, s *Scenario, name string, start func(*Scenario, book) policy) (Result, error) {
	r := run{Result: Result{Rule: name, Decisions: []*Decision{}}, book: newBook(s.Pools)}
	r.policy = start(s, r.book)
	for _, event := range s.Events {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		if event.Owner != "" {
			r.serveOwner(event)
		} else if err := r.serveJob(event); err != nil {
			return Result{}, err
		}
	}
	return r.Result, nil
}

func (r *run) serveOwner(use Event) {
	if r.OwnerCalls += use.Calls; r.book[use.Owner].fits(use.At, use.Calls) {
		r.serve(use, use.Owner, nil)
	} else {
		r.LockedOutCalls += use.Calls
	}
}

func (r *run) serveJob(job Event) error {
	implementer, reviewer, err := r.policy.choose(job)
	if err != nil {
		return err
	}
	if r.Jobs++; implementer == nil || !r.book.fitPair(job, implementer, reviewer) {
		r.RefusedJobs, r.Decisions = r.RefusedJobs+1, append(r.Decisions, nil)
		return nil
	}
	decision := &Decision{Implementer: implementer.ID}
	r.serve(job, implementer.Pool, implementer)
	if reviewer != nil {
		decision.Reviewer = &reviewer.ID
		r.serve(Event{At: job.At, Job: job.Job, Calls: job.ReviewCalls}, reviewer.Pool, reviewer)
	}
	r.Decisions = append(r.Decisions, decision)
	return nil
}

func (r *run) serve(use Event, pool string, model *Model) {
	r.ServedCalls += use.Calls
	r.book[pool].take(use.At, use.Calls)
	r.policy.saw(use, pool, model)
}
