package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/route/route/internal/exit"
)

// addWorktree checks the base out on a detached commit, so that git status there shows only the job's work.
// The base's objects are in source's store.
func (s *Snapshot) addWorktree(ctx context.Context, source *Snapshot, copies []string) (captured, error) {
	if err := s.exclusively(ctx, func() error { return s.registerWorktree(ctx, source) }); err != nil {
		return captured{}, err
	}
	g := newGit(s.Worktree, s.host.Env)
	if err := g.run(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return captured{}, err
	}
	if err := os.MkdirAll(s.WorkDir(), 0o777); err != nil { // Git keeps no empty folder.
		return captured{}, err
	}
	for _, pattern := range copies {
		if err := s.copyIn(ctx, pattern); err != nil {
			return captured{}, err
		}
	}
	gitDir, err := g.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return captured{}, err
	}
	return s.capture(ctx, captureOptions{root: s.Worktree, index: filepath.Join(gitDir, "index"), keepIndex: true})
}

func (s *Snapshot) registerWorktree(ctx context.Context, source *Snapshot) error {
	parent := filepath.Join(s.host.State, "worktrees")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	parent, err := realPath(parent)
	if err != nil {
		return err
	}
	g := s.shared()
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "The tree as route found it", s.Base}
	head, err := g.line(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		head = "" // There is no commit yet.
	} else {
		args = append(args, "-p", head)
	}
	if err := s.shareBase(ctx, source, head); err != nil {
		return err
	}
	commit, err := g.line(ctx, args...)
	if err != nil {
		return err
	}
	worktree := filepath.Join(parent, s.ID)
	if err := os.Mkdir(worktree, 0o700); err != nil {
		return err
	}
	s.Worktree = worktree
	if err := s.save(); err != nil { // From here on, Remove finds the worktree after a crash.
		return err
	}
	return g.run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", s.Worktree, commit)
}

// removeWorktree deletes the job's copy of the tree, where it has one. What was recorded can still be
// applied and undone. It is safe to repeat.
func (s *Snapshot) removeWorktree(ctx context.Context) error {
	if s.Worktree == "" {
		return nil
	}
	if err := removeAll(s.Worktree); err != nil {
		return err
	}
	return s.exclusively(ctx, func() error {
		_ = s.shared().run(ctx, "worktree", "remove", "--force", s.Worktree) // It fails where git has forgotten it, or is gone.
		return nil
	})
}

// copyIn copies what matches a pattern from the user's folder, and keeps what the worktree has.
func (s *Snapshot) copyIn(ctx context.Context, pattern string) error {
	inside := path.Join(s.Prefix, filepath.ToSlash(pattern))
	if filepath.IsAbs(pattern) || !filepath.IsLocal(inside) {
		return exit.Errorf(exit.Usage, "--copy %s: give a relative path inside %s", pattern, s.Root)
	}
	matches := []string{inside}
	if !exists(filepath.Join(s.Root, inside)) {
		matches, _ = fs.Glob(os.DirFS(s.Root), inside) // A malformed pattern matches nothing.
	}
	if len(matches) == 0 {
		return exit.Errorf(exit.Usage, "--copy %s: nothing in %s matches", pattern, filepath.Join(s.Root, s.Prefix))
	}
	for _, match := range matches {
		err := filepath.WalkDir(filepath.Join(s.Root, match), func(from string, d fs.DirEntry, err error) error {
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if d.IsDir() && (d.Name() == ".git" || from == filepath.Dir(s.Worktree)) {
				return fs.SkipDir
			}
			to := s.Worktree + from[len(s.Root):]
			if d.IsDir() || d.Name() == ".git" || exists(to) {
				return nil
			}
			return copyFile(from, to)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies a file with its mode, or a link. It passes over sockets and the like.
func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777)); err != nil {
		return err
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// removeAll also removes read-only folders, as a Go module cache has.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	err := filepath.WalkDir(root, func(dir string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return os.Chmod(dir, 0o700)
	})
	return errors.Join(err, os.RemoveAll(root))
}
