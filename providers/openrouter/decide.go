package openrouter

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/internal/chat"
)

func (c *client) Decide(ctx context.Context, query adapter.Query) (map[string]adapter.Answer, adapter.Bill, error) {
	request := struct {
		Model     string                      `json:"model"`
		State     json.RawMessage             `json:"state"`
		Questions map[string]adapter.Question `json:"questions"`
		Provider  *hosts                      `json:"provider,omitempty"`
	}{query.Model, query.State, query.Questions, hostsFor(query.Private)}
	var reply struct {
		Answers map[string]struct {
			Noul, Score, Confidence json.RawMessage
			Choice                  string
			Probabilities           json.RawMessage
		}
		Usage chat.Usage
	}
	err := c.postDecision(ctx, query.Private, request, &reply)
	answers := make(map[string]adapter.Answer, len(reply.Answers))
	for name, a := range reply.Answers {
		answers[name] = adapter.Answer{
			Probability: number(a.Noul), Choice: a.Choice, Score: number(a.Score),
			Confidence: number(a.Confidence), Probabilities: a.Probabilities,
		}
	}
	return answers, reply.Usage.Bill(), err
}

// postDecision sends private content by the alpha route, the only one that is documented to take the
// privacy setting. Should that route go, the other gets the same request, setting included.
func (c *client) postDecision(ctx context.Context, private bool, request, reply any) error {
	if root, versioned := strings.CutSuffix(c.api.BaseURL, "/v1"); private && versioned && !c.noAlpha.Load() {
		alpha := c.api
		alpha.BaseURL = root + "/alpha"
		if err := alpha.Post(ctx, "/decisions", request, reply); !noRoute(err) {
			return err
		}
		c.noAlpha.Store(true)
	}
	return c.api.Post(ctx, "/systemone", request, reply)
}

// number returns nil for anything but a JSON number, so that a missing value is never taken for zero.
func number(raw json.RawMessage) *float64 {
	var value *float64
	if json.Unmarshal(raw, &value) != nil {
		return nil
	}
	return value
}
