package anthropic

import (
	"net/http"
	"testing"

	"github.com/route/route/providers/internal/samples"
	"github.com/route/route/quota"
)

func TestMinuteWindows(t *testing.T) {
	samples.CheckHeaders(t, "anthropic", func(header http.Header) []quota.Window { return minuteWindows(header, samples.Now()) })
}
