// Package deepseek knows DeepSeek's API: a prepaid balance with no windows.
package deepseek

import (
	_ "embed"
	"errors"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/dialect"
	"github.com/route/route/providers/internal/usage"
	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

//go:embed defaults.toml
var defaults string

// Vendor describes the API.
func Vendor() adapter.Vendor {
	return adapter.Vendor{
		Name:     "deepseek",
		Prepaid:  true,
		Defaults: defaults,
		Logins: []adapter.Login{{
			Pools: []string{"deepseek"}, KeyEnv: []string{"DEEPSEEK_API_KEY"}, Opencode: []string{"deepseek"}, Fix: "export DEEPSEEK_API_KEY=<your key>",
		}},
		Reader:  usage.Endpoint{URL: "https://api.deepseek.com/user/balance", Parse: parseUsage}.Reader,
		Dialect: dialect.New(classify),
	}
}

// classify prefers the status to the codes, which are the same for nearly every error.
func classify(e *dialect.Error) quota.Fault {
	if e.Status != 0 {
		e.Codes = nil
	}
	return e.Classify()
}

// parseUsage lets is_available decide. An account has a row for each currency, and may pay from any.
func parseUsage(reply usage.Reply) (quota.Reading, error) {
	var body struct {
		Available *bool `json:"is_available"`
		Balances  []struct {
			Currency string
			Total    wire.Number `json:"total_balance"`
		} `json:"balance_infos"`
	}
	if err := reply.Decode(&body); err != nil {
		return quota.Reading{}, err
	}
	if body.Available == nil {
		return quota.Reading{}, errors.New("the vendor's reply does not say whether the balance can be used")
	}
	var reading quota.Reading
	if !*body.Available {
		reading.Standing = quota.StandingNoCredit
	}
	for _, row := range body.Balances {
		// An empty row in dollars is not the balance of an account that can pay.
		if row.Currency == "USD" && row.Total.Known && (row.Total.Value > 0 || !*body.Available) {
			reading.BalanceUSD = &row.Total.Value
		}
	}
	return reading, nil
}
