package store

import (
	"context"
	"sync"
	"time"
)

const (
	roomChannel = "monitor_room"
	// probeInterval is the least time between two probes.
	probeInterval = 100 * time.Millisecond
	// crowdedDelay is how much longer than at its quickest a trivial query may
	// take. A page makes about ten.
	crowdedDelay = 3 * time.Millisecond
)

// probe times a trivial query. Unlike a page's own time, that says how busy this
// machine and the database are, whatever the reader asked for.
type probe struct {
	running  sync.Mutex
	quickest time.Duration
}

// crowded notes what a probe took, and reports whether that was slow.
func (p *probe) crowded(took time.Duration) bool {
	if p.quickest == 0 || took < p.quickest {
		p.quickest = took
	}
	return took > p.quickest+crowdedDelay
}

// NoteReader says that someone is reading the site. If queries are slow while a
// sweep runs, every Worker is told that it is Crowding. It returns at once.
func (s *Store) NoteReader() {
	if !s.probe.running.TryLock() {
		return
	}
	began := time.Now()
	go func() {
		defer time.AfterFunc(probeInterval, s.probe.running.Unlock)
		ctx, cancel := context.WithTimeout(context.Background(), heartbeat)
		defer cancel()
		if s.pool.Ping(ctx) == nil && s.probe.crowded(time.Since(began)) {
			// If this fails, the next probe asks again.
			_, _ = s.pool.Exec(ctx, `SELECT pg_notify($1, '') FROM sweeps WHERE ended_at IS NULL`, roomChannel)
		}
	}()
}
