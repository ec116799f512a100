package workspace

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/route/route/internal/atomicfile"
)

// A Change is what happened to a file.
type Change string

// The changes. A new mode counts as Modified.
const (
	Added    Change = "added"
	Modified Change = "modified"
	Deleted  Change = "deleted"
	Renamed  Change = "renamed"
)

// A File is one changed file.
type File struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	// From is the old path of a renamed file.
	From string `json:"from,omitempty"`
}

// Changes are what a job did to its folder. The lists are never nil.
type Changes struct {
	Files []File `json:"files"`
	// Ignored are the edits that no patch holds: to git-ignored files, and inside submodules.
	Ignored []File `json:"ignored"`
	// IgnoredPartial is set where there were too many such files to look at or to list them all.
	IgnoredPartial bool `json:"ignored_partial"`
}

// Changes returns what has changed so far. Any process may call it, also while the job works.
func (s *Snapshot) Changes(ctx context.Context) (Changes, error) {
	changes, _, err := s.look(ctx)
	return changes, err
}

// Diff writes the patch of the folder as it is now, and records nothing.
func (s *Snapshot) Diff(ctx context.Context, w io.Writer) error {
	_, tree, err := s.look(ctx)
	if err != nil {
		return err
	}
	return s.repository().patch(ctx, w, s.Base, tree)
}

// Record takes the folder as the job's result, and writes the patch since the snapshot to patchFile.
// It may be repeated.
func (s *Snapshot) Record(ctx context.Context, patchFile string) (Changes, error) {
	changes, tree, err := s.look(ctx)
	if err != nil {
		return changes, err
	}
	s.Undone = s.Undone && tree == s.Result
	s.Result = tree
	if s.Worktree == "" {
		s.Delivered = tree
	}
	if err := errors.Join(s.keepObjects(ctx), s.save()); err != nil {
		return changes, err
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(s.repository().patch(ctx, w, s.Base, tree)) }()
	return changes, atomicfile.Copy(patchFile, r, 0o600)
}

// Absorb counts the edits since the last Record, or since the snapshot, as not the job's: those of a
// setup command, or the user's own before a resume. One that overlaps the job's stays in its patch.
func (s *Snapshot) Absorb(ctx context.Context) error {
	now, _, err := s.captureWork(ctx)
	if err != nil {
		return err
	}
	base, err := s.mergeTrees(ctx, s.Result, now.tree, s.Base)
	if err != nil {
		return err
	}
	if s.Worktree == "" {
		s.Delivered = now.tree
	} else if s.Delivered == s.Base {
		s.Delivered = base
	}
	s.Base, s.Result = base, now.tree
	if err := s.save(); err != nil {
		return err
	}
	return s.saveIgnored(now.ignored)
}

// captureWork captures the job's folder. What was ignored at the start stays out, even if the job
// edits .gitignore: a .env must neither reach the reviewer nor be deleted by an undo.
func (s *Snapshot) captureWork(ctx context.Context) (captured, ignoredFiles, error) {
	var before ignoredFiles
	if err := s.load(ignoredFile, &before); err != nil {
		return captured{}, before, err
	}
	skip := map[string]bool{}
	for _, name := range before.Roots {
		skip[name] = true
	}
	now, err := s.capture(ctx, captureOptions{root: s.WorkRoot(), index: filepath.Join(s.store, indexFile), skip: skip})
	return now, before, err
}

func (s *Snapshot) look(ctx context.Context) (changes Changes, tree string, err error) {
	changes = Changes{Files: []File{}, Ignored: []File{}}
	now, before, err := s.captureWork(ctx)
	if err != nil {
		return changes, "", err
	}
	deltas, err := s.repository().deltas(ctx, s.Base, now.tree)
	for _, d := range deltas {
		changes.Files = append(changes.Files, d.file())
	}
	changes.Ignored, changes.IgnoredPartial = before.edits(s.WorkRoot(), s.listIgnored(now.ignored))
	return changes, now.tree, err
}

// An entry is a file in a tree. The zero entry is no file.
type entry struct{ path, mode, blob string }

func (e entry) absent() bool  { return e.path == "" }
func (e entry) regular() bool { return strings.HasPrefix(e.mode, "100") }

// A delta is one file before and after.
type delta struct{ old, new entry }

func (d delta) file() File {
	switch {
	case d.old.absent():
		return File{Path: d.new.path, Change: Added}
	case d.new.absent():
		return File{Path: d.old.path, Change: Deleted}
	case d.old.path != d.new.path:
		return File{Path: d.new.path, Change: Renamed, From: d.old.path}
	}
	return File{Path: d.new.path, Change: Modified}
}

func diffTree(args ...string) []string {
	return append([]string{"diff-tree", "-r", "--find-renames", "-l2000", "--no-ext-diff", "--no-textconv", "--no-color"}, args...)
}

func (g git) patch(ctx context.Context, w io.Writer, trees ...string) error {
	return g.stream(ctx, w, append(diffTree("--patch", "--binary", "--src-prefix=a/", "--dst-prefix=b/"), trees...)...)
}

func (g git) deltas(ctx context.Context, from, to string) ([]delta, error) {
	records, err := g.records(ctx, diffTree("-z", "--raw", from, to)...)
	if err != nil { // Inexact renames need the content of deleted files, which git gc may have taken.
		records, err = g.records(ctx, diffTree("-z", "--raw", "--find-renames=100%", from, to)...)
	}
	if err != nil {
		return nil, err
	}
	var deltas []delta
	for len(records) > 0 {
		// ":oldmode newmode oldblob newblob status", then a path, and a second one for a rename.
		about := strings.Fields(records[0][1:])
		d := delta{entry{records[1], about[0], about[2]}, entry{records[1], about[1], about[3]}}
		records = records[2:]
		switch about[4][0] {
		case 'A':
			d.old = entry{}
		case 'D':
			d.new = entry{}
		case 'R':
			d.new.path, records = records[0], records[1:]
		}
		deltas = append(deltas, d)
	}
	return deltas, nil
}
