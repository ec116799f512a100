package kimi

import (
	"time"

	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// counts leave out whatever is zero. Their limit is a scale, not a number of calls.
type counts struct {
	Limit, Used, Remaining wire.Number
	ResetTime              wire.Text
}

type ratio struct {
	Used      wire.Number `json:"used_ratio"`
	ResetTime wire.Text   `json:"reset_time"`
}

type usageReply struct {
	User struct{ Membership struct{ Level wire.Text } }
	// Week is missing on a monthly plan.
	Week   counts `json:"usage"`
	Limits []struct {
		Window struct {
			Duration wire.Number
			TimeUnit string
		}
		Detail counts
	}
	Usages struct {
		FiveHours ratio `json:"limit_5h"`
		Week      ratio `json:"limit_7d"`
		Month     ratio `json:"limit_month_total"`
		MonthCode ratio `json:"limit_month_code"`
	}
}

// parseUsage takes both the counts and the ratios. A ratio can stay at 0 while the counts are full,
// so the fuller one stands.
func parseUsage(reply usage.Reply) (quota.Reading, error) {
	var body usageReply
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	units := map[string]time.Duration{
		"TIME_UNIT_SECOND": time.Second, "TIME_UNIT_MINUTE": time.Minute, "TIME_UNIT_HOUR": time.Hour, "TIME_UNIT_DAY": wire.Day,
	}
	var meters []usage.Meter
	for _, limit := range body.Limits {
		if length := limit.Window.Duration.Times(units[limit.Window.TimeUnit]); length > 0 {
			meters = append(meters, limit.Detail.meter(length))
		}
	}
	ratios := body.Usages
	meters = append(meters, body.Week.meter(wire.Week),
		ratios.FiveHours.meter(wire.FiveHourSpan), ratios.Week.meter(wire.Week), ratios.Month.meter(wire.Month), ratios.MonthCode.meter(wire.Month))
	return usage.Reading(body.User.Membership.Level, meters...)
}

func (c counts) meter(length time.Duration) usage.Meter {
	return usage.Meter{Length: length, Used: c.Used.Or(c.Limit.Minus(c.Remaining)).Over(c.Limit), ResetsAt: c.ResetTime.Time().Truncate(time.Second)}
}

func (r ratio) meter(length time.Duration) usage.Meter {
	return usage.Meter{Length: length, Used: r.Used, ResetsAt: r.ResetTime.Time().Truncate(time.Second)}
}
