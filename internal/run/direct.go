package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/media"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/router"
)

// noAgentReviews reports whether a review has to call its model directly: there is no agent at all,
// or none runs the reviewer that was named. Plans that are merely spent never lead to a paid call.
func (j *Job) noAgentReviews(ctx context.Context) bool {
	named, _ := splitVariant(j.options.Reviewer)
	if model, err := j.app.Broker.Model(ctx, named); err == nil {
		_, found := j.app.Agent(model.Provider)
		return !found
	}
	for name := range j.app.Providers {
		if _, found := j.app.Agent(name); found {
			return false
		}
	}
	return true
}

func (j *Job) directRequest(model, prompt string) media.AskRequest {
	return media.AskRequest{
		Model: model, Prompt: prompt, ExcludeFamilies: slices.Concat(j.authors, j.options.ExcludeFamilies),
		Terms: media.Terms{Yes: j.options.Yes, Public: j.options.Public},
	}
}

// planDirect returns the best reviewer that takes direct calls, which a coding plan does not. With
// consent set, it also refuses a cost that the user has to agree to first.
func (j *Job) planDirect(ctx context.Context, request router.Request, consent bool) (router.Pair, error) {
	request.ReviewCalls = 1
	recommendation, err := j.app.Broker.Recommend(ctx, request)
	if err != nil {
		return router.Pair{}, err
	}
	var refused error
	for _, row := range recommendation.Ranking {
		err := j.quoteDirect(ctx, row.ID, consent)
		if _, barred := errors.AsType[*router.Refusal](err); !barred {
			return router.Pair{Reviewer: &row}, err
		}
		refused = cmp.Or(refused, err)
	}
	if refused != nil {
		return router.Pair{}, refused
	}
	// No rule ranks a reviewer, so the choice is that of any direct question.
	ask := j.directRequest("", reviewerRules)
	ask.DryRun, ask.ExcludeFamilies = true, slices.Concat(request.Worked, request.Exclude.Families)
	if result, err := j.app.Media().Review(ctx, ask); err == nil && request.Reviewer == "" {
		request.Reviewer = result.Estimate.Models[0].Model
	}
	pair, err := j.app.Broker.Plan(ctx, request)
	if err != nil {
		return pair, err
	}
	return pair, j.quoteDirect(ctx, pair.Reviewer.ID, consent)
}

// quoteDirect checks that the model may be called, and with consent set that the cost needs no more of it.
func (j *Job) quoteDirect(ctx context.Context, id string, consent bool) error {
	parts, err := j.parts(ctx, id)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	ask := j.directRequest(id, j.options.Task+parts[0])
	ask.DryRun = true
	result, err := j.app.Media().Review(ctx, ask)
	if err != nil || !consent || j.options.Yes {
		return err
	}
	usd, reasons := result.Estimate.USD*float64(len(parts)), result.Estimate.Consent
	if limit := j.app.Config.Consent.USD; usd > limit && len(reasons) == 0 {
		reasons = []string{"that is over " + report.Dollars(limit)}
	}
	if len(reasons) == 0 {
		return nil
	}
	return exit.Errorf(exit.NeedsConsent, "a review by %s would cost about %s, and needs consent (%s): pass --yes", id, report.Dollars(usd), strings.Join(reasons, "; "))
}

// A directSession is a conversation with a model and no agent. Its calls count themselves, move
// their own breakers, and are never sent twice.
type directSession struct {
	service *media.Service
	request media.AskRequest
}

func (d *directSession) Prompt(ctx context.Context, turn adapter.Turn, emit func(adapter.Event)) (adapter.Outcome, error) {
	alive := func(string) { emit(adapter.Event{Kind: adapter.EventAlive}) }
	alive("")
	d.request.Prompt += turn.Text
	d.request.Hooks.Text = alive
	result, err := d.service.Review(ctx, d.request)
	var answer media.Answer
	if result != nil && len(result.Answers) > 0 {
		answer = result.Answers[0]
	}
	if answer.Usage.Calls > 0 {
		emit(adapter.Event{Kind: adapter.EventStep, Usage: answer.Usage})
	}
	if err != nil {
		return adapter.Outcome{End: adapter.EndFailed, Detail: err.Error()}, nil //nolint:nilerr // The agent did not break.
	}
	d.request.Prompt += "\n\n# Your answer\n\n" + report.Fence(answer.Text) + "\n\n"
	emit(adapter.Event{Kind: adapter.EventText, Text: answer.Text})
	return adapter.Outcome{End: adapter.EndDone, Text: answer.Text}, nil
}

func (*directSession) Close() error { return nil }
