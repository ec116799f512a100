package run

import (
	"cmp"
	"context"
	"fmt"

	"github.com/route/route/internal/human"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/registry"
	"github.com/route/route/router"
)

// A typical job and call, for estimates. An agent sends the whole conversation each time, most of
// it from the vendor's cache. They are guesses: the limit on money is what binds.
const (
	typicalCalls, typicalReviewCalls = 40, 12
	typicalInput, typicalOutput      = 30_000, 500
	typicalCached                    = 0.8
)

// price returns a model's listed price, or nil. A prepaid model that lists none is not free.
func (j *Job) price(ctx context.Context, row *router.Row) *registry.Price {
	model, err := j.app.Broker.Model(ctx, row.ID)
	if err != nil || model.Price == nil || model.Price.Input+model.Price.Output+model.Price.Request <= 0 {
		return nil
	}
	return model.Price
}

func (j *Job) estimate(ctx context.Context, row *router.Row, calls int) (usd float64, known bool) {
	if !row.Paid {
		return 0, true
	}
	price := j.price(ctx, row)
	if price == nil {
		return 0, false
	}
	input := typicalCached*cmp.Or(price.CachedInput, price.Input) + (1-typicalCached)*price.Input
	return float64(calls) * (price.Request + (input*typicalInput+price.Output*typicalOutput)/1e6), true
}

func (j *Job) costNote(ctx context.Context, row *router.Row, calls int) string {
	usd, known := j.estimate(ctx, row, calls)
	if !known {
		return fmt.Sprintf("%s is billed by the token and lists no price, so there is no estimate, and --max-usd counts only what its agent reports", row.ID)
	}
	limit := "there is no --max-usd"
	if j.options.MaxUSD > 0 {
		limit = "the run stops at " + report.Dollars(j.options.MaxUSD)
	}
	return fmt.Sprintf("%s is billed by the token: the estimate is %s for %s, and %s", row.ID, report.Dollars(usd), human.Count(calls, "call"), limit)
}

// reviewCalls is how many calls a review is expected to take.
func (j *Job) reviewCalls() int {
	if j.direct {
		return 1
	}
	return typicalReviewCalls
}
