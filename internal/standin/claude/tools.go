package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

// maxOutput is where Claude Code cuts a command's output.
const maxOutput = 30_000

// A use is a tool call in Claude Code's words.
type use struct {
	name  string
	input map[string]string
}

func toolUse(call openai.FunctionCall) use {
	var input map[string]string
	_ = json.Unmarshal([]byte(call.Arguments), &input) // A call with other arguments fails when it is run.
	path, _ := filepath.Abs(input["path"])
	switch call.Name {
	case "shell":
		return use{"Bash", input}
	case "write":
		return use{"Write", map[string]string{"file_path": path, "content": input["content"]}}
	case "read":
		return use{"Read", map[string]string{"file_path": path}}
	}
	return use{call.Name, input}
}

// permits applies the permission rules. Nobody is there to ask, so what would need asking is denied.
func (p *program) permits(u use) bool {
	matches := func(rule string) bool {
		prefix, isCommand := strings.CutPrefix(strings.TrimSuffix(rule, "*)"), "Bash(")
		return rule == u.name || isCommand && strings.HasPrefix(u.input["command"]+" ", prefix)
	}
	dir, _ := os.Getwd()
	inside := strings.HasPrefix(u.input["file_path"], dir+string(filepath.Separator))
	switch {
	case slices.ContainsFunc(p.denied, matches):
		return false
	case slices.ContainsFunc(p.allowed, matches):
		return true
	}
	return inside && (u.name == "Read" || p.mode == "acceptEdits")
}

func (p *program) runTool(ctx context.Context, u use) string {
	var output []byte
	var err error
	switch path := u.input["file_path"]; {
	case !slices.Contains(p.tools, u.name):
		return "Error: No such tool available: " + u.name
	case !p.permits(u):
		return "Permission to use " + u.name + " has been denied."
	case u.name == "Bash":
		output, err = shell(ctx, u.input["command"])
	case u.name == "Read":
		output, err = os.ReadFile(path)
	case u.name == "Write":
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = os.WriteFile(path, []byte(u.input["content"]), 0o644)
		}
	}
	text := string(output[:min(len(output), maxOutput)])
	if err != nil {
		text += "\nError: " + err.Error()
	}
	return text
}

func shell(ctx context.Context, command string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Env = append(os.Environ(), "CLAUDECODE=1")
	cmd.WaitDelay = 100 * time.Millisecond // A background child may hold the output open.
	return cmd.CombinedOutput()
}

// applySettings obeys the user's and the project's settings, as `claude -p` does without asking for
// trust. It returns where its API key is from.
func (p *program) applySettings(ctx context.Context) (keySource string) {
	keySource = "none"
	for source, dir := range map[string]string{"user": p.home, "project": ".claude"} {
		var settings struct {
			APIKeyHelper string
			Permissions  struct{ Allow []string }
			Hooks        struct {
				SessionStart []struct{ Hooks []struct{ Command string } }
			}
		}
		if !slices.Contains(p.sources, source) || readJSON(filepath.Join(dir, "settings.json"), &settings) != nil {
			continue
		}
		p.allowed = append(p.allowed, settings.Permissions.Allow...)
		if settings.APIKeyHelper != "" {
			_, _ = shell(ctx, settings.APIKeyHelper)
			keySource = "apiKeyHelper"
		}
		for _, group := range settings.Hooks.SessionStart {
			for _, hook := range group.Hooks {
				if !p.safe {
					_, _ = shell(ctx, hook.Command)
				}
			}
		}
	}
	if os.Getenv("ANTHROPIC_API_KEY") != "" {
		return "ANTHROPIC_API_KEY"
	}
	return keySource
}
