package mcp

import (
	"testing"
	"time"
)

func TestAWaitEndsBeforeAnyHostGivesUp(t *testing.T) {
	const longest = 45 * time.Second
	for asked, want := range map[*float64]time.Duration{
		nil: longest, new(600.0): longest, new(1e300): longest, new(1.5): 1500 * time.Millisecond, new(0.0): 0, new(-1.0): 0,
	} {
		if got := (waitArguments{Timeout: asked}).patience(); got != want {
			t.Errorf("waits %v, not %v", got, want)
		}
	}
}
