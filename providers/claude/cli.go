package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
	"github.com/route/route/quota"
)

// headless returns the arguments of every invocation, and then more.
func headless(more ...string) []string {
	return append([]string{"-p", "--output-format", "stream-json", "--verbose"}, more...)
}

// planEnv returns env as Claude Code needs it to work on the user's plan.
func planEnv(env, user agentcli.Env) agentcli.Env {
	return env.Without(
		// These would bill by the token.
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
		// These tie a process to the Claude Code session that started route.
		"CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT",
		"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		// This would sleep until a spent quota resets.
		"CLAUDE_CODE_RETRY_WATCHDOG",
	).Borrow(user, "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")
}

// A controlRequest is a question that costs no model request.
type controlRequest struct {
	Subtype       string `json:"subtype"`
	SkipBehaviors bool   `json:"skip_behaviors,omitempty"`
}

// ask starts Claude Code outside any project and without hooks, which may call route. It returns
// the answer to the last of the requests, or to the greeting if there are none.
func ask(ctx context.Context, command string, user agentcli.Env, requests ...controlRequest) (answer json.RawMessage, err error) {
	cmd := exec.Command(command, headless("--input-format", "stream-json", "--safe-mode", "--no-session-persistence")...)
	cmd.Dir, cmd.Env = string(os.PathSeparator), planEnv(user.WithoutSecrets(), user)
	process, err := agentcli.Start(cmd)
	if err != nil {
		return nil, err
	}
	defer process.Stop()
	for i, request := range append([]controlRequest{{Subtype: "initialize"}}, requests...) {
		if answer, err = exchange(ctx, process, fmt.Sprint("r", i+1), request); err != nil {
			return nil, fmt.Errorf("claude %s: %w", request.Subtype, err)
		}
	}
	return answer, nil
}

func exchange(ctx context.Context, process *agentcli.Process, id string, request controlRequest) (json.RawMessage, error) {
	if err := process.Send(map[string]any{"type": "control_request", "request_id": id, "request": request}); err != nil {
		return nil, err
	}
	for {
		line, err := process.Next(ctx)
		if err != nil {
			return nil, err
		}
		var reply struct {
			Response struct {
				ID             string `json:"request_id"`
				Subtype, Error string
				Response       json.RawMessage
			}
		}
		if json.Unmarshal(line, &reply) != nil || reply.Response.ID != id {
			continue
		}
		if reply.Response.Subtype != "success" {
			return nil, errors.New(reply.Response.Error)
		}
		return reply.Response.Response, nil
	}
}

// A cliReader reads the plan's quota through Claude Code, so that route never holds its login.
type cliReader adapter.Account

func (r cliReader) Read(ctx context.Context, now time.Time) (quota.Reading, error) {
	answer, err := ask(ctx, r.Command, r.Env, controlRequest{Subtype: "get_usage", SkipBehaviors: true})
	if err != nil {
		return quota.Reading{}, err
	}
	return parseLimits(string(answer), now)
}

// StatusLine returns the quota in the JSON that Claude Code gives a status line command, if any.
func StatusLine(input string, now time.Time) (quota.Reading, bool) {
	reading, err := parseLimits(input, now)
	return reading, err == nil
}
