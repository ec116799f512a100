package server

import (
	"context"

	"github.com/route/route/internal/dashboard"
	"github.com/route/route/internal/version"
	"github.com/route/route/router"
)

// An overview is all that the dashboard shows without the token. It holds nothing of any run.
type overview struct {
	Now            int64                  `json:"now" doc:"The store's clock, in Unix seconds"`
	Version        string                 `json:"version"`
	Notice         string                 `json:"notice"`
	Recommendation *router.Recommendation `json:"recommendation"`
	Pools          []router.Quota         `json:"pools"`
	Burndowns      []dashboard.Burndown   `json:"burndowns"`
}

type overviewQuery struct {
	Tier string `query:"tier" doc:"heavy (the default) or light"`
}

func (s *Server) addDashboard() {
	s.mux.Handle("GET /{$}", dashboard.Handler())
	var charts dashboard.Charts
	add(s, endpoint{route: "GET /overview", id: "overview", summary: "Show the pick, the pools and each window's past and forecast"},
		func(ctx context.Context, q *overviewQuery) (*overview, error) {
			view, err := s.App.Ledger.View(ctx)
			if err != nil {
				return nil, err
			}
			o := &overview{Now: view.Now.Unix(), Version: version.Get().Version, Notice: s.Notice, Burndowns: charts.Burndowns(ctx, s.broker, view)}
			if o.Recommendation, err = s.broker.Recommend(ctx, router.Request{Tier: router.Tier(q.Tier)}); err != nil {
				return nil, err
			}
			o.Pools, err = s.broker.Quota(ctx)
			return o, err
		})
}
