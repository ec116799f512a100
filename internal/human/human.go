// Package human words times, counts and commands for people, and reads times as they type them.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Span words a length of time in its two largest units: "45s", "41m", "2h 08m", "5d 3h", "5d".
func Span(d time.Duration) string {
	if d = max(d, 0); d < time.Minute-time.Second {
		return fmt.Sprintf("%ds", (d+time.Second-1)/time.Second)
	}
	switch d = d.Round(time.Minute); {
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh %02dm", d/time.Hour, d%time.Hour/time.Minute)
	case d%day < time.Hour:
		return fmt.Sprintf("%dd", d/day)
	default:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	}
}

// Compact is [Span] without the space: "2h08m".
func Compact(d time.Duration) string { return strings.ReplaceAll(Span(d), " ", "") }

// Count words a number of things: "1 call", "2 calls".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// ParseSpan reads a length of time that is not negative: "90m", "1h30m", "7d", "4w".
func ParseSpan(text string) (time.Duration, error) {
	typed := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		number, found := strings.CutSuffix(typed, suffix)
		if n, err := strconv.ParseFloat(number, 64); found && err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
			return time.Duration(n * float64(unit)), nil
		}
	}
	if d, err := time.ParseDuration(typed); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a length of time such as 90m, 24h, 7d or 4w", text)
}

// ParseSince reads the start of a period: a length of time before now, a date in UTC, an RFC 3339
// time, or "all", which is the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "all") {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	span, err := ParseSpan(text)
	if err != nil {
		return time.Time{}, fmt.Errorf(`%w, a date, or "all"`, err)
	}
	return now.Add(-span), nil
}

// ShellWord quotes text, such as an id from a vendor's list, where a shell would make more of it.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
