package run

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/spec"
)

// Options describe a job. Only the task and Dir are required.
type Options struct {
	// Kind defaults to implement.
	Kind folder.Kind `json:"kind,omitempty"`
	// Task is the task or spec as text, the question to investigate, what a patch under review is
	// meant to do, or the note for a resume. A `verify:` line in it is never run: see Verify.
	Task string `json:"task,omitempty"`
	// Dir is the absolute path of the folder to work in. A resume needs none.
	Dir string `json:"cwd,omitempty"`
	// Resume names a run to continue. Of the other options, only Task, Model, Reviewer, Verify,
	// Rework, the Allow ones and the limits then count, where they are set.
	Resume string `json:"resume,omitempty"`

	Tier       string `json:"tier,omitempty"`
	ReviewTier string `json:"review_tier,omitempty"`
	// Model and Reviewer are full ids, with an optional #variant. They go first; others stand in
	// for them when a vendor refuses in mid-job, unless NoFailover is set.
	Model      string `json:"model,omitempty"`
	Reviewer   string `json:"reviewer,omitempty"`
	NoFailover bool   `json:"no_failover,omitempty"`
	// Lease is the id of a lease to work under, in place of taking one.
	Lease           string   `json:"lease,omitempty"`
	Public          bool     `json:"public,omitempty"`
	AllowPaid       bool     `json:"allow_paid,omitempty"`
	AllowClaude     bool     `json:"allow_claude,omitempty"`
	ExcludeFamilies []string `json:"exclude_family,omitempty"`
	ExcludePools    []string `json:"exclude_pool,omitempty"`
	ExcludeModels   []string `json:"exclude_model,omitempty"`

	// Level is how much the task leaves to the worker: default, high or full.
	Level string `json:"level,omitempty"`
	// Verify is a shell command that the caller vouches for. It must exit 0 in the worker's folder.
	Verify string      `json:"verify,omitempty"`
	Review ReviewDepth `json:"review,omitempty"`
	// SecondOpinion adds a reviewer of a third family.
	SecondOpinion bool `json:"second_opinion,omitempty"`
	// Rework is how often delivered work may be sent back with the findings.
	Rework int `json:"rework,omitempty"`

	// Worktree gives the job its own copy of the tree. Copy, Setup and After imply it.
	Worktree bool     `json:"worktree,omitempty"`
	Copy     []string `json:"copy,omitempty"`
	Setup    string   `json:"setup,omitempty"`
	// After names a run whose result the worktree starts from.
	After string `json:"after,omitempty"`

	// A review takes one of Run, Range and Patch. Without Run, it needs Implementers or ExcludeFamilies.
	Run          string   `json:"run,omitempty"`
	Range        string   `json:"range,omitempty"`
	Patch        string   `json:"patch,omitempty"`
	Implementers []string `json:"implementer,omitempty"`
	// Yes consents to the cost of a review by a direct call, where no agent can do it.
	Yes bool `json:"yes,omitempty"`

	Limits
}

// Limits end a job that goes on too long. For each, zero means the default and a negative value none.
type Limits struct {
	// Timeout is for the whole run, StartTimeout for an agent to start, and IdleTimeout for silence.
	Timeout      Seconds `json:"timeout_s,omitempty"`
	StartTimeout Seconds `json:"start_timeout_s,omitempty"`
	IdleTimeout  Seconds `json:"idle_timeout_s,omitempty"`
	// MaxSteps is in model requests, for the worker and for each reviewer.
	MaxSteps int `json:"max_steps,omitempty"`
	// MaxUSD is in money billed by prepaid pools, for the whole run.
	MaxUSD float64 `json:"max_usd,omitempty"`
	// InspectEvery is the time between the supervisor's inspections.
	InspectEvery Seconds `json:"inspect_every_s,omitempty"`
	// ExploreAfter and ExploreReads stop a worker that is wandering once it has worked that long,
	// or has read and searched that often. By default nothing does.
	ExploreAfter Seconds `json:"explore_limit_s,omitempty"`
	ExploreReads int     `json:"explore_limit_reads,omitempty"`
}

// DefaultLimits are the limits of a job that sets none.
func DefaultLimits() Limits {
	return Limits{Timeout: 3600, StartTimeout: 120, IdleTimeout: 600, MaxSteps: 300, MaxUSD: 3, InspectEvery: 900}
}

// or fills in the limits that are not set.
func (l Limits) or(other Limits) Limits {
	return Limits{
		Timeout: cmp.Or(l.Timeout, other.Timeout), StartTimeout: cmp.Or(l.StartTimeout, other.StartTimeout),
		IdleTimeout: cmp.Or(l.IdleTimeout, other.IdleTimeout), MaxSteps: cmp.Or(l.MaxSteps, other.MaxSteps),
		MaxUSD: cmp.Or(l.MaxUSD, other.MaxUSD), InspectEvery: cmp.Or(l.InspectEvery, other.InspectEvery),
		ExploreAfter: cmp.Or(l.ExploreAfter, other.ExploreAfter), ExploreReads: cmp.Or(l.ExploreReads, other.ExploreReads),
	}
}

// Seconds is a length of time.
type Seconds float64

// Duration returns the length, which is as good as endless where it is not positive.
func (s Seconds) Duration() time.Duration {
	const endless = 100 * 365 * 24 * time.Hour
	if s <= 0 || float64(s) > endless.Seconds() {
		return endless
	}
	return time.Duration(float64(s) * float64(time.Second))
}

// ReviewDepth is how far delivered work is examined.
type ReviewDepth string

// The depths of review.
const (
	// ReviewAuto is a full review where another family has room, and otherwise the check alone.
	ReviewAuto ReviewDepth = "auto"
	// ReviewFull does not start without a reviewer.
	ReviewFull ReviewDepth = "full"
	// ReviewSmoke is the check and the flags, and says when they call for a closer look.
	ReviewSmoke ReviewDepth = "smoke"
	// ReviewNone passes the worker's answer on as it is, with the check and the flags.
	ReviewNone ReviewDepth = "none"
)

func (d ReviewDepth) byModel() bool { return d == ReviewAuto || d == ReviewFull }

const maxRework = 5

// checked returns the options with their defaults filled in, or a usage error.
func (o Options) checked() (Options, error) {
	o.Kind = cmp.Or(o.Kind, folder.KindImplement)
	o.Task, o.Verify = strings.TrimSpace(o.Task), strings.TrimSpace(o.Verify)
	o.Model, o.Reviewer = strings.TrimSpace(o.Model), strings.TrimSpace(o.Reviewer)
	o.Tier, o.ReviewTier = word(o.Tier), word(o.ReviewTier)
	o.Worktree = o.Worktree || len(o.Copy) > 0 || o.Setup != "" || o.After != ""
	o.Limits = o.or(DefaultLimits())
	level, err := spec.ParseLevel(o.Level)
	if err != nil {
		return o, exit.With(exit.Usage, err)
	}
	o.Level, o.Review = string(level), ReviewDepth(word(string(o.Review)))
	switch {
	case o.Kind == folder.KindInvestigate:
		o.Review, o.Reviewer, o.SecondOpinion, o.Verify, o.Rework = ReviewNone, "", false, "", 0
	case o.Kind == folder.KindReview:
		o.Review = ReviewFull
	case o.Review != "":
	case o.Reviewer != "" || o.SecondOpinion:
		o.Review = ReviewFull
	case o.Level == "full":
		o.Review = ReviewNone
	default:
		o.Review = ReviewAuto
	}
	if problem := cmp.Or(o.problem(), o.subjectProblem()); problem != "" {
		return o, exit.Errorf(exit.Usage, "%s", problem)
	}
	return o, nil
}

func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func (o Options) problem() string {
	switch {
	case !slices.Contains([]folder.Kind{folder.KindImplement, folder.KindInvestigate, folder.KindReview}, o.Kind):
		return "the kind of job must be implement, investigate or review"
	case o.Task == "" && o.Kind != folder.KindReview:
		return "there is no task: give it in quotes, or name a file with --spec"
	case len(o.Task) > spec.MaxSize:
		return "the task is over the limit of 1 MiB: point to the files in place of pasting them"
	case !filepath.IsAbs(o.Dir):
		return "the folder to work in (cwd) must be given as an absolute path"
	case !slices.Contains([]ReviewDepth{ReviewAuto, ReviewFull, ReviewSmoke, ReviewNone}, o.Review):
		return "--review must be auto, full, smoke or none"
	case !o.Review.byModel() && (o.Reviewer != "" || o.SecondOpinion):
		return "--review " + string(o.Review) + " asks no model: leave it out, or leave out --reviewer and --second-opinion"
	case o.Rework < 0 || o.Rework > maxRework:
		return "--rework must be between 0 and 5"
	case math.IsNaN(o.MaxUSD) || math.IsInf(o.MaxUSD, 0):
		return "--max-usd must be a number"
	case o.Lease != "" && (o.Model != "" || o.Reviewer != ""):
		return "a lease has its models already: leave out --model and --reviewer"
	case o.Worktree && o.Kind != folder.KindImplement:
		return "only a job that implements works in a worktree"
	}
	return ""
}

func (o Options) subjectProblem() string {
	given := len(slices.DeleteFunc([]string{o.Run, o.Range, o.Patch}, func(s string) bool { return s == "" }))
	switch {
	case o.Kind != folder.KindReview && given > 0:
		return "only a review takes a run, a range or a patch"
	case o.Kind != folder.KindReview:
	case given != 1:
		return "a review takes one of a run, a git range, and a patch that is not empty"
	case o.Run == "" && len(o.Implementers)+len(o.ExcludeFamilies) == 0:
		return "say who wrote this patch, so that another family reviews it: --implementer MODEL or --exclude-family FAMILY"
	}
	return ""
}

// resumedWith returns a run's options as a resume changes them. The task stays the first one.
func (o Options) resumedWith(change Options) Options {
	o.Lease, o.Model, o.Rework = "", change.Model, change.Rework
	o.Reviewer, o.Verify = cmp.Or(change.Reviewer, o.Reviewer), cmp.Or(change.Verify, o.Verify)
	o.AllowPaid, o.AllowClaude = o.AllowPaid || change.AllowPaid, o.AllowClaude || change.AllowClaude
	o.Limits = change.or(o.Limits)
	return o
}

// splitVariant takes "provider/name#variant" apart.
func splitVariant(model string) (id, variant string) {
	id, variant, _ = strings.Cut(model, "#")
	return id, variant
}
