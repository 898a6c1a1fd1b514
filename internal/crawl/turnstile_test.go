package crawl

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestASweepGivesWayWithinALimitAndOnlyWhileItIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock is simulated
		starts := newTurnstile()
		const hosts = 40
		startAll := func() time.Duration {
			began := time.Now()
			var all sync.WaitGroup
			for range hosts {
				all.Go(func() { starts.pass(t.Context()) })
			}
			all.Wait()
			return time.Since(began)
		}
		if took := startAll(); took != 0 {
			t.Errorf("unasked, the hosts waited %v", took)
		}
		starts.widen(time.Now())
		if took := startAll(); took == 0 || took > hosts*time.Millisecond {
			t.Errorf("asked once, the hosts waited %v", took)
		}
		for range 1000 {
			starts.widen(time.Now())
		}
		if took := startAll(); took < hosts*longestGap/2 || took > hosts*longestGap {
			t.Errorf("asked without end, the hosts waited %v", took)
		}
		time.Sleep(30 * time.Second)
		if took := startAll(); took != 0 {
			t.Errorf("half a minute later, the hosts waited %v", took)
		}
	})
}
