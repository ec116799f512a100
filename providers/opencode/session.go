package opencode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
)

// A protocol is one version's API, bound to one session.
type protocol interface {
	// open creates the session or reopens spec.Resume, with spec's rights, and returns its id.
	open(ctx context.Context, spec adapter.SessionSpec) (string, error)
	events(ctx context.Context) (io.ReadCloser, error)
	// prompt starts a turn. It may return at once, or only when the turn is over.
	prompt(ctx context.Context, turn adapter.Turn) error
	interrupt(ctx context.Context) error
	answer(ctx context.Context, asked ask, allow bool) error
	// translate reads one event into the turn's progress.
	translate(event frame, into *progress)
}

// A session is one conversation, on a server of its own.
type session struct {
	id       string
	server   *server
	protocol protocol
	folder   folder
	settings settings
	// loan is held while the database has an access token in it.
	loan   *flock.Flock
	closed bool
}

// Start starts a private server and opens the session on it.
func (p program) Start(ctx context.Context, spec adapter.SessionSpec) (adapter.Session, error) {
	s := &session{}
	if err := s.start(ctx, p, spec); err != nil {
		err = errors.Join(err, s.Close())
		if spec.Resume == "" && s.folder != "" {
			err = errors.Join(err, s.folder.remove())
		}
		return nil, err
	}
	return s, nil
}

func (s *session) start(ctx context.Context, p program, spec adapter.SessionSpec) error {
	getenv := agentcli.Env(p.Env).Get
	root, err := foldersRoot(getenv)
	if err != nil {
		return err
	}
	if spec.Resume == "" {
		s.folder, err = newFolder(root)
	} else {
		s.folder, err = findFolder(root, spec.Resume)
	}
	if err != nil {
		return err
	}
	_ = endAbandonedLoans(root) // Another session's trouble is not this one's.
	if spec.Env, err = agentcli.GuardGit(spec.Env, spec); err != nil {
		return err
	}

	providers := []string{}
	for _, model := range spec.Models {
		if id, _, _ := strings.Cut(model, "/"); !slices.Contains(providers, id) {
			providers = append(providers, id)
		}
	}
	stored, _ := storedLogins(getenv) // What cannot be read is not lent; Logins tells why.
	s.settings = settings{
		env: agentcli.Env(spec.Env).Borrow(p.Env, configVariable), dir: string(s.folder), database: s.folder.database(),
		logins: stored.with(spec.Credentials).only(providers), providers: providers, readOnly: spec.ReadOnly,
		instructions: instructionFiles(spec.Dir),
	}
	if s.server, err = p.serve(ctx, s.settings); err != nil {
		return err
	}
	if tokens := s.server.tokensToLend(s.settings.logins); len(tokens) > 0 {
		if s.loan, err = s.folder.beginLoan(); err != nil {
			return err
		}
		if err := s.server.lend(ctx, tokens); err != nil {
			return err
		}
	}
	s.protocol = &version2{server: s.server}
	if s.server.major == 1 {
		s.protocol = &version1{server: s.server, folder: s.folder}
	}
	// A session without a title would have a model write one.
	spec.Title = cmp.Or(spec.Title, "route")
	if s.id, err = s.protocol.open(ctx, spec); err != nil {
		return err
	}
	return s.folder.label(s.id)
}

// Close ends the server, and takes back the tokens that it was lent.
func (s *session) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	if s.server == nil {
		return nil
	}
	s.server.stop()
	if s.loan != nil {
		return s.folder.endLoan(s.loan)
	}
	return nil
}

// Tidy takes back the tokens that were lent to sessions which nobody closed.
func (p program) Tidy() error {
	root, err := foldersRoot(agentcli.Env(p.Env).Get)
	if err != nil {
		return err
	}
	return endAbandonedLoans(root)
}

// Delete removes the session's database, and starts no process.
func (p program) Delete(_ context.Context, spec adapter.SessionSpec) error {
	root, err := foldersRoot(agentcli.Env(p.Env).Get)
	if err != nil {
		return err
	}
	found, err := findFolder(root, spec.Resume)
	if errors.Is(err, adapter.ErrNoSession) {
		return nil
	}
	return found.remove()
}
