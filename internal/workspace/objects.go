package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/route/route/internal/atomicfile"
)

// shared runs git in the folder's repository, with no files to work on. What it writes goes there.
func (s *Snapshot) shared() git {
	return newGit(s.GitDir, s.host.Env).with("GIT_DIR=" + s.GitDir)
}

// repository is as shared, but writes to the snapshot's own object store.
func (s *Snapshot) repository() git {
	g := s.shared().with("GIT_OBJECT_DIRECTORY=" + s.ownObjects())
	g.private = true
	return g
}

// over is as repository, on the files under root, whatever the worker has done to the .git there.
func (s *Snapshot) over(root string) git {
	g := s.repository().with("GIT_WORK_TREE=" + root)
	g.dir = root
	return g
}

func (s *Snapshot) ownObjects() string {
	if s.Plain {
		return s.Objects
	}
	return filepath.Join(s.store, "objects")
}

// initObjects makes the snapshot's object store, which borrows from the user's.
func (s *Snapshot) initObjects(ctx context.Context) error {
	if s.Plain {
		return s.initPrivateRepository(ctx)
	}
	info := filepath.Join(s.ownObjects(), "info")
	if err := errors.Join(os.MkdirAll(info, 0o700), os.MkdirAll(filepath.Join(s.ownObjects(), "pack"), 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(info, "alternates"), []byte(s.Objects+"\n"), 0o600)
}

// initPrivateRepository makes the repository of a plain folder, which records files byte for byte.
func (s *Snapshot) initPrivateRepository(ctx context.Context) error {
	s.GitDir = filepath.Join(s.store, "repository")
	s.Objects = filepath.Join(s.GitDir, "objects")
	info := filepath.Join(s.GitDir, "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return err
	}
	return errors.Join(
		newGit(s.Root, s.host.Env).run(ctx, "init", "--quiet", "--bare", "--template=", "--shared=0600", s.GitDir),
		atomicfile.Write(filepath.Join(info, "attributes"), []byte("* -text -filter -ident -working-tree-encoding\n"), 0o600),
		atomicfile.Write(filepath.Join(info, "exclude"), []byte("node_modules/\n.venv/\n__pycache__/\n"), 0o600))
}

// shareBase copies what the base has beyond the commit head from source's store to the folder's
// repository, where git in a worktree will look for it.
func (s *Snapshot) shareBase(ctx context.Context, source *Snapshot, head string) error {
	if source.ownObjects() == s.Objects {
		return nil
	}
	revisions := s.Base + "\n"
	if head != "" {
		revisions += "^" + head + "^{tree}\n"
	}
	pack, unpack := source.repository(), s.shared()
	r, w := io.Pipe()
	defer r.Close()
	pack.stdin, unpack.stdin = strings.NewReader(revisions), r
	go func() {
		w.CloseWithError(pack.stream(ctx, w, "pack-objects", "--quiet", "--revs", "--window=0", "--stdout"))
	}()
	return unpack.run(ctx, "unpack-objects", "-q")
}

// keepObjects copies all that an apply or an undo reads into the snapshot's own store: its trees, and
// both sides of each changed file. No ref holds them in the user's repository, so git gc may take them.
func (s *Snapshot) keepObjects(ctx context.Context) error {
	if s.Plain || s.Base == s.Result {
		return nil
	}
	g := s.repository()
	objects, err := g.line(ctx, "rev-list", "--objects", "--no-object-names", "--filter=blob:none", "--missing=allow-any", s.Base, s.Result)
	if err != nil {
		return err
	}
	deltas, err := g.deltas(ctx, s.Base, s.Result)
	if err != nil {
		return err
	}
	list := []string{objects}
	for _, d := range deltas {
		for _, e := range []entry{d.old, d.new} {
			if !e.absent() && e.mode != submoduleMode && !exists(filepath.Join(s.ownObjects(), e.blob[:2], e.blob[2:])) {
				list = append(list, e.blob)
			}
		}
	}
	g.stdin = strings.NewReader(strings.Join(list, "\n") + "\n")
	return g.run(ctx, "pack-objects", "--quiet", "--window=0", filepath.Join(s.ownObjects(), "pack", "pack"))
}
