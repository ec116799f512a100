package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/testenv"
)

func TestPatchHoldsThroughEveryKindOfChange(t *testing.T) {
	t.Parallel()
	before := files{
		"renamed": poem(), "deleted/only": "bye\n", "image": "\x00\x01\x02", "mode": "echo\n", "windows": "a\r\nb\r\n",
		"no newline": "a", "link": "-> mode", "becomes a folder": "file\n", "becomes a file/inside": "in\n", "becomes a link": "text\n",
	}
	edits := files{
		"renamed": gone, "moved/here": poem("two", "2"), "deleted": gone, "image": "\x00\xff\xfe", "windows": "a\r\nB\r\nmixed\n",
		"no newline": "b", "link": "-> image", "becomes a folder": gone, "becomes a folder/child": "child\n", "becomes a file": "now a file\n",
		"becomes a link": "-> windows", "empty": "", "script": "#!/bin/sh\n", "latin1": "caf\xe9\n",
	}
	for _, name := range []string{"-rf", "a b", " edges ", "tab\there", "line\nbreak", `"quoted"`, `back\slash`, "日本語", "*", ":(top)x", "a/x b/y"} {
		edits[name] = "odd " + name + "\n"
	}
	for name, p := range map[string]*project{"repository": newRepository(t, before), "plain folder": newFolder(t, before)} {
		t.Run(name, func(t *testing.T) {
			s := p.take(Options{Worktree: true})
			testenv.Must(t, os.Chmod(filepath.Join(s.Worktree, "mode"), 0o755))
			changes := p.work(s, edits)
			after := p.read(s.Worktree)

			p.want(p.Dir, before)
			p.apply(s)
			p.want(p.Dir, after)
			p.apply(s)
			p.undo(s)
			p.want(p.Dir, before)
			same(t, exists(filepath.Join(p.Dir, "moved")), false)

			p.Git("apply", p.patchFile())
			p.want(p.Dir, after)

			parsed, err := patch.ReadFile(p.patchFile())
			testenv.Must(t, err)
			inPatch, recorded := map[string]bool{}, map[string]bool{}
			for _, file := range parsed {
				inPatch[file.Path()] = true
			}
			for _, file := range changes.Files {
				recorded[file.Path] = true
				if file.Path == "moved/here" {
					same(t, file, File{"moved/here", Renamed, "renamed"})
				}
			}
			same(t, inPatch, recorded)
		})
	}
}

func TestApplyMergesThreeWay(t *testing.T) {
	t.Parallel()
	base := files{"a": poem(), "image": "\x00a", ".gitignore": "*.local\n"}
	for name, c := range map[string]struct {
		user, job, merged files
		conflict          Conflict
	}{
		"other lines":         {user: files{"a": poem("one", "U")}, job: files{"a": poem("ten", "J")}, merged: files{"a": poem("one", "U", "ten", "J")}},
		"the same edit":       {user: files{"a": poem("one", "X")}, job: files{"a": poem("one", "X")}},
		"both delete":         {user: files{"a": gone}, job: files{"a": gone}},
		"the user renames":    {user: files{"a": gone, "b": poem()}, job: files{"a": poem("ten", "J")}, merged: files{"b": poem("ten", "J")}},
		"the job renames":     {user: files{"a": poem("one", "U")}, job: files{"a": gone, "b": poem()}, merged: files{"a": gone, "b": poem("one", "U")}},
		"the same lines":      {user: files{"a": poem("one", "U")}, job: files{"a": poem("one", "J"), "new": "1\n"}, conflict: Conflict{"a", "the same lines changed on both sides"}},
		"both add":            {user: files{"b": "U\n"}, job: files{"b": "J\n"}, conflict: Conflict{"b", "the same lines changed on both sides"}},
		"delete against edit": {user: files{"a": poem("one", "U")}, job: files{"a": gone}, conflict: Conflict{"a", "deleted on one side and changed on the other"}},
		"edit against delete": {user: files{"a": gone}, job: files{"a": poem("one", "J")}, conflict: Conflict{"a", "deleted on one side and changed on the other"}},
		"binary":              {user: files{"image": "\x00U"}, job: files{"image": "\x00J"}, conflict: Conflict{"image", "a binary file, changed on both sides"}},
		"both rename":         {user: files{"a": gone, "b": poem()}, job: files{"a": gone, "c": poem()}, conflict: Conflict{"b", "renamed on both sides"}},
		"rename onto a file":  {user: files{"b": "U\n"}, job: files{"a": gone, "b": poem()}, conflict: Conflict{"b", "the new name is taken"}},
		"a file in the way":   {user: files{"b": "U\n"}, job: files{"b/c": "J\n"}, conflict: Conflict{"b/c", "b is in the way"}},
		"a link in the way":   {user: files{"b": "-> .."}, job: files{"b/c": "J\n"}, conflict: Conflict{"b/c", "b is in the way"}},
		"a folder in the way": {user: files{"b/x.local": "U\n"}, job: files{"b": "J\n"}, conflict: Conflict{"b", "b/x.local is in the way"}},
		"an ignored file": {user: files{"x.local": "U\n"}, job: files{".gitignore": "", "x.local": "J\n"},
			conflict: Conflict{"x.local", "the same lines changed on both sides"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newRepository(t, base)
			s := p.take(Options{Worktree: true})
			p.work(s, c.job)
			p.edit(p.Dir, c.user)
			want := p.read(p.Dir)
			if c.conflict.Path != "" {
				p.apply(s, c.conflict)
			} else {
				p.apply(s)
			}
			maps.Copy(want, c.merged)
			maps.DeleteFunc(want, func(_, content string) bool { return content == gone })
			p.want(p.Dir, want)
			same(t, s.Unapplied(), c.conflict.Path != "")
		})
	}
}

func TestApplyThatCannotWriteEveryFileChangesNothing(t *testing.T) {
	t.Parallel()
	p := newRepository(t, files{"a": poem(), "z": "1\n", ".gitattributes": "z filter=broken\n"})
	s := p.take(Options{Worktree: true})
	p.work(s, files{"a": poem("one", "job"), "z": "2\n"})
	p.edit(p.Dir, files{"a": poem("ten", "user")})
	p.Git("config", "filter.broken.clean", "cat")
	p.Git("config", "filter.broken.smudge", "false")
	p.Git("config", "filter.broken.required", "true")
	before := p.read(p.Dir)
	_, err := s.Apply(t.Context(), false)
	same(t, err != nil && s.Unapplied(), true)
	p.want(p.Dir, before)
}

func TestApplyWithMarkers(t *testing.T) {
	t.Parallel()
	p := newRepository(t, files{"a": "base\n"})
	s := p.take(Options{Worktree: true})
	p.work(s, files{"a": "job\n", "b": "job\n"})
	p.edit(p.Dir, files{"a": "user\n"})
	merge, err := s.Apply(t.Context(), true)
	testenv.Must(t, err)
	same(t, len(merge.Conflicts), 1)
	p.want(p.Dir, files{"a": "<<<<<<< yours\nuser\n=======\njob\n>>>>>>> route\n", "b": "job\n"})
}

func TestUndoKeepsTheUsersChanges(t *testing.T) {
	t.Parallel()
	p := newRepository(t, files{"a": poem()})
	p.edit(p.Dir, files{"a": poem("one", "before")})
	s := p.take(Options{})
	p.work(s, files{"a": poem("one", "before", "six", "job"), "b": "job\n"})
	p.edit(p.Dir, files{"a": poem("one", "before", "six", "job", "twelve", "after"), "b": "job\nafter\n", "c": "after\n"})
	p.commit()

	p.undo(s, Conflict{"b", "deleted on one side and changed on the other"})
	p.edit(p.Dir, files{"b": "job\n"})
	p.undo(s)
	p.undo(s)
	p.want(p.Dir, files{"a": poem("one", "before", "twelve", "after"), "c": "after\n"})
	same(t, s.Unapplied(), false)

	p.apply(s)
	p.want(p.Dir, files{"a": poem("one", "before", "six", "job", "twelve", "after"), "b": "job\n", "c": "after\n"})
}

func TestApplyAgainAfterTheUserThrewTheChangesAway(t *testing.T) {
	t.Parallel()
	p := newRepository(t, files{"a": "1\n"})
	s := p.take(Options{Worktree: true})
	p.work(s, files{"a": "2\n"})
	p.apply(s)
	p.Git("checkout", ".")
	p.apply(s)
	p.want(p.Dir, files{"a": "2\n"})

	p.edit(p.Dir, files{"a": "improved\n"})
	p.apply(s)
	p.want(p.Dir, files{"a": "improved\n"})
}

func TestLineEndingsAndPermissionsSurvive(t *testing.T) {
	t.Parallel()
	for _, autocrlf := range []string{"false", "true", "input"} {
		p := newFolder(t, files{"windows": crlf(poem()), "unix": poem()})
		p.Git("init", "-q")
		p.Git("config", "core.autocrlf", autocrlf)
		p.commit()
		testenv.Must(t, os.Chmod(filepath.Join(p.Dir, "unix"), 0o600))
		s := p.take(Options{Worktree: true})
		copied := p.read(s.Worktree)
		p.work(s, files{"windows": strings.Replace(copied["windows"], "six", "J", 1), "unix": strings.Replace(copied["unix"], "six", "J", 1)})
		p.edit(p.Dir, files{"windows": crlf(poem("one", "U"))})
		p.apply(s)
		p.want(p.Dir, files{"windows": crlf(poem("one", "U", "six", "J")), "unix": poem("six", "J")})
		info, err := os.Stat(filepath.Join(p.Dir, "unix"))
		testenv.Must(t, err)
		same(t, info.Mode(), 0o600)
	}
}

func TestWorkOutlivesItsWorktreeAndGitGC(t *testing.T) {
	t.Parallel()
	p := newRepository(t, files{"dir/a": poem()})
	p.edit(p.Dir, files{"dir/a": poem("one", "staged"), "dropped": poem("e", "a")})
	p.Git("add", ".")
	s := p.take(Options{Worktree: true})
	p.work(s, files{"dir/a": poem("one", "staged", "six", "job")})
	testenv.Must(t, s.removeWorktree(t.Context()))
	p.edit(p.Dir, files{"dir/a": poem("one", "staged", "twelve", "user"), "dropped": gone, "added": poem("e", "o")})
	p.Git("add", ".")
	p.Git("commit", "-q", "--amend", "-m", "rewritten")
	p.Git("reflog", "expire", "--expire=now", "--all")
	p.Git("gc", "-q", "--prune=now")
	p.apply(s)
	p.want(p.Dir, files{"dir/a": poem("one", "staged", "six", "job", "twelve", "user"), "added": poem("e", "o")})
}

func TestApplyThenUndoIsExactForAnyTwoTrees(t *testing.T) {
	t.Parallel()
	tree := rapid.Custom(func(r *rapid.T) files {
		drawn := files{}
		for _, top := range []string{"a", "b", "c"} {
			for _, name := range rapid.SampledFrom([][]string{nil, {""}, {"/x"}, {"/x", "/y"}, {"/x/z"}}).Draw(r, "shape") {
				drawn[top+name] = rapid.SampledFrom([]string{poem(), poem("two", "2"), "", "\x00", "-> a", "#!" + poem()}).Draw(r, "content")
			}
		}
		return drawn
	})
	for seed := range 12 {
		before, after := tree.Example(2*seed), tree.Example(2*seed+1)
		p := newRepository(t, before)
		s := p.take(Options{})
		p.edit(p.Dir, files{"a": gone, "b": gone, "c": gone})
		p.work(s, after)
		p.undo(s)
		p.want(p.Dir, before)
		p.apply(s)
		p.want(p.Dir, after)
	}
}
