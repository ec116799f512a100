package family

import "strings"

// A modelID is an id taken apart, in lower case: provider/path.../name.
type modelID struct {
	provider string
	// path holds whatever stands between provider and name: authors, hosts, regions, accounts.
	path []string
	name []string // as words
}

func parseID(id string) modelID {
	parts := strings.FieldsFunc(strings.ToLower(strings.TrimSpace(id)), func(r rune) bool { return r == '/' })
	var model modelID
	if last := len(parts) - 1; last >= 0 {
		model.name, parts = words(parts[last]), parts[:last]
	}
	if len(parts) > 0 {
		model.provider, model.path = parts[0], parts[1:]
	}
	return model
}

// author is the part just before the name, unless that is the provider.
func (m modelID) author() string {
	if len(m.path) == 0 {
		return ""
	}
	return m.path[len(m.path)-1]
}

// words splits lower-case text into runs of letters and runs of digits, so that "qwen3.5-27b" and
// "qwen_3_5:27b" read alike. Rules match whole words, which keeps "ling" out of "inkling".
func words(text string) []string {
	found := make([]string, 0, 12)
	for start, end := 0, 0; start < len(text); start = end {
		kind := kindOf(text[start])
		for end < len(text) && kindOf(text[end]) == kind {
			end++
		}
		if kind != separator {
			found = append(found, text[start:end])
		}
	}
	return found
}

// squash drops separators, so that "z-ai", "z.ai" and "zai" are one name.
func squash(text string) string { return strings.Join(words(text), "") }

type byteKind int

const (
	separator byteKind = iota
	letter
	digit
)

func kindOf(b byte) byteKind {
	switch {
	case 'a' <= b && b <= 'z', b >= 0x80:
		return letter
	case '0' <= b && b <= '9':
		return digit
	}
	return separator
}
