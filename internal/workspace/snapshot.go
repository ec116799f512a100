package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/route/route/internal/atomicfile"
)

const formatVersion = 1

// The files in a snapshot's store.
const (
	recordFile  = "snapshot.json"
	indexFile   = "index"
	ignoredFile = "ignored.json"
)

// Options say what to snapshot, and where the job will work.
type Options struct {
	// Dir is the user's working folder.
	Dir string
	// ID names the refs and the worktree. It is unique, and valid as a file name and in a ref.
	ID string
	// Store is a folder of the snapshot's own, which Take creates and [Host.Open] reads.
	Store string
	// Worktree gives the job a copy of the tree to work in.
	Worktree bool
	// Copy lists git-ignored paths or globs, relative to Dir, to copy into the worktree.
	Copy []string
	// After is the Store of an earlier snapshot. The job gets a worktree that starts from its result.
	After string
}

// A Snapshot is a folder as a job found it, and as the job left it.
type Snapshot struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Place
	// Worktree is the root of the job's own copy, and empty where it works in the user's folder.
	Worktree string `json:"worktree,omitempty"`
	// After is the ID of the snapshot that this one builds on.
	After string `json:"after,omitempty"`
	// Base is the tree before the job, and Result the tree at the last [Snapshot.Record].
	Base   string `json:"base"`
	Result string `json:"result"`
	// Delivered is the tree whose changes the user's folder has: Base, Result or an earlier Result.
	Delivered string `json:"delivered"`
	// Undone is set while the user has turned the changes down.
	Undone bool `json:"undone"`

	host  Host
	store string
}

// Take snapshots the folder as it is, uncommitted and untracked files included. On an error it
// leaves nothing behind.
func (h Host) Take(ctx context.Context, options Options) (_ *Snapshot, err error) {
	place, err := h.Locate(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	store, err := filepath.Abs(options.Store)
	if err = errors.Join(err, os.MkdirAll(store, 0o700)); err != nil {
		return nil, err
	}
	s := &Snapshot{Version: formatVersion, ID: options.ID, Place: place, host: h, store: store}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Remove(context.WithoutCancel(ctx)))
		}
	}()
	var ignored []string
	err = h.exclusively(ctx, s.GitDir, func() (err error) {
		if options.After != "" {
			err = s.startAfter(options.After)
		} else {
			ignored, err = s.startFromFolder(ctx)
		}
		if err != nil {
			return err
		}
		s.Result, s.Delivered = s.Base, s.Base
		return s.save(ctx)
	})
	if err == nil && (options.Worktree || options.After != "") {
		ignored, err = s.addWorktree(ctx, options.Copy)
	}
	if err != nil {
		return nil, err
	}
	return s, s.saveIgnored(ignored)
}

func (s *Snapshot) startAfter(store string) error {
	earlier, err := s.host.Open(store)
	if err != nil {
		return err
	}
	if earlier.GitDir != s.GitDir {
		return fmt.Errorf("cannot build on %s, which worked in %s", earlier.ID, earlier.Root)
	}
	s.After, s.Base = earlier.ID, earlier.Result
	return nil
}

func (s *Snapshot) startFromFolder(ctx context.Context) (ignored []string, err error) {
	if s.Plain {
		if err := s.initPrivateRepository(ctx); err != nil {
			return nil, err
		}
	}
	seen, err := s.capture(ctx, captureOptions{root: s.Root, index: s.userIndex(), keepIndex: true, limited: true})
	s.Base = seen.tree
	return seen.ignored, err
}

// initPrivateRepository makes the repository of a plain folder, which records files byte for byte.
func (s *Snapshot) initPrivateRepository(ctx context.Context) error {
	info := filepath.Join(s.GitDir, "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return err
	}
	return errors.Join(
		newGit(s.Root, s.host.Env).run(ctx, "init", "--quiet", "--bare", "--template=", s.GitDir),
		atomicfile.Write(filepath.Join(info, "attributes"), []byte("* -text -filter -ident\n"), 0o600),
		atomicfile.Write(filepath.Join(info, "exclude"), []byte("node_modules/\n.venv/\n__pycache__/\n"), 0o600))
}

// Open returns the snapshot that was taken with the given Store. Where there is none, the error
// matches fs.ErrNotExist.
func (h Host) Open(store string) (*Snapshot, error) {
	store, err := filepath.Abs(store)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{host: h, store: store}
	if err := s.load(recordFile, s); err != nil {
		return nil, err
	}
	if s.Version != formatVersion {
		return nil, fmt.Errorf("%s has format version %d, and this route reads %d: upgrade route", store, s.Version, formatVersion)
	}
	return s, nil
}

func (s *Snapshot) load(name string, into any) error {
	path := filepath.Join(s.store, name)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// save pins the snapshot's trees against git gc, and writes its record.
func (s *Snapshot) save(ctx context.Context) error {
	g := s.repository()
	g.stdin = fmt.Sprintf("update %[1]sbase %[2]s\nupdate %[1]sresult %[3]s\nupdate %[1]sdelivered %[4]s\n",
		s.refs(), s.Base, s.Result, s.Delivered)
	if err := g.run(ctx, "update-ref", "--stdin"); err != nil {
		return err
	}
	return atomicfile.WriteJSON(filepath.Join(s.store, recordFile), s, 0o600)
}

func (s *Snapshot) refs() string      { return "refs/route/" + s.ID + "/" }
func (s *Snapshot) userIndex() string { return filepath.Join(s.GitDir, "index") }

// repository runs git with no files to work on.
func (s *Snapshot) repository() git {
	return newGit(s.GitDir, s.host.Env).with("GIT_DIR=" + s.GitDir)
}

// over runs git on the files under root, whatever the worker has done to the .git there.
func (s *Snapshot) over(root string) git {
	return newGit(root, s.host.Env).with("GIT_DIR="+s.GitDir, "GIT_WORK_TREE="+root)
}

// WorkRoot is the folder that the paths of the job's changes are relative to.
func (s *Snapshot) WorkRoot() string {
	if s.Worktree != "" {
		return s.Worktree
	}
	return s.Root
}

// WorkDir is the folder that the job works in.
func (s *Snapshot) WorkDir() string { return filepath.Join(s.WorkRoot(), s.Prefix) }

// Unapplied reports whether the job recorded changes that the user has neither taken nor turned down.
func (s *Snapshot) Unapplied() bool { return s.Delivered != s.Result && !s.Undone }

// Remove deletes the worktree, the refs and the store. It is safe to repeat, and works when the
// repository is gone.
func (s *Snapshot) Remove(ctx context.Context) error {
	if s.Worktree != "" {
		if err := removeAll(s.Worktree); err != nil {
			return err
		}
	}
	if err := s.host.exclusively(ctx, s.GitDir, func() error { return s.leaveRepository(ctx) }); err != nil {
		return err
	}
	return os.RemoveAll(s.store)
}

func (s *Snapshot) leaveRepository(ctx context.Context) error {
	if !exists(filepath.Join(s.GitDir, "HEAD")) {
		return nil
	}
	g := s.repository()
	if s.Worktree != "" {
		_ = g.run(ctx, "worktree", "remove", "--force", s.Worktree) // It fails where git has forgotten it already.
	}
	g.stdin = fmt.Sprintf("delete %[1]sbase\ndelete %[1]sresult\ndelete %[1]sdelivered\n", s.refs())
	if err := g.run(ctx, "update-ref", "--stdin"); err != nil || !s.Plain {
		return err
	}
	others, err := g.line(ctx, "for-each-ref", "--count=1", "refs/route/")
	if err != nil || strings.TrimSpace(others) != "" {
		return err
	}
	return os.RemoveAll(s.GitDir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
