package sentence

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutTakesTheBestPauseThatFits(t *testing.T) {
	for _, c := range []struct {
		limit int
		parts string
	}{
		{20, "Short enough."},
		{20, "One. Two is here. |Three, and more."},
		{22, "He said \"Go.\" |Then, he left for good"},
		{24, "It rose. |Dr. J. Li saw 3.14 of it"},
		{20, "A title\n\n|The text, which runs"},
		{20, "No stop here, |only a comma in it"},
		{9, "just some| words"},
		{4, "unbr|oken"},
		{8, "他说：“走。”|天黑了，回家。"},
		{6, "ab|👨‍👩‍👧c"},
		{3, "🇩🇪|🇫🇷"},
		{3, "ab|e\u0301"},
	} {
		if got := strings.Join(Cut(strings.ReplaceAll(c.parts, "|", ""), c.limit), "|"); got != c.parts {
			t.Errorf("at %d: got %q, want %q", c.limit, got, c.parts)
		}
	}
}

func FuzzCut(f *testing.F) {
	f.Add("One. Two。🦊\u200d\n\n   \xff", uint8(3))
	f.Add("", uint8(0))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		parts := Cut(text, int(limit))
		for _, part := range parts {
			if part == "" || utf8.RuneCountInString(part) > max(int(limit), 1) || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Fatalf("a part is %q", part)
			}
		}
		if strings.Join(parts, "") != text {
			t.Fatalf("the parts are %q", parts)
		}
	})
}

func BenchmarkCut(b *testing.B) {
	text := strings.Repeat("The fox ran home, as it did. ", 500_000/29)
	for b.Loop() {
		Cut(text, 10_000)
	}
}
