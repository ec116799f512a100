package copilot

import (
	"cmp"

	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

type snapshot struct {
	Unlimited              bool
	Entitlement, Remaining wire.Number
	PercentRemaining       wire.Number `json:"percent_remaining"`
}

type freeCounts struct{ Chat, Completions wire.Number }

type usageReply struct {
	Plan      wire.Text `json:"copilot_plan"`
	ResetsAt  wire.Text `json:"quota_reset_date_utc"`
	ResetDate wire.Text `json:"quota_reset_date"`
	Snapshots struct {
		Premium           snapshot `json:"premium_interactions"`
		Chat, Completions snapshot
	} `json:"quota_snapshots"`

	// A free plan may send these instead.
	FreeLeft  freeCounts `json:"limited_user_quotas"`
	FreeTotal freeCounts `json:"monthly_quotas"`
	FreeReset wire.Text  `json:"limited_user_reset_date"`
}

func parseUsage(reply usage.Reply) (quota.Reading, error) {
	var body usageReply
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	models := firstMetered(
		body.Snapshots.Premium.meter("credits"), body.Snapshots.Chat.meter("messages"),
		snapshot{Entitlement: body.FreeTotal.Chat, Remaining: body.FreeLeft.Chat}.meter("messages"),
	)
	completions := firstMetered(
		body.Snapshots.Completions.meter("completions"),
		snapshot{Entitlement: body.FreeTotal.Completions, Remaining: body.FreeLeft.Completions}.meter("completions"),
	)
	completions.Label, completions.Scope = "completions", quota.ScopeNone
	models.ResetsAt = cmp.Or(body.ResetsAt.Time(), body.ResetDate.Time(), body.FreeReset.Time())
	completions.ResetsAt = models.ResetsAt
	return usage.Reading(body.Plan, models, completions)
}

// meter is unknown for an unlimited bucket, and for the entitlement of zero that an organization's
// seat has as a placeholder. Paid overage adds no room.
func (s snapshot) meter(unit string) usage.Meter {
	if s.Unlimited || s.Entitlement.Known && s.Entitlement.Value <= 0 {
		return usage.Meter{}
	}
	left := s.PercentRemaining.Percent().Or(s.Remaining.Over(s.Entitlement))
	left.Value = max(left.Value, 0)
	return usage.Meter{Length: wire.Month, Used: left.Rest(), Size: s.Entitlement, Unit: unit}
}

func firstMetered(meters ...usage.Meter) usage.Meter {
	for _, meter := range meters {
		if meter.Used.Known {
			return meter
		}
	}
	return usage.Meter{}
}
