package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/route/route/family"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
	"github.com/route/route/router"
)

// A Plan says who is to do a job and who will see the code. Its lists are never nil.
type Plan struct {
	router.Pair
	Review ReviewDepth `json:"review"`
	// Pools are those of the pair, and FailoverPools the others that the work may move to.
	Pools         []string `json:"pools"`
	FailoverPools []string `json:"failover_pools"`
	// EstimateUSD is what prepaid pools may bill for a typical job. It is nil where a price is unknown.
	EstimateUSD *float64 `json:"estimate_usd"`
	Notes       []string `json:"notes"`
}

// Lines words the plan for a person.
func (p *Plan) Lines() []string {
	var lines []string
	add := func(role string, row *router.Row) {
		if row != nil {
			lines = append(lines, fmt.Sprintf("%s %s (%s): %s", role, row.ID, row.Family, strings.Join(row.Reasons[:min(len(row.Reasons), 2)], "; ")))
		}
	}
	add("worker", p.Implementer)
	add("reviewer", p.Reviewer)
	seen := "the code will be seen by " + strings.Join(p.Pools, " and ")
	if len(p.FailoverPools) > 0 {
		seen += "; after a failover, also by " + strings.Join(p.FailoverPools, " or ")
	}
	return append(append(lines, seen), p.Notes...)
}

// request returns what the job asks of the broker, with no model pinned.
func (j *Job) request(review router.Review) router.Request {
	o := j.options
	request := router.Request{
		Tier: router.Tier(o.Tier), ReviewTier: router.Tier(o.ReviewTier), Review: review,
		Job: !j.direct, Public: o.Public, Project: j.place.Root, AllowPaid: o.AllowPaid, AllowClaude: o.AllowClaude,
		Exclude: router.Exclusions{Pools: o.ExcludePools, Families: o.ExcludeFamilies, Models: o.ExcludeModels},
		Worked:  slices.Clone(j.authors),
	}
	if j.run != nil {
		for _, attempt := range j.run.Attempts {
			request.Worked = append(request.Worked, lineagesOrUnknown(attempt.Lineages)...)
		}
	}
	return request
}

func lineagesOrUnknown(lineages []string) []string {
	if len(lineages) == 0 {
		return []string{family.Unknown}
	}
	return lineages
}

// choose settles on the first pair, and with hold set leases it.
func (j *Job) choose(ctx context.Context, hold bool) error {
	j.direct = j.options.Kind == folder.KindReview && j.noAgentReviews(ctx)
	request := j.request(router.NoReview)
	switch {
	case j.options.Kind == folder.KindReview:
		request.Review = router.ReviewOnly
	case j.options.Review == ReviewFull:
		request.Review = router.ReviewRequired
	case j.options.Review == ReviewAuto:
		request.Review = router.ReviewIfPossible
	}
	pinned := request
	pinned.Model, _ = splitVariant(j.options.Model)
	pinned.Reviewer, _ = splitVariant(j.options.Reviewer)
	choices := []router.Request{pinned}
	if j.resumed && pinned.Model == "" {
		choices = j.staying(request)
	}
	var pair router.Pair
	var err error
	if j.options.Lease != "" {
		pair, err = j.adopt(ctx, hold, pinned)
	} else {
		pair, err = j.pick(ctx, hold, choices...)
	}
	if err != nil {
		return err
	}
	if err := j.checkPair(ctx, pair); err != nil {
		return err
	}
	j.plan = j.describe(ctx, pair, request)
	return nil
}

// adopt returns the pair of the lease that the job was given, and with hold set takes it over.
func (j *Job) adopt(ctx context.Context, hold bool, request router.Request) (_ router.Pair, err error) {
	if hold {
		j.lease, err = j.app.Broker.Adopt(ctx, j.options.Lease, request)
	} else {
		j.lease, err = j.app.Broker.FindLease(ctx, j.options.Lease)
	}
	if errors.Is(err, router.ErrLeaseConflict) {
		err = exit.Errorf(exit.Usage, "%w: take another, or leave out --lease", err)
	}
	if err != nil {
		return router.Pair{}, err
	}
	return j.lease.Pair, nil
}

// pick returns the pair for the first request that can be met, and with hold set leases it.
func (j *Job) pick(ctx context.Context, hold bool, requests ...router.Request) (pair router.Pair, err error) {
	if hold && !j.direct {
		if err := j.take(ctx, requests...); err != nil {
			return pair, err
		}
		return j.lease.Pair, nil
	}
	for _, request := range requests {
		if j.direct {
			pair, err = j.planDirect(ctx, request, hold)
		} else {
			pair, err = j.app.Broker.Plan(ctx, request)
		}
		if err == nil {
			break
		}
	}
	return pair, err
}

// staying returns requests for the model that worked last, and failing that for any.
func (j *Job) staying(request router.Request) []router.Request {
	same := request
	same.Model = j.run.Implementer
	if j.options.NoFailover {
		return j.keepingReviewer(same)
	}
	return append(j.keepingReviewer(same), j.keepingReviewer(request)...)
}

// keepingReviewer returns the request with the reviewer that the user named, and failing that without.
func (j *Job) keepingReviewer(request router.Request) []router.Request {
	kept := request
	if kept.Reviewer, _ = splitVariant(j.options.Reviewer); kept.Reviewer == "" {
		return []router.Request{request}
	}
	return []router.Request{kept, request}
}

// checkPair refuses, before any work, a pair that cannot give what the options ask for.
func (j *Job) checkPair(ctx context.Context, pair router.Pair) error {
	if pair.Implementer == nil && j.options.Kind != folder.KindReview {
		return &router.Refusal{Reason: "the lease holds no implementer: take one with `route lease`"}
	}
	further := j.request(router.ReviewOnly)
	for _, row := range []*router.Row{pair.Implementer, pair.Reviewer} {
		if row != nil {
			further.Worked = append(further.Worked, lineagesOrUnknown(row.Lineages)...)
		}
	}
	if j.options.SecondOpinion || j.options.Review == ReviewFull && pair.Reviewer == nil {
		if _, err := j.pick(ctx, false, further); err != nil {
			return fmt.Errorf("the review needs one more family: %w", err)
		}
	}
	return errors.Join(j.checkVariant(ctx, j.options.Model), j.checkVariant(ctx, j.options.Reviewer))
}

// checkVariant refuses a variant that the model does not have, which opencode 1 would ignore.
func (j *Job) checkVariant(ctx context.Context, named string) error {
	id, variant := splitVariant(named)
	if variant == "" {
		return nil
	}
	model, err := j.app.Broker.Model(ctx, id)
	if err == nil && len(model.Variants) > 0 && !slices.Contains(model.Variants, variant) {
		err = fmt.Errorf("%w: %s has no variant %q: it has %s", router.ErrInvalid, id, variant, strings.Join(model.Variants, ", "))
	}
	return err
}

// alternatives returns the models that the work could move to, best first.
func (j *Job) alternatives(ctx context.Context, request router.Request) []router.Row {
	if j.options.NoFailover {
		return nil
	}
	recommendation, err := j.app.Broker.Recommend(ctx, request)
	if err != nil {
		return nil // A failover will ask again.
	}
	return recommendation.Ranking
}

func (j *Job) describe(ctx context.Context, pair router.Pair, request router.Request) *Plan {
	plan := &Plan{Pair: pair, Review: j.options.Review, Pools: []string{}, FailoverPools: []string{}, EstimateUSD: new(0.0), Notes: []string{}}
	if !plan.Review.byModel() {
		plan.Reviewer = nil
	}
	note := func(format string, args ...any) { plan.Notes = append(plan.Notes, fmt.Sprintf(format, args...)) }
	for _, part := range []struct {
		row   *router.Row
		calls int
	}{{plan.Implementer, typicalCalls}, {plan.Reviewer, j.reviewCalls()}} {
		if part.row == nil {
			continue
		}
		if !slices.Contains(plan.Pools, part.row.Pool) {
			plan.Pools = append(plan.Pools, part.row.Pool)
		}
		if usd, known := j.estimate(ctx, part.row, part.calls); !known {
			plan.EstimateUSD = nil
		} else if plan.EstimateUSD != nil {
			*plan.EstimateUSD += usd
		}
		if part.row.Paid {
			note("%s", j.costNote(ctx, part.row, part.calls))
		}
	}
	others := j.alternatives(ctx, request)
	if plan.Reviewer != nil && request.Review != router.ReviewOnly {
		others = append(others, j.alternatives(ctx, j.request(router.ReviewOnly))...)
	}
	for _, row := range others {
		if !slices.Contains(plan.Pools, row.Pool) && !slices.Contains(plan.FailoverPools, row.Pool) {
			plan.FailoverPools = append(plan.FailoverPools, row.Pool)
		}
	}
	plan.Notes = append(plan.Notes, j.warnings(plan)...)
	return plan
}

func (j *Job) warnings(plan *Plan) (notes []string) {
	if plan.Review == ReviewAuto && plan.Reviewer == nil {
		why := "no reviewer: no other family has quota"
		if j.lease != nil {
			why = cmp.Or(j.lease.Note, "the lease holds no reviewer")
		}
		notes = append(notes, why+". Unless one has room by then, the work is not reviewed, and the check alone decides")
	}
	if j.options.Kind == folder.KindImplement && j.options.Verify == "" {
		why := "there is no --verify command"
		if j.spec.Verify != "" {
			why = "the task's own verify: line runs only with --trust-spec"
		}
		notes = append(notes, why+", so the work will be NOT VERIFIED")
	}
	if j.direct {
		notes = append(notes, "no agent runs the reviewer, so it is called directly: it sees the patch, and cannot read the files around it")
	}
	if j.displaced {
		notes = append(notes, "another job is working in this folder, so this one gets a worktree")
	}
	for _, problem := range spec.Secrets(j.options.Task) {
		notes = append(notes, fmt.Sprintf("line %d of the task: %s", problem.Line, problem.Text))
	}
	return notes
}
