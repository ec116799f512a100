package dialect

import (
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/route/route/providers/internal/wire"
)

// First returns the first of the instants that lies after the reply, or the zero time.
func (e *Error) First(instants ...time.Time) time.Time {
	for _, instant := range instants {
		if instant.After(e.At) {
			return instant.UTC()
		}
	}
	return time.Time{}
}

// Stated returns when the reply says that the fault ends, in the ways that all vendors share: an
// instant in the message, else a header's wait, else a wait in the message.
func (e *Error) Stated() time.Time {
	return e.First(e.instantInText(), e.RetryAfter(), e.WaitInText())
}

// RetryAfter returns the end of the wait that the headers ask for. A wait of zero is no hint.
func (e *Error) RetryAfter() time.Time {
	value := e.Header.Get("Retry-After")
	date, _ := http.ParseTime(value)
	return e.First(
		wire.After(e.At, e.Number("Retry-After-Ms").Times(time.Millisecond)),
		wire.After(e.At, wire.ParseNumber(value).Times(time.Second)),
		date,
	)
}

// Number returns the value of a numeric header.
func (e *Error) Number(header string) wire.Number { return wire.ParseNumber(e.Header.Get(header)) }

var instantText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:resets?|again|retry|until)(?i: at| on| after)?:? (\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)
})

func (e *Error) instantInText() time.Time {
	if found := instantText().FindStringSubmatch(e.Message); found != nil {
		return wire.Text(found[1]).Time()
	}
	return time.Time{}
}

var (
	waitLead = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:resets?|again|retry) (?:in|after) `)
	})
	waitPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:,? (?:and )?)?(\d+(?:\.\d+)?) ?([a-z]+)`)
	})
)

// WaitInText returns the end of a wait such as "try again in 840ms" or "Resets in 2hr 15min".
func (e *Error) WaitInText() time.Time {
	lead := waitLead().FindStringIndex(e.words)
	if lead == nil {
		return time.Time{}
	}
	const maxParts = 4
	var wait time.Duration
	rest := e.words[lead[1]:]
	for range maxParts {
		part := waitPart().FindStringSubmatch(rest)
		if part == nil {
			break
		}
		wait += wire.ParseNumber(part[1]).Times(unitNamed(part[2]))
		rest = rest[len(part[0]):]
	}
	return wire.After(e.At, wait)
}

func unitNamed(name string) time.Duration {
	switch name {
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return wire.Day
	}
	return 0
}
