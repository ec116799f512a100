package mcp

import (
	"context"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
	"github.com/route/route/internal/textfile"
)

func (s *server) addJobTools() {
	started := []any{run.Started{}, run.Plan{}}
	add(s, tool{
		name: "implement", effect: delegates, returns: started, aliases: map[string]string{"prompt": "task", "timeout": "timeout_s", "detach": ""},
		description: "Have another model do a well-specified coding task in the project's files, then run a check and have a different family review the patch. " +
			"Returns the run's id at once: call wait next. Nothing is committed. Never delegate security, money handling or open design.",
	}, implement)
	add(s, tool{
		name: "investigate", effect: spends, returns: started,
		aliases:     map[string]string{"prompt": "task", "question": "task", "timeout": "timeout_s", "detach": ""},
		description: "Have another model answer a question about the code, read-only, with its citations checked. Returns the run's id at once: call wait next.",
	}, investigate)
	add(s, tool{
		name: "review", effect: spends, returns: started, aliases: map[string]string{"id": "run", "timeout": "timeout_s", "detach": ""},
		description: "Have a run, a git range or a patch reviewed by a family that did not write it. For a range or a patch, give implementer or exclude_family. " +
			"Returns the review's own run id at once: call wait next.",
	}, review)
	add(s, tool{
		name: "resume", effect: delegates, returns: started,
		aliases:     map[string]string{"id": "run", "run_id": "run", "task": "note", "prompt": "note", "timeout": "timeout_s", "detach": ""},
		description: "Continue a run that was cut off, with its session and its edits, at most twice. Returns at once: call wait next.",
	}, resume)
}

// terms is the arguments that every job takes.
type terms struct {
	AllowPaid   bool        `json:"allow_paid,omitempty" jsonschema:"Allow pools that bill by the token, up to max_usd"`
	AllowClaude bool        `json:"allow_claude,omitempty" jsonschema:"Allow the orchestrator's own pool"`
	MaxUSD      *float64    `json:"max_usd,omitempty"`
	MaxSteps    int         `json:"max_steps,omitempty"`
	Timeout     run.Seconds `json:"timeout_s,omitempty" jsonschema:"Cut the run off after this long. Default: 3600"`
	IdleTimeout run.Seconds `json:"idle_timeout_s,omitempty"`
	DryRun      bool        `json:"dry_run,omitempty" jsonschema:"Only say who would do it"`
}

// limits refuses what a job would read as a looser limit than was meant: to it, 0 is the default
// and less is no limit.
func (t terms) limits() (run.Limits, error) {
	limits := run.Limits{MaxSteps: t.MaxSteps, Timeout: t.Timeout, IdleTimeout: t.IdleTimeout}
	if t.MaxUSD != nil {
		if limits.MaxUSD = *t.MaxUSD; limits.MaxUSD <= 0 {
			return limits, exit.Errorf(exit.Usage, "max_usd must be above 0: to spend no money, leave out allow_paid")
		}
	}
	if t.MaxSteps < 0 || t.Timeout < 0 || t.IdleTimeout < 0 {
		return limits, exit.Errorf(exit.Usage, "max_steps, idle_timeout_s and timeout_s must be above 0")
	}
	return limits, nil
}

// launch plans or detaches a job.
func (c *call) launch(ctx context.Context, options run.Options, t terms) (_ reply, err error) {
	if options.Limits, err = t.limits(); err != nil {
		return reply{}, err
	}
	options.Dir, options.AllowPaid, options.AllowClaude = c.dir, t.AllowPaid, t.AllowClaude
	if t.DryRun {
		plan, err := c.runner.Plan(ctx, options)
		if err != nil {
			return reply{}, err
		}
		return reply{plan, func(p term.Printer) { showPlan(p, "A dry run: nothing was held or spent.", plan) }}, nil
	}
	started, err := c.runner.Detach(ctx, options)
	if err != nil {
		return reply{}, err
	}
	return reply{started, func(p term.Printer) { showPlan(p, "Started run "+started.ID+". Call wait with it.", started.Plan) }}, nil
}

func showPlan(p term.Printer, headline string, plan *run.Plan) {
	p.Printf("%s\n", headline)
	for _, line := range plan.Lines() {
		p.Printf("%s\n", line)
	}
}

// assignment is the arguments that say what a new job is.
type assignment struct {
	Task string `json:"task,omitempty" jsonschema:"The task or question in full: the model knows nothing of your conversation"`
	Spec string `json:"spec,omitempty" jsonschema:"The path of a file that holds it, in place of task"`
	Tier string `json:"tier,omitempty" jsonschema:"heavy (default) or light"`
	place
	reach
}

func (a assignment) options(c *call, kind folder.Kind) (o run.Options, err error) {
	o = run.Options{
		Kind: kind, Task: a.Task, Tier: a.Tier, Public: a.Public,
		ExcludeFamilies: a.ExcludeFamily, ExcludePools: a.ExcludePool, ExcludeModels: a.ExcludeModel,
	}
	switch {
	case a.Spec != "" && a.Task != "":
		err = exit.Errorf(exit.Usage, "give task or spec, not both")
	case a.Spec != "":
		o.Task, err = textfile.Read(within(c.dir, a.Spec), spec.MaxSize)
	}
	return o, err
}

type worker struct {
	Model      string `json:"model,omitempty" jsonschema:"An id from recommend or models. Default: picked by quota"`
	Lease      string `json:"lease,omitempty"`
	NoFailover bool   `json:"no_failover,omitempty"`
}

func (w worker) into(o *run.Options) { o.Model, o.Lease, o.NoFailover = w.Model, w.Lease, w.NoFailover }

type reviewer struct {
	Reviewer      string `json:"reviewer,omitempty" jsonschema:"An id from recommend or models. Default: picked by quota"`
	ReviewTier    string `json:"review_tier,omitempty"`
	SecondOpinion bool   `json:"second_opinion,omitempty" jsonschema:"Add a reviewer of a third family"`
}

func (r reviewer) into(o *run.Options) {
	o.Reviewer, o.ReviewTier, o.SecondOpinion = r.Reviewer, r.ReviewTier, r.SecondOpinion
}

type implementArguments struct {
	assignment
	Verify    string          `json:"verify,omitempty" jsonschema:"A shell command that must exit 0 afterwards. Without one, nothing is verified"`
	TrustSpec bool            `json:"trust_spec,omitempty" jsonschema:"Run the task's own verify: line, which you have read"`
	Review    run.ReviewDepth `json:"review,omitempty" jsonschema:"auto (default), full, smoke or none"`
	Level     string          `json:"level,omitempty" jsonschema:"How much is left to the worker: default, high or full"`
	Rework    int             `json:"rework,omitempty" jsonschema:"How often the work may be sent back with the findings"`
	Worktree  bool            `json:"worktree,omitempty" jsonschema:"Work in a copy of the tree, for apply to bring in"`
	Copy      []string        `json:"copy,omitempty" jsonschema:"Git-ignored paths that the worktree needs"`
	Setup     string          `json:"setup,omitempty" jsonschema:"A shell command to run in the worktree first"`
	worker
	reviewer
	terms
}

func implement(ctx context.Context, c *call, in implementArguments) (reply, error) {
	o, err := in.options(c, folder.KindImplement)
	if err != nil {
		return reply{}, err
	}
	o.Verify, o.Review, o.Level, o.Rework = in.Verify, in.Review, in.Level, in.Rework
	o.Worktree, o.Copy, o.Setup = in.Worktree, in.Copy, in.Setup
	if o.Verify == "" && in.TrustSpec {
		o.Verify = spec.Parse(o.Task).Verify
	}
	in.worker.into(&o)
	in.reviewer.into(&o)
	return c.launch(ctx, o, in.terms)
}

type investigateArguments struct {
	assignment
	worker
	terms
}

func investigate(ctx context.Context, c *call, in investigateArguments) (reply, error) {
	o, err := in.options(c, folder.KindInvestigate)
	if err != nil {
		return reply{}, err
	}
	in.into(&o)
	return c.launch(ctx, o, in.terms)
}

type reviewArguments struct {
	Run         string   `json:"run,omitempty" jsonschema:"The run whose patch to review"`
	Range       string   `json:"range,omitempty" jsonschema:"A git range, such as main..HEAD"`
	Patch       string   `json:"patch,omitempty" jsonschema:"A unified diff, as text"`
	Implementer []string `json:"implementer,omitempty" jsonschema:"The ids of the models that wrote it"`
	assignment
	reviewer
	consent
	terms
}

func review(ctx context.Context, c *call, in reviewArguments) (reply, error) {
	o, err := in.options(c, folder.KindReview)
	if err != nil {
		return reply{}, err
	}
	o.Range, o.Patch, o.Implementers, o.Yes = in.Range, in.Patch, in.Implementer, in.Yes
	if in.Run != "" || in.Range == "" && in.Patch == "" {
		reviewed, err := c.findRun(ctx, in.Run, "has a patch to review", run.Reviewable)
		if err != nil {
			return reply{}, err
		}
		o.Run = reviewed.ID
	}
	in.into(&o)
	return c.launch(ctx, o, in.terms)
}

type resumeArguments struct {
	oneRun
	Note     string `json:"note,omitempty" jsonschema:"What the worker lacked: a decision, where to start, what not to redo"`
	Rework   int    `json:"rework,omitempty" jsonschema:"Send delivered work back with the findings, up to this often"`
	Verify   string `json:"verify,omitempty" jsonschema:"A shell command to replace the run's check"`
	Model    string `json:"model,omitempty"`
	Reviewer string `json:"reviewer,omitempty"`
	terms
}

func resume(ctx context.Context, c *call, in resumeArguments) (reply, error) {
	resumed, err := c.findRun(ctx, in.Run, "can be resumed", func(r *folder.Run) bool { return r.Resumable() || in.Rework > 0 && r.Reworkable() })
	if err != nil {
		return reply{}, err
	}
	o := run.Options{Resume: resumed.ID, Task: in.Note, Rework: in.Rework, Verify: in.Verify, Model: in.Model, Reviewer: in.Reviewer}
	return c.launch(ctx, o, in.terms)
}
