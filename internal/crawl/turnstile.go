package crawl

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/delay"
)

// The gap between the starts of two hosts grows by gapGrowth each time the site
// asks for room, and halves in gapHalfLife. It settles where about one in ten
// of the site's probes is slow.
const (
	gapGrowth   = 1.2
	gapHalfLife = 4 * time.Second
	shortestGap = 500 * time.Microsecond
	// longestGap keeps a sweep at 40 hosts a second, however busy the site is.
	longestGap = 25 * time.Millisecond
)

// turnstile spaces the starts of hosts while a sweep crowds the site's readers.
// Otherwise it holds up nothing.
type turnstile struct {
	turn   chan struct{} // held by the host that is next
	passed time.Time     // guarded by turn

	mu      sync.Mutex
	width   time.Duration
	widened time.Time
}

func newTurnstile() *turnstile { return &turnstile{turn: make(chan struct{}, 1)} }

func (t *turnstile) widen(now time.Time) {
	width := time.Duration(float64(max(t.gap(now), shortestGap)) * gapGrowth)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.width, t.widened = min(width, longestGap), now
}

func (t *turnstile) gap(now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	gap := time.Duration(float64(t.width) * math.Exp2(-now.Sub(t.widened).Seconds()/gapHalfLife.Seconds()))
	if gap < shortestGap {
		return 0
	}
	return gap
}

// pass returns when a host may start, or ctx has ended.
func (t *turnstile) pass(ctx context.Context) {
	if t.gap(time.Now()) == 0 {
		return
	}
	select {
	case t.turn <- struct{}{}:
		delay.Sleep(ctx, t.gap(time.Now())-time.Since(t.passed))
		t.passed = time.Now()
		<-t.turn
	case <-ctx.Done():
	}
}
