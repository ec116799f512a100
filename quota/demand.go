package quota

import (
	"slices"
	"time"
)

// demandSpan is how far back a pool's demand is kept.
const demandSpan = 4 * week

// demand is a pool's recent use, hour by hour.
type demand struct {
	// Since is when the record begins.
	Since time.Time `json:"since"`
	// Earlier is the calls that the pool's first reading showed as used. When they were made is not
	// known, so they count as spread over EarlierSpan before Since: the lowest rate that explains them.
	Earlier     float64       `json:"earlier,omitempty"`
	EarlierSpan time.Duration `json:"earlier_span,omitempty"`
	Hours       []hourOfUse   `json:"hours,omitempty"`
}

type hourOfUse struct {
	// Hour counts from the Unix epoch.
	Hour  int64   `json:"h"`
	Ours  float32 `json:"ours,omitempty"`
	Owner float32 `json:"owner,omitempty"`
}

func hourOf(t time.Time) int64 { return t.Unix() / 3600 }

func (d demand) clone() demand {
	d.Hours = slices.Clone(d.Hours)
	return d
}

func (d *demand) add(now time.Time, kind EntryKind, calls float64) {
	if d.Since.IsZero() {
		d.Since = now
	}
	if len(d.Hours) == 0 || d.Hours[len(d.Hours)-1].Hour < hourOf(now) {
		oldest := hourOf(now.Add(-demandSpan))
		d.Hours = slices.DeleteFunc(d.Hours, func(h hourOfUse) bool { return h.Hour < oldest })
		d.Hours = append(d.Hours, hourOfUse{Hour: hourOf(now)})
	}
	if last := &d.Hours[len(d.Hours)-1]; kind == EntryOwner {
		last.Owner += float32(calls)
	} else {
		last.Ours += float32(calls)
	}
}

// perDay returns the calls a day over the last week. A shorter record counts as at least a day, so
// that one job is not taken for a habit.
func (d *demand) perDay(now time.Time) float64 {
	watched := min(max(now.Sub(d.Since), 0), week)
	earlier := min(d.EarlierSpan, week-watched)
	var calls float64
	if earlier > 0 {
		calls = d.Earlier * earlier.Hours() / d.EarlierSpan.Hours()
	}
	oldest := hourOf(now.Add(-week))
	for _, h := range slices.Backward(d.Hours) {
		if h.Hour <= oldest {
			break
		}
		calls += float64(h.Ours + h.Owner)
	}
	return calls / days(max(watched+earlier, day))
}

func days(d time.Duration) float64 { return d.Hours() / 24 }
