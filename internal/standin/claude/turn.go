package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/route/route/internal/atomicfile"
)

const maxRetries = 10

// A conversation is one session, in the stand-in vendor's format.
type conversation struct {
	*program
	id       string
	messages []openai.ChatCompletionMessage
	// input and output count this turn's tokens.
	input, output int
}

// turn runs one prompt to its result.
func (p *program) turn(ctx context.Context, prompt string) error {
	c := &conversation{program: p, id: p.resume}
	if c.id == "" {
		var id [16]byte
		rand.Read(id[:])
		c.id = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	} else if readJSON(c.transcript(), &c.messages) != nil {
		missing := "No conversation found with session ID: " + c.id
		c.send(object{"type": "result", "subtype": "error_during_execution", "is_error": true, "errors": []string{missing}})
		return errors.New(missing)
	}
	keySource := p.applySettings(ctx)
	c.send(object{"type": "system", "subtype": "init", "model": p.model, "tools": p.tools, "permissionMode": p.mode, "apiKeySource": keySource})
	for next := (openai.ChatCompletionMessage{Role: "user", Content: prompt}); ; {
		if err := c.record(next); err != nil {
			return err
		}
		reply, err := c.ask(ctx)
		if err != nil {
			return err
		}
		message := reply.Choices[0].Message
		c.input, c.output = c.input+reply.Usage.PromptTokens, c.output+reply.Usage.CompletionTokens
		// Each block of an answer is a line of its own, with the answer's id and no true output count.
		say := func(block object) {
			c.send(object{"type": "assistant", "parent_tool_use_id": nil, "message": object{
				"id": reply.ID, "content": []object{block}, "usage": object{"input_tokens": reply.Usage.PromptTokens, "output_tokens": 1},
			}})
		}
		say(object{"type": "thinking", "thinking": ""})
		if err := c.record(message); err != nil {
			return err
		}
		if len(message.ToolCalls) == 0 {
			say(object{"type": "text", "text": message.Content})
			c.result(object{"is_error": false, "result": message.Content, "stop_reason": "end_turn"})
			return nil
		}
		call := message.ToolCalls[0]
		use := toolUse(call.Function)
		say(object{"type": "tool_use", "id": call.ID, "name": use.name, "input": use.input})
		output := c.runTool(ctx, use)
		c.send(object{"type": "user", "message": object{"content": []object{{"type": "tool_result", "tool_use_id": call.ID, "content": output}}}})
		next = openai.ChatCompletionMessage{Role: "tool", ToolCallID: call.ID, Content: output}
	}
}

func (c *conversation) transcript() string {
	return filepath.Join(c.home, "projects", "project", c.id+".jsonl")
}

func (c *conversation) record(message openai.ChatCompletionMessage) error {
	c.messages = append(c.messages, message)
	if err := os.MkdirAll(filepath.Dir(c.transcript()), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteJSON(c.transcript(), c.messages, 0o600)
}

func (c *conversation) send(line object) {
	line["session_id"] = c.id
	send(line)
}

// result closes the turn. Even a refusal has the subtype "success".
func (c *conversation) result(line object) {
	line["type"], line["subtype"] = "result", "success"
	line["modelUsage"] = object{c.model: object{"inputTokens": c.input, "outputTokens": c.output}}
	line["total_cost_usd"] = float64(c.input+2*c.output) / 1e6
	c.send(line)
}

// ask gets the model's next answer, and retries what Claude Code does.
func (c *conversation) ask(ctx context.Context) (reply openai.ChatCompletionResponse, err error) {
	for attempt := 1; ; attempt++ {
		status, header, body := c.post(ctx)
		spent := c.reportLimits(header)
		if ctx.Err() != nil {
			return reply, ctx.Err()
		} else if status == http.StatusOK {
			return reply, json.Unmarshal(body, &reply)
		}
		kind := errorKind(status)
		if passing := status == 0 || status == http.StatusTooManyRequests || status >= 500; spent || !passing || attempt > maxRetries {
			text := fmt.Sprintf("API Error: %d %s", status, body)
			if spent {
				text = "You've hit your limit"
			}
			c.send(object{"type": "assistant", "error": kind, "message": object{"id": "error", "content": []object{{"type": "text", "text": text}}}})
			c.result(object{"is_error": true, "result": text, "api_error_status": status})
			return reply, errors.New(text)
		}
		delay := 250 * time.Millisecond << attempt
		if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
			delay = time.Duration(seconds) * time.Second
		}
		retry := object{"type": "system", "subtype": "api_retry", "attempt": attempt, "max_retries": maxRetries, "retry_delay_ms": delay.Milliseconds(), "error": kind, "error_status": nil}
		if status != 0 {
			retry["error_status"] = status
		}
		c.send(retry)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// post gives the status zero to a request that got no answer.
func (c *conversation) post(ctx context.Context) (status int, header http.Header, body []byte) {
	asked := openai.ChatCompletionRequest{Model: c.model, ReasoningEffort: c.effort, Messages: c.messages}
	for _, name := range c.tools {
		asked.Tools = append(asked.Tools, openai.Tool{Type: "function", Function: &openai.FunctionDefinition{Name: name}})
	}
	data, _ := json.Marshal(asked) // It holds only strings.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/chat/completions", bytes.NewReader(data))
	if err != nil {
		return 0, nil, nil
	}
	request.Header.Set("X-Session-Id", c.id)
	request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, nil
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(reply.Body); err != nil {
		return 0, nil, nil
	}
	return reply.StatusCode, reply.Header, body
}

// reportLimits passes on the plan's rate limit headers, and reports whether they say that it is spent.
func (c *conversation) reportLimits(header http.Header) bool {
	text := func(name string) string { return header.Get("anthropic-ratelimit-unified-" + name) }
	if text("status") == "" {
		return false
	}
	windows := object{}
	for short, name := range map[string]string{"5h": "five_hour", "7d": "seven_day"} {
		if used := text(short + "-utilization"); used != "" {
			windows[name] = object{"utilization": json.Number(used), "resetsAt": json.Number(text(short + "-reset"))}
		}
	}
	spent := text("status") == "rejected"
	c.send(object{"type": "rate_limit_event", "rate_limit_info": object{
		"status": text("status"), "rateLimitType": text("representative-claim"), "resetsAt": json.Number(text("reset")),
		"overageStatus": text("overage-status"), "isUsingOverage": spent && text("overage-status") == "allowed", "unifiedWindows": windows,
	}})
	return spent
}

func errorKind(status int) string {
	kinds := map[int]string{
		0: "unknown", 400: "invalid_request", 401: "authentication_failed", 402: "billing_error", 403: "authentication_failed",
		404: "model_not_found", 429: "rate_limit", 529: "overloaded",
	}
	if kind, known := kinds[status]; known {
		return kind
	}
	return "server_error"
}
