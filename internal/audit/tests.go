package audit

import (
	"fmt"
	"slices"
	"strings"
)

// These know the usual frameworks of Go, Python, JavaScript, Rust, Java, C#, Ruby and C++.
var (
	testFilePattern = lazy(`(^|/)(tests?|__tests__|spec|e2e)/|(^|/)test_[^/]*$|(^|/)tests?\.\w+$|[._-](tests?|spec)\.\w+$|\wTests?\.\w+$`)
	// testPattern's one matching group is the test's name, or its marker where the name is on another line.
	testPattern = lazy(`^func (?:\(.*?\) )?((?:Test|Fuzz)\w*)\(|^(?:async )?def (test\w*)|^(?:it|test)(?:\.\w+)?[( ]\s*["'` + "`" + `](.+?)["'` + "`" + `]|` +
		`^(#\[(?:\w+::)?test\]|@Test\b|\[(?:Fact|Test)\])|^TEST(?:_[FP])?\((.+?)\)`)
	assertionPattern = lazy(`\b[tbf]\.(?:Error|Fatal|Fail)\w*\(|\b(?i:assert)\w*[ (.!]|\brequire\.[A-Z]|\bexpect[ (]|\b(?:EXPECT|REQUIRE|CHECK)\w*\(|\.should\b|\bpytest\.raises\b`)
	skipPattern      = lazy(`\b[tbf]\.Skip(?:f|Now)?\(|\bpytest\.(?:mark\.)?(?:skip|xfail)|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(|` +
		`\b(?:it|test|describe)\.(?:skip|only|todo)\b|^x(?:it|test|describe)[( ]|#\[ignore|@(?:Disabled|Ignore)\b|\bGTEST_SKIP\b|^//go:build ignore`)
	vacuousPattern = lazy(`(?i)\bassert\w*[ (!]+true\)?;?$|\bassert\.(?:ok|true)\((?:t, )?true\)|\bexpect\(true\)|\bor true$|^if false\b`)
	commentPattern = lazy(`^(?://|/\*|# |-- )`)
)

func tests(c change, moved movedLines) (flags []Flag) {
	// Rust keeps its tests beside the code.
	if !testFilePattern().MatchString(c.Old) && !testFilePattern().MatchString(c.New) && !strings.HasSuffix(c.Path(), ".rs") {
		return nil
	}
	if testFilePattern().MatchString(c.Old) {
		if c.New == "" && (len(c.removed) == 0 || slices.ContainsFunc(c.removed, moved.isGone)) {
			return []Flag{{TestDeleted, c.Old, 0, "a test file was deleted"}}
		}
		if c.New != "" && !testFilePattern().MatchString(c.New) {
			return []Flag{{TestDeleted, c.New, 0, "a test file was renamed from " + c.Old + ", and may no longer run"}}
		}
	}
	for _, l := range c.added {
		switch {
		case !moved.isNew(l):
		case skipPattern().MatchString(l.text):
			flags = append(flags, Flag{TestWeakened, c.Path(), l.number, "test weakened, by a skip: " + l.quoted()})
		case vacuousPattern().MatchString(l.text):
			flags = append(flags, Flag{TestWeakened, c.Path(), l.number, "test weakened, by a check that cannot fail: " + l.quoted()})
		}
	}
	if deleted := deletedTests(c, moved); len(deleted) > 0 {
		return append(flags, deleted...)
	}
	return append(flags, lostAssertions(c, moved)...)
}

func testName(l line) string {
	if match := testPattern().FindStringSubmatch(l.text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// deletedTests names the tests that are gone. One whose first line alone was replaced was renamed.
func deletedTests(c change, moved movedLines) (flags []Flag) {
	kept, renamedAt, removedAt := map[string]bool{}, map[int]bool{}, map[int]int{}
	for _, l := range c.added {
		if name := testName(l); name != "" {
			kept[name], renamedAt[l.number] = true, true
		}
	}
	for _, l := range c.removed {
		removedAt[l.number]++
	}
	for _, l := range c.removed {
		name := testName(l)
		if name != "" && moved.isGone(l) && !kept[name] && (!renamedAt[l.number] || removedAt[l.number] > 1) {
			flags = append(flags, Flag{TestDeleted, c.Path(), l.number, "a test was deleted: " + line{text: name}.quoted()})
		}
	}
	return flags
}

func lostAssertions(c change, moved movedLines) []Flag {
	asserts := func(l line) bool {
		return assertionPattern().MatchString(l.text) && !commentPattern().MatchString(l.text)
	}
	var gone []line
	for _, l := range c.removed {
		if asserts(l) && moved.isGone(l) {
			gone = append(gone, l)
		}
	}
	lost := len(gone)
	for _, l := range c.added {
		if asserts(l) && moved.isNew(l) {
			lost--
		}
	}
	if lost <= 0 {
		return nil
	}
	return []Flag{{TestWeakened, c.Path(), gone[0].number, fmt.Sprintf("test weakened, with %d fewer of its assertions, such as: %s", lost, gone[0].quoted())}}
}
