// Package wire decodes the loosely typed values in vendors' replies. What is missing, null or of
// the wrong kind is unknown, never zero.
package wire

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Decode reads the first JSON value of text into v. A field of an unexpected type is left unset,
// so that a vendor's change to one field does not lose the others.
func Decode(text string, v any) error {
	err := json.NewDecoder(strings.NewReader(text)).Decode(v)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}

// Text is a JSON string, or the digits of a JSON number. Any other value is empty.
type Text string

// UnmarshalJSON accepts any value.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	if ParseNumber(string(data)).Known {
		*t = Text(data)
	}
	return nil
}

// Time reads RFC 3339, or a bare date as its midnight in UTC. Anything else is the zero time.
func (t Text) Time() time.Time {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, string(t)); err == nil {
			return Number{float64(at.UnixMilli()), true}.UnixMilli()
		}
	}
	return time.Time{}
}

// Instant reads RFC 3339, or else seconds since the epoch.
func (t Text) Instant() time.Time {
	if seconds := ParseNumber(string(t)); seconds.Known {
		return seconds.Unix()
	}
	return t.Time()
}

// A Number is a JSON number, or a string that holds one.
type Number struct {
	Value float64
	Known bool
}

// largest is far above any vendor's count, and keeps all arithmetic on numbers finite.
const largest = 1e18

// ParseNumber reads a decimal number.
func ParseNumber(text string) Number {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || math.Abs(value) > largest {
		return Number{}
	}
	return Number{value, true}
}

// UnmarshalJSON accepts any value.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = ParseNumber(strings.Trim(string(data), `"`))
	return nil
}

// Or returns n if it is known, and else other.
func (n Number) Or(other Number) Number {
	if n.Known {
		return n
	}
	return other
}

// Minus returns the difference, which is known when both numbers are.
func (n Number) Minus(other Number) Number {
	return Number{n.Value - other.Value, n.Known && other.Known}
}

// Over returns n as a fraction of a whole, which is unknown unless the whole is above zero.
func (n Number) Over(whole Number) Number {
	if !n.Known || !whole.Known || whole.Value < 1/largest {
		return Number{}
	}
	return Number{n.Value / whole.Value, true}
}

// Percent turns a number on the scale 0 to 100 into a fraction.
func (n Number) Percent() Number { return Number{n.Value / 100, n.Known} }

// Rest turns the fraction that is left into the fraction that is used.
func (n Number) Rest() Number { return Number{1 - n.Value, n.Known} }

// Unix reads seconds since the epoch.
func (n Number) Unix() time.Time { return Number{n.Value * 1000, n.Known}.UnixMilli() }

// UnixMilli reads milliseconds since the epoch. Vendors send 0 for no time, so that is the zero
// time, as is anything past the year 2200.
func (n Number) UnixMilli() time.Time {
	const year2200 = 7258118400000
	if !n.Known || n.Value <= 0 || n.Value > year2200 {
		return time.Time{}
	}
	return time.UnixMilli(int64(n.Value)).UTC()
}

// Times returns n units of time. It is zero unless that is a span of up to ten years.
func (n Number) Times(unit time.Duration) time.Duration {
	const longest = 10 * 365 * 24 * time.Hour
	span := n.Value * float64(unit)
	if !n.Known || span <= 0 || span > float64(longest) {
		return 0
	}
	return time.Duration(math.Round(span))
}
