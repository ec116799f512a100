package e2e

import (
	"strings"
	"testing"

	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/standin"
)

// jobStory tells a story on each agent.
func jobStory(t *testing.T, story func(t *testing.T, w *jobWorld)) {
	for _, agent := range jobAgents {
		t.Run(agent, func(t *testing.T) { story(t, newJobWorld(t, agent)) })
	}
}

func TestStoryALimitInMidJob(t *testing.T) {
	jobStory(t, func(t *testing.T, w *jobWorld) {
		w.vendor.Script(jobGLM, standin.Write("first.txt", "by GLM\n"), jobLimit())
		w.vendor.Script(jobMiMo, standin.Write("second.txt", "by MiMo\n"), standin.Say("Both files are there."))
		record := w.record(0, "implement", "write two files", "--verify", "test -f first.txt && test -f second.txt")

		if got := jobOutcomes(record.Attempts); got != jobGLM+":quota_exhausted "+jobMiMo+":done" {
			t.Errorf("attempts: %s", got)
		}
		if record.State != folder.Done || !record.Accepted || !record.Verify.Passed || record.Review.Reviewer != w.ids[jobGPT] {
			t.Errorf("result: %+v", record)
		}
		if record.Attempts[0].Session != record.Attempts[1].Session || !strings.Contains(strings.Join(w.requests(jobMiMo)[0].Prompts, ""), "write two files") {
			t.Errorf("the second model did not carry on in the same session: %+v", record.Attempts)
		}
		if calls := len(w.requests(jobGLM)); calls != 2 {
			t.Errorf("the spent model got %d requests, want 2", calls)
		}
		t.Logf("from the refusal to the next model's first request: %s", w.requests(jobMiMo)[0].At.Sub(w.requests(jobGLM)[1].At))
		jobWant(t, w.read(record.Dir, "changes.patch"), "+by GLM", "+by MiMo")
		jobWant(t, w.requests(jobGPT)[0].Prompt(), "write two files", "+by GLM", "+by MiMo", "exited with 0")
		w.Route("avoid", "--json").Want(0, `"zai"`)
		w.wantFolder(record)
		w.wantNoProcess(record)
	})
}
