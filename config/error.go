package config

import (
	"fmt"
	"slices"
	"strings"
)

// An Error is a fault in the settings, which the user can mend.
type Error struct {
	// Source is the file or the variable that holds the fault.
	Source string
	// Key is the dotted key, or empty when the source as a whole is at fault.
	Key string
	// Problem says what is wrong and, where it can, what would be right.
	Problem string

	cause error
}

func (e *Error) Error() string {
	if e.Key == "" {
		return e.Source + ": " + e.Problem
	}
	return e.Source + ": " + e.Key + ": " + e.Problem
}

// Unwrap returns the system's error, for a file that could not be read.
func (e *Error) Unwrap() error { return e.cause }

// oneOf returns value, or an error that names the nearest valid one.
func oneOf(kind, value string, valid []string) (string, error) {
	if slices.Contains(valid, value) {
		return value, nil
	}
	return "", fmt.Errorf("unknown %s %q%s", kind, value, suggest(value, valid))
}

// suggest ends a message with the valid word that is nearest to word, and then all of them.
func suggest(word string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	word = strings.ToLower(word[:min(len(word), 64)])
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(word, a) - distance(word, b) })
	return fmt.Sprintf("; did you mean %q? (valid: %s)", nearest, strings.Join(valid, ", "))
}

// distance counts the edits between two words. A part of a word, such as "reserve" of
// "reserve_pct", is one edit from it.
func distance(a, b string) int {
	if min(len(a), len(b)) >= 3 && (strings.Contains(a, b) || strings.Contains(b, a)) {
		return 1
	}
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
