package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Conflict is a file that both the job and the user changed, in ways that do not merge.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A plan is a three-way merge, worked out and not yet carried out.
type plan struct {
	// steps turn files of the target tree into merged ones. Some may hold conflict markers.
	steps     []delta
	conflicts []Conflict
	// untouched is set where every file to change is still as it was at the start.
	untouched bool
}

func (p *plan) conflict(path, reason string) {
	p.conflicts = append(p.conflicts, Conflict{path, reason})
}

// plan works out how to make the wanted changes, which start from the tree base, in the tree target.
// It follows renames on either side.
func (s *Snapshot) plan(ctx context.Context, base string, wanted []delta, target string) (plan, error) {
	var p plan
	local, err := s.repository().deltas(ctx, base, target)
	if err != nil {
		return p, err
	}
	became, arrived := map[string]entry{}, map[string]entry{}
	for _, d := range local {
		if !d.old.absent() {
			became[d.old.path] = d.new
		}
		if !d.new.absent() && d.new.path != d.old.path {
			arrived[d.new.path] = d.new
		}
	}
	for _, d := range wanted {
		ours, changed := became[d.old.path]
		if !changed {
			ours = d.old
		}
		there, taken := arrived[d.new.path]
		switch {
		case ours.absent() && taken:
			ours = there
		case taken && ours != there:
			p.conflict(d.new.path, "the new name is taken")
			continue
		}
		if err := s.planFile(ctx, &p, d.old, ours, d.new); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (s *Snapshot) planFile(ctx context.Context, p *plan, base, ours, theirs entry) error {
	switch {
	case ours == theirs || theirs.mode == submoduleMode || base.mode == submoduleMode:
		return nil
	case ours == base:
		p.steps = append(p.steps, delta{ours, theirs})
		return nil
	case ours.absent() || theirs.absent():
		p.conflict(base.path, "deleted on one side and changed on the other")
		return nil
	}
	path, samePath := pick(base.path, ours.path, theirs.path)
	mode, sameMode := pick(base.mode, ours.mode, theirs.mode)
	blob, sameBlob := pick(base.blob, ours.blob, theirs.blob)
	switch {
	case !samePath:
		p.conflict(ours.path, "renamed on both sides")
		return nil
	case !sameMode || !sameBlob && (!ours.regular() || !theirs.regular()):
		p.conflict(ours.path, "its type or mode differs on the two sides")
		return nil
	case !sameBlob:
		merged, clean, err := s.mergeText(ctx, base.blob, ours.blob, theirs.blob)
		if err != nil {
			return err
		}
		if merged == "" {
			p.conflict(ours.path, "a binary file, changed on both sides")
			return nil
		}
		if blob = merged; !clean {
			p.conflict(path, "the same lines changed on both sides")
		}
	}
	if merged := (entry{path, mode, blob}); merged != ours {
		p.steps = append(p.steps, delta{ours, merged})
	}
	return nil
}

// pick returns the side that changed, and false where both did, differently.
func pick(base, ours, theirs string) (string, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeText merges three blobs by line, and returns the new blob, or "" for binary files.
// An empty base is a file that both sides added.
func (s *Snapshot) mergeText(ctx context.Context, base, ours, theirs string) (blob string, clean bool, err error) {
	dir, err := os.MkdirTemp(s.store, "scratch-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	g := s.repository()
	g.dir = dir
	for name, blob := range map[string]string{"yours": ours, "before": base, "route": theirs} {
		file, err := os.Create(filepath.Join(dir, name))
		if err == nil && blob != "" {
			err = g.stream(ctx, file, "cat-file", "blob", blob)
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return "", false, err
		}
	}
	// merge-file exits with the number of conflicts, up to 127.
	err = g.run(ctx, "merge-file", "yours", "before", "route")
	clean = err == nil
	if failure, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || uint(failure.ExitCode()) > 127) {
		if strings.Contains(err.Error(), "Cannot merge binary") {
			return "", false, nil
		}
		return "", false, err
	}
	blob, err = g.line(ctx, "hash-object", "-w", "--no-filters", "yours")
	return blob, clean, err
}

// mergeTrees returns the tree target with those changes from base to changed that merge cleanly.
func (s *Snapshot) mergeTrees(ctx context.Context, base, changed, target string) (string, error) {
	wanted, err := s.repository().deltas(ctx, base, changed)
	if err != nil {
		return "", err
	}
	p, err := s.plan(ctx, base, wanted, target)
	if err != nil {
		return "", err
	}
	conflicted := map[string]bool{}
	for _, c := range p.conflicts {
		conflicted[c.Path] = true
	}
	var gone, added []entry
	for _, step := range p.steps {
		if !conflicted[step.new.path] {
			gone, added = append(gone, entry{step.old.path, "0", step.old.blob}), append(added, step.new)
		}
	}
	g, index, err := s.scratchIndex(s.WorkRoot())
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(filepath.Dir(index))
	if err := errors.Join(g.run(ctx, "read-tree", target), g.stage(ctx, append(gone, added...))); err != nil {
		return "", err
	}
	return g.line(ctx, "write-tree", "--missing-ok")
}

// stage puts entries in the index. One with mode 0 is taken out.
func (g git) stage(ctx context.Context, entries []entry) error {
	var records []string
	for _, e := range entries {
		if !e.absent() {
			records = append(records, e.mode+" "+e.blob+"\t"+e.path)
		}
	}
	return g.updateIndex(ctx, records, "--index-info")
}
