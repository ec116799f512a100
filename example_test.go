package route_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/route/route"
	"github.com/route/route/config"
	"github.com/route/route/quota"
	"github.com/route/route/router"
)

// exampleConfig stands in for config.Load: two models on loopback, each in a pool that is counted here.
func exampleConfig() (cfg *config.Config, remove func()) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"id": "glm-5.3"}, {"id": "mimo-v2.6-pro"}]}`)
	}))
	cfg, err := config.Parse("example", `
		providers.lab = { type = "openai", base_url = "`+endpoint.URL+`" }
		pools.daily.windows = [{ length = "1d", limit = 100 }]
		pools.weekly.windows = [{ length = "7d", limit = 80 }]
		models = [{ match = "lab/glm-*", pool = "daily" }, { match = "lab/mimo-*", pool = "weekly" }]`)
	if err == nil {
		cfg.StateDir, err = os.MkdirTemp("", "route-example")
	}
	if err != nil {
		log.Fatal(err)
	}
	return cfg, func() {
		endpoint.Close()
		_ = os.RemoveAll(cfg.StateDir)
	}
}

// Ask who should do a job, and who should review it. Nothing is held.
func ExampleOpen_pair() {
	cfg, remove := exampleConfig() // A nil config is the user's own.
	defer remove()
	ctx := context.Background()
	broker, err := route.Open(ctx, cfg)
	if err != nil {
		panic(err)
	}
	defer broker.Close()

	pair, err := broker.Plan(ctx, router.Request{Tier: router.Heavy, Review: router.ReviewRequired})
	if err != nil {
		panic(err)
	}
	fmt.Println(pair.Implementer.ID, "implements, and", pair.Reviewer.ID, "reviews")
	// Output: lab/glm-5.3 implements, and lab/mimo-v2.6-pro reviews
}

// Hold calls while the work is done, so that no other process counts on them, and settle what was used.
func ExampleOpen_lease() {
	cfg, remove := exampleConfig()
	defer remove()
	ctx := context.Background()
	broker, err := route.Open(ctx, cfg)
	if err != nil {
		panic(err)
	}
	defer broker.Close()

	request := router.LeaseRequest{Request: router.Request{Calls: 90, Review: router.NoReview}}
	lease, err := broker.Lease(ctx, request)
	if err != nil {
		panic(err)
	}
	fmt.Println("held", lease.Calls, "calls of", lease.Implementer.Pool)

	_, err = broker.Lease(ctx, request)
	_, refused := errors.AsType[*router.Refusal](err)
	fmt.Println("a second such job is refused:", refused)

	if lease, err = broker.Settle(ctx, lease.ID, router.Settlement{Implementer: &quota.Usage{Calls: 7}}); err != nil {
		panic(err)
	}
	fmt.Println(lease.State, "at", lease.Calls, "calls")
	// Output:
	// held 90 calls of daily
	// a second such job is refused: true
	// settled at 7 calls
}
