package claude

import (
	"net/http"
	"testing"

	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/quota"
)

func TestHeaderVerdicts(t *testing.T) {
	samples.CheckHeaders(t, "claude", func(header http.Header) []quota.Window {
		meters, _ := headerVerdicts(header).meters()
		return usage.Windows(meters...)
	})
}

func TestOnlyWhatIsOverheardIsPartial(t *testing.T) {
	for payload, partial := range map[string]bool{
		`{"five_hour":{"utilization":4}}`:                                              false,
		`{"rate_limits_available":true,"rate_limits":{"five_hour":{"utilization":4}}}`: false,
		`{"rate_limits":{"five_hour":{"used_percentage":4}}}`:                          true,
		`{"rate_limit_info":{"rateLimitType":"five_hour","utilization":0.04}}`:         true,
		`{"rateLimitType":"five_hour","utilization":0.04}`:                             true,
	} {
		reading, err := parseLimits(payload, samples.Now())
		if err != nil || reading.Partial != partial || reading.Windows[0].Used != 0.04 {
			t.Errorf("%s gives %+v, %v; want 4%% used and partial = %t", payload, reading, err, partial)
		}
	}
}
