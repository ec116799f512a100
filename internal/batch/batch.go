package batch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/route/route/internal/deliver"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/spec"
)

// MaxOpen is the most open tasks that one batch takes.
const MaxOpen = 500

// A Batch is the open tasks of a task file, and what came of them. Its lists are never nil.
type Batch struct {
	File     string    `json:"file"`
	Tasks    []*Item   `json:"tasks"`
	Notes    []string  `json:"notes"`
	ExitCode exit.Code `json:"exit_code"`

	// checks are the tasks' own verify: lines, in their order.
	checks []string
}

// Read prepares a job with the options for each open task of the file. It never writes the file.
func Read(file string, options run.Options) (*Batch, error) {
	tasks, err := spec.ReadTasks(file)
	if err != nil {
		return nil, err
	}
	if file, err = filepath.Abs(file); err != nil {
		return nil, err
	}
	b := &Batch{File: file, Tasks: []*Item{}, Notes: []string{}}
	var touches []spec.Paths
	for _, task := range tasks {
		switch {
		case task.Status == spec.Done:
		case task.Status != spec.Open:
			b.Notes = append(b.Notes, fmt.Sprintf("%q on line %d is left out: its status is %q, not open", task.Name, task.Line, task.Status))
		case len(b.Tasks) == MaxOpen:
			return nil, exit.Errorf(exit.Usage, "%s has over %d open tasks: move some to another file", file, MaxOpen)
		default:
			s := task.Spec()
			options.Task = s.Text
			b.Tasks = append(b.Tasks, &Item{Name: task.Name, options: options, origin: &deliver.Origin{File: file, Task: task.Name}})
			b.checks, touches = append(b.checks, s.Verify), append(touches, s.Touches())
		}
	}
	for i, lane := range lanes(touches) {
		b.Tasks[i].Lane = lane
	}
	return b, nil
}

// lanes gives one number to the tasks that share files, directly or through another task.
func lanes(touches []spec.Paths) []int {
	lane := make([]int, len(touches))
	count := 0
	for first := range touches {
		if lane[first] != 0 {
			continue
		}
		count++
		lane[first] = count
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			for other := range touches {
				if lane[other] == 0 && touches[queue[0]].Overlaps(touches[other]) {
					lane[other], queue = count, append(queue, other)
				}
			}
		}
	}
	return lane
}

// Checks returns the distinct commands of the tasks' verify: lines. None runs before [Batch.Trust].
func (b *Batch) Checks() (checks []string) {
	for _, check := range b.checks {
		if check != "" && !slices.Contains(checks, check) {
			checks = append(checks, check)
		}
	}
	return checks
}

// Trust has each task pass its own check, besides any that the options give for all.
func (b *Batch) Trust() {
	for i, item := range b.Tasks {
		item.options.Verify = spec.AllOf(b.checks[i], item.options.Verify)
	}
}

// Plan says who would take the first task as things stand, and holds nothing. Later tasks are placed
// when their turn comes, on the quota that is left then.
func (b *Batch) Plan(ctx context.Context, runner *run.Runner) (err error) {
	if len(b.Tasks) > 0 {
		b.Tasks[0].Plan, err = runner.Plan(ctx, b.Tasks[0].options)
	}
	return err
}

// Run runs the tasks, as [Schedule.Run] does.
func (b *Batch) Run(ctx context.Context, schedule Schedule) error {
	if err := schedule.Run(ctx, b.Tasks); err != nil {
		return err
	}
	b.ExitCode = exitCode(b.Tasks)
	b.noteSharedFiles()
	return nil
}

// noteSharedFiles warns of tasks that ran side by side, and turned out to change one file.
func (b *Batch) noteSharedFiles() {
	changedBy := map[string]*Item{}
	for _, item := range b.Tasks {
		if !item.Accepted() {
			continue
		}
		warned := false
		for _, file := range item.Run.Files {
			if other := changedBy[file.Path]; other != nil && other.Lane != item.Lane && !warned {
				warned = true
				b.Notes = append(b.Notes, fmt.Sprintf("%q and %q both changed %s, so applying them may conflict: name it in both tasks to have them run in turn",
					other.Name, item.Name, file.Path))
			}
			changedBy[file.Path] = item
		}
	}
}
