package opencode

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/standin"
	"github.com/route/route/internal/testenv"
)

// BenchmarkShortJob compares a job of one edit with the same job under bare `opencode run`.
func BenchmarkShortJob(b *testing.B) {
	for _, major := range []int{2, 1} {
		r := newRig(b, major)
		r.Env = append(r.Env, "ZAI_API_KEY=key") // Bare opencode 2 does not read auth.json.
		r.vendor.Script("glm-5.3", standin.Write("a.txt", "one"), standin.Say("Done."))
		b.Run(fmt.Sprint("opencode", major, "/bare"), func(b *testing.B) {
			args := []string{"run", "--title", "job", "-m", glm}
			if major == 2 {
				args = append(args, "--standalone")
			}
			for b.Loop() {
				r.Run(r.Command(filepath.Join(r.Bin, "opencode"), append(args, "Go.")...)).Want(0, "Done.")
			}
		})
		testenv.Must(b, r.start(r.spec()).Close()) // The version is asked for only once.
		b.Run(fmt.Sprint("opencode", major, "/route"), func(b *testing.B) {
			for b.Loop() {
				s := r.start(r.spec())
				got, err := s.Prompt(b.Context(), adapter.Turn{Model: glm, Text: "Go."}, func(adapter.Event) {})
				if err != nil || got.End != adapter.EndDone {
					b.Fatal(got, err)
				}
				testenv.Must(b, s.Close())
			}
		})
	}
}

// BenchmarkFailover reports the time from a vendor's refusal to the next model's first request.
func BenchmarkFailover(b *testing.B) {
	for _, major := range []int{2, 1} {
		b.Run(fmt.Sprint("opencode", major), func(b *testing.B) {
			r := newRig(b, major)
			s := r.start(r.spec())
			var longest time.Duration
			for b.Loop() {
				r.play(s, glm, standin.Refuse(429, `{"error":{"message":"Slow down."}}`, "Retry-After", "7200"))
				refusedAt := r.lastRequest().At
				longest = max(longest, r.finish(s, mimo).At.Sub(refusedAt))
			}
			b.ReportMetric(float64(longest.Milliseconds()), "ms-at-worst")
		})
	}
}
