package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
)

type agent adapter.Provider

// A session is one thread, and the server that has it loaded.
type session struct {
	*server
	thread string
	// tokens is the thread's total so far, by which a repeated report is told from a new one.
	tokens int64
	// keyLogin is set when the work is meant for a plan, but Codex is logged in with an API key.
	keyLogin bool
	// temp is the worker's temporary folder.
	temp string
}

func (a agent) Start(ctx context.Context, spec adapter.SessionSpec) (_ adapter.Session, err error) {
	env, err := agentcli.GuardGit(a.workerEnv(spec), spec)
	if err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp(env.Get("TMPDIR"), "route-")
	if err != nil {
		return nil, err
	}
	s := &session{temp: temp}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	env = env.With("TMPDIR", temp)

	if s.server, err = startServer(ctx, a.Command, spec.Dir, env); err != nil {
		return nil, err
	}
	user, err := s.userSettings(ctx, env)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(spec.Credentials, func(c adapter.Credential) bool { return c.OAuth }) {
		var login struct {
			Account            struct{ Type string }
			RequiresOpenaiAuth bool
		}
		// It fails only for a ChatGPT login, whose details Codex fetches.
		_ = s.call(ctx, "account/read", object{"refreshToken": false}, &login)
		s.keyLogin = login.RequiresOpenaiAuth && login.Account.Type == "apiKey"
	}
	if err := s.open(ctx, spec, user.overrides(spec, env)); err != nil {
		return nil, err
	}
	return s, nil
}

// workerEnv leaves out the keys that bill by the token, unless one is the pool's own.
func (a agent) workerEnv(spec adapter.SessionSpec) agentcli.Env {
	unpaid := slices.DeleteFunc([]string{"OPENAI_API_KEY", "CODEX_API_KEY"}, func(name string) bool {
		return slices.ContainsFunc(spec.Credentials, func(c adapter.Credential) bool { return c.EnvVar == name })
	})
	return agentcli.Env(spec.Env).Without(unpaid...).Borrow(a.Env, "CODEX_HOME")
}

// userSettings reads the user's config, and checks that the worker has the key that it asks for.
func (s *session) userSettings(ctx context.Context, env agentcli.Env) (settings, error) {
	var read struct{ Config settings }
	if err := s.call(ctx, "config/read", object{}, &read); err != nil {
		return settings{}, err
	}
	if key := read.Config.Providers[read.Config.Provider].EnvKey; key != "" && env.Get(key) == "" {
		return settings{}, fmt.Errorf("codex is set to pay with %s, which is not set or is not this pool's key: "+
			"give its models a pool with key_env = %[1]q, or take model_provider out of Codex's config.toml", key)
	}
	return read.Config, nil
}

// open starts or resumes the thread.
func (s *session) open(ctx context.Context, spec adapter.SessionSpec, overrides object) error {
	// The folder is the server's own. Naming it at the start would mark it as trusted in the user's config.
	method, params := "thread/start", object{"approvalPolicy": "never", "sandbox": "workspace-write", "config": overrides}
	if spec.ReadOnly {
		params["sandbox"] = "read-only"
	}
	if len(spec.Models) > 0 {
		params["model"] = modelName(spec.Models[0])
	}
	if spec.Resume != "" {
		method, params["threadId"], params["cwd"], params["excludeTurns"] = "thread/resume", spec.Resume, spec.Dir, true
	}
	var opened struct {
		Thread  struct{ ID string }
		Sandbox struct{ Type string }
	}
	if err := s.call(ctx, method, params, &opened); err != nil {
		// A thread that is missing and one that was cut off in mid-write have different words. Any other
		// cause of a refusal comes again with a new thread.
		if _, refused := errors.AsType[*rpcError](err); refused && spec.Resume != "" {
			return fmt.Errorf("%w %q: %w", adapter.ErrNoSession, spec.Resume, err)
		}
		return err
	}
	if spec.ReadOnly && opened.Sandbox.Type != "readOnly" {
		return fmt.Errorf("codex gave a reviewer the sandbox %q: check its managed requirements", opened.Sandbox.Type)
	}
	s.thread = opened.Thread.ID
	return nil
}

func modelName(id string) string {
	_, name, _ := strings.Cut(id, "/")
	return name
}

func (s *session) Close() error {
	if s.server != nil {
		s.process.Finish(exitGrace)
	}
	_ = os.RemoveAll(s.temp) // The system clears what stays.
	return nil
}

func (a agent) Delete(ctx context.Context, spec adapter.SessionSpec) error {
	if spec.Resume == "" {
		return nil
	}
	err := ask(ctx, a.Command, a.Env, func(s *server) error {
		return s.call(ctx, "thread/delete", object{"threadId": spec.Resume}, nil)
	})
	if refusal, ok := errors.AsType[*rpcError](err); ok && strings.Contains(refusal.Message, "no rollout found") {
		return nil
	}
	return err
}
