// Package workspace keeps a job's changes apart from the user's. It snapshots a folder, gives a job
// its own worktree, and brings the changes in or takes them out again.
//
// A snapshot is a git tree, made with an index and an object store of its own, so the user's index, refs
// and stash never move. A folder that is no repository gets a private one. Paths are relative to the
// repository's root, with forward slashes.
package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/route/route/internal/exit"
)

// A Host is the machine that the work is done on.
type Host struct {
	// Env is the environment that git runs in.
	Env []string
	// State is route's state folder. Locks and worktrees go beneath it.
	State string
}

// A Place is where a folder lies.
type Place struct {
	// Root is the top of the repository, or the folder itself where there is none.
	Root string `json:"root"`
	// Prefix is the way from Root down to the folder: empty, or ending in a slash.
	Prefix string `json:"prefix"`
	// GitDir is the folder's repository, and Objects its object store. A plain folder has neither until
	// a snapshot gives it private ones.
	GitDir  string `json:"git_dir"`
	Objects string `json:"objects"`
	Plain   bool   `json:"plain"`
}

// Locate finds the repository of dir, and writes nothing. A folder that its repository ignores
// counts as a plain folder, since git would see no change in it.
func (h Host) Locate(ctx context.Context, dir string) (Place, error) {
	dir, err := realPath(dir)
	if err != nil {
		return Place{}, exit.Errorf(exit.Usage, "working folder: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Place{}, exit.Errorf(exit.Usage, "%s is not a folder", dir)
	}
	plain := Place{Root: dir, Plain: true}
	g := newGit(dir, h.Env)
	out, err := g.line(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--show-prefix", "--git-path", "objects")
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") {
			return plain, nil
		}
		return Place{}, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return Place{}, exit.Errorf(exit.Usage, "the path %q has a line break in it", dir)
	}
	if lines[2] != "" && g.run(ctx, "check-ignore", "--quiet", dir) == nil {
		return plain, nil
	}
	if !filepath.IsAbs(lines[3]) {
		lines[3] = filepath.Join(dir, lines[3])
	}
	return Place{Root: lines[0], GitDir: lines[1], Prefix: lines[2], Objects: lines[3]}, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// ErrBusy says that another job is editing the folder.
var ErrBusy = errors.New("another job is working in this folder")

// Lock claims the repository of dir for one job, or returns [ErrBusy] at once. The claim ends when it
// is closed or its process dies, and no child inherits it.
func (h Host) Lock(ctx context.Context, dir string) (io.Closer, error) {
	place, err := h.Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	lock, err := h.lockFile("tree " + place.Root)
	if err != nil {
		return nil, err
	}
	switch held, err := lock.TryLock(); {
	case err != nil:
		return nil, err
	case !held:
		return nil, ErrBusy
	}
	return lock, nil
}

// exclusively runs change while no other route adds or removes a worktree of the repository. Git
// itself fails when it lists worktrees while one is half made.
func (s *Snapshot) exclusively(ctx context.Context, change func() error) error {
	if s.Plain {
		return change()
	}
	lock, err := s.host.lockFile("worktrees " + s.Objects)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another worktree of %s: %w", s.Root, err)
	}
	defer lock.Close()
	return change()
}

func (h Host) lockFile(key string) (*flock.Flock, error) {
	sum := sha256.Sum256([]byte(key))
	path := filepath.Join(h.State, "locks", fmt.Sprintf("%x", sum[:12]))
	return flock.New(path), os.MkdirAll(filepath.Dir(path), 0o700)
}

// RangePatch writes the patch of a git range in dir's repository. A..B is what B added since it
// left A, as is A...B: the commits that git log would list. A lone commit is its own change.
func (h Host) RangePatch(ctx context.Context, dir, revisions string, w io.Writer) error {
	g := newGit(dir, h.Env)
	from, to, isRange := strings.Cut(strings.Replace(revisions, "...", "..", 1), "..")
	var commits []string
	for _, name := range []string{from, to} {
		if name == "" {
			name = "HEAD"
		}
		commit, err := g.line(ctx, "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
		if err != nil {
			return exit.Errorf(exit.Usage, "%q is not a commit here: %w", name, err)
		}
		commits = append(commits, commit)
	}
	if !isRange {
		if parent, err := g.line(ctx, "rev-parse", "--verify", commits[0]+"^"); err == nil {
			return g.patch(ctx, w, parent, commits[0])
		}
		return g.patch(ctx, w, "--root", "--no-commit-id", commits[0])
	}
	fork, err := g.line(ctx, "merge-base", commits[0], commits[1])
	if err != nil {
		return exit.Errorf(exit.Usage, "the two ends of %q share no history: %w", revisions, err)
	}
	return g.patch(ctx, w, fork, commits[1])
}
