package minimax

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// A span is one window of a row.
type span struct {
	Start       wire.Number `json:"start_time"`
	End         wire.Number `json:"end_time"`
	EndsInMS    wire.Number `json:"remains_time"`
	Total       wire.Number `json:"current_interval_total_count"`
	Count       wire.Number `json:"current_interval_usage_count"`
	PercentLeft wire.Number `json:"current_interval_remaining_percent"`
	Status      wire.Number `json:"current_interval_status"`
}

// A weekSpan is a span under the week's names.
type weekSpan struct {
	Start       wire.Number `json:"weekly_start_time"`
	End         wire.Number `json:"weekly_end_time"`
	EndsInMS    wire.Number `json:"weekly_remains_time"`
	Total       wire.Number `json:"current_weekly_total_count"`
	Count       wire.Number `json:"current_weekly_usage_count"`
	PercentLeft wire.Number `json:"current_weekly_remaining_percent"`
	Status      wire.Number `json:"current_weekly_status"`
}

type modelRow struct {
	Name string `json:"model_name"`
	span
	weekSpan
}

// The statuses of a span, other than active.
const (
	statusSpent  = 2
	statusAbsent = 3
)

func parseUsage(reply usage.Reply) (quota.Reading, error) {
	if e, failed := reply.Failure(); failed {
		return quota.Reading{}, usage.Refusal(e, e.Status == http.StatusUnauthorized || e.Has("1004", "2049"))
	}
	type list struct {
		Rows []modelRow `json:"model_remains"`
	}
	var body struct {
		list
		Data list
	}
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	// Rows for video, speech and images are other allowances.
	rows := slices.Concat(body.Rows, body.Data.Rows)
	i := slices.IndexFunc(rows, func(row modelRow) bool { return strings.EqualFold(row.Name, "general") })
	if i < 0 {
		i = slices.IndexFunc(rows, func(row modelRow) bool { return quota.Match("minimax-m*", row.Name) })
	}
	if i < 0 {
		return quota.Reading{}, usage.ErrNoWindow
	}
	return usage.Reading("", rows[i].meter(reply, wire.FiveHourSpan), span(rows[i].weekSpan).meter(reply, wire.Week))
}

func (s span) meter(reply usage.Reply, usualLength time.Duration) usage.Meter {
	counted := s.Count.Over(s.Total)
	// The two paths send the same bytes, and on the older one the count is what is left.
	if strings.Contains(reply.Path, "/coding_plan/") {
		counted = counted.Rest()
	}
	switch s.Status.Value {
	case statusAbsent:
		return usage.Meter{}
	case statusSpent:
		counted = usage.Full()
	}
	return usage.Meter{
		Length:   cmp.Or(s.End.Minus(s.Start).Times(time.Millisecond).Round(time.Hour), usualLength),
		Used:     s.PercentLeft.Percent().Rest().Or(counted),
		ResetsAt: cmp.Or(s.End.UnixMilli(), wire.After(reply.At, s.EndsInMS.Times(time.Millisecond))),
		Size:     s.Total, Unit: usage.Requests,
	}
}
