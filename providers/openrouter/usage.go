package openrouter

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

const (
	keyURL = "https://openrouter.ai/api/v1/key"
	// balanceWait keeps a slow answer to the optional question from costing the whole reading.
	balanceWait = 2 * time.Second
)

// usageReader reads the key's limits, and then the account's balance from the same host. Many keys
// may not see the balance, so the reading stands without it.
func usageReader(account adapter.Account) quota.Reader {
	key := usage.Endpoint{URL: keyURL, Parse: parseUsage}.Reader(account)
	address, err := url.Parse(strings.TrimRight(cmp.Or(account.UsageURL, keyURL), "/"))
	if err != nil || !strings.HasSuffix(address.Path, "/key") {
		return key
	}
	account.UsageURL = address.JoinPath("../credits").String()
	credits := usage.Endpoint{Parse: parseUsage}.Reader(account)
	return usage.ReaderFunc(func(ctx context.Context, now time.Time) (quota.Reading, error) {
		reading, err := key.Read(ctx, now)
		if err != nil {
			return reading, err
		}
		ctx, cancel := context.WithTimeout(ctx, balanceWait)
		defer cancel()
		if balance, err := credits.Read(ctx, now); err == nil {
			reading.BalanceUSD, reading.Standing = balance.BalanceUSD, balance.Standing
		}
		return reading, nil
	})
}

// accountData is the data of /key or of /credits.
type accountData struct {
	// Usage is all that the key ever spent, so it says nothing of the cap.
	Usage          wire.Number
	Limit          wire.Number
	LimitRemaining wire.Number                                  `json:"limit_remaining"`
	LimitReset     string                                       `json:"limit_reset"`
	Free           struct{ Used, Limit, Remaining wire.Number } `json:"free_model_daily_requests"`
	TotalCredits   wire.Number                                  `json:"total_credits"`
	TotalUsage     wire.Number                                  `json:"total_usage"`
}

func parseUsage(reply usage.Reply) (quota.Reading, error) {
	var body struct{ Data accountData }
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	data := body.Data
	reading := quota.Reading{Windows: append(data.keyCap(reply.At), usage.Windows(usage.Meter{
		Length: wire.Day, Label: "free", Scope: freeModels, ResetsAt: wire.NextDay(reply.At, time.UTC),
		Used: data.Free.Used.Or(data.Free.Limit.Minus(data.Free.Remaining)).Over(data.Free.Limit),
		Size: data.Free.Limit, Unit: usage.Requests,
	})...)}
	balance := data.TotalCredits.Minus(data.TotalUsage)
	switch {
	case balance.Known:
		reading.BalanceUSD = &balance.Value
		if balance.Value <= 0 {
			reading.Standing = quota.StandingNoCredit
		}
	case len(reading.Windows) == 0 && !data.Usage.Known:
		return quota.Reading{}, usage.ErrNoWindow
	}
	return reading, nil
}

// keyCap returns the key's own limit in dollars, if it has one.
func (d accountData) keyCap(now time.Time) []quota.Window {
	meter := usage.Meter{Used: d.LimitRemaining.Over(d.Limit).Rest(), Size: d.Limit, Unit: "usd", PerCall: usage.FlashCallUSD}
	if d.Limit.Known && d.Limit.Value == 0 {
		meter.Used = usage.Full()
	}
	meter.Length, meter.ResetsAt = capPeriod(d.LimitReset, now)
	windows := usage.Windows(meter)
	if len(windows) > 0 && meter.ResetsAt.IsZero() {
		windows[0].Name = "total"
	}
	return windows
}

// capPeriod returns the length and the end of a cap's period, which follows UTC. A cap that never
// resets has neither.
func capPeriod(name string, now time.Time) (time.Duration, time.Time) {
	switch name {
	case "daily":
		return wire.Day, wire.NextDay(now, time.UTC)
	case "weekly":
		return wire.Week, wire.NextWeek(now, time.UTC)
	case "monthly":
		return wire.Month, wire.NextMonth(now)
	}
	return 0, time.Time{}
}
