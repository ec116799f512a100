// Package audit reads a job's patch for the signs of work that only looks done. It calls no model, and
// its flags are hints for the reviewer and the user: they decide nothing.
package audit

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
)

// A Kind is what a flag is about.
type Kind string

// The kinds of flag.
const (
	OutsideSpec  Kind = "outside_spec"
	OffLimits    Kind = "off_limits"
	TaskFile     Kind = "task_file"
	TestDeleted  Kind = "test_deleted"
	TestWeakened Kind = "test_weakened"
	Stub         Kind = "stub"
	Todo         Kind = "todo"
)

// A Flag is one thing to look at.
type Flag struct {
	Kind Kind   `json:"kind"`
	Path string `json:"path"`
	// Line is in the changed file, and 0 where the flag is about all of it.
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (f Flag) String() string {
	if f.Line == 0 {
		return f.Path + ": " + f.Text
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Text)
}

// A file gets at most this many flags of one kind, so that a generated file cannot bury the rest.
const maxPerFile = 5

// Check returns the flags of a patch, file by file, and never nil. The job's folder, which the spec's
// paths are relative to, lies at prefix in the patch's.
func Check(files []patch.File, task spec.Spec, prefix string) []Flag {
	changes := make([]change, len(files))
	moved := movedLines{}
	for i, file := range files {
		changes[i] = changeOf(file)
		moved.note(changes[i])
	}
	flags := []Flag{}
	for _, c := range changes {
		flags = append(flags, capped(slices.Concat(scope(c.File, task, prefix), tests(c, moved), leftovers(c, moved)))...)
	}
	return flags
}

func scope(file patch.File, task spec.Spec, prefix string) (flags []Flag) {
	for _, name := range slices.Compact([]string{file.Old, file.New}) {
		relative, err := filepath.Rel(filepath.Clean(prefix), name)
		switch relative = filepath.ToSlash(relative); {
		case name == "" || err != nil:
		case spec.IsTaskFile(name):
			flags = append(flags, Flag{TaskFile, name, 0, "the worker touched the task list, which is yours alone to edit"})
		case task.OffLimits.Match(relative):
			flags = append(flags, Flag{OffLimits, name, 0, "changed, though the spec puts it off limits"})
		case len(task.Files) > 0 && !task.Files.Match(relative):
			flags = append(flags, Flag{OutsideSpec, name, 0, "outside the spec's list of files"})
		case len(task.Files) == 0 && strings.HasPrefix(relative, "../"):
			flags = append(flags, Flag{OutsideSpec, name, 0, "outside the job's folder"})
		}
	}
	return flags
}

func capped(flags []Flag) []Flag {
	var kept []Flag
	counts, last := map[Kind]int{}, map[Kind]int{}
	for _, flag := range flags {
		if counts[flag.Kind]++; counts[flag.Kind] <= maxPerFile {
			last[flag.Kind], kept = len(kept), append(kept, flag)
		}
	}
	for kind, count := range counts {
		if count > maxPerFile {
			kept[last[kind]].Text += fmt.Sprintf(" (and %d more in this file)", count-maxPerFile)
		}
	}
	return kept
}

// A line is an added or removed line, trimmed, with the number that it has or would have in the new file.
type line struct {
	number int
	text   string
}

func (l line) quoted() string { return term.Line(l.text, 100) }

// A change is a file's patch as two lists of lines.
type change struct {
	patch.File
	added, removed []line
}

func changeOf(file patch.File) change {
	c := change{File: file}
	for _, hunk := range file.Hunks {
		number := hunk.NewLine
		for _, text := range hunk.Lines {
			l := line{number, strings.TrimSpace(text[1:])}
			switch text[0] {
			case '+':
				c.added, number = append(c.added, l), number+1
			case '-':
				c.removed = append(c.removed, l)
			case ' ':
				number++
			}
		}
	}
	return c
}

// movedLines counts each line's additions less its removals over the whole patch. A line that was only
// moved or indented comes to zero, and is no news.
type movedLines map[string]int

func (m movedLines) note(c change) {
	for _, l := range c.added {
		m[l.text]++
	}
	for _, l := range c.removed {
		m[l.text]--
	}
}

func (m movedLines) isNew(l line) bool  { return m[l.text] > 0 }
func (m movedLines) isGone(l line) bool { return m[l.text] < 0 }

// lazy compiles a pattern at its first use, so that it costs nothing at start-up.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
