package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/route/route/internal/standin"
	"github.com/route/route/internal/testenv"
)

// newReadersWorld is a job's world in which the manual's commands can be typed as they stand.
func newReadersWorld(t *testing.T) *jobWorld {
	w := newJobWorld(t, "opencode2")
	w.Link("route", testenv.Binary(t))
	testenv.Must(t, os.Chmod(w.Write(filepath.Join(w.Bin, "go"), "#!/bin/sh\n[ \"$1\" = install ] || test -f main.go\n"), 0o700))
	w.vendor.Script(jobGLM, standin.Write("main.go", "package main\n"))
	return w
}

// typed runs shell lines, all of which must succeed.
func (w *jobWorld) typed(lines string) testenv.Result {
	w.t.Helper()
	return w.Run(w.Command(filepath.Join(w.Bin, "sh"), "-exc", lines)).Want(0)
}

func TestTheReadmeLeadsToAReviewedJob(t *testing.T) {
	t.Parallel()
	w := newReadersWorld(t)
	testenv.Must(t, os.Symlink(".", filepath.Join(w.Dir, "your-project")))
	w.typed(testenv.ManualPage(t, "README.md").Blocks("sh")[1]).Want(0, "the check passed", jobGPT+" approved")
}

func TestTheDelegatingPagesCommandsRun(t *testing.T) {
	t.Parallel()
	w := newReadersWorld(t)
	blocks := testenv.ManualPage(t, "docs/delegating.md").Blocks("sh")
	implement, walkAway, investigate, review := blocks[0], blocks[1], blocks[2], blocks[3]
	w.Git("branch", "-M", "main")
	w.Git("checkout", "--quiet", "-b", "work")
	w.Write("task.md", "Add a second file.\n")
	first := w.record(0, "implement", "a first run", "--review", "none")
	w.Git("add", ".")
	w.Git("commit", "--quiet", "-m", "Work")

	w.vendor.Script(jobGLM, standin.Write("main.go", "package main // flag\n"))
	w.typed(implement).Want(0, "accepted")
	w.vendor.Script(jobGLM, standin.Say("See main.go:1."))
	w.typed(investigate).Want(0, "main.go:1")
	for _, model := range []string{jobGLM, jobMiMo} {
		w.vendor.Script(model, standin.Say(jobApproval))
	}
	w.typed(strings.ReplaceAll(review, "k3x9", first.ID)).Want(0, "approve")

	// Without a name, watch and wait take the project's only run.
	w = newReadersWorld(t)
	w.Write("task.md", "Add a file.\n")
	w.typed(walkAway).Want(0, "main.go")
}

func TestTheHTTPPagesRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	w := newReadersWorld(t)
	w.Link("curl", testenv.Program(t, "curl"))
	s := w.Serve().Loaded()
	// The first block starts the server.
	for _, block := range testenv.ManualPage(t, "docs/http.md").Blocks("sh")[1:] {
		w.typed(strings.ReplaceAll(block, "http://127.0.0.1:8765", s.URL))
		w.Route("breaker", "close", "zai")
	}
	s.Get("/leases/task-17").Want(200, `"state":"settled"`)
	w.Route("wait").Want(0, "main.go")
}
