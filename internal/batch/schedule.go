// Package batch runs several jobs side by side, each in its own worktree: the open tasks of a task
// file, or one task on several models.
package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/route/route/internal/deliver"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/router"
)

// An Item is one job of a batch or a trial.
type Item struct {
	// Name is the task's, or in a trial the model's.
	Name string `json:"name"`
	// Lane is shared by the items that run in turn. It counts from 1.
	Lane int `json:"lane"`
	// Plan is who was to do it, or nil where nobody could.
	Plan *run.Plan `json:"plan"`
	// Run is nil for an item that did not start, and Problem then says why.
	Run     *folder.Record `json:"run"`
	Problem string         `json:"problem"`
	// After is the run whose result it started from, or empty.
	After string `json:"after"`

	options run.Options
	origin  *deliver.Origin
	// err is why it did not start.
	err error
}

func (i *Item) refuse(err error) { i.err, i.Problem = err, err.Error() }

// Accepted reports whether the item ran and its work was accepted.
func (i *Item) Accepted() bool { return i.Run != nil && i.Run.Accepted }

// A Schedule says how items are run.
type Schedule struct {
	Runner *run.Runner
	// Width is the most jobs at a time.
	Width int
	// Changed is told of an item that has started, ended or been given up, from one goroutine.
	Changed func(*Item)
}

// Run sees the items through, in order. An item waits for the earlier ones of its lane, and starts from the
// last of them that was accepted. One that finds no quota waits for as long as another holds some.
// The end of ctx stops the jobs. Where no item started, Run returns the first one's error.
func (s Schedule) Run(ctx context.Context, items []*Item) error {
	state := progress{Schedule: s, waiting: slices.Clone(items), busy: map[int]bool{}, accepted: map[int]string{}, ended: make(chan ending)}
	for state.startAll(ctx); len(state.busy) > 0; state.startAll(ctx) {
		end := <-state.ended
		delete(state.busy, end.item.Lane)
		if end.item.Run = end.record; end.record.Accepted {
			state.accepted[end.item.Lane] = end.record.ID
		}
		s.Changed(end.item)
	}
	if len(items) > 0 && !slices.ContainsFunc(items, func(item *Item) bool { return item.Run != nil }) {
		return items[0].err
	}
	return nil
}

type progress struct {
	Schedule
	waiting []*Item
	// busy holds the lanes with a job under way, and accepted each lane's last accepted run.
	busy     map[int]bool
	accepted map[int]string
	ended    chan ending
	started  bool
}

type ending struct {
	item   *Item
	record *folder.Record
}

// startAll starts what can start now. While nothing is under way, it leaves nothing waiting.
func (p *progress) startAll(ctx context.Context) {
	var full bool
	p.waiting = slices.DeleteFunc(p.waiting, func(item *Item) bool {
		if full || len(p.busy) >= p.Width || p.busy[item.Lane] {
			return false
		}
		err := p.start(ctx, item)
		if _, refused := errors.AsType[*router.Refusal](err); refused && len(p.busy) > 0 {
			full = true
			return false
		}
		if err != nil {
			item.refuse(err)
		}
		if p.started {
			p.Changed(item)
		}
		return true
	})
}

func (p *progress) start(ctx context.Context, item *Item) error {
	if ctx.Err() != nil {
		return exit.Errorf(exit.CutOff, "interrupted before it began")
	}
	options := item.options
	options.Worktree, options.After = true, p.accepted[item.Lane]
	job, err := p.Runner.Begin(ctx, options)
	if err != nil {
		return err
	}
	item.Run, item.Plan, item.After = new(job.Record()), job.Plan(), options.After
	if item.origin != nil {
		if err := item.origin.Save(item.Run.Dir); err != nil {
			item.Problem = "its task cannot be ticked: " + err.Error()
		}
	}
	p.busy[item.Lane], p.started = true, true
	go func() {
		record, _ := job.Run(ctx) // The record's reason holds the error.
		p.ended <- ending{item, record}
	}()
	return nil
}

// exitCode is the worst of the items' codes: an error, then a cut-off, then work that was not accepted.
// An item that found no quota counts as cut off, since others have spent some.
func exitCode(items []*Item) exit.Code {
	rank := []exit.Code{exit.OK, exit.NotAccepted, exit.CutOff, exit.Failure}
	worst := 0
	for _, item := range items {
		code := exit.Of(item.err)
		switch {
		case item.Run != nil:
			code = item.Run.ExitCode
		case code == exit.NoDelegate:
			code = exit.CutOff
		case code == exit.Usage:
			code = exit.Failure
		}
		worst = max(worst, slices.Index(rank, code))
	}
	return rank[worst]
}
