package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
)

// keepFolders is how long an unused session can be resumed. Runs are pruned sooner.
const keepFolders = 45 * 24 * time.Hour

// A folder holds one session's database, and an empty file named as the session. It lies in
// opencode's data folder and not in route's state, because a transcript holds whatever a tool or a
// vendor printed, keys included.
type folder string

func foldersRoot(getenv func(string) string) (string, error) {
	data := dataDir(getenv)
	if !filepath.IsAbs(data) {
		return "", errors.New("opencode has no data folder: set HOME or XDG_DATA_HOME to an absolute path")
	}
	return filepath.Join(data, "route"), nil
}

// newFolder makes an empty folder, and removes those that are long unused.
func newFolder(root string) (folder, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(root) // Pruning can wait for the next session.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFolders {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
	dir, err := os.MkdirTemp(root, "session-")
	return folder(dir), err
}

// findFolder returns a session's folder, or an error that matches [fs.ErrNotExist].
func findFolder(root, id string) (folder, error) {
	if isSessionID(id) {
		if found, _ := fs.Glob(os.DirFS(root), "*/"+id); len(found) > 0 { // The pattern is sound.
			return folder(filepath.Join(root, filepath.Dir(found[0]))), nil
		}
	}
	return "", fmt.Errorf("%w %q", adapter.ErrNoSession, id)
}

func isSessionID(id string) bool {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	return strings.HasPrefix(id, "ses") && strings.Trim(id, alphabet) == ""
}

func (f folder) database() string { return filepath.Join(string(f), "session.db") }

// label lets findFolder find the folder by id.
func (f folder) label(id string) error {
	if !isSessionID(id) {
		return fmt.Errorf("opencode gave its session the id %.40q", id)
	}
	return os.WriteFile(filepath.Join(string(f), id), nil, 0o600)
}

func (f folder) remove() error { return os.RemoveAll(string(f)) }
