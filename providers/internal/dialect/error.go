// Package dialect is what the vendors' error dialects share: finding the error in a reply, reading
// its waits, and the rules that hold for every vendor.
package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/route/route/providers/internal/wire"
	"github.com/route/route/quota"
)

// An Error is a failed reply, taken apart. Its Status is that of the failure: where the reply has
// none, or says 200, it is the status that the error itself names, or zero.
type Error struct {
	quota.Reply
	// Codes are the error's codes and types in lower case, the most specific first.
	Codes   []string
	Message string

	// words is Message as Says compares it.
	words string
	// document is the JSON value that holds the error, and object is the error itself.
	document, object string
}

// maxMessage bounds the text that is searched for wording, in bytes.
const maxMessage = 8 << 10

// Find takes a reply apart. It reports false for a successful reply with no error inside.
func Find(reply quota.Reply) (Error, bool) {
	e := Error{Reply: reply}
	e.Header = http.Header{}
	for name, values := range reply.Header {
		e.Header[http.CanonicalHeaderKey(name)] = values
	}
	succeeded := reply.Status/100 == 2
	if succeeded {
		e.Status = 0
	}
	if !slices.ContainsFunc(documents(reply.Body), e.read) {
		if succeeded {
			return Error{}, false
		}
		e.Message = reply.Body
	}
	e.Message = strings.TrimSpace(e.Message[:min(len(e.Message), maxMessage)])
	e.words = strings.ToLower(strings.ReplaceAll(e.Message, "’", "'"))
	if e.Status == 0 {
		e.Status = e.namedStatus()
	}
	return e, true
}

// documents returns where a body's JSON objects start: one for each event of a stream, or else the
// first, which may follow an agent's own words or open an array.
func documents(body string) []string {
	var events []string
	for line := range strings.Lines(body) {
		if data, found := strings.CutPrefix(line, "data:"); found {
			events = append(events, data)
		}
	}
	if start := strings.IndexByte(body, '{'); start >= 0 {
		return append(events, body[start:])
	}
	return events
}

// fields are the names under which vendors put an error's code and wording.
type fields struct {
	Code       wire.Text `json:"code"`
	StatusCode wire.Text `json:"status_code"`
	Status     wire.Text `json:"status"`
	Type       wire.Text `json:"type"`
	Message    wire.Text `json:"message"`
	Msg        wire.Text `json:"msg"`
	StatusMsg  wire.Text `json:"status_msg"`
	Details    struct {
		ErrorCode wire.Text `json:"error_code"`
	} `json:"details"`
	Metadata struct {
		LimitSource wire.Text `json:"limit_source"`
		ErrorType   wire.Text `json:"error_type"`
	} `json:"metadata"`
	// Data is where opencode 1 puts the error that it passes on.
	Data struct{ Message, StatusCode wire.Text } `json:"data"`
}

// read takes the error from one JSON document, and reports whether it held one.
func (e *Error) read(document string) bool {
	object := e.errorIn(document)
	if object == "" {
		return false
	}
	var f fields
	var list []fields
	switch object[0] {
	case '"':
		_ = wire.Decode(object, &f.Code)
		_ = wire.Decode(document, &struct{ Message *wire.Text }{&f.Message})
		f.Msg = f.Code
	case '[':
		if wire.Decode(object, &list) == nil && len(list) > 0 {
			f = list[0]
		}
	default:
		_ = wire.Decode(object, &f)
	}
	e.document, e.object = document, object
	e.Message = string(cmp.Or(f.Message, f.Msg, f.StatusMsg, f.Data.Message))
	for _, code := range []wire.Text{f.Details.ErrorCode, f.Metadata.LimitSource, f.Metadata.ErrorType, f.Code, f.StatusCode, f.Status, f.Type, f.Data.StatusCode} {
		if code != "" {
			e.Codes = append(e.Codes, strings.ToLower(string(code)))
		}
	}
	return true
}

// errorIn returns the JSON of a document's error, or nothing if it has none.
func (e *Error) errorIn(document string) string {
	type holder struct{ Error json.RawMessage }
	var d struct {
		fields
		Error, Detail json.RawMessage
		Response      holder
		Choices       []holder
		BaseResp      json.RawMessage `json:"base_resp"`
		Success       *bool
	}
	if wire.Decode(document, &d) != nil {
		return ""
	}
	places := []json.RawMessage{d.Error, d.Response.Error, d.Detail}
	for _, choice := range d.Choices {
		places = append(places, choice.Error)
	}
	var base fields
	if wire.Decode(string(d.BaseResp), &base) == nil && wire.ParseNumber(string(base.StatusCode)).Value != 0 {
		places = append(places, d.BaseResp)
	}
	for _, place := range places {
		if !slices.Contains([]string{"", "null", "false", `""`, "{}", "[]"}, string(place)) {
			return string(place)
		}
	}
	// What is left is an error with no wrapper, which only the status or a mark tells from a result.
	marked := d.Type == "error" || d.Success != nil && !*d.Success
	if marked || (e.Status != 0 || d.Code != "" && d.Code != "0" && d.Code != "200") && cmp.Or(d.Message, d.Msg) != "" {
		return document
	}
	return ""
}

var statusInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|\b(?:status(?: code)?|http|api error):? )([45]\d\d)\b`)
})

// namedStatus returns the HTTP status that an error gives as its code or in its text, or zero.
func (e *Error) namedStatus() int {
	for _, code := range e.Codes {
		if status, _ := strconv.Atoi(code); 400 <= status && status < 600 {
			return status
		}
	}
	text := e.Message
	if e.document != "" && strings.HasSuffix(e.Body, e.document) {
		text = strings.TrimSuffix(e.Body, e.document) + text
	}
	if found := statusInText().FindStringSubmatch(text[:min(len(text), maxMessage)]); found != nil {
		status, _ := strconv.Atoi(found[1])
		return status
	}
	return 0
}

// Has reports whether the error carries one of the codes, given in lower case.
func (e *Error) Has(codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(e.Codes, code) })
}

// Says reports whether the message holds one of the fragments, in which * matches any text.
func (e *Error) Says(fragments ...string) bool {
	return slices.ContainsFunc(fragments, func(fragment string) bool { return quota.Match("*"+fragment+"*", e.words) })
}

// Decode reads the error's own JSON object into v, as far as it fits.
func (e *Error) Decode(v any) { _ = wire.Decode(e.object, v) }

// DecodeEnvelope reads the JSON value around the error into v, as far as it fits.
func (e *Error) DecodeEnvelope(v any) { _ = wire.Decode(e.document, v) }

var keyLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:(?:sk|tp|gh[a-z])[-_][\w-]{8,}|AIza[\w-]{20,}|eyJ[\w.-]{20,}|[0-9a-f]{32}\.\w{8,}|Bearer [\w.~+/=-]{12,})`)
})

// Summary returns the vendor's wording as one short line. Some vendors quote the key that they
// refused, so whatever looks like one is masked.
func (e *Error) Summary() string {
	const maxRunes = 300
	line := strings.Join(strings.Fields(keyLike().ReplaceAllString(e.Message, "[secret]")), " ")
	if line == "" || line[0] == '<' {
		if e.Status == 0 {
			return "an error with no message"
		}
		return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status)))
	}
	runes := []rune(line)
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes], '…')
	}
	return string(runes)
}
