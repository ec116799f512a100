package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/internal/exit"
)

// A job does not start in a folder with more than this that git has not stored yet.
const (
	maxNewFiles = 100_000
	maxNewBytes = 2 << 30
)

const submoduleMode = "160000"

type captureOptions struct {
	root string
	// index is the index to start from. Only the files that differ from it are read.
	index string
	// keepIndex stores the resulting index for later captures to start from.
	keepIndex bool
	// limited applies maxNewFiles and maxNewBytes.
	limited bool
	// skip holds files, and folders ending in a slash, that are not added.
	skip map[string]bool
	// force lists files to record even where they are ignored.
	force []string
}

type captured struct {
	tree string
	// ignored lists the files and folders whose content the tree lacks.
	ignored []string
}

// capture stores the files under a root as a tree.
func (s *Snapshot) capture(ctx context.Context, options captureOptions) (captured, error) {
	g, index, err := s.scratchIndex(options.root)
	if err != nil {
		return captured{}, err
	}
	defer os.RemoveAll(filepath.Dir(index))
	if err := copyIndex(options.index, index); err != nil {
		return captured{}, err
	}
	found := survey{captureOptions: options, state: s.stateWithin(options.root)}
	if err := found.unhide(ctx, g); err != nil {
		return captured{}, err
	}
	if err := found.scan(ctx, g, s.host.Env); err != nil {
		return captured{}, err
	}
	if err := g.updateIndex(ctx, found.gone, "--force-remove", "--stdin"); err != nil {
		return captured{}, err
	}
	if err := g.updateIndex(ctx, found.changed, "--add", "--remove", "--replace", "--stdin"); err != nil {
		return captured{}, err
	}
	tree, err := g.line(ctx, "write-tree", "--missing-ok")
	if err == nil && options.keepIndex {
		err = os.Rename(index, filepath.Join(s.store, indexFile))
	}
	return captured{tree, found.ignored}, err
}

// scratchIndex returns a git over root with an empty index. The caller removes the index's folder.
func (s *Snapshot) scratchIndex(root string) (g git, index string, err error) {
	dir, err := os.MkdirTemp(s.store, "scratch-")
	index = filepath.Join(dir, "index")
	return s.over(root).with("GIT_INDEX_FILE=" + index), index, err
}

// copyIndex keeps the index's time, by which git tells an edit made in the same instant as it.
func copyIndex(from, to string) error {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return errors.Join(atomicfile.Copy(to, file, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// stateWithin returns route's state folder as a path under root, ending in a slash, or "".
func (s *Snapshot) stateWithin(root string) string {
	state, _ := realPath(s.host.State)
	if inside, err := filepath.Rel(root, state); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside) + "/"
	}
	return ""
}

// A survey sorts the paths that differ from the index.
type survey struct {
	captureOptions
	state                  string
	changed, gone, ignored []string
	bytes                  int64
}

// unhide clears the marks that tell git not to look at a file, and notes the submodules.
func (v *survey) unhide(ctx context.Context, g git) error {
	entries, err := g.records(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	var assumed, skipped []string
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		tag := rune(about[0])
		if unicode.IsLower(tag) {
			assumed = append(assumed, name)
		}
		if unicode.ToUpper(tag) == 'S' && exists(filepath.Join(v.root, name)) {
			skipped = append(skipped, name)
		}
		if strings.HasPrefix(about[2:], submoduleMode) {
			v.ignored = append(v.ignored, name+"/")
		}
	}
	if err := g.updateIndex(ctx, assumed, "--no-assume-unchanged", "--stdin"); err != nil {
		return err
	}
	return g.updateIndex(ctx, skipped, "--no-skip-worktree", "--stdin")
}

func (v *survey) scan(ctx context.Context, g git, env []string) error {
	entries, err := g.records(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching",
		"--ignore-submodules=all", "--no-renames")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch code, name := entry[:2], entry[3:]; {
		case code[1] == ' ' || v.state != "" && strings.HasPrefix(name, v.state):
		case code == "!!" || code == "??" && v.skips(name):
			v.ignored = append(v.ignored, name)
		case strings.HasSuffix(name, "/"):
			v.addRepository(ctx, name, env)
		case code == " D":
			v.gone = append(v.gone, name)
		default:
			v.add(name)
		}
		if v.limited && (len(v.changed) > maxNewFiles || v.bytes > maxNewBytes) {
			return exit.Errorf(exit.Usage, "%s has over %d files or %d GiB that git does not hold yet (such as %s): "+
				"work in the project's own folder, or add them to .gitignore", v.root, maxNewFiles, maxNewBytes>>30, entry[3:])
		}
	}
	for _, name := range v.force {
		v.add(name)
	}
	return nil
}

func (v *survey) skips(name string) bool {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if v.skip[dir] || v.skip[dir+"/"] {
			return true
		}
	}
	return false
}

// addRepository adds the files of an untracked repository inside this one, as a worker's
// `cargo new` leaves. Git alone would record none of them.
func (v *survey) addRepository(ctx context.Context, dir string, env []string) {
	names, err := newGit(filepath.Join(v.root, dir), env).records(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		v.ignored = append(v.ignored, dir)
	}
	for _, name := range names {
		if !strings.HasSuffix(name, "/") {
			v.add(dir + name)
		}
	}
}

func (v *survey) add(name string) {
	full := filepath.Join(v.root, name)
	info, err := os.Lstat(full)
	switch {
	case err != nil || info.IsDir() || blockedBy(v.root, name) != "":
		v.gone = append(v.gone, name)
	case info.Mode()&fs.ModeSymlink != 0 || info.Mode().IsRegular() && readable(full):
		v.changed = append(v.changed, name)
		v.bytes += info.Size()
	default:
		v.ignored = append(v.ignored, name)
	}
}

func readable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

// blockedBy returns the file or link that stands where name needs a folder, or "".
func blockedBy(root, name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(root, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}
