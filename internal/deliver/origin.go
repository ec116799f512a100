package deliver

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
)

const originFile = "task.json"

// An Origin is the entry of a task file that a run was started for.
type Origin struct {
	// File is an absolute path, and Task a [spec.Task]'s name.
	File string `json:"file"`
	Task string `json:"task"`
}

// Save keeps the origin in a run's folder, for an apply to tick.
func (o Origin) Save(runDir string) error {
	return atomicfile.WriteJSON(filepath.Join(runDir, originFile), o, 0o600)
}

func (o Origin) tick() error { return spec.Tick(o.File, o.Task) }

// originOf returns the saved origin, or else the task in the project's TASKS.md that has the run's title.
func originOf(run *folder.Run) (origin Origin, err error) {
	saved, err := run.Read(originFile)
	if err != nil {
		return origin, err
	}
	if saved != "" {
		if err := json.Unmarshal([]byte(saved), &origin); err != nil {
			return origin, fmt.Errorf("%s is damaged: %w", run.Path(originFile), err)
		}
		return origin, nil
	}
	origin = Origin{File: filepath.Join(run.Project, "TASKS.md"), Task: run.Title}
	tasks, _ := spec.ReadTasks(origin.File) // A file that cannot be read has no such task.
	if !slices.ContainsFunc(tasks, func(task spec.Task) bool { return task.Name == run.Title }) {
		return origin, exit.Errorf(exit.Usage, "run %s did not come from `route batch`, and %s has no task %q: leave out --tick", run.ID, origin.File, run.Title)
	}
	return origin, nil
}
