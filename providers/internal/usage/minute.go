package usage

import (
	"net/http"
	"time"

	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// PerMinute returns the per-minute limits that an API gives in its headers, one for each unit that
// is there. Name spells a header, given the unit and "limit", "remaining" or "reset". A reset is an
// instant in RFC 3339, or a wait such as "6m0s".
func PerMinute(header http.Header, now time.Time, name func(unit, field string) string, units ...string) []quota.Window {
	var meters []Meter
	for _, unit := range units {
		size, reset := wire.ParseNumber(header.Get(name(unit, "limit"))), header.Get(name(unit, "reset"))
		left := wire.ParseNumber(header.Get(name(unit, "remaining")))
		meter := Meter{Length: time.Minute, Label: unit, Used: left.Over(size).Rest(), Size: size, Unit: unit, ResetsAt: wire.Text(reset).Time()}
		if left.Known && left.Value <= 0 {
			meter.Used = Full()
		}
		if wait, err := time.ParseDuration(reset); err == nil {
			meter.ResetsAt = wire.After(now, wait)
		}
		meters = append(meters, meter)
	}
	return Windows(meters...)
}
