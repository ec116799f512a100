package agentcli

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/route/route/internal/human"
)

//go:embed git.sh
var gitScript string

// GuardGit returns env with a git first on its PATH that refuses to push, merge, reset --hard, clean
// or stash in the repository around project. It is a rule, not a sandbox: the real git can still be
// called by its path. The guard is kept in stateDir until remove is called.
func GuardGit(env Env, stateDir, project string) (guarded Env, remove func(), err error) {
	git := env.LookPath("git")
	if git == "" {
		return env, func() {}, nil
	}
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(stateDir, "guard-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) } // One that stays does no harm.
	script := fmt.Sprintf("#!/bin/sh\ngit=%s\nproject=%s\n%s", human.ShellWord(git), human.ShellWord(project), gitScript)
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700); err != nil {
		remove()
		return nil, nil, err
	}
	return env.With("PATH", dir+string(os.PathListSeparator)+env.Get("PATH")), remove, nil
}
