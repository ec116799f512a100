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
func (s *Snapshot) addWorktree(ctx context.Context, copies []string) (ignored []string, err error) {
	parent := filepath.Join(s.host.State, "worktrees")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	if parent, err = realPath(parent); err != nil {
		return nil, err
	}
	s.Worktree = filepath.Join(parent, s.ID)
	if err := s.host.exclusively(ctx, s.GitDir, func() error { return s.registerWorktree(ctx) }); err != nil {
		return nil, err
	}
	g := newGit(s.Worktree, s.host.Env)
	if err := g.run(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.WorkDir(), 0o777); err != nil { // Git keeps no empty folder.
		return nil, err
	}
	for _, pattern := range copies {
		if err := s.copyIn(ctx, pattern); err != nil {
			return nil, err
		}
	}
	gitDir, err := g.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	seen, err := s.capture(ctx, captureOptions{root: s.Worktree, index: filepath.Join(gitDir, "index"), keepIndex: true})
	if err != nil {
		return nil, err
	}
	s.Base, s.Result, s.Delivered = seen.tree, seen.tree, seen.tree
	return seen.ignored, s.save(ctx)
}

func (s *Snapshot) registerWorktree(ctx context.Context) error {
	g := s.repository()
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "The tree as route found it", s.Base}
	if head, err := g.line(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
		args = append(args, "-p", head)
	}
	commit, err := g.line(ctx, args...)
	if err != nil {
		return err
	}
	if err := s.save(ctx); err != nil { // From here on, Remove finds the worktree after a crash.
		return err
	}
	return g.run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", s.Worktree, commit)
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
