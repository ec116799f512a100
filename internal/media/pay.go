package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/quota"
)

const (
	// A request that was turned away unbilled is sent up to maxTries times, firstWait apart and then
	// twice as long each time, unless the vendor asks for more than maxWait.
	maxTries  = 4
	firstWait = 500 * time.Millisecond
	maxWait   = 20 * time.Second
	// recordEvery keeps 10,000 quick calls from being 10,000 writes and lines of history.
	recordEvery = time.Second
	// maxFailuresInARow ends a batch in which nothing works, before it has paid for all of it.
	maxFailuresInARow = 20
)

// A tally is what a session has done so far.
type tally struct {
	calls, done int
	spent       Cost
	// unrecorded counts, by provider, the calls that are under way or in pending.
	unrecorded        map[string]int
	pending, outcomes map[use]*quota.Entry
	recordedAt        time.Time
}

// A purchase is one paid request.
type purchase struct {
	*offer
	role     string
	expected Cost
	// retryFaults also repeats the request after the vendor's own report that its host failed.
	retryFaults bool
	send        func(ctx context.Context) (adapter.Bill, error)
}

// pay makes a purchase if the broker still admits it, and returns what it cost. It repeats only a
// request that cannot have been billed. A vendor's error comes back as a [*Failure].
func (s *session) pay(ctx context.Context, p purchase) (Cost, adapter.Bill, error) {
	if err := s.hold(ctx, p); err != nil {
		return Cost{}, adapter.Bill{}, err
	}
	for try := 1; ; try++ {
		sending, cancel := context.WithTimeout(s.paying, s.timeout())
		bill, err := p.send(sending)
		cancel()
		refused, fromVendor := errors.AsType[*adapter.CallError](err)
		if !fromVendor {
			// An error of our own, such as a full disk, comes after the vendor has done its work.
			return s.settle(p, bill, true, err == nil), bill, err
		}
		fault := s.classify(p.offer, refused)
		if wait, again := s.retryIn(p, refused, fault, try); again && sleep(ctx, wait) {
			continue
		}
		answered := refused.MaybeBilled && (refused.Reply == nil && fault.Class != quota.Transport || bill != adapter.Bill{})
		cost := s.settle(p, bill, answered, false)
		if ctx.Err() != nil && (fault.Class == quota.Transport || fault.Class == quota.RateLimited) {
			return cost, bill, ctx.Err()
		}
		return cost, bill, s.fail(p, refused, fault)
	}
}

// hold checks a purchase against the broker, and against the thresholds where the bills have outrun
// the estimate.
func (s *session) hold(ctx context.Context, p purchase) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	request := s.admission
	s.mu.Lock()
	reasons := s.moneyReasons(s.tally.spent.USD + p.expected.USD)
	s.tally.unrecorded[p.Provider]++
	request.Calls = s.tally.unrecorded[p.Provider]
	s.mu.Unlock()
	_, err := s.Broker.Admit(ctx, p.Model, request)
	if err == nil && len(reasons) > 0 && !s.consented {
		estimate := s.estimate
		estimate.Consent = []string{"the bills have outrun the estimate: " + reasons[0]}
		err = needsConsent(estimate)
	}
	if err != nil {
		s.settle(p, adapter.Bill{}, false, false)
	}
	return err
}

func (s *session) retryIn(p purchase, refused *adapter.CallError, fault quota.Fault, try int) (time.Duration, bool) {
	wait := firstWait << (try - 1)
	if !fault.Until.IsZero() {
		wait = max(wait, fault.Until.Sub(s.Now()))
	}
	if try == maxTries || wait > maxWait || refused.Reply == nil {
		return 0, false
	}
	const overloaded = 529
	busy := refused.Reply.Status == http.StatusTooManyRequests || fault.Class == quota.RateLimited && !refused.MaybeBilled
	// A timeout is not among these: the host may have finished, and billed, after it.
	hostFailed := slices.Contains([]int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, overloaded}, refused.Reply.Status)
	return wait, (busy || hostFailed && p.retryFaults) && (fault.Class == quota.RateLimited || fault.Class == quota.Overloaded)
}

func sleep(ctx context.Context, d time.Duration) (slept bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// settle ends a hold. A request that was answered counts, at its bill or else at its estimate.
func (s *session) settle(p purchase, bill adapter.Bill, answered, delivered bool) Cost {
	s.mu.Lock()
	t := &s.tally
	if !answered {
		t.unrecorded[p.Provider]--
		s.mu.Unlock()
		return Cost{}
	}
	cost, key := p.expected.billed(bill), use{p.ID, p.role}
	t.calls++
	t.spent.add(cost)
	used := quota.Usage{Calls: 1, InputTokens: bill.InputTokens, OutputTokens: bill.OutputTokens, CostUSD: cost.USD}
	t.pending[key] = cmp.Or(t.pending[key], s.entry(quota.EntryUse, p))
	t.pending[key].Add(used)
	t.outcomes[key] = cmp.Or(t.outcomes[key], s.entry(quota.EntryOutcome, p))
	t.outcomes[key].Add(used)
	t.outcomes[key].Accepted = t.outcomes[key].Accepted || delivered
	if t.done++; s.terms.Hooks.Progress != nil {
		s.terms.Hooks.Progress(t.done, s.estimate.Requests)
	}
	due := s.Now().Sub(t.recordedAt).Abs() >= recordEvery
	s.mu.Unlock()
	if due {
		_ = s.flush(false) // What fails here is tried again at the end.
	}
	return cost
}

func (s *session) entry(kind quota.EntryKind, p purchase) *quota.Entry {
	entry := &quota.Entry{Kind: kind, Pool: p.Provider, Model: p.ID, Role: p.role, Project: s.Project, Unasked: kind == quota.EntryUse && !s.consented}
	if p.pool != nil {
		entry.Pool = p.pool.Name
	}
	return entry
}

// flush records the pending calls, and at the last how each model did. It keeps the lock meanwhile,
// so that a call is never counted both here and in the store.
func (s *session) flush(last bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.tally
	var entries []quota.Entry
	for entry := range maps.Values(t.pending) {
		entries = append(entries, *entry)
	}
	for key, entry := range t.outcomes {
		// A review's outcome is its verdict, which only the run knows.
		if last && key.role != roleReview {
			entries = append(entries, *entry)
		}
	}
	if t.recordedAt = s.Now(); len(entries) == 0 {
		return nil
	}
	if err := s.Broker.Record(context.WithoutCancel(s.paying), entries...); err != nil {
		return err
	}
	for key, entry := range t.pending {
		t.unrecorded[providerOf(key.model)] -= entry.Calls
	}
	clear(t.pending)
	return nil
}

// inParallel calls work for 0 to n-1. A failure that is one item's own leaves the others to go on.
// Any other stops new items from starting. It returns the error that explains the most.
func inParallel(ctx context.Context, n, workers int, work func(i int) error) error {
	var (
		mu                 sync.Mutex
		next, failed, run  int
		first, last, fatal error
		group              sync.WaitGroup
	)
	take := func() (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		if next < n && fatal == nil {
			fatal = ctx.Err()
		}
		next++
		return next - 1, next <= n && fatal == nil
	}
	finish := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		failure, ok := errors.AsType[*Failure](err)
		switch {
		case err == nil:
			run = 0
		case ok && !failure.stopsAll() && run+1 < maxFailuresInARow:
			first, last, failed, run = cmp.Or(first, err), err, failed+1, run+1
		case isRefusal(err) && last != nil:
			fatal = cmp.Or(fatal, last) // It opened the breaker that now refuses.
		case isRefusal(fatal):
			fatal = err
		default:
			fatal = cmp.Or(fatal, err)
		}
	}
	for range max(min(workers, n), 1) {
		group.Go(func() {
			for i, ok := take(); ok; i, ok = take() {
				finish(work(i))
			}
		})
	}
	group.Wait()
	if fatal == nil && first != nil && n > 1 {
		return fmt.Errorf("%d of %d failed, the first with: %w", failed, n, first)
	}
	return cmp.Or(fatal, first)
}
