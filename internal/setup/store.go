package setup

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/route/route/config"
	"github.com/route/route/quota"
	"github.com/route/route/quota/sqlite"
)

// storeFile is the default store, in the state folder.
const storeFile = "route.db"

// OpenStore opens the store at a location: a Redis URL, the path of a SQLite file, or "" for the
// default file. now is a SQLite store's clock.
func OpenStore(ctx context.Context, cfg *config.Config, location string, now func() time.Time) (quota.Store, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case !isURL:
		return sqlite.Open(ctx, cmp.Or(location, filepath.Join(cfg.StateDir, storeFile)), now)
	case scheme == "sqlite" || scheme == "file":
		return sqlite.Open(ctx, rest, now)
	}
	return nil, cfg.Fault("store", "unknown scheme "+scheme+": give a redis:// or rediss:// URL, or the path of a SQLite file")
}

// IsLocalStore reports whether the store at a location is a file, which opens without the network.
func IsLocalStore(location string) bool {
	scheme, _, isURL := strings.Cut(location, "://")
	return !isURL || scheme == "sqlite" || scheme == "file"
}
