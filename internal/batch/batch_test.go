package batch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/testenv"
	"github.com/route/route/internal/workspace"
)

func read(t *testing.T, text string, options run.Options) *Batch {
	b, err := Read(testenv.NewWorld(t).Write("TASKS.md", text), options)
	testenv.Must(t, err)
	return b
}

func TestTasksThatShareFilesShareALane(t *testing.T) {
	for tasks, want := range map[string]string{
		"Edit a.go|Edit b.go|Edit `a.go` again":                            "[1 2 1]",
		"Edit a.go|Edit b.go|Join a.go and b.go":                           "[1 1 1]",
		"One\n  files: api/|Two\n  files: api/x.go|Edit x.py":              "[1 1 2]",
		"One\n  files: *.md|Mend docs/a.md|Mend a/x.go|Mend b/x.go":        "[1 1 2 3]",
		"Tidy up, e.g. names|Tidy more, e.g. docs":                         "[1 2]",
		"Edit a.go, not TASKS.md|Edit b.go, not TASKS.md":                  "[1 2]",
		"A\n  start here: m.go\n  verify: sh t.sh|B\n  start here: m.go\n": "[1 2]",
	} {
		var lanes []int
		for _, item := range read(t, "- [ ] "+strings.ReplaceAll(tasks, "|", "\n- [ ] "), run.Options{}).Tasks {
			lanes = append(lanes, item.Lane)
		}
		if fmt.Sprint(lanes) != want {
			t.Errorf("%q: lanes %v, want %s", tasks, lanes, want)
		}
	}
}

func TestOwnChecksCountOnlyOnceTrusted(t *testing.T) {
	b := read(t, "- [ ] A\n  verify: own\n- [ ] B\n- [x] C\n  verify: old\n- [~] D\n", run.Options{Verify: "all"})
	if b.Tasks[0].options.Verify != "all" || !slices.Equal(b.Checks(), []string{"own"}) || len(b.Notes) != 1 {
		t.Errorf("before: %q, %q, %q", b.Tasks[0].options.Verify, b.Checks(), b.Notes)
	}
	b.Trust()
	if a, b := b.Tasks[0].options.Verify, b.Tasks[1].options.Verify; a != "( own ) && ( all )" || b != "all" {
		t.Errorf("after: %q and %q", a, b)
	}
}

func TestFilesSharedByAccidentAreNamed(t *testing.T) {
	b := read(t, "- [ ] A\n- [ ] B\n", run.Options{})
	for _, item := range b.Tasks {
		item.Run = &folder.Record{Accepted: true, Files: []workspace.File{{Path: "go.mod"}, {Path: "go.sum"}}}
	}
	if b.noteSharedFiles(); len(b.Notes) != 1 || !strings.Contains(b.Notes[0], `"A" and "B" both changed go.mod`) {
		t.Errorf("notes: %q", b.Notes)
	}
}

func TestExitCodeIsTheWorst(t *testing.T) {
	ended := func(code exit.Code) *Item { return &Item{Run: &folder.Record{ExitCode: code}} }
	for want, items := range map[exit.Code][]*Item{
		exit.OK:          {ended(exit.OK)},
		exit.NotAccepted: {ended(exit.NotAccepted), ended(exit.OK)},
		exit.CutOff:      {ended(exit.NotAccepted), {err: exit.Errorf(exit.NoDelegate, "no room")}},
		exit.Failure:     {ended(exit.Failure), ended(exit.CutOff)},
	} {
		if got := exitCode(items); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
