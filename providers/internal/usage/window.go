package usage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// A Meter is one limit as a vendor's reply gives it, in which anything may be unknown.
type Meter struct {
	// Length is the declared length, which names the window, or wire.Month.
	Length time.Duration
	// Used is the fraction spent. A meter without it is no window.
	Used     wire.Number
	ResetsAt time.Time
	// Label prefixes the name of a window that has a Scope.
	Label string
	Scope quota.Scope
	// Size is the limit in Unit.
	Size wire.Number
	Unit string
	// PerCall is how much of Unit a typical call takes. It is not needed for Requests.
	PerCall float64
}

// Requests is the unit of a vendor that counts calls.
const Requests = "requests"

// Typical returns the cost of a coding agent's typical call, given the cost of one token of each
// kind. OpenCode Go's published estimate, 31,580 GLM Flash calls for $60, works out to these counts.
func Typical(input, cached, output float64) float64 {
	return 1000*input + 55000*cached + 200*output
}

// FlashCallUSD is the list price of a typical call to a flash-class model, which has weight 1.
const FlashCallUSD = 60.0 / 31580

// ForModels limits the meter to the models whose names hold the words of group, as a vendor writes
// it for people: "Fable", "GPT-5.3-Codex-Spark".
func (m Meter) ForModels(group string) Meter {
	words := strings.Fields(strings.ToLower(group))
	m.Label, m.Scope = strings.Join(words, "-"), quota.Scope("*"+strings.Join(words, "*")+"*")
	if len(words) == 0 {
		m.Used = wire.Number{}
	}
	return m
}

// Unstarted drops the reset of an unused window that claims to end one whole length from now: that
// time slides with the clock until the first call.
func (m Meter) Unstarted(now time.Time) Meter {
	if m.Used.Value == 0 && m.Length != wire.Month && (m.ResetsAt.Sub(now)-m.Length).Abs() < time.Minute {
		m.ResetsAt = time.Time{}
	}
	return m
}

func (m Meter) window() quota.Window {
	w := quota.Window{Name: lengthName(m.Length), Length: m.Length, Used: max(m.Used.Value, 0), ResetsAt: m.ResetsAt, Scope: m.Scope}
	if m.Label != "" {
		w.Name = m.Label + ":" + w.Name
	}
	if m.Size.Known && m.Size.Value > 0 {
		w.Size, w.Unit = m.Size.Value, m.Unit
		if m.Unit == Requests {
			w.Calls = w.Size
		} else if m.PerCall > 0 {
			w.Calls, w.Estimated = w.Size/m.PerCall, true
		}
	}
	return w
}

func lengthName(length time.Duration) string {
	switch {
	case length == wire.Month:
		return "month"
	case length%wire.Day == 0:
		return fmt.Sprintf("%dd", length/wire.Day)
	case length%time.Hour == 0:
		return fmt.Sprintf("%dh", length/time.Hour)
	}
	return fmt.Sprintf("%gm", length.Minutes())
}

// Windows returns the windows of the meters whose use is known. Where a reply gives one window
// twice, the fuller figure counts.
func Windows(meters ...Meter) []quota.Window {
	var windows []quota.Window
	places := map[string]int{}
	for _, meter := range meters {
		if !meter.Used.Known {
			continue
		}
		w := meter.window()
		i, seen := places[w.Name]
		if !seen {
			places[w.Name] = len(windows)
			windows = append(windows, w)
			continue
		}
		other := windows[i]
		if other.Used >= w.Used {
			w, other = other, w
		}
		if w.ResetsAt.IsZero() {
			w.ResetsAt = other.ResetsAt
		}
		windows[i] = w
	}
	return windows
}

// ErrNoWindow is a reply in which no limit on models was understood. That is not an unused plan.
var ErrNoWindow = errors.New("the vendor's reply names no usage limit that route understands")

// Reading returns a plan's reading, or ErrNoWindow.
func Reading(plan wire.Text, meters ...Meter) (quota.Reading, error) {
	windows := Windows(meters...)
	if !slices.ContainsFunc(windows, func(w quota.Window) bool { return w.Scope != quota.ScopeNone }) {
		return quota.Reading{}, ErrNoWindow
	}
	return quota.Reading{Plan: string(plan), Windows: windows}, nil
}

// Full is the Used of a meter that its vendor marks as spent.
func Full() wire.Number { return wire.Number{Value: 1, Known: true} }

// FullUntil returns the latest reset among the windows that are spent, or the zero time.
func FullUntil(windows []quota.Window) time.Time {
	var latest time.Time
	for _, w := range windows {
		if w.Used >= 1 && w.ResetsAt.After(latest) {
			latest = w.ResetsAt
		}
	}
	return latest
}
