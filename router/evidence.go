package router

import (
	"fmt"
	"math"

	"github.com/route/route/internal/human"
	"github.com/route/route/quota"
)

const (
	// priorJobs is how many typical, accepted jobs every record starts with, so that three runs do not decide.
	priorJobs = 8
	// sinksBelow is the reliability under which a model that fails more often than not sinks: after
	// five failures with no success.
	sinksBelow = 0.65
	// weakerRecord and weakerBenchmark are how far behind a model must be to count as weaker, in
	// reliability and in benchmark points.
	weakerRecord, weakerBenchmark = 0.15, 5
	// tellingJobs is the fewest jobs on which two models' records are compared.
	tellingJobs = 5
)

// A record is how a model has done in a role. Its zero value is a model that was never tried.
type record struct {
	model                 *candidate
	jobs, accepted, calls float64
}

// gatherEvidence gives each role the records of the request's project, or of all if it names none.
func (d *Decision) gatherEvidence(state *quota.State) {
	for track := range state.Tracks(d.request.Project, d.now) {
		r := &d.implementers.role
		if track.Role == RoleReview {
			r = &d.reviewers.role
		}
		c := d.roster.byID[track.Model]
		if c == nil || track.Role != r.name || track.Jobs < 0.5 {
			continue
		}
		if r.records == nil {
			r.records, r.recordOf = make([]record, 1, 16), make([]uint8, len(d.roster.candidates))
		}
		if r.recordOf[c.order] == 0 {
			r.recordOf[c.order], r.records = uint8(len(r.records)), append(r.records, record{model: c}) //nolint:gosec // The state keeps fewer tracks than that.
		}
		sum := &r.records[r.recordOf[c.order]]
		sum.jobs, sum.accepted, sum.calls = sum.jobs+float64(track.Jobs), sum.accepted+float64(track.Accepted), sum.calls+float64(track.Calls)
	}
}

func (r *role) record(c *candidate) record {
	if r.records == nil || c.order == noOrder {
		return record{}
	}
	return r.records[r.recordOf[c.order]]
}

// callsOf returns the calls that the role needs on a model: the caller's number if it gave one.
func (r *role) callsOf(c *candidate) int {
	if r.calls > 0 {
		return r.calls
	}
	if r.records == nil {
		return r.typical()
	}
	return min(int(math.Round(r.record(c).perAccepted(r.typical()))), maxCalls)
}

func (r *role) typical() int {
	if r.name == RoleReview {
		return reviewCalls
	}
	return jobCalls
}

// reliability is the share of jobs that were accepted, shrunk towards 1.
func (r record) reliability() float64 { return (r.accepted + priorJobs) / (r.jobs + priorJobs) }

// perAccepted is the calls spent for each accepted job, shrunk towards the typical number.
func (r record) perAccepted(typical int) float64 {
	return max((r.calls+priorJobs*float64(typical))/(r.accepted+priorJobs), 1)
}

func (r record) failing() bool { return r.reliability() < sinksBelow && r.accepted < r.jobs/2 }

// weaker reports whether a reviewer is known to write worse code than the implementer: by their
// records here if both have one, and else by a published benchmark.
func (d *Decision) weaker(reviewer, implementer *candidate) bool {
	if x, y := d.implementers.record(reviewer), d.implementers.record(implementer); min(x.jobs, y.jobs) >= tellingJobs {
		return x.reliability() < y.reliability()-weakerRecord
	}
	return reviewer.Strength != nil && implementer.Strength != nil && *reviewer.Strength < *implementer.Strength-weakerBenchmark
}

// describeRecord words the evidence on a model, or returns "" if there is none.
func (d *Decision) describeRecord(c *candidate, r *role) string {
	record := r.record(c)
	if record.jobs == 0 {
		return ""
	}
	where, job, outcome := "in this project", "job", "accepted"
	if d.request.Project == "" {
		where = "over all projects"
	}
	if r.name == RoleReview {
		job, outcome = "review", "gave a verdict"
	}
	text := fmt.Sprintf("measured %s: %.0f of %s %s, so one counts as %.0f calls", where, record.accepted,
		human.Count(int(math.Round(record.jobs)), "recent "+job), outcome, record.perAccepted(r.typical()))
	if record.failing() && !r.chained && r.pin == nil {
		text += "; it keeps failing, so it ranks below the others"
	}
	return text
}
