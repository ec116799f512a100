package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/run/folder"
	"github.com/route/route/quota"
	"github.com/route/route/router"
)

const (
	// leaseTTL is short, so that a supervisor that dies holds its pools for no longer.
	leaseTTL = 2 * time.Minute
	// storePause is how long a job leaves a store alone that has failed.
	storePause = 10 * time.Second
)

// take leases the first of the requests that can be met, or returns the last one's error.
func (j *Job) take(ctx context.Context, requests ...router.Request) (err error) {
	id := strings.ToLower(rand.Text())
	if j.log != nil {
		// The id is on disk first, so that a supervisor that dies here leaves no lease unknown.
		j.run.Lease = &folder.Lease{ID: id}
		j.save()
	}
	for _, request := range requests {
		if j.lease, err = j.app.Broker.Lease(ctx, router.LeaseRequest{Request: request, ID: id, TTL: leaseTTL}); err == nil {
			j.scheduleRenewal(j.lease)
			return nil
		}
	}
	if j.log != nil {
		j.run.Lease = nil
	}
	return err
}

// noteLease puts a new lease into the record, from which another process could settle it.
func (j *Job) noteLease() {
	if j.lease != nil {
		j.run.Lease = &folder.Lease{ID: j.lease.ID}
		j.scheduleRenewal(j.lease)
	}
}

// scheduleRenewal leaves time for two more tries. It holds however far the store's clock is from ours.
func (j *Job) scheduleRenewal(lease *router.Lease) {
	j.renewAt = time.Now().Add(min(time.Until(lease.ExpiresAt), leaseTTL) / 3)
}

// renew holds the lease for longer. It returns a setback once the shift's pool has reached its
// reserve. The shift is nil between turns. A store that is down stops nothing.
func (j *Job) renew(ctx context.Context, s *shift) error {
	if j.lease == nil || ctx.Err() != nil || time.Now().Before(j.storeRetryAt) {
		return nil //nolint:nilerr // The caller handles its own cancellation.
	}
	var progress router.Progress
	if used := j.run.Lease; s != nil && s.reviews() {
		progress.ReviewCalls = used.Review.Calls
	} else if s != nil {
		progress.Calls = used.Work.Calls
	}
	lease, err := j.app.Broker.Renew(ctx, j.lease.ID, progress)
	_, refused := errors.AsType[*router.Refusal](err)
	switch {
	case err == nil:
		j.scheduleRenewal(lease)
	case s != nil && (refused || errors.Is(err, router.ErrLeaseConflict)):
		return j.outOfRoom(s, err.Error())
	default:
		j.storeRetryAt = time.Now().Add(storePause)
	}
	return nil
}

func (j *Job) outOfRoom(s *shift, why string) error {
	return &setback{s.row.ID, router.Diagnosis{Class: noRoom, Pool: s.row.Pool, Message: why}}
}

// keepPolling reads the pools that fall due, so that a long job sees its reserve coming.
func (j *Job) keepPolling(ctx context.Context) {
	every := time.Minute
	for _, pool := range j.app.Broker.Pools() {
		if pool.Poll > 0 {
			every = min(every, max(pool.Poll/2, tick))
		}
	}
	for due := time.Tick(every); ; {
		select {
		case <-due:
			_ = j.app.Broker.Poll(ctx, false) // The job goes on by the last reading.
		case <-ctx.Done():
			return
		}
	}
}

// count adds a step to the shift, the lease and the run, and returns it with what it was really billed.
func (j *Job) count(s *shift, step quota.Usage) quota.Usage {
	if !s.row.Paid {
		step.CostUSD = 0
	} else if price := s.price; price != nil && step.CostUSD <= 0 {
		step.CostUSD = float64(step.Calls)*price.Request + (float64(step.InputTokens)*price.Input+float64(step.OutputTokens)*price.Output)/1e6
	}
	s.attempt().Usage.Add(step)
	j.run.Usage.Add(step)
	switch used := j.run.Lease; {
	case used == nil: // A direct call counts itself.
	case s.reviews():
		used.Review.Add(step)
	default:
		used.Work.Add(step)
	}
	return step
}

// budgetLeft returns what a pool may still be billed this month, or zero if it has no budget.
func (j *Job) budgetLeft(ctx context.Context, name string) float64 {
	pool, err := j.app.Broker.Pool(name)
	if err != nil || pool.BudgetUSD == 0 {
		return 0
	}
	left := pool.BudgetUSD
	if view, err := j.app.Ledger.View(ctx); err == nil {
		left -= view.State.Status(&pool.Pool, view.Now).SpentUSD
	}
	return max(left, math.SmallestNonzeroFloat64)
}

// settle ends the lease with the true count.
func (j *Job) settle(ctx context.Context) {
	used := j.run.Lease
	if j.lease, j.run.Lease = nil, nil; used == nil {
		return
	}
	_, err := j.app.Broker.Settle(context.WithoutCancel(ctx), used.ID, router.Settlement{
		Implementer: &used.Work, Reviewer: &used.Review, Run: j.run.ID, Project: j.run.Project,
		Holds: slices.Concat(lastHold(j.run.Attempts, router.RoleImplement), lastHold(j.run.ReviewAttempts, router.RoleReview)),
	})
	if errors.Is(err, router.ErrDeferred) {
		j.remark("the job's calls are %s", err)
	} else if err != nil && !errors.Is(err, router.ErrNotFound) { // With no hold, no call was made.
		j.remark("the job's calls could not be counted: %s", err)
	}
}

// lastHold names the model, if any, whose calls in a role the lease has paid for.
func lastHold(attempts []folder.Attempt, role string) []quota.Hold {
	if len(attempts) == 0 {
		return nil
	}
	last := attempts[len(attempts)-1]
	return []quota.Hold{{Pool: last.Pool, Model: last.Model, Role: role}}
}

// recordOutcomes adds this sitting to the history that `route stats` and the ranking read. A model
// that a vendor refused, or that was stopped, has shown nothing of its own worth, and is left out.
func (j *Job) recordOutcomes(ctx context.Context) {
	run := j.run
	entry := func(a folder.Attempt, role, tier string) quota.Entry {
		parsed, _ := router.ParseTier(tier) // The lease has checked it.
		return quota.Entry{
			Kind: quota.EntryOutcome, Pool: a.Pool, Model: a.Model, Role: role, Tier: string(parsed),
			Project: run.Project, Run: run.ID, Usage: a.Usage, Seconds: a.Seconds,
		}
	}
	var entries []quota.Entry
	if worked := run.Attempts[j.firstAttempt:]; len(worked) > 0 && run.State != folder.Stopped && telling(worked[len(worked)-1]) {
		last := entry(worked[len(worked)-1], string(run.Kind), j.options.Tier)
		for _, earlier := range worked[:len(worked)-1] {
			if earlier.Model == last.Model {
				last.Add(earlier.Usage)
				last.Seconds += earlier.Seconds
			}
		}
		last.Accepted, last.Rounds = run.Accepted, run.Reviews
		entries = append(entries, last)
	}
	for _, attempt := range run.ReviewAttempts[j.firstReview:] {
		if telling(attempt) {
			review := entry(attempt, router.RoleReview, cmp.Or(j.options.ReviewTier, j.options.Tier))
			review.Accepted, review.Rounds = attempt.Outcome == string(folder.Done), 1
			entries = append(entries, review)
		}
	}
	if len(entries) == 0 {
		return
	}
	if err := j.app.Broker.Record(ctx, entries...); err != nil && !errors.Is(err, router.ErrDeferred) {
		j.remark("the outcome could not be added to the history: %s", err)
	}
}

func telling(a folder.Attempt) bool {
	switch folder.State(a.Outcome) {
	case folder.Done, folder.Stalled, folder.Timeout, folder.OutcomeInvalid:
		return a.Usage.Calls > 0
	}
	return false
}
