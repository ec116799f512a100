package deliver

import (
	"github.com/route/route/internal/human"
	"github.com/route/route/internal/term"
)

// Print shows the result to a person.
func (r *Result) Print(p term.Printer) {
	command, done := "apply", "applied"
	if r.undo {
		command, done = "undo", "undone"
	}
	switch conflicts := human.Count(len(r.Conflicts), "conflict"); {
	case len(r.Conflicts) > 0 && !r.markers:
		p.Printf("run %s was %s: %s\n", r.ID, term.Red.Of("not "+done), conflicts)
	case len(r.Conflicts) > 0:
		p.Printf("run %s was %s, with %s for you to resolve\n", r.ID, done, term.Yellow.Of(conflicts))
	case len(r.Files) == 0:
		p.Printf("run %s has nothing left to %s in %s\n", r.ID, command, r.Project)
	default:
		p.Printf("run %s was %s in %s\n", r.ID, term.Green.Of(done), r.Project)
	}
	var rows []term.Row
	add := func(label any, text string) { rows = append(rows, term.Row{"", label, text}) }
	for _, id := range r.Earlier {
		add("first", "run "+id+", which it builds on")
	}
	for _, file := range r.Files {
		add(file.Change, file.Path)
	}
	for _, conflict := range r.Conflicts {
		add(term.Red.Of("conflict"), conflict.Path+": "+conflict.Reason)
	}
	for _, task := range r.Ticked {
		add("ticked", task)
	}
	for _, note := range r.Notes {
		add(term.Yellow.Of("note"), note)
	}
	if len(r.Conflicts) > 0 && !r.markers {
		add("next", "route "+command+" "+r.ID+" --markers")
	}
	p.Table(rows)
}
