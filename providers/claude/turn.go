package claude

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/agentcli"
	"github.com/route/route/quota"
)

const (
	// refusalPatience is how long Claude Code may wait in all to retry one refused request, and
	// networkPatience one that got no answer.
	refusalPatience = time.Second
	networkPatience = 30 * time.Second
	// longestBackoff exceeds Claude Code's own waits, so a longer one is the vendor's.
	longestBackoff = time.Minute
	// rememberedAnswers exceeds the number of subagents whose answers can interleave.
	rememberedAnswers = 64
)

// A turn follows the stream of one prompt.
type turn struct {
	model      string
	keyAllowed bool
	emit       func(adapter.Event)

	session string
	// answers are the ids of the latest answers, each of which may take several lines.
	answers []string
	// inputTokens have been reported so far.
	inputTokens int64
	// waited is the time spent on retries of the current request.
	waited time.Duration
	limit  limitEvent

	outcome adapter.Outcome
	// resultDue is set when an error has decided the outcome, and finished when the result has come.
	resultDue, finished bool
	// billed is set when going on would be paid for by the token.
	billed bool
}

// A streamLine holds the fields of all the lines that matter here.
type streamLine struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	APIKeySource  string
	// Error names the kind of error in an answer or a retry.
	Error    string
	Subagent string `json:"parent_tool_use_id"`
	Message  answer
	Event    struct{ Type string }
	Limit    limitEvent `json:"rate_limit_info"`

	RetryDelayMS float64 `json:"retry_delay_ms"`
	RetryStatus  int     `json:"error_status"`

	IsError    bool `json:"is_error"`
	Result     string
	Errors     []string
	Status     int     `json:"api_error_status"`
	CostUSD    float64 `json:"total_cost_usd"`
	ModelUsage map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }
}

type answer struct {
	ID      string
	Content []block
	// Usage leaves out the output count, which is only a placeholder until the result.
	Usage struct {
		Input      int64 `json:"input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
	}
}

type block struct {
	Type, Text, Name string
	Input            struct {
		Command, Pattern, Path string
		File                   string `json:"file_path"`
		Notebook               string `json:"notebook_path"`
	}
}

// A limitEvent is the latest word on the plan's limits.
type limitEvent struct {
	Status, ErrorCode string
	IsUsingOverage    bool
	// line is the whole event, from which the dialect reads the window and its reset.
	line string
}

func (e limitEvent) rejected() bool { return e.Status == "rejected" || e.IsUsingOverage }

func (t *turn) handle(raw []byte, now time.Time) {
	var line streamLine
	_ = json.Unmarshal(raw, &line) // A field of an unexpected type is left zero, and the rest still counts.
	if t.session == "" && isSessionID(line.SessionID) {
		t.session = line.SessionID
		t.say(adapter.EventSession, t.session)
	}
	switch line.Type {
	case "system":
		switch line.Subtype {
		case "init":
			t.checkKey(line.APIKeySource)
		case "api_retry":
			t.retry(line)
		}
	case "stream_event":
		if line.Event.Type == "content_block_delta" {
			t.emit(adapter.Event{Kind: adapter.EventAlive})
		}
	case "assistant":
		t.answer(line)
	case "rate_limit_event":
		t.limit, t.limit.line = line.Limit, string(raw)
		if reading, err := parseLimits(string(raw), now); err == nil {
			t.emit(adapter.Event{Kind: adapter.EventReading, Reading: &reading})
		}
		if t.limit.IsUsingOverage {
			t.billed = true
			t.refuse(0, "rate_limit", "You've hit your limit, and going on would be billed as extra usage")
		}
	case "result":
		t.result(line)
	}
}

func (t *turn) say(kind adapter.EventKind, text string) {
	t.emit(adapter.Event{Kind: kind, Text: agentcli.Cut(text)})
}

// checkKey stops a plan's work when settings give Claude Code an API key, which it prefers to the plan.
func (t *turn) checkKey(source string) {
	if !t.keyAllowed && !slices.Contains([]string{"", "none", "oauth"}, source) {
		t.billed = true
		t.outcome = adapter.Outcome{End: adapter.EndFailed, Detail: "Claude Code would bill an API key (from " + source +
			") and not the plan: take the key out of its settings, or run `claude auth login`"}
	}
}

func (t *turn) retry(line streamLine) {
	delay := time.Duration(min(max(line.RetryDelayMS, 0), 1e9)) * time.Millisecond
	t.waited += delay
	switch {
	case line.RetryStatus != 0 && (t.waited > refusalPatience || t.limit.rejected()):
		t.refuse(line.RetryStatus, line.Error, "")
		if delay > longestBackoff {
			t.outcome.Refusal.Header = http.Header{"Retry-After": {strconv.Itoa(int(delay.Seconds()))}}
		}
	case t.waited > networkPatience:
		const words = "Claude Code's requests get no answer"
		t.refuse(0, line.Error, words)
		t.outcome.Fault = &quota.Fault{Class: quota.Transport, Message: words}
	default:
		t.say(adapter.EventNotice, "retrying after: "+line.Error)
	}
}

func (t *turn) answer(line streamLine) {
	message := line.Message
	if line.Error != "" {
		// Claude Code goes on by itself after the output limit, and after a subagent's error.
		if line.Subagent == "" && line.Error != "max_output_tokens" {
			t.resultDue = true
			t.refuse(0, line.Error, message.text())
		}
		return
	}
	t.waited = 0
	if message.ID == "" || !slices.Contains(t.answers, message.ID) {
		t.answers = append(t.answers[max(len(t.answers)-rememberedAnswers, 0):], message.ID)
		input := message.Usage.Input + message.Usage.CacheRead + message.Usage.CacheWrite
		t.inputTokens += input
		t.emit(adapter.Event{Kind: adapter.EventStep, Usage: quota.Usage{Calls: 1, InputTokens: input}})
	}
	if text := message.text(); text != "" && line.Subagent == "" {
		t.outcome.Text = text
		t.say(adapter.EventText, text)
	}
	for _, b := range message.Content {
		if b.Type == "tool_use" {
			t.emit(b.tool())
		}
	}
}

func (a answer) text() string {
	var text strings.Builder
	for _, b := range a.Content {
		text.WriteString(b.Text)
	}
	return text.String()
}

func (b block) tool() adapter.Event {
	event := adapter.Event{Kind: adapter.EventTool, Tool: adapter.ToolOther, Text: agentcli.Cut(cmp.Or(b.Input.Command, b.Input.Pattern))}
	if path := cmp.Or(b.Input.File, b.Input.Notebook, b.Input.Path); path != "" {
		event.Paths = []string{path}
	}
	switch b.Name {
	case "Read":
		event.Tool = adapter.ToolRead
	case "Grep", "Glob":
		event.Tool = adapter.ToolSearch
	case "Edit", "MultiEdit", "Write", "NotebookEdit":
		event.Tool = adapter.ToolEdit
	case "Bash":
		event.Tool = adapter.ToolShell
	default:
		event.Text = agentcli.Cut(b.Name)
	}
	return event
}

// result closes the turn. A vendor's refusal has the subtype "success" too, and only is_error tells.
func (t *turn) result(line streamLine) {
	t.finished = true
	rest := quota.Usage{InputTokens: -t.inputTokens, CostUSD: line.CostUSD}
	for _, used := range line.ModelUsage {
		rest.InputTokens += used.InputTokens + used.CacheReadInputTokens + used.CacheCreationInputTokens
		rest.OutputTokens += used.OutputTokens
	}
	if rest.InputTokens = max(rest.InputTokens, 0); rest != (quota.Usage{}) {
		t.emit(adapter.Event{Kind: adapter.EventStep, Usage: rest})
	}
	switch {
	case t.outcome.Refusal != nil:
		t.outcome.Refusal.Status = cmp.Or(line.Status, t.outcome.Refusal.Status)
	case !line.IsError && line.Subtype == "success":
		t.outcome.End, t.outcome.Text = adapter.EndDone, cmp.Or(line.Result, t.outcome.Text)
	case line.Status != 0 || t.limit.rejected():
		t.refuse(line.Status, "", line.Result)
	default:
		t.outcome.End = adapter.EndFailed
		t.outcome.Detail = agentcli.Cut(cmp.Or(line.Result, strings.Join(append([]string{line.Subtype}, line.Errors...), ": ")))
	}
}

// refuse ends the turn with the vendor's error, in the API's own shape. Where a limit was rejected,
// the event that said so goes with it.
func (t *turn) refuse(status int, kind, words string) {
	type apiError struct {
		Type    string `json:"type"`
		Code    string `json:"code,omitempty"`
		Message string `json:"message"`
	}
	var body struct {
		Error apiError        `json:"error"`
		Limit json.RawMessage `json:"rate_limit_info,omitempty"`
	}
	if t.limit.rejected() {
		_ = json.Unmarshal([]byte(t.limit.line), &body) // It has been read once already.
		status = cmp.Or(status, http.StatusTooManyRequests)
	}
	body.Error = apiError{Type: kind, Code: t.limit.ErrorCode, Message: agentcli.Cut(cmp.Or(words, kind))}
	data, _ := json.Marshal(body) // It holds only strings and valid JSON.
	t.outcome.End, t.outcome.Refusal = adapter.EndRefused, &quota.Reply{Model: t.model, Status: status, Body: string(data)}
}
