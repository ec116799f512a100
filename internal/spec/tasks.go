package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/textfile"
)

// MaxTasks is the most tasks, open or not, that a task file may have.
const MaxTasks = 5000

// A Status is how far a task has come. Any other than these two, such as "blocked", is as the user wrote it.
type Status string

// The statuses that route acts on.
const (
	Open Status = "open"
	Done Status = "done"
)

// A Task is one entry of a task file.
type Task struct {
	// Name is its title, with " (2)" and so on where titles repeat. It finds the task again after lines have moved.
	Name   string
	Line   int
	Status Status

	// body is its own text. notes is what the headings above it say for all their tasks, the nearest last.
	body  string
	notes []*note
	// tick is the edit that marks it done.
	tick edit
}

// A note is the text between a heading and its first task.
type note struct {
	level int
	text  strings.Builder
}

// An edit replaces the bytes from..to of a line, as scan gives it.
type edit struct {
	line     line
	from, to int
	text     string
}

// Spec returns the task as a worker gets it. Where it has no check or lists of its own, it has those
// of the notes above it.
func (t Task) Spec() Spec {
	s := Parse(t.body)
	for _, note := range slices.Backward(t.notes) {
		text := strings.TrimSpace(note.text.String())
		if text == "" {
			continue
		}
		shared := Parse(text)
		s.Text += "\n## Notes for this and other tasks\n\n" + text + "\n"
		s.Verify = cmp.Or(s.Verify, shared.Verify)
		s.StartHere, s.OffLimits = append(s.StartHere, shared.StartHere...), append(s.OffLimits, shared.OffLimits...)
		if len(s.Files) == 0 {
			s.Files = shared.Files
		}
	}
	return s
}

// ReadTasks parses the task file at path. A file with no task in it is a usage error.
func ReadTasks(path string) ([]Task, error) {
	text, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	switch tasks := parseTasks(text); {
	case len(tasks) == 0:
		return nil, exit.Errorf(exit.Usage, `%s has no tasks: write each as "- [ ] what to do", or as a heading with "Status: open" beneath it`, path)
	case len(tasks) > MaxTasks:
		return nil, exit.Errorf(exit.Usage, "%s has %d tasks, over the limit of %d: move some to another file", path, len(tasks), MaxTasks)
	default:
		return tasks, nil
	}
}

var (
	boxPattern          = lazy(`^\s*(?:(?:#{1,6}|[-*+•]|\d+[.)])\s*)?(\[\s*(\S?)\s*\])\s*([^(:\s].*|\([^)]*\)\s+\S.*)$`)
	inlineVerifyPattern = lazy(`(?i)[\s,;|–—-]+(\(?)\*{0,2}verify\*{0,2}:\*{0,2}\s*(.+)$`)
)

// parseTasks finds tasks in three forms: a checkbox, a heading or list item with a status line, and a row of a
// table with a status column.
func parseTasks(text string) []Task {
	var tasks []Task
	notes := []*note{{}}
	for rest := scan(text); len(rest) > 0; {
		l := rest[0]
		for l.level > 0 && notes[len(notes)-1].level >= l.level {
			notes = notes[:len(notes)-1]
		}
		found, used := checkboxTask(rest)
		if used == 0 {
			found, used = statusTask(rest)
		}
		if used == 0 {
			found, used = tableTasks(rest)
		}
		for _, task := range found {
			task.notes = slices.Clone(notes)
			tasks = append(tasks, task)
		}
		if used == 0 && l.level > 0 {
			notes = append(notes, &note{level: l.level})
		} else if used == 0 {
			notes[len(notes)-1].text.WriteString(l.text + "\n")
		}
		rest = rest[max(used, 1):]
	}
	taken := map[string]int{}
	for i, task := range tasks {
		for taken[tasks[i].Name]++; taken[tasks[i].Name] > 1; taken[tasks[i].Name]++ {
			tasks[i].Name = fmt.Sprintf("%s (%d)", tasks[i].Name, taken[tasks[i].Name])
		}
		tasks[i].body = strings.TrimSpace(task.body) + "\n"
	}
	return tasks
}

func isItem(l line) bool { return l.prose() && bulletPattern().MatchString(l.text) }
func hasBox(l line) bool { return l.prose() && boxPattern().MatchString(l.text) }

// checkboxTask reads the task that starts on the first line, and says how many lines it has. Boxes
// indented beneath it are its steps, not tasks.
func checkboxTask(lines []line) (_ []Task, used int) {
	first := lines[0]
	if !hasBox(first) {
		return nil, 0
	}
	at := boxPattern().FindStringSubmatchIndex(first.text)
	mark, name := first.text[at[4]:at[5]], strings.TrimSpace(first.text[at[6]:])
	body := until(lines[1:], func(l line) bool {
		if first.level > 0 {
			return l.level > 0 && (l.level <= first.level || hasBox(l))
		}
		return l.level > 0 && l.indent() <= first.indent() || hasBox(l) && l.indent() < first.indent()+2
	})
	text := dedent(body)
	if at := inlineVerifyPattern().FindStringSubmatchIndex(name); at != nil {
		check := name[at[4]:]
		if at[3] > at[2] {
			check = strings.TrimSuffix(check, ")")
		}
		name, text = name[:at[0]], text+"\nverify: "+check
	}
	status := Status("[" + mark + "]")
	if known := statusOf(mark); known == Open || known == Done {
		status = known
	}
	return []Task{{Name: name, Line: first.number, Status: status, body: "# " + name + "\n\n" + text,
		tick: edit{first, at[2], at[3], "[x]"}}}, 1 + len(body)
}

// statusTask is as checkboxTask, for a heading or a list item that has one status line, of its own.
func statusTask(lines []line) (_ []Task, used int) {
	first := lines[0]
	var body []line
	if first.level > 0 {
		body = until(lines[1:], func(l line) bool { return l.level > 0 && l.level <= first.level })
	} else if isItem(first) {
		body = until(lines[1:], func(l line) bool { return !l.blank() && l.indent() <= first.indent() })
	}
	isStatus := func(l line) bool { name, rest := l.label(); return name == labelStatus && rest != "" }
	at := slices.IndexFunc(body, isStatus)
	if at < 0 || slices.ContainsFunc(body[at+1:], isStatus) {
		return nil, 0
	}
	_, word := body[at].label()
	status := statusOf(word)
	for _, l := range body[:at] {
		if name, _ := l.label(); l.level > 0 && name == "" || (hasBox(l) || isItem(l)) && l.indent() < body[at].indent() {
			return nil, 0 // The status is that of a smaller task.
		}
	}
	if first.level == 1 && status != Open && slices.ContainsFunc(body, hasBox) {
		return nil, 0 // The status is the whole document's.
	}
	from := strings.LastIndex(body[at].text, word)
	return []Task{{Name: first.content(), Line: first.number, Status: status,
		body: "# " + first.content() + "\n" + dedent(slices.Concat(body[:at], body[at+1:])),
		tick: edit{body[at], from, from + len(word), doneLike(word)}}}, 1 + len(body)
}

// until returns the lines before the first that ends them.
func until(lines []line, ends func(line) bool) []line {
	if end := slices.IndexFunc(lines, ends); end >= 0 {
		return lines[:end]
	}
	return lines
}

// dedent joins lines, without the indent of the first.
func dedent(lines []line) string {
	var text strings.Builder
	var indent string
	if first := slices.IndexFunc(lines, func(l line) bool { return !l.blank() }); first >= 0 {
		indent = strings.TrimSuffix(lines[first].text, strings.TrimLeft(lines[first].text, " \t"))
	}
	for _, l := range lines {
		text.WriteString(strings.TrimPrefix(l.text, indent) + "\n")
	}
	return text.String()
}

func statusOf(text string) Status {
	word := strings.ToLower(strings.Trim(text, " \t*_`.[]✅⬜☐\ufe0f"))
	word, _, _ = strings.Cut(word, " (")
	switch word {
	case "":
		if strings.Contains(text, "✅") {
			return Done
		}
		return Open
	case "open", "todo", "to do", "to-do", "pending", "new", "ready", "not started":
		return Open
	case "x", "✓", "✔", "done", "complete", "completed", "closed", "finished":
		return Done
	}
	return Status(word)
}

// doneLike returns the word for done in the manner of an open status.
func doneLike(open string) string {
	switch {
	case strings.HasPrefix(open, "[") && strings.Trim(open, "[ ]") == "":
		return "[x]"
	case open != strings.ToLower(open) && open == strings.ToUpper(open):
		return "DONE"
	case open != strings.ToLower(open):
		return "Done"
	}
	return "done"
}
