package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/exit"
)

// gitTimeout bounds one git command, which may be waiting on a filter of the user's.
const gitTimeout = 10 * time.Minute

// gitSettings switch off whatever in the user's config would run a hook, start a daemon, hide an
// edit or change a patch. Their line-ending rules and filters stay: those say what a file's content is.
const gitSettings = "core.hooksPath=" + os.DevNull + ` core.fsmonitor=false core.untrackedCache=false
	core.splitIndex=false core.ignoreStat=false core.safecrlf=false core.quotePath=false core.sparseCheckout=false
	index.sparse=false diff.suppressBlankEmpty=false submodule.recurse=false gc.auto=0 merge.conflictStyle=merge`

// A git runs the git program in one folder. Its methods return changed copies.
type git struct {
	dir   string
	env   []string
	stdin io.Reader
	// private makes what git writes readable by its owner only.
	private bool
}

// newGit drops the GIT_ variables that would point git at another repository, as in a hook.
func newGit(dir string, env []string) git {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		kept := func(prefix string) bool { return strings.HasPrefix(pair, prefix) }
		return kept("GIT_") && !slices.ContainsFunc([]string{"GIT_CONFIG_", "GIT_EXEC_PATH=", "GIT_CEILING_"}, kept)
	})
	return git{dir: dir, env: env}.with("LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
		"GIT_AUTHOR_NAME=route", "GIT_AUTHOR_EMAIL=route@localhost",
		"GIT_COMMITTER_NAME=route", "GIT_COMMITTER_EMAIL=route@localhost")
}

func (g git) with(variables ...string) git {
	g.env = slices.Concat(g.env, variables)
	return g
}

// fed gives git the records on its standard input, each ended by a NUL.
func (g git) fed(records []string) git {
	g.stdin = strings.NewReader(strings.Join(records, "\x00") + "\x00")
	return g
}

func (g git) stream(ctx context.Context, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var settings []string
	for setting := range strings.FieldsSeq(gitSettings) {
		settings = append(settings, "-c", setting)
	}
	if g.private {
		settings = append(settings, "-c", "core.sharedRepository=0600")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = g.dir, g.env, 5*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = g.stdin, stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return exit.Errorf(exit.Usage, "git is not on PATH: install it, as route records a job's changes with it")
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], ctx.Err())
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.stream(ctx, io.Discard, args...)
}

// line returns git's output without its last line feed.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// records returns the NUL-ended records that git prints under -z.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.line(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// updateIndex runs update-index on the records, where there are any.
func (g git) updateIndex(ctx context.Context, records []string, flags ...string) error {
	if len(records) == 0 {
		return nil
	}
	return g.fed(records).run(ctx, append([]string{"update-index", "-z"}, flags...)...)
}
