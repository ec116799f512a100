package demo

import (
	"context"
	"strings"
	"time"

	"github.com/route/route/internal/run"
	"github.com/route/route/internal/standin"
)

// The models that only the week has.
const (
	careless = "minimax-m3"
	critic   = "kimi-k3"
)

const (
	// guard makes the wrong choice, for its reviewer to find.
	guard = `case $1 in
*[!0-9]*) echo "<N> must be a number" ;;
esac
` + player
	rework = `{"verdict": "rework", "summary": "It complains, and then counts all the same.", "findings": [
	{"file": "count.sh", "line": 2, "blocking": true, "text": "The message <N> goes to stdout, and nothing exits after it."},
	{"file": "test.sh", "line": 0, "blocking": false, "text": "No test gives it a bad argument."}]}`
	wordsFromEnvironment = `word() {
	said=
	[ $(($1 % 3)) -eq 0 ] && said=${FIZZ:-Fizz}
	[ $(($1 % 5)) -eq 0 ] && said=${said}${BUZZ:-Buzz}
	echo "${said:-$1}"
}
`
	wordsTask = "Let FIZZ and BUZZ replace the two words"
)

// WorkADay runs two jobs to their end, after [World.LiveAWeek]. It returns a third for the caller to
// run, whose worker takes its time.
func (w *World) WorkADay(ctx context.Context) (*run.Job, error) {
	limited := w.Job()
	limited.Model, limited.Reviewer = "zai-coding-plan/"+first, "openai/"+reviewer
	limited.ExcludeModels = []string{careless, critic}
	if _, err := w.Runner.Run(ctx, limited); err != nil {
		return nil, err
	}

	w.Vendor.Script(careless, standin.Read("count.sh"), standin.Write("count.sh", guard), standin.Say("count.sh now refuses what is not a number."))
	w.Vendor.Script(critic, standin.Read("count.sh"), standin.Say(rework))
	rejected := w.Job()
	rejected.Task, rejected.Model, rejected.Reviewer = "Refuse an argument that is not a number", "minimax/"+careless, "opencode-go/"+critic
	if _, err := w.Runner.Run(ctx, rejected); err != nil {
		return nil, err
	}

	w.Vendor.Respond(second, dawdle)
	slow := w.Job()
	slow.Task, slow.Model, slow.Reviewer = wordsTask, "opencode-go/"+second, "openai/"+reviewer
	return w.Runner.Begin(ctx, slow)
}

// dawdle makes its edit at once, and then tries it out for most of an hour, so that there is a run to watch and to stop.
func dawdle(request standin.Request) standin.Step {
	const pace, trials = 15 * time.Second, 200
	opening := []standin.Step{
		standin.Read("count.sh"), standin.Read("word.sh"), standin.Read("test.sh"),
		standin.Write("word.sh", wordsFromEnvironment), standin.Shell("/bin/sh test.sh"),
	}
	trial := request.Number - len(opening)
	switch {
	case trial < 0:
		return opening[request.Number]
	case trial >= trials:
		return standin.Say("FIZZ and BUZZ now replace the two words.")
	}
	words := strings.Fields("Tick Tock Ping Pong Flip Flop Zig Zag")[trial%4*2:]
	later := make(chan struct{})
	time.AfterFunc(pace, func() { close(later) })
	return standin.Shell("FIZZ=" + words[0] + " BUZZ=" + words[1] + " /bin/sh count.sh 15").After(later)
}
