package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/textfile"
)

// runBody is a job that an agent does. It has the command line's flags.
type runBody struct {
	run.Options
	Spec      string   `json:"spec,omitempty" doc:"In place of task: a spec's text or, on one line, the path of its file from cwd"`
	TrustSpec bool     `json:"trust_spec,omitempty" doc:"Run the check that the task's verify: line names"`
	Folder    string   `json:"dir,omitempty" doc:"Another name for cwd"`
	Private   *yesOrNo `json:"private,omitempty" doc:"The opposite of public"`
	Detach    bool     `json:"detach,omitempty" doc:"Changes nothing: every run is detached"`
	DryRun    bool     `json:"dry_run,omitempty" doc:"Reply with the plan, and hold and spend nothing"`
}

func (b *runBody) options() (options run.Options, err error) {
	options = b.Options
	options.Dir = cmp.Or(b.Dir, b.Folder)
	if b.Private != nil {
		options.Public = !bool(*b.Private)
	}
	switch {
	case b.Spec == "":
	case b.Task != "":
		return options, invalid("give task or spec, not both")
	case strings.Contains(b.Spec, "\n"):
		options.Task = b.Spec
	case !filepath.IsAbs(options.Dir):
		return options, errNoFolder()
	default:
		if options.Task, err = textfile.Read(within(options.Dir, b.Spec), spec.MaxSize); err != nil {
			return options, invalid("a spec of one line names a file, and text goes in task: %w", err)
		}
	}
	if b.TrustSpec && options.Verify == "" {
		options.Verify = spec.Parse(options.Task).Verify
	}
	return options, nil
}

func invalid(format string, args ...any) error { return exit.Errorf(exit.Usage, format, args...) }

func errNoFolder() error { return invalid("give cwd, the absolute path of the folder to work in") }

// within resolves a path from dir, as the server's own working folder means nothing to a client.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

type resumeBody struct {
	Note        string `json:"note,omitempty" doc:"What the worker is told"`
	Model       string `json:"model,omitempty"`
	Reviewer    string `json:"reviewer,omitempty"`
	Verify      string `json:"verify,omitempty"`
	Rework      int    `json:"rework,omitempty" doc:"How often delivered work may be sent back with the findings"`
	AllowPaid   bool   `json:"allow_paid,omitempty"`
	AllowClaude bool   `json:"allow_claude,omitempty"`
	run.Limits
}

type stopBody struct {
	Delete bool `json:"delete,omitempty" doc:"Also delete the run's sessions, so that it cannot be resumed"`
}

type jobsQuery struct {
	Project string `query:"project" doc:"The absolute path of a repository's root"`
	Limit   int    `query:"limit" default:"50" minimum:"0" doc:"The most runs that have ended. Live ones are always listed."`
}

// JobPath names a run. It is exported for huma, which fills no unexported embedded field.
type JobPath struct {
	ID string `path:"id"`
}

func (s *Server) addJobs() {
	missing := []int{http.StatusNotFound}
	s.addStartJob()
	add(s, endpoint{route: "GET /jobs", id: "list-jobs", summary: "List the runs, newest first"}, s.listJobs)
	add(s, endpoint{route: "GET /jobs/{id}", id: "get-job", summary: "Show a run as it stands", errors: missing},
		func(_ context.Context, in *JobPath) (*folder.Record, error) {
			job, err := s.Runner.Runs().Open(in.ID)
			if err != nil {
				return nil, err
			}
			return &job.Record, nil
		})
	add(s, endpoint{route: "POST /jobs/{id}/stop", id: "stop-job", summary: "Stop a run, and every process that it started", errors: missing},
		func(ctx context.Context, in *struct {
			JobPath
			Body *stopBody
		}) (*run.Stop, error) {
			job, err := s.Runner.Runs().Open(in.ID)
			if err != nil {
				return nil, err
			}
			// A client that hangs up must not leave a run half stopped.
			stop := s.Runner.Stop(context.WithoutCancel(ctx), job, in.Body != nil && in.Body.Delete)
			s.Log.Info("run stopped", "id", job.ID, "interrupt", stop.Interrupt)
			return &stop, nil
		})
	add(s, endpoint{
		route: "POST /jobs/{id}/resume", id: "resume-job", summary: "Continue a run in the same session",
		errors: append(missing, http.StatusConflict, http.StatusTooManyRequests),
	}, func(ctx context.Context, in *struct {
		JobPath
		Body *resumeBody
	}) (*run.Started, error) {
		started, err := s.resumeJob(ctx, in.ID, cmp.Or(in.Body, &resumeBody{}))
		if err == nil {
			s.Log.Info("run resumed", "id", started.ID)
		}
		return started, err
	})
}

// listJobs reads only the runs that it returns, as the dashboard asks every few seconds.
func (s *Server) listJobs(_ context.Context, q *jobsQuery) ([]*folder.Record, error) {
	store, records := s.Runner.Runs(), []*folder.Record{}
	ids, err := store.IDs()
	if err != nil {
		return nil, err
	}
	wanted := func(job *folder.Run) bool { return q.Project == "" || job.Project == filepath.Clean(q.Project) }
	for _, job := range store.Live() {
		if wanted(job) {
			records = append(records, &job.Record)
		}
	}
	live := records
	for _, id := range ids {
		if len(records)-len(live) == q.Limit {
			break
		}
		if slices.ContainsFunc(live, func(r *folder.Record) bool { return r.ID == id }) {
			continue
		}
		// A damaged run hides no other. Asking for it by its id says what is wrong.
		if job, err := store.Open(id); err == nil && wanted(job) {
			records = append(records, &job.Record)
		}
	}
	slices.SortStableFunc(records, func(a, b *folder.Record) int { return b.StartedAt.Compare(a.StartedAt) })
	return records, nil
}

func (s *Server) startRun(ctx context.Context, body *runBody) (*jobReply, error) {
	options, err := body.options()
	if err != nil {
		return nil, err
	}
	if body.DryRun {
		plan, err := s.Runner.Plan(ctx, options)
		return &jobReply{Status: http.StatusOK, Body: plan}, err
	}
	started, err := s.Runner.Detach(ctx, options)
	if err != nil {
		return nil, s.withRetryTime(ctx, options, err)
	}
	s.Log.Info("run started", "id", started.ID, "kind", started.Kind)
	return &jobReply{Status: http.StatusCreated, Location: "/jobs/" + started.ID, Body: started}, nil
}

// withRetryTime asks again for a refusal's reset, of which a supervisor passes on only the words.
func (s *Server) withRetryTime(ctx context.Context, options run.Options, err error) error {
	if exit.Of(err) != exit.NoDelegate {
		return err
	}
	_, refusal := s.Runner.Plan(ctx, options)
	if exit.Of(refusal) == exit.NoDelegate {
		return refusal
	}
	return err
}

func (s *Server) resumeJob(ctx context.Context, id string, body *resumeBody) (*run.Started, error) {
	job, err := s.Runner.Runs().Open(id)
	if err = errors.Join(err, s.mayStart()); err != nil {
		return nil, err
	}
	if job.Live() {
		return nil, newProblem(http.StatusConflict, "run "+id+" is still running: stop it first")
	}
	return s.Runner.Detach(ctx, run.Options{
		Resume: id, Task: body.Note, Model: body.Model, Reviewer: body.Reviewer, Verify: body.Verify, Rework: body.Rework,
		AllowPaid: body.AllowPaid, AllowClaude: body.AllowClaude, Limits: body.Limits,
	})
}

func (s *Server) mayStart() error {
	if len(s.Runner.Supervisor) == 0 {
		return newProblem(http.StatusNotImplemented, "the demo starts no jobs but its own: use `route serve`")
	}
	return nil
}
