package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/route/route/quota"
)

const (
	// page is how many records or events are fetched at a time.
	page = 1000
	// hangMemory is how long after a timeout operations fail at once, so that one command waits for
	// a hung server once and not at each step.
	hangMemory = time.Second
)

type store struct {
	client goredis.UniversalClient
	// host names the store in errors. The URL would give its password away.
	host    string
	name    string
	prefix  string
	timeout time.Duration
	// scripts holds a *goredis.Script for each source that has been run.
	scripts sync.Map
	hungAt  atomic.Pointer[time.Time]
	last    lastSeen
}

func (s *store) Close() error {
	s.last.flush()
	return s.client.Close()
}

func (s *store) Load(ctx context.Context, have quota.Version) (quota.Snapshot, error) {
	reply, err := s.run(ctx, loadScript, string(have))
	if errors.Is(err, quota.ErrUnavailable) && have == "" {
		return s.last.read(), err
	}
	if err != nil {
		return quota.Snapshot{}, err
	}
	snapshot := quota.Snapshot{Version: quota.Version(reply[0]), Now: time.Unix(number(reply[1]), number(reply[2])*1000)}
	if reply[3] != "" {
		snapshot.State = []byte(reply[3])
	}
	if snapshot.Version != have {
		s.last.keep(snapshot.Version, snapshot.State)
	}
	return snapshot, nil
}

func (s *store) Get(ctx context.Context, keys []string) (map[string][]byte, error) {
	values := map[string][]byte{}
	return values, s.records(ctx, keys, func(record quota.Record) error {
		values[record.Key] = record.Value
		return nil
	})
}

func (s *store) records(ctx context.Context, keys []string, visit func(quota.Record) error) error {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	reply, err := s.run(ctx, getScript, args...)
	if err != nil {
		return err
	}
	for found := range slices.Chunk(reply, 3) {
		if err := visit(quota.Record{Key: found[0], KeepUntil: time.UnixMilli(number(found[1])), Value: []byte(found[2])}); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) Records(ctx context.Context, visit func(quota.Record) error) error {
	seen := map[string]bool{} // A scan may return a key twice.
	for cursor, first := uint64(0), true; first || cursor != 0; first = false {
		var scanned, keys []string
		err := s.call(ctx, func(ctx context.Context) (err error) {
			scanned, cursor, err = s.client.ZScan(ctx, s.prefix+expiryKey, cursor, "", page).Result()
			return err
		})
		if err != nil {
			return err
		}
		for member := range slices.Chunk(scanned, 2) {
			if key := member[0]; !seen[key] {
				seen[key], keys = true, append(keys, key)
			}
		}
		if err := s.records(ctx, keys, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) History(ctx context.Context, since time.Time, visit func(quota.Event) error) error {
	for from := fmt.Sprintf("[%0*d", stampWidth, max(since.UnixMilli(), 0)); ; {
		members, err := s.run(ctx, historyScript, from, page)
		if err != nil {
			return err
		}
		for _, member := range members {
			if len(member) < 2*stampWidth {
				return fmt.Errorf("the history in Redis at %s is damaged", s.host)
			}
			if err := visit(quota.Event{At: time.UnixMilli(number(member[:stampWidth])), Value: []byte(member[2*stampWidth:])}); err != nil {
				return err
			}
			from = "(" + member
		}
		if len(members) < page {
			return nil
		}
	}
}

func (s *store) Commit(ctx context.Context, change quota.Change) error {
	args := []any{string(change.Base), string(change.Next), change.State, quota.HistoryAge.Milliseconds(), quota.HistoryEntries, len(change.Records)}
	for _, record := range change.Records {
		args = append(args, record.Key, record.KeepUntil.UnixMilli(), record.Value)
	}
	for _, event := range change.Events {
		args = append(args, max(event.At.UnixMilli(), 0), event.Value)
	}
	_, err := s.run(ctx, commitScript, args...)
	if err == nil {
		s.last.keep(change.Next, change.State)
	}
	return err
}

// run runs a script on the store's keys.
func (s *store) run(ctx context.Context, source string, args ...any) (reply []string, err error) {
	script, found := s.scripts.Load(source)
	if !found {
		script, _ = s.scripts.LoadOrStore(source, goredis.NewScript(source))
	}
	keys := []string{s.prefix + stateKey, s.prefix + recordsKey, s.prefix + expiryKey, s.prefix + historyKey, s.prefix + commitsKey}
	err = s.call(ctx, func(ctx context.Context) (err error) {
		reply, err = script.(*goredis.Script).Run(ctx, s.client, keys, append([]any{quota.FormatVersion}, args...)...).StringSlice()
		return err
	})
	return reply, err
}

// call bounds one operation, and turns its error into one of the store's.
func (s *store) call(ctx context.Context, operation func(context.Context) error) error {
	if hung := s.hungAt.Load(); hung != nil && time.Since(*hung) < hangMemory {
		return s.unavailable("no answer within " + s.timeout.String())
	}
	started := time.Now()
	bounded, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	switch err := operation(bounded); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case time.Since(started) >= s.timeout:
		s.hungAt.Store(new(time.Now()))
		return s.unavailable("no answer within " + s.timeout.String())
	default:
		return s.explain(err)
	}
}

func (s *store) explain(err error) error {
	replied := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return goredis.HasErrorPrefix(err, prefix) })
	}
	switch {
	case replied(replyConflict):
		return quota.ErrConflict
	case replied(replyNewer):
		return fmt.Errorf("the store in Redis at %s was %w; upgrade route", s.host, quota.ErrNewerFormat)
	case replied("MOVED"):
		return fmt.Errorf("the Redis at %s is part of a cluster: start the store's URL with redis+cluster://", s.host)
	case replied("NOAUTH", "WRONGPASS", "NOPERM", "AUTH"):
		return fmt.Errorf("the Redis at %s refused the login; check the user and password in the store's URL: %w", s.host, err)
	case replied("WRONGTYPE"):
		return fmt.Errorf("the keys %s* in Redis at %s are not route's, and were left untouched; add ?namespace=NAME to the store's URL", s.prefix, s.host)
	default:
		return s.unavailable(err.Error())
	}
}

func (s *store) unavailable(why string) error {
	return fmt.Errorf("%w (Redis at %s: %s)", quota.ErrUnavailable, s.host, why)
}

// number reads an integer that Redis, or a script of ours, wrote.
func number(text string) int64 {
	n, _ := strconv.ParseFloat(text, 64) // Exact, as all of ours are below 2^53.
	return int64(n)
}
