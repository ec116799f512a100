package quota

import "strings"

// A Scope names the models of a pool that a window or a breaker applies to. It is a pattern over
// the model's name without its provider, in any letter case, where * matches any text.
type Scope string

// Scopes with a meaning of their own.
const (
	// ScopePool is every model of the pool.
	ScopePool Scope = ""
	// ScopeNone limits something other than model calls, such as web searches.
	ScopeNone Scope = "-"
)

// Covers reports whether the model, named without its provider, is in the scope.
func (s Scope) Covers(model string) bool {
	return s == ScopePool || s != ScopeNone && Match(string(s), model)
}

// Match reports whether text fits pattern, in any letter case. A * matches any text, slashes too.
func Match(pattern, text string) bool {
	pattern, text = strings.ToLower(pattern), strings.ToLower(text)
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return part == text
	}
	text, found := strings.CutPrefix(text, part)
	for found {
		if part, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(text, part)
		}
		_, text, found = strings.Cut(text, part)
	}
	return false
}
