package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
)

const (
	// exitGrace is how long Claude Code may take to save its session and exit.
	exitGrace = 2 * time.Second
	// resultLimit is how long the result is awaited after an error. It does not always come.
	resultLimit = time.Second
	// noSession is the answer to an unknown id, on stderr or in a result.
	noSession = "No conversation found with session ID"
)

type agent adapter.Provider

// A session runs one process for each turn.
type session struct {
	command, dir, id string
	env              agentcli.Env
	readOnly         bool
	// keyAllowed is set when the session's pool is one that an API key pays for.
	keyAllowed bool
}

func (a agent) Start(_ context.Context, spec adapter.SessionSpec) (adapter.Session, error) {
	if spec.Resume != "" && !isSessionID(spec.Resume) {
		return nil, fmt.Errorf("%q is not the id of a Claude Code session", spec.Resume)
	}
	s := &session{command: a.Command, dir: spec.Dir, id: spec.Resume, readOnly: spec.ReadOnly}
	env := planEnv(spec.Env, a.Env)
	if !slices.ContainsFunc(spec.Credentials, func(c adapter.Credential) bool { return c.OAuth }) {
		for _, credential := range spec.Credentials {
			env, s.keyAllowed = env.Borrow(spec.Env, credential.EnvVar), s.keyAllowed || credential.Secret != ""
		}
	}
	var err error
	if s.env, err = agentcli.GuardGit(env, spec); err != nil {
		return nil, err
	}
	return s, nil
}

// isSessionID reports whether id can be neither a flag nor a path.
func isSessionID(id string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	return id != "" && id[0] != '-' && strings.Trim(strings.ToLower(id), alphabet) == ""
}

func (s *session) arguments(model, effort string) []string {
	args := headless("--include-partial-messages", "--model", model)
	if effort != "" {
		args = append(args, "--effort", effort)
	}
	if s.id != "" {
		args = append(args, "--resume", s.id)
	}
	if s.readOnly {
		// Without the last three, the repository's hooks, MCP servers and settings would run unasked.
		return append(args, "--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob",
			"--safe-mode", "--strict-mcp-config", "--setting-sources", "user")
	}
	denied := []string{"AskUserQuestion", "mcp__route"}
	for _, command := range []string{"push", "merge", "reset --hard", "clean", "stash"} {
		denied = append(denied, "Bash(git "+command+" *)")
	}
	return append(args, "--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--disallowedTools", strings.Join(denied, ","))
}

func (s *session) Prompt(ctx context.Context, prompt adapter.Turn, emit func(adapter.Event)) (adapter.Outcome, error) {
	select {
	case <-ctx.Done():
		return adapter.Outcome{End: adapter.EndInterrupted}, nil
	default:
	}
	_, model, _ := strings.Cut(prompt.Model, "/")
	cmd := exec.Command(s.command, s.arguments(model, prompt.Variant)...)
	cmd.Dir, cmd.Env, cmd.Stdin = s.dir, s.env, strings.NewReader(prompt.Text)
	process, err := agentcli.Start(cmd)
	if err != nil {
		return adapter.Outcome{}, err
	}
	t := &turn{model: model, keyAllowed: s.keyAllowed, emit: emit}
	err = t.follow(ctx, process)
	s.id = cmp.Or(t.session, s.id)
	switch {
	case t.finished:
		process.Finish(exitGrace)
	case t.billed:
		process.Stop()
	default:
		process.Interrupt(exitGrace)
	}
	switch {
	case strings.Contains(fmt.Sprint(t.outcome.Detail, err), noSession):
		return adapter.Outcome{}, fmt.Errorf("%w %q", adapter.ErrNoSession, s.id)
	case t.outcome.End != "":
	case ctx.Err() != nil:
		t.outcome.End = adapter.EndInterrupted
	case t.limit.rejected():
		t.refuse(0, "rate_limit", "")
	default:
		return adapter.Outcome{}, err
	}
	return t.outcome, nil
}

// follow reads the stream until the turn has no more to say.
func (t *turn) follow(ctx context.Context, process *agentcli.Process) error {
	for t.outcome.End == "" {
		line, err := process.Next(ctx)
		if err != nil {
			return err
		}
		t.handle(line, time.Now())
	}
	ctx, cancel := context.WithTimeout(ctx, resultLimit)
	defer cancel()
	for t.resultDue && !t.finished {
		line, err := process.Next(ctx)
		if err != nil {
			return err
		}
		t.handle(line, time.Now())
	}
	return nil
}

// Close has nothing to end, as no process outlives its turn.
func (*session) Close() error { return nil }

// Delete removes the session's transcript, which Claude Code keeps under its project's folder.
func (a agent) Delete(_ context.Context, spec adapter.SessionSpec) error {
	if !isSessionID(spec.Resume) {
		return nil
	}
	env := agentcli.Env(a.Env)
	projects := filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude")), "projects")
	entries, err := os.ReadDir(projects)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		transcript := filepath.Join(projects, entry.Name(), spec.Resume+".jsonl")
		if _, missing := os.Stat(transcript); missing == nil {
			// The folder of the same name holds its subagents' transcripts.
			err = errors.Join(err, os.RemoveAll(strings.TrimSuffix(transcript, ".jsonl")), os.Remove(transcript))
		}
	}
	return err
}
