package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ancestors returns dir and the folders above it, up to its repository's root if it has one.
func ancestors(dir string) (dirs []string, inRepository bool) {
	for at := dir; ; at = filepath.Dir(at) {
		dirs = append(dirs, at)
		if inRepository = exists(at, ".git"); inRepository || at == filepath.Dir(at) {
			return dirs, inRepository
		}
	}
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// instructionFiles returns the notes for agents that apply to dir, outermost first. opencode skips
// them along with the repository's config.
func instructionFiles(dir string) []string {
	dirs, inRepository := ancestors(dir)
	if !inRepository {
		dirs = dirs[:1]
	}
	var files []string
	for _, at := range slices.Backward(dirs) {
		if exists(at, "AGENTS.md") {
			files = append(files, filepath.Join(at, "AGENTS.md"))
		} else if exists(at, "CLAUDE.md") {
			files = append(files, filepath.Join(at, "CLAUDE.md"))
		}
	}
	return files
}

func configNames() []string { return []string{".opencode", "opencode.json", "opencode.jsonc"} }

func hasOwnConfig(dir string) bool {
	dirs, _ := ancestors(dir)
	return slices.ContainsFunc(dirs, func(at string) bool {
		return slices.ContainsFunc(configNames(), func(name string) bool { return exists(at, name) })
	})
}

// viewNote tells a model in a view how to search, since searches do not follow links.
const viewNote = "The working directory only holds links to the project, which is at %s. Give that path, or one below it, to grep and glob.\n"

// view returns the folder in which opencode 1 may read dir without running its code. Even with the
// project's config turned off, it loads the plugins of the folder that it works in. So where dir has
// such config, it gets a folder of links to everything else.
func (f folder) view(dir string, resumed bool) (string, error) {
	view := filepath.Join(string(f), "view")
	switch {
	case exists(view):
	case !hasOwnConfig(dir):
		return dir, nil
	case resumed:
		return "", fmt.Errorf("%s has gained opencode config since this read-only session began, so start a new job", dir)
	}
	entries, err := os.ReadDir(dir)
	if err == nil {
		err = os.MkdirAll(view, 0o700)
	}
	for _, entry := range entries {
		// Some file systems ignore letter case.
		name := strings.ToLower(entry.Name())
		if err != nil || name == ".git" || slices.Contains(configNames(), name) {
			continue
		}
		if err = os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(view, entry.Name())); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return view, err
}
