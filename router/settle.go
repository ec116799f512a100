package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/route/route/quota"
)

// growthStep is how many more calls are held for work that has used up its lease.
const growthStep = 10

// Progress is the calls that a lease's work has made so far. Its zero value says nothing.
type Progress struct {
	Calls, ReviewCalls int
}

// Renew holds a lease's calls for its TTL from now. One that has expired is taken up again if it
// still fits. One that does not, or has ended, is an [ErrLeaseConflict].
//
// Progress closes the breakers that the lease was probing, and grows a hold that the work has used
// up. If the pool at work has reached its reserve or its limit, Renew changes nothing and returns a
// [*Refusal]: the work should stop there. The pool at work is the reviewer's once it has made a call.
func (b *Broker) Renew(ctx context.Context, id string, progress Progress) (*Lease, error) {
	return b.amend(ctx, id, func(tx *quota.Tx, lease quota.Lease, _ *leaseDetail) (quota.Lease, error) {
		if err := b.checkRenewable(tx, lease); err != nil {
			return lease, err
		}
		lease.Holds = slices.Clone(lease.Holds)
		for i := range lease.Holds {
			hold := &lease.Holds[i]
			made := byRole(*hold, progress.Calls, progress.ReviewCalls)
			if made == 0 || hold.Role == RoleImplement && progress.ReviewCalls > 0 {
				continue
			}
			tx.Answered(lease, hold.Pool)
			b.answered(hold.Pool)
			if err := b.grow(tx, hold, made); err != nil {
				return lease, err
			}
		}
		return tx.Hold(lease), nil
	})
}

func (b *Broker) checkRenewable(tx *quota.Tx, lease quota.Lease) error {
	if lease.Ended {
		return fmt.Errorf("%w: lease %q has been settled", ErrLeaseConflict, lease.ID)
	}
	if lease.Live(tx.Now()) {
		return nil
	}
	need := map[string]float64{}
	for _, hold := range lease.Holds {
		need[hold.Pool] += float64(hold.Calls) * hold.Cost
		if status := tx.State().Status(b.limits(hold.Pool), tx.Now()); !status.Fits(hold.Name(), need[hold.Pool]) {
			return fmt.Errorf("%w: lease %q has expired, and %s no longer has room for it", ErrLeaseConflict, lease.ID, hold.Pool)
		}
	}
	return nil
}

// grow makes a hold cover the work's next call, and a few more where there is room.
func (b *Broker) grow(tx *quota.Tx, hold *quota.Hold, made int) error {
	p := newProspect(&Pool{Pool: *b.limits(hold.Pool)}, tx.State(), tx.Now())
	var obstacle quota.Obstacle
	var need float64
	for _, ahead := range []int{growthStep, 1} {
		more := 0
		if made >= hold.Calls {
			more = made + ahead - hold.Calls
		}
		var blocked bool
		need = float64(more) * hold.Cost
		if obstacle, blocked = p.Overrun(hold.Name(), need); !blocked {
			hold.Calls += more
			return nil
		}
	}
	return p.refuse(obstacle, need)
}

func (p *prospect) refuse(obstacle quota.Obstacle, need float64) *Refusal {
	refusal := &Refusal{Reason: p.describe(obstacle, need), RetryAt: obstacle.Until}
	if !obstacle.Until.IsZero() {
		refusal.Wait = obstacle.Until.Sub(p.Now)
	}
	return refusal
}

// Adopt renews a lease that someone else took, for a job that is about to use it. It returns a
// [*Refusal] if the request's own rules, such as privacy, bar one of the lease's models.
func (b *Broker) Adopt(ctx context.Context, id string, request Request) (*Lease, error) {
	return b.amend(ctx, id, func(tx *quota.Tx, lease quota.Lease, _ *leaseDetail) (quota.Lease, error) {
		if err := b.checkRenewable(tx, lease); err != nil {
			return lease, err
		}
		pinned := request
		for _, hold := range lease.Holds {
			*byRole(hold, &pinned.Model, &pinned.Reviewer) = hold.Model
		}
		d, err := b.roster(tx.Now()).begin(tx.State(), pinned, tx.Now())
		if err != nil {
			return lease, err
		}
		for _, hold := range lease.Holds {
			r := byRole(hold, &d.implementers.role, &d.reviewers.role)
			if cause := d.barred(r.pin, r); cause != "" {
				return lease, &Refusal{Reason: fmt.Sprintf("lease %q is on %s: %s", id, hold.Model, cause.describe(r.pin, d.pools[r.pin.pool].Pool))}
			}
		}
		return tx.Hold(lease), nil
	})
}

// A Settlement is what a lease's work used.
type Settlement struct {
	// Implementer and Reviewer are nil where the role used all the calls that were held for it.
	Implementer *quota.Usage `json:"implementer"`
	Reviewer    *quota.Usage `json:"reviewer"`
	// Run is the job's id, for the history. It may be empty.
	Run string `json:"run,omitempty"`
	// Holds and Project are optional, and stand in for a lease that the store has lost, as a Redis
	// that was restarted may. Each hold needs its Pool, Model and Role, and that role's usage above.
	// Without holds, such a settle is an [ErrNotFound].
	Holds   []quota.Hold `json:"holds,omitempty"`
	Project string       `json:"project,omitempty"`
}

// Settle ends a lease and counts what it used. The first settle wins, so it is safe to repeat, and
// one that comes after the lease has expired still counts. See [ErrDeferred] for a store that is down.
func (b *Broker) Settle(ctx context.Context, id string, settlement Settlement) (*Lease, error) {
	lease, err := b.settle(ctx, id, settlement)
	return lease, b.owe(debt{Lease: id, Settlement: settlement}, err)
}

func (b *Broker) settle(ctx context.Context, id string, settlement Settlement) (*Lease, error) {
	for _, usage := range []*quota.Usage{settlement.Implementer, settlement.Reviewer} {
		if usage != nil && (usage.Calls < 0 || usage.Calls > maxCalls) {
			return nil, invalid("calls must be from 0 to %d", maxCalls)
		}
	}
	count := func(tx *quota.Tx, lease quota.Lease, detail *leaseDetail) (quota.Lease, error) {
		used := make([]quota.Entry, len(lease.Holds))
		for i, hold := range lease.Holds {
			used[i] = quota.Entry{Tier: string(byRole(hold, detail.Tier, detail.ReviewTier)), Project: detail.Project, Run: settlement.Run}
			if usage := byRole(hold, settlement.Implementer, settlement.Reviewer); usage != nil {
				used[i].Usage = *usage
			} else {
				used[i].Calls = hold.Calls
			}
		}
		return tx.Settle(lease, used, b.limits), nil
	}
	lease, err := b.amend(ctx, id, count)
	if !errors.Is(err, ErrNotFound) || len(settlement.Holds) == 0 {
		return lease, err
	}
	if err := b.restore(ctx, id, settlement); err != nil {
		return nil, err
	}
	return b.amend(ctx, id, count)
}

// restore puts back a lease that the store has lost, holding nothing, so that it is settled like any
// other: once.
func (b *Broker) restore(ctx context.Context, id string, settlement Settlement) error {
	detail, err := json.Marshal(leaseDetail{Project: settlement.Project})
	if err != nil {
		return err
	}
	return b.ledger.Update(ctx, []string{id}, func(tx *quota.Tx) error {
		if _, found := tx.Lease(id); found {
			return nil
		}
		lease := quota.Lease{ID: id, TTL: time.Millisecond, Detail: detail}
		for _, hold := range settlement.Holds {
			if hold.Pool == "" {
				return invalid("a hold needs a pool")
			}
			hold.Calls, hold.Cost = 0, b.limits(hold.Pool).CostAt(tx.Now())
			if c := b.roster(tx.Now()).find(hold.Model); c != nil {
				hold.Cost *= c.weight
			}
			lease.Holds = append(lease.Holds, hold)
		}
		tx.Hold(lease)
		return nil
	})
}

// Release ends a lease that used nothing. It is safe to repeat, and after a settle.
func (b *Broker) Release(ctx context.Context, id string) (*Lease, error) {
	return b.Settle(ctx, id, Settlement{Implementer: &quota.Usage{}, Reviewer: &quota.Usage{}})
}
