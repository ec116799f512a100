package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Merge is the outcome of an apply or an undo. The lists are never nil.
type Merge struct {
	// Files are those that were written. With a conflict there are none, unless markers were asked for.
	Files     []File     `json:"files"`
	Conflicts []Conflict `json:"conflicts"`
}

// Apply brings the recorded result into the user's folder, three-way, and stages nothing. On a
// conflict it changes nothing; with markers it writes all that it can, and marks conflicts as git
// does. It is safe to repeat. The caller holds the folder's [Host.Lock].
func (s *Snapshot) Apply(ctx context.Context, markers bool) (Merge, error) {
	return s.deliver(ctx, s.Result, false, markers)
}

// Undo takes the job's changes out of the user's folder, and keeps the edits made since. It is
// otherwise as [Snapshot.Apply], which brings them back.
func (s *Snapshot) Undo(ctx context.Context, markers bool) (Merge, error) {
	return s.deliver(ctx, s.Base, true, markers)
}

func (s *Snapshot) deliver(ctx context.Context, tree string, undone, markers bool) (Merge, error) {
	merge := Merge{Files: []File{}, Conflicts: []Conflict{}}
	if !exists(s.Root) || !exists(s.GitDir) {
		return merge, fmt.Errorf("%s or its repository is gone: the run's changes.patch still holds the work", s.Root)
	}
	p, err := s.planDelivery(ctx, s.Delivered, tree)
	if !undone && s.Delivered == tree {
		// The user may have thrown all of it away since, as with git checkout.
		if p, err = s.planDelivery(ctx, s.Base, tree); !p.untouched {
			p = plan{}
		}
	}
	if err != nil {
		return merge, err
	}
	merge.Conflicts = append(merge.Conflicts, p.conflicts...)
	if len(p.conflicts) > 0 && !markers {
		return merge, nil
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C must not leave the folder half written.
	if err := s.write(ctx, p.steps); err != nil {
		return merge, err
	}
	for _, step := range p.steps {
		merge.Files = append(merge.Files, step.file())
	}
	s.Delivered, s.Undone = tree, undone
	return merge, s.save()
}

func (s *Snapshot) planDelivery(ctx context.Context, from, tree string) (plan, error) {
	wanted, err := s.repository().deltas(ctx, from, tree)
	if err != nil || len(wanted) == 0 {
		return plan{}, err
	}
	var touched []string
	for _, d := range wanted {
		touched = append(touched, d.old.path, d.new.path)
	}
	touched = slices.DeleteFunc(slices.Compact(touched), func(name string) bool {
		return name == "" || !exists(filepath.Join(s.Root, name))
	})
	now, err := s.capture(ctx, captureOptions{root: s.Root, index: s.userIndex(), force: touched})
	if err != nil {
		return plan{}, err
	}
	p, err := s.plan(ctx, from, wanted, now.tree)
	p.untouched = slices.Equal(p.steps, wanted)
	leaving := map[string]bool{}
	for _, step := range p.steps {
		leaving[step.old.path] = true
	}
	p.steps = slices.DeleteFunc(p.steps, func(step delta) bool {
		obstacle := s.obstacle(step.new, leaving)
		if obstacle != "" {
			p.conflict(step.new.path, obstacle+" is in the way")
		}
		return obstacle != ""
	})
	return p, err
}

// obstacle names a file of the user's that writing e would destroy, or returns "".
func (s *Snapshot) obstacle(e entry, leaving map[string]bool) (found string) {
	if e.absent() {
		return ""
	}
	if blocker := blockedBy(s.Root, e.path); blocker != "" {
		if leaving[blocker] {
			return ""
		}
		return blocker
	}
	_ = filepath.WalkDir(filepath.Join(s.Root, e.path), func(full string, d fs.DirEntry, _ error) error {
		if name := filepath.ToSlash(full[len(s.Root)+1:]); d != nil && !d.IsDir() && !leaving[name] {
			found = name
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// write carries out the steps. Git writes the files, so that filters, links and modes are as in a
// checkout. It writes them aside first, so that a full disk or a failing filter changes nothing.
func (s *Snapshot) write(ctx context.Context, steps []delta) error {
	if len(steps) == 0 {
		return nil
	}
	var olds, news []entry
	for _, step := range steps {
		olds, news = append(olds, step.old), append(news, step.new)
	}
	g, index, err := s.scratchIndex(s.Root)
	if err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Dir(index))
	aside, err := os.MkdirTemp(s.Root, ".route-apply-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	before, err := s.forms(ctx, g, olds)
	if err != nil {
		return err
	}
	if err := errors.Join(g.run(ctx, "read-tree", "--empty"), g.stage(ctx, news)); err != nil {
		return err
	}
	if err := g.run(ctx, "checkout-index", "--all", "--prefix="+filepath.Base(aside)+"/"); err != nil {
		return err
	}
	if err := s.moveIn(aside, steps); err != nil {
		return err
	}
	after, err := s.forms(ctx, g, nil)
	for _, step := range steps {
		if step.old.regular() && step.new.regular() && err == nil {
			err = before[step.old.path].restore(filepath.Join(s.Root, step.new.path), after[step.new.path])
		}
	}
	return err
}

// moveIn deletes the files that leave, and then moves each new one into its place.
func (s *Snapshot) moveIn(aside string, steps []delta) (err error) {
	for _, step := range steps {
		if !step.old.absent() && step.old.path != step.new.path {
			err = errors.Join(err, s.delete(step.old.path))
		}
	}
	for _, step := range steps {
		if step.new.absent() {
			continue
		}
		to := filepath.Join(s.Root, step.new.path)
		removeEmpty(to)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(filepath.Join(aside, step.new.path), to))
	}
	return err
}

// removeEmpty removes a folder that holds nothing but empty folders.
func removeEmpty(dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		removeEmpty(filepath.Join(dir, child.Name()))
	}
	_ = os.Remove(dir) // A folder that stays makes the move fail.
}

// delete removes a file, and the folders that this leaves empty.
func (s *Snapshot) delete(name string) error {
	full := filepath.Join(s.Root, name)
	if info, _ := os.Lstat(full); info == nil || info.IsDir() || blockedBy(s.Root, name) != "" {
		return nil
	}
	if err := os.Remove(full); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && !strings.HasPrefix(s.Prefix, dir+"/"); dir = path.Dir(dir) {
		if os.Remove(filepath.Join(s.Root, dir)) != nil {
			break
		}
	}
	return nil //nolint:nilerr // A folder that is not empty stays.
}

// A form is what a checkout would change about a file besides its content.
type form struct {
	// stored and onDisk are its line endings, in the words of git ls-files --eol.
	stored, onDisk string
	permissions    fs.FileMode
}

// forms adds entries to the index, and describes every file in it.
func (s *Snapshot) forms(ctx context.Context, g git, entries []entry) (map[string]form, error) {
	if err := g.stage(ctx, entries); err != nil {
		return nil, err
	}
	records, err := g.records(ctx, "ls-files", "-z", "--eol")
	forms := map[string]form{}
	for _, record := range records {
		about, name, _ := strings.Cut(record, "\t")
		if info, err := os.Lstat(filepath.Join(s.Root, name)); err == nil {
			fields := strings.Fields(about)
			forms[name] = form{fields[0], fields[1], info.Mode().Perm()}
		}
	}
	return forms, err
}

// restore gives a freshly checked out file its earlier line endings, where only core.autocrlf or an
// attribute changed them, and its earlier permissions, apart from the right to execute it.
func (f form) restore(file string, now form) error {
	if f.permissions == 0 {
		return nil
	}
	if f.stored == now.stored && f.onDisk != now.onDisk && (f.onDisk == "w/lf" || f.onDisk == "w/crlf") {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
		if f.onDisk == "w/crlf" {
			content = bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))
		}
		if err := os.WriteFile(file, content, now.permissions); err != nil {
			return err
		}
	}
	permissions := f.permissions
	if (permissions^now.permissions)&0o100 != 0 {
		permissions = permissions&^0o111 | now.permissions&(permissions&0o444>>2)
	}
	return os.Chmod(file, permissions)
}
