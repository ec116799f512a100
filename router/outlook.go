package router

import (
	"fmt"
	"time"

	"github.com/route/route/internal/human"
	"github.com/route/route/quota"
)

// An Outlook is where a pool is heading, if it goes on being used as it has been.
type Outlook struct {
	// Window is the one that will run out first or, if none will, the longest.
	Window string `json:"window"`
	// RunsOutAt is in Unix seconds. It is nil where the window lasts until its reset.
	RunsOutAt *int64 `json:"runs_out_at"`
	// UnusedPct is the share of the window that will expire unused.
	UnusedPct float64 `json:"unused_pct"`
	// Text words it for a person, in local time.
	Text string `json:"text"`
}

// wordOutlook gives times in the zone of now.
func wordOutlook(o quota.Outlook, now time.Time) *Outlook {
	if o.RunsOutAt.IsZero() {
		return &Outlook{Window: o.Window, UnusedPct: tenths(100 * o.Unused), Text: fmt.Sprintf("about %.0f%% will expire unused", 100*o.Unused)}
	}
	layout := "Monday 15:04"
	if o.RunsOutAt.Sub(now) >= 6*24*time.Hour {
		layout = "2 January 15:04" // A weekday would be ambiguous.
	}
	text := fmt.Sprintf("runs out %s, %s before its reset", o.RunsOutAt.In(now.Location()).Format(layout), roughly(o.ResetsAt.Sub(o.RunsOutAt)))
	return &Outlook{Window: o.Window, RunsOutAt: new(o.RunsOutAt.Unix()), Text: text}
}

// roughly words a length of time in one unit, as a forecast is no more exact than that.
func roughly(d time.Duration) string {
	in := func(unit time.Duration, name string) string { return human.Count(int(d.Round(unit)/unit), name) }
	switch {
	case d >= 36*time.Hour:
		return in(24*time.Hour, "day")
	case d >= 90*time.Minute:
		return in(time.Hour, "hour")
	default:
		return in(time.Minute, "minute")
	}
}
