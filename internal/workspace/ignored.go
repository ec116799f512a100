package workspace

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/atomicfile"
)

// Ignored files are compared by size and time, the shallowest first, so that a .env is never crowded
// out by node_modules.
const (
	maxIgnoredWatched = 10_000
	maxIgnoredListed  = 200
)

// ignoredFiles is a listing of what no tree holds.
type ignoredFiles struct {
	Roots   []string         `json:"roots"`
	Files   map[string]stamp `json:"files"`
	Partial bool             `json:"partial"`
	At      time.Time        `json:"at"`
}

type stamp struct {
	Size int64 `json:"size"`
	// Modified is in nanoseconds since the epoch.
	Modified int64 `json:"modified"`
}

func stampOf(info os.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

func (s *Snapshot) saveIgnored(roots []string) error {
	return atomicfile.WriteJSON(filepath.Join(s.store, ignoredFile), s.listIgnored(roots), 0o600)
}

func (s *Snapshot) listIgnored(roots []string) ignoredFiles {
	list := ignoredFiles{Roots: roots, Files: map[string]stamp{}, At: time.Now()}
	state := s.stateWithin(s.WorkRoot())
	queue := slices.Clone(roots)
	for i := 0; i < len(queue); i++ {
		if i == maxIgnoredWatched {
			list.Partial = true
			break
		}
		name := strings.TrimSuffix(queue[i], "/")
		full := filepath.Join(s.WorkRoot(), name)
		switch info, err := os.Lstat(full); {
		case err != nil || path.Base(name) == ".git" || name+"/" == state:
		case !info.IsDir():
			list.Files[name] = stampOf(info)
		case len(queue) <= maxIgnoredWatched:
			for _, child := range someNames(full, maxIgnoredWatched) {
				queue = append(queue, name+"/"+child)
			}
		}
	}
	return list
}

// someNames returns up to limit names from a folder, and none from one that cannot be read.
func someNames(dir string, limit int) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(limit)
	return names
}

// edits compares the listing with a later one of the same root.
func (l ignoredFiles) edits(root string, later ignoredFiles) (files []File, partial bool) {
	changes := map[string]Change{}
	for name, before := range l.Files {
		if info, err := os.Lstat(filepath.Join(root, name)); err != nil {
			changes[name] = Deleted
		} else if stampOf(info) != before {
			changes[name] = Modified
		}
	}
	for name, now := range later.Files {
		if _, known := l.Files[name]; !known && (!l.Partial || now.Modified >= l.At.UnixNano()) {
			changes[name] = Added
		}
	}
	names := slices.Sorted(maps.Keys(changes))
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	files = []File{}
	for _, name := range names[:min(len(names), maxIgnoredListed)] {
		files = append(files, File{Path: name, Change: changes[name]})
	}
	return files, l.Partial || later.Partial || len(names) > maxIgnoredListed
}
