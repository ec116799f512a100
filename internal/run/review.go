package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/route/route/family"
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/verdict"
	"github.com/route/route/router"
)

const (
	// maxReviewers is how many are tried for one opinion.
	maxReviewers = 3
	// A part of a patch takes at most a third of the reviewer's context, at three bytes a token,
	// which leaves room for the task and the files that it reads.
	assumedContext, maxPart = 128_000, 400_000
	// maxParts bounds what one review can spend.
	maxParts = 40
)

var errNoVerdict = errors.New("no valid verdict")

// review has the patch reviewed, and sets Accepted and Reason by the verdict.
func (j *Job) review(ctx context.Context) error {
	run := j.run
	j.enter(folder.Reviewing)
	asked := len(run.ReviewAttempts)
	request := j.request(router.ReviewOnly)
	first, err := j.opinion(ctx, request, j.options.Reviewer)
	_, nobody := errors.AsType[*router.Refusal](err)
	switch {
	case ctx.Err() != nil && err != nil:
		return context.Cause(ctx)
	case nobody && j.options.Review == ReviewAuto && len(run.ReviewAttempts) == asked:
		j.remark("%s", err)
		run.Accepted, run.Reason = true, "not reviewed, as no other family has room"
		return nil
	case err != nil:
		run.Reason = fmt.Sprintf("no valid review: %s", err)
		return nil
	}
	run.Review = first
	run.Reviews++
	if j.options.SecondOpinion {
		request.Worked = append(request.Worked, run.ReviewAttempts[len(run.ReviewAttempts)-1].Lineages...)
		second, err := j.opinion(ctx, request, "")
		if err != nil {
			run.Reason = fmt.Sprintf("no valid second opinion: %s", err)
			return context.Cause(ctx)
		}
		if first.Other = &second.Opinion; second.Verdict.Stricter(first.Verdict) {
			first.Other, second.Other, run.Review = nil, &first.Opinion, second
		}
	}
	if run.Accepted = run.Review.Verdict == verdict.Approve; run.Accepted {
		run.Reason = run.Review.Reviewer + " approved"
	} else {
		run.Reason = fmt.Sprintf("the verdict of %s is %s", run.Review.Reviewer, run.Review.Verdict)
	}
	return nil
}

// opinion returns the first valid review that a model which fits the request gives.
func (j *Job) opinion(ctx context.Context, request router.Request, named string) (*folder.Review, error) {
	var failure error
	for range maxReviewers {
		row, err := j.hireReviewer(ctx, request)
		if err != nil && failure != nil {
			return nil, fmt.Errorf("%w; and no other reviewer has room", failure)
		} else if err != nil {
			return nil, err
		}
		s := j.beginShift(ctx, row, named, &j.run.ReviewAttempts)
		j.save()
		review, err := j.examine(ctx, s)
		s.close(err)
		j.settle(ctx)
		if err == nil || ctx.Err() != nil {
			return review, err
		}
		if refused, ok := errors.AsType[*setback](err); ok {
			refused.avoid(&request.Exclude)
		} else {
			request.Exclude.Models = append(slices.Clip(request.Exclude.Models), row.ID)
			j.say(folder.EventReview, "%s", err)
		}
		failure = err
	}
	return nil, failure
}

// hireReviewer returns a reviewer that shares no lineage with those who worked. The one that the
// lease holds already is checked again here, whoever took the lease.
func (j *Job) hireReviewer(ctx context.Context, request router.Request) (*router.Row, error) {
	if j.lease != nil && j.lease.Reviewer != nil {
		lineages := j.lease.Reviewer.Lineages
		related := func(worked string) bool { return worked == family.Unknown || slices.Contains(lineages, worked) }
		if len(lineages) > 0 && !slices.ContainsFunc(request.Worked, related) {
			return j.lease.Reviewer, nil
		}
	}
	j.settle(ctx)
	pair, err := j.pick(ctx, true, j.keepingReviewer(request)...)
	if err == nil && pair.Reviewer.Paid && (j.plan.Reviewer == nil || j.plan.Reviewer.ID != pair.Reviewer.ID) {
		j.say(folder.EventNote, "%s", j.costNote(ctx, pair.Reviewer, j.reviewCalls()))
	}
	return pair.Reviewer, err
}

// examine has one reviewer read the whole patch, part by part.
func (j *Job) examine(ctx context.Context, s *shift) (*folder.Review, error) {
	parts, err := j.parts(ctx, s.row.ID)
	if err != nil {
		return nil, err
	}
	about := subject{task: j.options.Task, verify: j.run.Verify, flags: j.run.Flags, prefix: j.place.Prefix}
	for _, file := range j.patch {
		about.paths = append(about.paths, file.Path())
	}
	var reviews []verdict.Review
	for i, part := range parts {
		reading := "the patch"
		if len(parts) > 1 {
			reading = fmt.Sprintf("part %d of %d of the patch", i+1, len(parts))
		}
		j.say(folder.EventReview, "%s (%s) reads %s", s.row.ID, s.row.Family, reading)
		review, err := j.readPart(ctx, s, about.prompt(part, i+1, len(parts)))
		if err != nil {
			return nil, err
		}
		reviews = append(reviews, review)
	}
	whole := verdict.Join(reviews)
	j.say(folder.EventReview, "%s, with %s: %s", whole.Verdict, human.Count(len(whole.Findings), "finding"), whole.Summary)
	return &folder.Review{Opinion: folder.Opinion{Reviewer: s.row.ID, Review: whole}, Parts: len(parts)}, nil
}

// parts splits the patch so that the model can hold each part. Nothing is left out.
func (j *Job) parts(ctx context.Context, id string) ([]string, error) {
	if j.patch == nil {
		return nil, fmt.Errorf("the patch is over the %d MiB of text that a review takes", patch.MaxText>>20)
	}
	model, _ := j.app.Broker.Model(ctx, id) // Without it, the context is assumed.
	parts := patch.Split(j.patch, min(cmp.Or(model.Context, assumedContext), maxPart))
	if len(parts) > maxParts {
		return nil, fmt.Errorf("%s would need the patch in %d parts, and the limit is %d: review it in smaller ranges", id, len(parts), maxParts)
	}
	return parts, nil
}

// readPart gets a verdict in a conversation of its own, and asks once more for one that is not valid.
func (j *Job) readPart(ctx context.Context, s *shift, prompt string) (verdict.Review, error) {
	defer j.closeSession(ctx)
	if err := j.openSession(ctx, s, ""); err != nil {
		return verdict.Review{}, err
	}
	for again := false; ; again = true {
		answer, err := j.converse(ctx, s, prompt)
		if err != nil {
			return verdict.Review{}, err
		}
		review, err := verdict.Parse(answer)
		switch {
		case err == nil:
			return review, nil
		case again:
			return review, fmt.Errorf("%s gave %w, twice: %w", s.row.ID, errNoVerdict, err)
		}
		j.say(folder.EventReview, "the answer cannot be used, as %s: asking once more", err)
		prompt = askAgain(err)
	}
}
