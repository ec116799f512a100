// Package generic stands for any vendor that route does not know. Its pools are counted here.
package generic

import (
	"net/http"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/quota"
)

// Vendor describes an endpoint that follows the common conventions and has no usage API.
func Vendor() adapter.Vendor {
	return adapter.Vendor{Name: "generic", Dialect: dialect.New(classify)}
}

// longestThrottle is the longest wait that is taken for a rate limit, not for spent quota.
const longestThrottle = 5 * time.Minute

// classify lets the stated wait decide a 429, since an unknown vendor's wording proves little.
func classify(e *dialect.Error) quota.Fault {
	fault := e.Classify()
	limited := e.Status == http.StatusTooManyRequests || e.Status == 0 && fault.Class == quota.RateLimited
	switch {
	case !limited || fault.Until.IsZero():
	case fault.Until.Sub(e.At) > longestThrottle:
		fault.Class = quota.QuotaExhausted
	case fault.Class == quota.QuotaExhausted || fault.Class == quota.NoCredit:
		fault.Class = quota.RateLimited
	}
	return fault
}
