package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
	// ID names the worktree. It is unique, and valid as a file name.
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
	if err := s.initObjects(ctx); err != nil {
		return nil, err
	}
	source, seen := s, captured{}
	if options.After != "" {
		source, err = s.startAfter(options.After)
	} else {
		seen, err = s.capture(ctx, captureOptions{root: s.Root, index: s.userIndex(), keepIndex: true, limited: true})
		s.Base = seen.tree
	}
	if err == nil && (options.Worktree || options.After != "") {
		seen, err = s.addWorktree(ctx, source, options.Copy)
	}
	if err != nil {
		return nil, err
	}
	s.Base, s.Result, s.Delivered = seen.tree, seen.tree, seen.tree
	if err := s.saveIgnored(seen.ignored); err != nil {
		return nil, err
	}
	return s, s.save()
}

func (s *Snapshot) startAfter(store string) (*Snapshot, error) {
	earlier, err := s.host.Open(store)
	if err != nil {
		return nil, err
	}
	if earlier.Root != s.Root {
		return nil, fmt.Errorf("cannot build on %s, which worked in %s", earlier.ID, earlier.Root)
	}
	s.After, s.Base = earlier.ID, earlier.Result
	return earlier, nil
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

func (s *Snapshot) save() error {
	return atomicfile.WriteJSON(filepath.Join(s.store, recordFile), s, 0o600)
}

func (s *Snapshot) userIndex() string { return filepath.Join(s.GitDir, "index") }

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

// Remove deletes the worktree and the store. It is safe to repeat, and works when the repository is gone.
func (s *Snapshot) Remove(ctx context.Context) error {
	if err := s.removeWorktree(ctx); err != nil {
		return err
	}
	return os.RemoveAll(s.store)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
