package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/router"
)

// sweepGrace is how long a process may take to obey SIGTERM.
const sweepGrace = time.Second

// A session is an agent that is running, and the models that it has the keys for.
type session struct {
	adapter.Session
	agent  string
	models []string
}

// openSession makes sure that an agent is running that can prompt the shift's model. It reopens the
// conversation named by resume, which may be empty.
func (j *Job) openSession(ctx context.Context, s *shift, resume string) error {
	name := agentOf(s.row)
	if j.session != nil && j.session.agent == name && slices.Contains(j.session.models, s.row.ID) {
		return nil
	}
	if j.closeSession(ctx); j.direct {
		j.session = &session{&directSession{service: j.app.Media(), request: j.directRequest(s.row.ID, "")}, s.row.ID, nil}
		return nil
	}
	agent, found := j.app.Agent(name)
	if !found {
		return halted(folder.Failed, "no agent here runs %s", s.row.ID)
	}
	spec := adapter.SessionSpec{
		Dir: j.run.WorkDir, Scratch: j.run.ScratchDir(), Title: "route " + j.run.ID, Resume: resume, Models: []string{s.row.ID},
		ReadOnly: s.reviews() || j.options.Kind != folder.KindImplement,
	}
	pools := []string{s.row.Pool}
	if !s.reviews() {
		// With the next models' keys at hand, a failover needs no new process.
		for _, next := range j.alternatives(ctx, j.request(router.NoReview)) {
			if agentOf(&next) == name && next.ID != s.row.ID && j.billedAlike(&next, s.row) {
				spec.Models, pools = append(spec.Models, next.ID), append(pools, next.Pool)
			}
		}
	}
	spec.Env, spec.Credentials = j.environment(ctx, slices.Compact(pools)...)

	limit := j.options.StartTimeout.Duration()
	starting, cancel := context.WithTimeoutCause(ctx, limit, startStall(name, limit))
	defer cancel()
	var started adapter.Session
	var err error
	j.attend(ctx, func() { started, err = agent.Start(starting, spec) })
	switch {
	case err == nil:
		j.session = &session{started, name, spec.Models}
		return nil
	case starting.Err() != nil:
		return context.Cause(starting)
	}
	return halted(folder.Failed, "%s did not start: %w", name, err)
}

func startStall(agent string, limit time.Duration) error {
	return halted(folder.Stalled, "STALLED: %s did not start within %s", agent, report.Duration(limit))
}

// billedAlike reports whether one worker may hold both models' keys: a plan's never goes with one that is billed.
func (j *Job) billedAlike(a, b *router.Row) bool {
	x, errX := j.app.Broker.Pool(a.Pool)
	y, errY := j.app.Broker.Pool(b.Pool)
	return errors.Join(errX, errY) == nil && x.Prepaid == y.Prepaid && a.Paid == b.Paid && a.Free == b.Free
}

// environment returns what a process of the job runs with: the keys of the given pools and no others.
func (j *Job) environment(ctx context.Context, pools ...string) ([]string, []adapter.Credential) {
	env, credentials := j.app.Worker(ctx, pools...)
	return append(env, depthEntry, proc.Marker(j.run.Marker).Env(), "PWD="+j.run.WorkDir), credentials
}

// closeSession ends the agent, and whatever its tools have left running.
func (j *Job) closeSession(ctx context.Context) {
	if j.session != nil {
		_ = j.session.Close() // The sweep is what confirms that it has gone.
		j.session = nil
		j.sweep(ctx)
	}
}

// tidy does for the agents what a supervisor that died has left undone.
func (j *Job) tidy() {
	for name := range j.app.Providers {
		agent, _ := j.app.Agent(name)
		if tidier, ok := agent.(adapter.Tidier); ok {
			if err := tidier.Tidy(); err != nil {
				j.remark("%s", err)
			}
		}
	}
}

// sweep ends every process of the job, and returns how many there were.
func (j *Job) sweep(ctx context.Context) int {
	sweep := proc.Sweep
	if j.runner.Reaper != nil {
		sweep = j.runner.Reaper.Sweep
	}
	found, err := sweep(context.WithoutCancel(ctx), proc.Marker(j.run.Marker), sweepGrace)
	if err != nil && j.run.Interrupt != folder.Unconfirmed {
		j.run.Interrupt = folder.Unconfirmed
		j.remark("%s", err)
	}
	return found
}
