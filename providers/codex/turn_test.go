package codex

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/quota"
)

var capturedAt = time.Unix(1798218063, 0)

// replay returns the outcomes of all the turns in a server's output.
func replay(stream []byte, emit func(adapter.Event)) (outcomes []adapter.Outcome) {
	fresh := turn{thread: "01a2ae26-1a72-7693-a5d7-900ce7ce4bba", model: "luna", request: "1", tokens: new(int64), emit: emit}
	t := fresh
	for line := range bytes.Lines(stream) {
		var m message
		if json.Unmarshal(line, &m) != nil {
			continue
		}
		if t.handle(m, capturedAt); t.over {
			outcomes, t = append(outcomes, t.outcome), fresh
		}
	}
	return outcomes
}

func capturedTurns(t testing.TB) []byte {
	stream, err := os.ReadFile("testdata/app-server-turns.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestCapturedTurns(t *testing.T) {
	var ends []string
	for _, outcome := range replay(capturedTurns(t), func(adapter.Event) {}) {
		end := string(outcome.End)
		if outcome.Refusal != nil {
			end = string(Vendor().Dialect(*outcome.Refusal).Class)
		}
		ends = append(ends, end)
	}
	if want := []string{"done", "quota_exhausted", "auth"}; !slices.Equal(ends, want) {
		t.Errorf("the turns ended as %q, want %q", ends, want)
	}
}

func TestABrokenConnectionIsRetriedAndThenATransportFault(t *testing.T) {
	const broken = `{"message":"stream disconnected before completion","codexErrorInfo":{"responseStreamDisconnected":{"httpStatusCode":null}}}`
	retry := `{"method":"error","params":{"willRetry":true,"error":` + broken + "}}\n"
	outcomes := replay([]byte(retry+`{"method":"turn/completed","params":{"turn":{"status":"completed"}}}`+"\n"+
		retry+`{"method":"turn/completed","params":{"turn":{"status":"failed","error":`+broken+`}}}`), func(adapter.Event) {})
	if len(outcomes) != 2 || outcomes[0].End != adapter.EndDone || outcomes[1].Fault == nil || outcomes[1].Fault.Class != quota.Transport {
		t.Errorf("got %+v", outcomes)
	}
}

func FuzzTurns(f *testing.F) {
	f.Add(capturedTurns(f))
	f.Add([]byte(`{"method":"item/started","params":{"item":{"type":"commandExecution","commandActions":[{"type":"read","path":"a"}]}}}` +
		"\n" + `{"id":1,"error":{"message":"no"}}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		outcomes := replay(stream, func(e adapter.Event) {
			if (e.Kind == adapter.EventTool) != (e.Tool != "") || (e.Kind == adapter.EventReading) != (e.Reading != nil) {
				t.Errorf("emitted %+v", e)
			}
		})
		for _, outcome := range outcomes {
			if outcome.End == "" || (outcome.End == adapter.EndRefused) != (outcome.Refusal != nil) {
				t.Errorf("ended as %+v", outcome)
			}
		}
	})
}
