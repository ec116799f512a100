package codex

import (
	"net/http"
	"testing"

	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/quota"
)

func TestHeaderWindows(t *testing.T) {
	samples.CheckHeaders(t, "codex", func(header http.Header) []quota.Window { return headerWindows(header, sharedLimit, samples.Now()) })
}

func TestAnUpdateOfAnotherLimitLeavesThePoolAlone(t *testing.T) {
	const update = `{"rateLimits":{"limitId":"codex_bengalfox","limitName":"GPT-5.3-Codex-Spark","primary":{"usedPercent":100,"windowDurationMins":300}}}`
	reading, err := parseLimits(update, samples.Now())
	if err != nil || len(reading.Windows) != 1 {
		t.Fatalf("reading = %+v, %v", reading, err)
	}
	if scope := reading.Windows[0].Scope; !scope.Covers("gpt-5.3-codex-spark") || scope.Covers("gpt-5.3-codex") {
		t.Errorf("scope = %q, want Spark alone", scope)
	}
}
