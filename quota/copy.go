package quota

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
)

// ErrNotEmpty means that a copy would replace a store's state, and was not told to.
var ErrNotEmpty = errors.New("the target store is not empty")

// copyBatch is how many records or events go into one commit of a copy.
const copyBatch = 500

// Copied counts what a copy wrote.
type Copied struct {
	Leases  int `json:"leases"`
	Entries int `json:"history_entries"`
}

// Copy gives one store another's state, leases and history, and leaves the source as it is. A
// target that is not empty needs replace. It then keeps its own history and leases beside the new.
// A copy that fails midway can be run again with replace, and adds nothing twice.
func Copy(ctx context.Context, from, to Store, replace bool) (Copied, error) {
	source, err := from.Load(ctx, "")
	if err != nil {
		return Copied{}, err
	}
	if _, err := decodeState(source.State); err != nil {
		return Copied{}, err
	}
	target, err := to.Load(ctx, "")
	if err != nil {
		return Copied{}, err
	}
	if target.Version != "" && !replace {
		return Copied{}, ErrNotEmpty
	}
	c := &copier{to: to, next: Change{Base: target.Version, State: target.State}}
	if err := c.copy(ctx, from, source); err != nil {
		return c.copied, err
	}
	if after, err := from.Load(ctx, source.Version); err != nil || after.Version != source.Version {
		return c.copied, errors.Join(err, fmt.Errorf("%w: stop what uses the source, and copy again", ErrConflict))
	}
	return c.copied, nil
}

// A copier commits to its target in batches.
type copier struct {
	to     Store
	next   Change
	copied Copied
}

// copy writes the state last, so that the target never has holds without their leases.
func (c *copier) copy(ctx context.Context, from Store, source Snapshot) error {
	since := source.Now.Add(-HistoryAge)
	present := map[[sha256.Size]byte]int{}
	err := c.to.History(ctx, since, func(event Event) error {
		present[sha256.Sum256(event.Value)]++
		return nil
	})
	if err != nil {
		return err
	}
	err = from.History(ctx, since, func(event Event) error {
		if sum := sha256.Sum256(event.Value); present[sum] > 0 {
			present[sum]--
			return nil
		}
		c.next.Events, c.copied.Entries = append(c.next.Events, event), c.copied.Entries+1
		return c.commitAt(ctx, copyBatch)
	})
	if err != nil {
		return err
	}
	err = from.Records(ctx, func(record Record) error {
		c.next.Records, c.copied.Leases = append(c.next.Records, record), c.copied.Leases+1
		return c.commitAt(ctx, copyBatch)
	})
	if err != nil {
		return err
	}
	c.next.State = source.State
	return c.commitAt(ctx, 0)
}

// commitAt commits the batch if it has reached the size.
func (c *copier) commitAt(ctx context.Context, size int) error {
	if len(c.next.Events)+len(c.next.Records) < size {
		return nil
	}
	c.next.Next = Version(rand.Text())
	err := c.to.Commit(ctx, c.next)
	c.next = Change{Base: c.next.Next, State: c.next.State}
	return err
}
