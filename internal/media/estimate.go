package media

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/exit"
	"github.com/route/route/router"
)

const (
	// usdPerCredit is ElevenLabs' list price. It stands in where the credits left cannot be read.
	usdPerCredit = 0.08 / 1000
	// slack absorbs rounding, so that a cost which equals a threshold does not pass it.
	slack = 1e-9
	// pollWait bounds the wait for a reading of the credits left.
	pollWait = 5 * time.Second
)

// A Cost is money, a vendor's credits, or both.
type Cost struct {
	USD     float64 `json:"usd"`
	Credits float64 `json:"credits"`
	// Estimated is set where some of it comes from listed prices, not from a bill.
	Estimated bool `json:"estimated"`
	// Unknown is set where some of it has no price at all. The amounts then leave that part out.
	Unknown bool `json:"unknown"`
}

func (c *Cost) add(other Cost) {
	round := func(x float64) float64 { return math.Round(x*1e12) / 1e12 }
	c.USD, c.Credits = round(c.USD+other.USD), round(c.Credits+other.Credits)
	c.Estimated, c.Unknown = c.Estimated || other.Estimated, c.Unknown || other.Unknown
}

// billed returns what the vendor said, or else the estimate c.
func (c Cost) billed(bill adapter.Bill) Cost {
	if bill.USD == nil && bill.Credits == nil {
		return c
	}
	return Cost{USD: *cmp.Or(bill.USD, new(0.0)), Credits: *cmp.Or(bill.Credits, new(0.0))}
}

// String words a cost: "$0.04", "1200 credits", "unknown".
func (c Cost) String() string {
	var parts []string
	if c.USD > 0 || c.Credits == 0 && !c.Unknown {
		parts = append(parts, dollars(c.USD))
	}
	if c.Credits > 0 {
		parts = append(parts, fmt.Sprintf("%.0f credits", math.Ceil(c.Credits)))
	}
	switch {
	case c.Unknown && len(parts) == 0:
		return "unknown"
	case c.Unknown:
		parts = append(parts, "an unknown amount")
	}
	return strings.Join(parts, " and ")
}

// dollars gives cents, and for less than a dime as many more places as two digits need.
func dollars(usd float64) string {
	if usd <= 0 || usd >= 0.1 {
		return fmt.Sprintf("$%.2f", usd)
	}
	text := strconv.FormatFloat(usd, 'f', min(1-int(math.Floor(math.Log10(usd))), 9), 64)
	return "$" + text[:max(len(strings.TrimRight(text, "0")), len("0.00"))]
}

// An Estimate is what a request is expected to cost, by listed prices.
type Estimate struct {
	Cost
	// Requests counts the paid requests, without those that were made before.
	Requests int     `json:"requests"`
	Models   []Share `json:"models"`
	// Consent holds the reasons why the cost needs consent. It is empty if there are none.
	Consent []string `json:"consent"`
}

// A Share is one model's part of an estimate.
type Share struct {
	Model string `json:"model"`
	// Why says how the model was chosen, and Rate what it lists as its price.
	Why  string `json:"why"`
	Rate string `json:"rate"`
	// Voice is the name of the voice that was picked for speech.
	Voice    string `json:"voice,omitempty"`
	Requests int    `json:"requests"`
	Cost
	// CreditsLeft is nil where the model bills no credits, or they could not be read.
	CreditsLeft *float64 `json:"credits_left"`

	pool *router.Pool
}

// add counts requests to a model, which together have the cost.
func (e *Estimate) add(o *offer, requests int, cost Cost) {
	i := slices.IndexFunc(e.Models, func(s Share) bool { return s.Model == o.ID })
	if i < 0 {
		i, e.Models = len(e.Models), append(e.Models, Share{Model: o.ID, Why: o.why, Rate: o.Rate, Voice: o.Voice.Name, pool: o.pool})
	}
	share := &e.Models[i]
	if share.Voice != o.Voice.Name {
		share.Voice = "several"
	}
	share.Requests += requests
	share.add(cost)
	e.Requests += requests
	e.Cost.add(cost)
}

// A ConsentError says that a cost needs consent and has none.
type ConsentError struct{ Estimate Estimate }

func (e *ConsentError) Error() string {
	return "this needs your consent, as " + strings.Join(e.Estimate.Consent, ", and ") + ": run it again with --yes"
}

func needsConsent(estimate Estimate) error {
	return exit.With(exit.NeedsConsent, &ConsentError{estimate})
}

// agree says the estimate and gets the consent that it needs. It reports whether to go on.
func (s *session) agree(ctx context.Context) (proceed bool, _ error) {
	estimate, hooks := &s.estimate, s.terms.Hooks
	creditReasons, unreadUSD, err := s.weighPools(ctx)
	if err != nil {
		return false, err
	}
	estimate.Consent = append(s.moneyReasons(estimate.USD+unreadUSD), creditReasons...)
	if estimate.Unknown && estimate.Requests > 1 {
		estimate.Consent = append(estimate.Consent, fmt.Sprintf("%d requests have no known price", estimate.Requests))
	}
	if hooks.Estimated != nil {
		hooks.Estimated(*estimate)
	}
	if s.terms.DryRun {
		return false, nil
	}
	if len(estimate.Consent) > 0 && !s.consented {
		if s.consented = hooks.Confirm != nil && hooks.Confirm(*estimate); !s.consented {
			return false, needsConsent(*estimate)
		}
	}
	return true, nil
}

// moneyReasons says which thresholds an amount passes.
func (s *session) moneyReasons(usd float64) []string {
	switch limits := s.Consent; {
	case usd > limits.USD+slack:
		return []string{fmt.Sprintf("%s is over %s (consent.usd)", dollars(usd), dollars(limits.USD))}
	case usd > 0 && s.unaskedUSD+usd > limits.DailyUSD+slack:
		return []string{fmt.Sprintf("with the %s spent unasked in the last 24 hours it passes %s (consent.daily_usd)", dollars(s.unaskedUSD), dollars(limits.DailyUSD))}
	}
	return []string{}
}

// weighPools holds the estimate against each pool's budget and credits. It returns the list price of
// the credits whose pool could not be read.
func (s *session) weighPools(ctx context.Context) (reasons []string, unreadUSD float64, _ error) {
	byPool, pools := map[*router.Pool]Cost{}, []*router.Pool{}
	for _, share := range s.estimate.Models {
		sum, seen := byPool[share.pool]
		if sum.add(share.Cost); !seen && share.pool != nil {
			pools = append(pools, share.pool)
		}
		byPool[share.pool] = sum
	}
	for _, pool := range pools {
		cost := byPool[pool]
		if cost.Credits > 0 {
			// A reading from before the last command would not show what that one took.
			polling, cancel := context.WithTimeout(ctx, pollWait)
			_ = s.Broker.Poll(polling, true, pool.Name) // The last reading stands.
			cancel()
		}
		status, err := s.status(ctx, pool)
		if err != nil {
			return nil, 0, err
		}
		if left := pool.BudgetUSD - status.SpentUSD; pool.BudgetUSD > 0 && cost.USD > left+slack {
			reason := fmt.Sprintf("%s is more than the %s left of this month's budget: raise pools.%s.budget_usd", dollars(cost.USD), dollars(max(left, 0)), pool.Name)
			return nil, 0, &router.Refusal{Reason: reason}
		}
		left := creditsLeft(status.Gauges)
		for i := range s.estimate.Models {
			if share := &s.estimate.Models[i]; share.pool == pool {
				share.CreditsLeft = left
			}
		}
		if left == nil {
			unreadUSD += cost.Credits * usdPerCredit
		} else if cost.Credits > *left*s.Consent.CreditsPct/100+slack {
			reasons = append(reasons, fmt.Sprintf("%.0f credits is over %g%% of the %.0f left (consent.credits_pct)", math.Ceil(cost.Credits), s.Consent.CreditsPct, *left))
		}
	}
	return reasons, unreadUSD, nil
}
