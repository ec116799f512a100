package demo

import (
	"net/http"
	"time"

	"github.com/route/route/internal/run"
	"github.com/route/route/internal/standin"
)

// The models, in the order in which they come in.
const (
	first    = "glm-5.3"
	second   = "mimo-v2.6-pro"
	reviewer = "gpt-6-luna"
)

// The project as the job finds it. Its test fails.
const (
	counter = `i=1
while [ "$i" -le "$1" ]; do
	echo "$i"
	i=$((i + 1))
done
`
	test = `set -- $(/bin/sh count.sh 15)
[ "$*" = "1 2 Fizz 4 Buzz Fizz 7 8 Fizz Buzz 11 Fizz 13 14 FizzBuzz" ] || { echo "wrong: $*"; exit 1; }
echo ok
`
)

// What the two workers write. Neither half passes the test alone.
const (
	word = `word() {
	said=
	[ $(($1 % 3)) -eq 0 ] && said=Fizz
	[ $(($1 % 5)) -eq 0 ] && said=${said}Buzz
	echo "${said:-$1}"
}
`
	player = `. ./word.sh
i=1
while [ "$i" -le "$1" ]; do
	word "$i"
	i=$((i + 1))
done
`
	review = `{"verdict": "approve", "summary": "It plays FizzBuzz, and the test is untouched.", "findings": [
	{"file": "count.sh", "line": 1, "blocking": false, "text": "word.sh is found only from this folder."}]}`
)

// Job returns the demo's job, in the middle of which a limit hits.
func (w *World) Job() run.Options {
	return run.Options{Task: "Make count.sh play FizzBuzz", Dir: w.Project, Verify: "/bin/sh test.sh"}
}

func (w *World) script() {
	steps := []standin.Step{standin.Read("count.sh"), standin.Write("word.sh", word)}
	w.Vendor.Respond(first, func(request standin.Request) standin.Step {
		if request.Number < len(steps) {
			return steps[request.Number]
		}
		w.spent.Store(true)
		inChina := w.reset.In(time.FixedZone("", 8*60*60)).Format(time.DateTime)
		return standin.Refuse(http.StatusTooManyRequests,
			`{"error":{"code":"1308","message":"Usage limit reached for 5 hour. Your limit will reset at `+inChina+`"}}`)
	})
	w.Vendor.Script(second, standin.Read("word.sh"), standin.Write("count.sh", player), standin.Say("count.sh now plays FizzBuzz, through word.sh."))
	w.Vendor.Script(reviewer, standin.Read("test.sh"), standin.Say(review))
}
