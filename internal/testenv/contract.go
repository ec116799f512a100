package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Contract holds facts about the public surface, one a line, to those in testdata/contract/NAME.txt.
// A recorded fact that is gone breaks users' programs, and fails. So does a new one that is not yet
// recorded, until `make contract` adds it. Nothing ever takes a line out.
func Contract(t testing.TB, name string, facts []string) {
	t.Helper()
	file := filepath.Join(Root(), "testdata", "contract", name+".txt")
	data, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	if gone := without(recorded, facts); len(gone) > 0 {
		t.Errorf("promised in %s.txt, and now gone:\n%s", name, strings.Join(gone, "\n"))
	}
	added := without(facts, recorded)
	if len(added) > 0 && os.Getenv("RECORD_CONTRACT") == "" {
		t.Errorf("new, and promised for good once `make contract` has recorded it:\n%s", strings.Join(added, "\n"))
	} else if len(added) > 0 {
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		Must(t, os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
}

// without returns the lines that others lacks, sorted and each once.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

// Leaves calls visit for each value in decoded JSON, with its path. A list's items share the path
// "list[]", and lists and objects are visited before what they hold.
func Leaves(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			Leaves(fmt.Sprint(path, ".", key), item, visit)
		}
	case []any:
		for _, item := range value {
			Leaves(path+"[]", item, visit)
		}
	}
}
